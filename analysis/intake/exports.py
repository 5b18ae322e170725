"""Recognises what survey tools export, and sets their own rows and columns aside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from analysis.intake.columns import Sheet, plain
from analysis.intake.grades import Grades
from analysis.intake.headings import ASIDE, FINDING, RATING, has, reader_mark
from analysis.statistics.jackknife import Bools
from analysis.tables import numbered, some_rows

# They help to find the header of a table that has none of the usual headings.
EXPORT_HEADINGS = (
    "timestamp",
    "start time",
    "completion time",
    "startdate",
    "enddate",
    "responseid",
)

_MOMENT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4},?[ T]\d{1,2}[:.]\d\d.*")
_GOOGLE_OWN = re.compile(r"(?i)total score|.* \[(score|feedback)\]")
_MICROSOFT_OWN = re.compile(
    r"(?i)last modified time|total points|quiz feedback|language|(points|feedback) - .*"
)
_QUALTRICS_OWN = re.compile(
    r"(start|end|recorded)date|status|responsetype|ipaddress|progress|durationinseconds|finished"
    r"|response(id|set)|recipient.*|external(data)?reference|location(latitude|longitude)"
    r"|distributionchannel|userlanguage|sc\d+"
    r"|.*(firstclick|lastclick|pagesubmit|clickcount|displayorder).*"
)
_QUALTRICS_NOT_REAL = re.compile(r"(?i)1|2|8|9|12|17|.*(preview|test|spam).*")
_REDCAP_OWN = re.compile(
    r"(?i)redcap_.*|.*_(complete|timestamp)|.*___\w+|.*\(choice=.*|complete\?( \(\d+\)|\.\d+)?"
    r"|event name|repeat (instrument|instance)|data access group|survey (identifier|timestamp).*"
)


@dataclass(frozen=True, eq=False)
class Export:
    """A table, with what is known from the tool that wrote it."""

    sheet: Sheet
    tool: str = ""
    own: Sequence[str] = ()  # the tool's columns, which hold no answers
    respondents: Sequence[str] = ()  # those of them that say who answered, best first
    notes: list[str] = field(default_factory=list)
    # REDCap's columns.
    record: str = ""
    instance: str = ""
    event: str = ""

    @property
    def is_form(self) -> bool:
        """Whether each row is one person's response."""
        return bool(self.tool) and not self.record


def recognise(sheet: Sheet, grades: Grades) -> Export:
    headings = sheet.headings
    keys = {plain(heading).removeprefix("redcap"): heading for heading in headings}
    codes = _qualtrics_header_rows(sheet)
    if codes or (
        keys.keys() >= {"startdate", "enddate"} and keys.keys() & {"responseid", "status"}
    ):
        return _qualtrics(sheet, codes)
    if any(re.fullmatch(r"redcap_.*|\w+_complete|Complete\?", h) for h in headings) or (
        keys.keys() >= {"repeatinstrument", "repeatinstance"}
    ):
        return _redcap(sheet, keys, grades)
    if plain(headings[0]) == "id" and len(headings) > 5:
        usual = keys.keys() >= {"starttime", "completiontime"}
        if usual or all(_holds_moments(sheet, heading) for heading in headings[1:3]):
            # By place, since the headings come in the language of the form.
            people = [heading for heading in headings[3:5] if not grades.fill(sheet.text(heading))]
            own = [*headings[:3], *people, *filter(_MICROSOFT_OWN.fullmatch, headings)]
            return Export(sheet, "Microsoft Forms", own, people[::-1])
    if plain(headings[0]) == "timestamp" or _holds_moments(sheet, headings[0]):
        own = [headings[0], *filter(_GOOGLE_OWN.fullmatch, headings)]
        if "score" in keys and " / " in str(sheet.text(keys["score"])[0]):  # a quiz's "3 / 10"
            own.append(keys["score"])
        return Export(sheet, "a form, such as Google Forms", own)
    return Export(sheet)


def _holds_moments(sheet: Sheet, heading: str) -> bool:
    return all(_MOMENT.fullmatch(str(cell)) for cell in sheet.frame[heading].iloc[:50])


def _qualtrics_header_rows(sheet: Sheet) -> int:
    """Below the codes come the questions and then, in CSV, a row of import ids."""
    top = sheet.frame.iloc[:2].to_numpy().tolist()
    for count, row in enumerate(top, 1):
        if any(str(cell).startswith('{"ImportId"') for cell in row):
            return count
    return int(any(plain(str(cell)) in ("startdate", "responseid") for cell in top[0]))


