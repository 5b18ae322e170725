"""The roles of a survey's columns, whose headings are questions or variable names."""

from collections.abc import Mapping, Sequence

from analysis.intake import headings as said
from analysis.intake.columns import IDS, Sheet
from analysis.intake.exports import Export
from analysis.intake.grades import Grades
from analysis.intake.rating_columns import choose_rating

# In this order: "Which patient's case?" asks for a case.
_ASKED = {
    "case": said.CASE - {"patient", "subject", "study"},
    "patient": frozenset({"patient", "subject", "mrn"}),
    "structure": frozenset({"structure", "organ", "roi"}),
    "source": frozenset({"source", "model", "algorithm", "vendor"}),
}
_IDENTIFIES = frozenset({"which", "id", "number", "no", "nr", "name", "code", "label", "select"})


def add_export_roles(
    export: Export,
    roles: dict[str, str],
    free: Sequence[str],
    graded: Sequence[str],
    grades: Grades,
    named: Mapping[str, str],
) -> None:
    """Add to `roles` what the questions ask for, and what REDCap's own columns stand for."""
    for role, vocabulary in _ASKED.items():
        asking = [h for h in free if h not in roles.values() and _asks_for(h, vocabulary)]
        if len(asking) == 1 and role not in roles and role not in named:
            roles[role] = asking[0]
    graded = [heading for heading in graded if heading not in roles.values()]
    one_rating = "rating" in roles or len(choose_rating(graded).ratings) == 1
    if "reader" not in roles and "reader" not in named:
        names = [h for h in free if grades.fill(export.sheet.text(h)) < 1 or one_rating]
        asked = [*_name_questions(names), *export.respondents]
        if reader := _best_name(export.sheet, asked):
            roles["reader"] = reader
    if export.record and export.record not in named.values():
        by_name = [role for role, heading in roles.items() if heading == export.record]
        others = {role: heading for role, heading in roles.items() if role not in by_name}
        found = _record_roles(export, others, one_rating=one_rating)
        if found.get("reader") == export.record:  # "participant_id" may be a reader's
            for role in by_name:
                del roles[role]
        for role, heading in found.items():
            if role not in named and heading not in roles.values():
                roles.setdefault(role, heading)


def find_respondent(export: Export, roles: Mapping[str, str], *, each_row: bool) -> str:
    """The column that says who answered, or "". With `each_row`, a row is all of one's answers."""
    sheet = export.sheet
    free = [h for h in sheet.headings if h not in (*roles.values(), *export.own)]
    found = _best_name(sheet, [*_name_questions(free), *export.respondents])
    ids = [roles[role] for role in IDS if role in roles]
    # Where no case has two names, they are as likely the patients'.
    if found and not each_row and not export.tool:
        return found if ids and sheet.frame.groupby(ids)[found].nunique().max() > 1 else ""
    return found


def _asks_for(heading: str, vocabulary: frozenset[str]) -> bool:
    found = said.words(heading)
    counts = "of" in found and "number" in found[: found.index("of")]
    other = (said.ASIDE - _IDENTIFIES) | (said.RATING - {"rating", "rate"})
    if counts or said.has(heading, other) or any(word.isdigit() for word in found):
        return False
    return said.has(heading, vocabulary) and said.has(heading, _IDENTIFIES)


def _name_questions(headings: Sequence[str]) -> list[str]:
    """The plainest first: "Your name" before "Name of your mentor"."""
    return sorted(filter(said.asks_for_a_name, headings), key=lambda h: len(said.unknown_words(h)))


def _best_name(sheet: Sheet, headings: Sequence[str]) -> str:
    """The first that everybody filled in or, failing that, that anybody did."""
    named = {h: ~sheet.text(h).isin(["", "anonymous", "Anonymous"]) for h in headings}
    complete = (heading for heading in headings if named[heading].all())
    return next(complete, "") or next((h for h in headings if named[h].any()), "")


def _record_roles(export: Export, roles: Mapping[str, str], *, one_rating: bool) -> dict[str, str]:
    """A record is a case, a patient, a reader or one rating, as the other columns show."""
    sheet, record = export.sheet, export.record
    frame, found = sheet.frame, {}

    def several(heading: str, within: str = record) -> bool:
        return bool(heading and frame.groupby(within)[heading].nunique().max() > 1)

    reader, case = roles.get("reader", ""), roles.get("case") or roles.get("item", "")
    events = sheet.text(export.event).unique() if several(export.event) else [""]
    if not reader and one_rating and all(map(said.reader_mark, events)):
        reader = found["reader"] = export.event
    if not reader and one_rating:
        if case and several(case) and several(record, within=case):
            return {"reader": record}
        # With more instances than records, the records are as likely the readers.
        few = (
            several(export.instance) and frame[export.instance].nunique() < frame[record].nunique()
        )
        if few and not said.has(record, said.READER):
            reader = found["reader"] = export.instance
    if case:
        if "patient" not in roles and several(case) and (not reader or several(reader)):
            found["patient"] = record
    elif not one_rating and not reader and several(export.instance):
        found |= {"case": export.instance} | ({} if "patient" in roles else {"patient": record})
    elif not reader or several(reader) or "patient" not in roles:
        found["case"] = record
    return found
