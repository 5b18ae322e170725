"""Analyses ratings that were collected anywhere. Needs no database."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from analysis.errors import AnalysisError
from analysis.intake import records
from analysis.intake.columns import Note, Sheet, Source, open_sheet
from analysis.intake.corrections import Corrections
from analysis.intake.exports import EXPORT_HEADINGS, recognise
from analysis.intake.grades import Grades, declare_scale
from analysis.intake.layouts import Layout, find_layout
from analysis.intake.metrics import read_metrics
from analysis.intake.ratings import Ratings, read_ratings
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import (
    SYNTHETIC,
    UNFINISHED,
    Dataset,
    Facts,
)
from analysis.statistics.pseudonyms import pseudonymise
from analysis.statistics.results import Results
from analysis.statistics.scale import Scale
from segmentation.metrics.catalogue import METRICS
from studyapp.standalone.descriptions import DESCRIPTIONS, SOFTWARE


@dataclass(frozen=True, eq=False)
class Tables:
    """A user's tables, once their layout is known and before their cells are checked."""

    layout: Layout
    grades: Grades
    corrections: Corrections
    metrics: Sheet | None
    ignored_metrics: Sequence[str]


def open_tables(
    ratings: Source, grades: Grades, metrics: Source | None, corrections: Corrections
) -> Tables:
    named = [*filter(None, corrections.columns.values())]
    expect = [*EXPORT_HEADINGS, *named, *corrections.readers, *corrections.cases]
    export = recognise(open_sheet(ratings, "The ratings", expect), grades)
    values = None if metrics is None else open_sheet(metrics, "The metrics", [*METRICS, *named])
    # A column to ignore may be in either table.
    theirs = [name for name in corrections.ignore if values and values.matching(name)]
    ours = [n for n in corrections.ignore if n not in theirs or export.sheet.matching(n)]
    layout = find_layout(export, grades, replace(corrections, ignore=ours))
    return Tables(layout, grades, corrections, values, values.find_all(theirs) if values else [])


def read_dataset(
    ratings: Source,
    scale: Scale | str | Sequence[object],
    metrics: Source | None = None,
    *,
    layout: str = "",
    columns: Mapping[str, str] | None = None,
    readers: Sequence[str] = (),
    cases: Sequence[str] = (),
    ignore: Sequence[str] = (),
    cannot_assess: Collection[str] = (),
    facts: Facts | None = None,
    keep_names: bool = False,
    note: Note = lambda text: None,
) -> Dataset:
    """From a long or a wide table: a path, a DataFrame, an open binary file or a `Table`.

    `scale` runs from worst to best; see `declare_scale` for more. `layout`, `columns`, `readers`,
    `cases` and `ignore` correct how the table is read; see `Corrections`. `note` hears how it was
    read. So does the report, but it gets headings that may be names only with `keep_names`.
    """
    scale = scale if isinstance(scale, Scale) else declare_scale(scale)
    corrections = Corrections(layout, columns or {}, readers, cases, ignore)
    tables = open_tables(ratings, Grades(scale, cannot_assess), metrics, corrections)
    return read_cells(tables, facts or Facts(), keep_names=keep_names, note=note)[0]


def read_cells(
    tables: Tables, facts: Facts, *, keep_names: bool = False, note: Note = lambda text: None
) -> tuple[Dataset, dict[str, str]]:
    """The dataset, and the use of each column of metrics."""
    layout, scale, named = tables.layout, tables.grades.scale, tables.corrections.columns
    found = read_ratings(layout, tables.grades, named)
    for text in (*records.private_notes(layout), *_sentences(tables, found, names=True)):
        note(text)
    shape = f"The ratings are {records.shape_of(layout)}."
    sentences = [shape, *_sentences(tables, found, names=keep_names)]
    uses = records.uses_of(layout)
    read = [records.table_record("ratings", sentences, layout.sheet, uses, names=keep_names)]
    data, metric_uses = Dataset(scale, found.tidy, descriptions=DESCRIPTIONS), {}
    if sheet := tables.metrics:
        metrics = read_metrics(sheet, found.names, named, tables.ignored_metrics, DESCRIPTIONS)
        note(f"{sheet.name}: {' '.join(metrics.sentences)}")
        read.append(
            records.table_record(
                "metrics", metrics.sentences, sheet, metrics.uses, names=keep_names
            )
        )
        data, metric_uses = replace(data, metrics=metrics.values), metrics.uses
    facts = _checked_facts(facts, layout.sheet, found, scale)
    return replace(data, facts=replace(facts, tables=tuple(read))), metric_uses


def _sentences(tables: Tables, found: Ratings, *, names: bool) -> list[str]:
    scale, tidy = tables.grades.scale, found.tidy
    counts = (
        f"Ratings: {(tidy['rating'] != '').sum():,}. Readers: {tidy['reader'].nunique():,}. "
        f"Cases: {tidy['case'].nunique():,}."
    )
    sentences = [counts, *records.layout_sentences(tables.layout)]
    sentences += [
        f"{reader if names else 'One reader'} rated only items on which the others differed. That "
        "would bias agreement, so these ratings count as routed. To keep them in, use a long table "
        "with a column `kind` that says main."
        for reader in found.tiebreakers
    ]
    if tables.corrections:
        sentences.append("The user stated or confirmed how its columns are read.")
    sentences.append(
        f"The worst grade is {scale.worst_first[0]}, and the best is {scale.worst_first[-1]}."
    )
    if not found.patients_known:
        sentences.append(
            "There is no column of patients, so intervals take each case for a different patient."
        )
    return sentences


def _checked_facts(facts: Facts, sheet: Sheet, found: Ratings, scale: Scale) -> Facts:
    sources = sorted(set(found.names.get("source", ())))
    if facts.reference is not None and facts.reference not in sources:
        raise AnalysisError(
            f'The reference "{facts.reference}" is not a source in {sheet.name}, which has '
            f"{', '.join(sources) or 'no column of sources'}."
        )
    if facts.margin is not None and None in (facts.reference, scale.acceptable_from):
        raise AnalysisError("A margin needs a reference and the worst grade that is acceptable.")
    # A study's own export says what it is, and that must not be lost on the way back in.
    notice = " ".join(sheet.text("notice").categories) if "notice" in sheet.frame else ""
    return replace(
        facts,
        software=SOFTWARE,
        patients_known=found.patients_known,
        synthetic=facts.synthetic or SYNTHETIC in notice,
        finished=facts.finished and UNFINISHED not in notice,
    )


def agreement(
    ratings: Source,
    scale: Scale | str | Sequence[object],
    metrics: Source | None = None,
    *,
    keep_names: bool = False,
    **options: Any,
) -> Results:
    """Readers, patients and cases get pseudonyms, unless `keep_names`. See `read_dataset`."""
    data = read_dataset(ratings, scale, metrics, keep_names=keep_names, **options)
    return analyse(data if keep_names else pseudonymise(data)[0])