def _qualtrics(sheet: Sheet, header_rows: int) -> Export:
    codes = texts = sheet.headings
    below = [[str(sheet.text(code)[row]) for code in codes] for row in range(header_rows)]
    if below and not below[0][0].startswith("{"):
        texts = [text or code for text, code in zip(below[0], codes, strict=True)]
    own, headings = [], []
    for code, text in zip(codes, texts, strict=True):
        tools = any(_QUALTRICS_OWN.fullmatch(plain(name)) for name in (code, text))
        # A question that has been given a name of its own, such as case_07, goes by that.
        headings.append(text if re.fullmatch(r"(\d+_)?(QID|Q|V)\d.*", code) else code)
        own.append(tools or "_DO" in code or code.startswith("Q_"))
    names = dict(zip(codes, numbered(headings), strict=True))
    real = np.arange(len(sheet.frame)) >= header_rows
    keys, notes = {plain(code): code for code in codes}, []
    if status := keys.get("status") or keys.get("responsetype"):
        trials = real & _matching(sheet, status, _QUALTRICS_NOT_REAL)
        if trials.any():
            notes.append(f"Previews, tests and spam were left out: {_rows(sheet, trials)}.")
        real &= ~trials
    if "finished" in keys:
        unfinished = real & _matching(sheet, keys["finished"], re.compile("(?i)0|false"))
        if unfinished.any():
            notes.append(
                f"Unfinished responses count as far as they go: {_rows(sheet, unfinished)}."
            )
    people = ("recipientemail", "externalreference", "recipientlastname")
    return Export(
        sheet.only(real).renamed(names),
        "Qualtrics",
        [names[code] for code, is_own in zip(codes, own, strict=True) if is_own],
        [names[keys[key]] for key in people if key in keys],
        notes,
    )


def _matching(sheet: Sheet, heading: str, pattern: re.Pattern[str]) -> Bools:
    text = sheet.text(heading)
    return text.isin(list(filter(pattern.fullmatch, text.categories)))


def _rows(sheet: Sheet, marked: Bools) -> str:
    return some_rows(sheet.frame.index[marked].tolist())


def _redcap(sheet: Sheet, keys: dict[str, str], grades: Grades) -> Export:
    own = list(filter(_REDCAP_OWN.fullmatch, sheet.headings))
    instance, event = keys.get("repeatinstance", ""), keys.get("eventname", "")
    record = keys.get("recordid", sheet.headings[0])
    if record in own:
        return Export(sheet, own=own)
    export = Export(sheet, "REDCap", own, record=record, instance=instance, event=event)
    parts = [heading for heading in (keys.get("repeatinstrument"), event) if heading]
    return _rated_rows(export, parts, grades) if parts else export


def _rated_rows(export: Export, parts: list[str], grades: Grades) -> Export:
    """A record has a row for each instrument and event. Its other rows describe the rated ones."""
    sheet = export.sheet
    fields = [h for h in sheet.headings if h not in (*export.own, export.record)]
    graded = [heading for heading in fields if grades.fill(sheet.text(heading)) > 0.5]
    likely = [h for h in graded if not has(h, ASIDE | FINDING) or has(h, RATING - {"grade"})]
    likely = [h for h in likely if has(h, RATING) or reader_mark(h)] or likely or graded
    blank = pd.DataFrame({heading: sheet.text(heading) == "" for heading in fields})
    groups = [np.asarray(sheet.text(heading)) for heading in parts]
    rated = (~blank[likely].all(axis=1)).groupby(groups).transform("any").to_numpy()
    if rated.all() or not rated.any():
        return export
    records, carried = pd.Series(np.asarray(sheet.text(export.record))), {}
    for heading in (heading for heading in fields if blank[heading][rated].all()):
        given = ~blank[heading].to_numpy()
        values = pd.Series(np.asarray(sheet.text(heading)))[given].groupby(records[given])
        single = values.first()[values.nunique() == 1]
        carried[heading] = records.map(single).astype(object).fillna("").to_numpy()
    filled = replace(sheet, frame=sheet.frame.assign(**carried))
    note = "Each record's other instruments and events only describe its rated rows."
    return replace(export, sheet=filled.only(rated), notes=[note])
