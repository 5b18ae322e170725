"""Analyses ratings that were collected anywhere. Needs no database."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis.errors import AnalysisError
from analysis.intake.columns import Note, Source, open_sheet
from analysis.intake.grades import Grades, declare_scale
from analysis.intake.metrics import read_metrics
from analysis.intake.ratings import read_ratings
from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import (
    SYNTHETIC,
    UNCERTAINTY,
    UNFINISHED,
    Dataset,
    Facts,
    MetricInfo,
)
from analysis.statistics.pseudonyms import pseudonymise
from analysis.statistics.results import Results
from analysis.statistics.scale import Scale
from segmentation.metrics.catalogue import METRICS
from segmentation.uncertainty import ERROR_REGIONS, MEASURES
from studyapp import __version__

SOFTWARE = f"SegPanel {__version__}"
DESCRIPTIONS = {
    **{name: MetricInfo(m.label, m.group, m.unit, m.better) for name, m in METRICS.items()},
    **{name: MetricInfo(m.label, UNCERTAINTY, "", m.better) for name, m in MEASURES.items()},
    "reference_surface_area_mm2": MetricInfo("Reference surface area", "boundary", "mm²"),
    # These need a reference, so they cannot pick cases for review.
    **{
        name: MetricInfo(f"Uncertainty in {label.lower()}", "error regions")
        for name, label in ERROR_REGIONS.items()
    },
}


def read_dataset(
    ratings: Source,
    scale: Scale | str | Sequence[object],
    metrics: Source | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    readers: Sequence[str] = (),
    cannot_assess: Collection[str] = (),
    facts: Facts | None = None,
    note: Note = lambda text: None,
) -> Dataset:
    """From a long or a wide table: a path, a DataFrame or a `Table`.

    `scale` runs from worst to best; see `declare_scale` for more. `columns` maps roles to headings
    that are not recognised, and `readers` names a wide table's readers. `note` hears how the tables
    were understood.
    """
    scale = scale if isinstance(scale, Scale) else declare_scale(scale)
    columns, facts = columns or {}, facts or Facts()
    sheet = open_sheet(ratings, "The ratings", [*filter(None, columns.values()), *readers])
    found = read_ratings(sheet, Grades(scale, cannot_assess), columns, readers, note)
    note(f"The worst grade is {scale.worst_first[0]}, and the best is {scale.worst_first[-1]}.")
    if not found.patients_known:
        note("There is no column of patients, so intervals take each case for a different patient.")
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
    facts = replace(
        facts,
        software=SOFTWARE,
        patients_known=found.patients_known,
        synthetic=facts.synthetic or SYNTHETIC in notice,
        finished=facts.finished and UNFINISHED not in notice,
    )
    data = Dataset(scale, found.tidy, descriptions=DESCRIPTIONS, facts=facts)
    if metrics is None:
        return data
    values = open_sheet(metrics, "The metrics", [*METRICS, *filter(None, columns.values())])
    return replace(data, metrics=read_metrics(values, found.names, columns, DESCRIPTIONS, note))


def agreement(
    ratings: Source,
    scale: Scale | str | Sequence[object],
    metrics: Source | None = None,
    *,
    keep_names: bool = False,
    **options: Any,
) -> Results:
    """Readers, patients and cases get pseudonyms, unless `keep_names`. See `read_dataset`."""
    data = read_dataset(ratings, scale, metrics, **options)
    return analyse(data if keep_names else pseudonymise(data)[0])
