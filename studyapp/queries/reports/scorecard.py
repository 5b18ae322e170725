"""A study's stored measures, as the scorecard takes them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from django.db.models import QuerySet

from analysis.attributes import FEWEST_TO_COMPARE, FEWEST_TO_PUBLISH
from analysis.scorecard.inputs import (
    USUAL_MEASURES,
    VOLUME,
    Measured,
    MeasuredCase,
    Measurements,
    with_grouped_attributes,
)
from segmentation.anatomy.names import is_target
from segmentation.metrics.catalogue import DEFAULT_METRICS
from studyapp.batches import in_groups
from studyapp.models import Case, MetricValue, Segmentation, Source, Study
from studyapp.queries.design.case_sets import studied_cases
from studyapp.queries.reports.pseudonyms import case_pseudonym, patient_pseudonym
from studyapp.standalone.descriptions import (
    DESCRIPTIONS,
    SOFTWARE,
    describe,
    is_consensus,
    is_person,
)

_DOSES = ("mean_dose_gy", "near_max_dose_gy")
# On SQLite a read holds up every reader's save, so the metrics are read in pieces.
_SEGMENTATIONS_A_READ = 200


def measurements_of(study: Study, measures: Sequence[str], *, detailed: bool) -> Measurements:
    """Of all cases, by their names. `detailed` adds the usual metrics to each outline's values."""
    cases = study.cases.filter(patient__withdrawn_at=None)
    return _measurements(study, cases, measures, DEFAULT_METRICS * detailed, published=False)


def published_measurements(study: Study) -> Measurements:
    """Of the cases that were given to readers, under their pseudonyms."""
    return _measurements(study, studied_cases(study), USUAL_MEASURES, (), published=True)


def stored_measures(study: Study) -> list[str]:
    """The names of those that a source other than the reference has a value of."""
    others = Segmentation.objects.filter(source__study=study).exclude(source=study.reference_id)
    values = MetricValue.objects.filter(segmentation__in=others).exclude(value=None)
    found = set(values.order_by().values_list("name", flat=True).distinct())
    return [name for name in dict.fromkeys([*DESCRIPTIONS, *sorted(found)]) if name in found]


def people(study: Study) -> set[str]:
    """The names of the sources that are people. Where no kind is stated, the name tells."""
    return {
        name
        for name, kind in study.sources.values_list("name", "kind")
        if kind == Source.Kind.PERSON or (kind == Source.Kind.UNSTATED and is_person(name))
    }


def _measurements(
    study: Study,
    cases: QuerySet[Case],
    measures: Sequence[str],
    also: Sequence[str],
    *,
    published: bool,
) -> Measurements:
    reference = study.reference
    assert reference is not None
    described = {}
    for case in cases.select_related("patient"):
        one = MeasuredCase(case.name, case.patient.name, case.patient.split, case.attributes)
        hidden = replace(
            one, name=case_pseudonym(case.pk), patient=patient_pseudonym(case.patient_id)
        )
        described[case.pk] = hidden if published else one
    names = list(dict.fromkeys([*measures, *also, *_DOSES, VOLUME]))
    measured = list(_measured(study, described, names))
    structures = list(study.structures.all())
    fewest = FEWEST_TO_PUBLISH if published else FEWEST_TO_COMPARE
    return Measurements(
        with_grouped_attributes(list(described.values()), fewest),
        measured,
        reference.name,
        sorted({one.source for one in measured} - {reference.name}, key=str.casefold),
        {name: describe(name) for name in measures},
        people(study),
        consensus=reference.kind == Source.Kind.CONSENSUS or is_consensus(reference.name),
        tolerances_mm={one.name: one.tolerance_mm for one in structures},
        reference_slices_only={one.name for one in structures if one.reference_slices_only},
        targets={one.name for one in structures if is_target(one.name)},
        title=f"Scorecard: {study.name}",
        software=SOFTWARE,
        synthetic=study.synthetic,
    )


def _measured(
    study: Study, cases: dict[int, MeasuredCase], names: Collection[str]
) -> Iterator[Measured]:
    rows = Segmentation.objects.filter(source__study=study)
    wanted = [pk for pk, case in rows.values_list("pk", "case") if case in cases]
    for group in in_groups(wanted, _SEGMENTATIONS_A_READ):
        stored: dict[int, dict[str, tuple[float | None, str]]] = defaultdict(dict)
        metrics = MetricValue.objects.filter(segmentation__in=group, name__in=names)
        for pk, name, value, note in metrics.values_list("segmentation", "name", "value", "note"):
            stored[pk][name] = value, note
        columns = ("pk", "case", "structure__name", "source__name", "dose_curve")
        for pk, case, structure, source, curve in rows.filter(pk__in=group).values_list(*columns):
            values = {name: stored[pk][name][0] for name in names if name in stored[pk]}
            notes = {name: note for name, (_, note) in stored[pk].items() if note}
            yield Measured(cases[case].name, structure, source, values, notes, curve)
