"""Which segmentations a coordinator's choice of cases, structures and sources comes to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from analysis.design.draws import quartiles
from analysis.numbers import possible_values
from segmentation.metrics.catalogue import METRICS, Metric
from segmentation.uncertainty import MEASURES, Measure
from studyapp.errors import Refused
from studyapp.models import MetricValue, Patient, Segmentation, Study
from studyapp.presets import PRESETS
from studyapp.queries.importing.cases import kept_cases
from studyapp.queries.importing.scores import waiting
from studyapp.wording import listed

# An attribute with more numbers than this, such as an age, is stratified by its quartiles.
_MOST_STRATA = 8
_DESCRIBED: dict[str, Metric | Measure] = {**METRICS, **MEASURES}


@dataclass(frozen=True)
class Selection:
    """Everything is given by name, and what is left empty does not narrow the choice."""

    # If empty, `usual_sources`.
    sources: Sequence[str] = ()
    # If empty, `usual_structures`.
    structures: Sequence[str] = ()
    cases: Sequence[str] = ()
    split: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    # Bounds on a metric's mean over a case's chosen segmentations, which so stay together.
    metric: str = ""
    at_least: float | None = None
    at_most: float | None = None


class StimulusKey(NamedTuple):
    """A stimulus that may not be stored yet."""

    segmentation: int
    other: int | None


@dataclass
class Candidate:
    """A case, and the stimuli that it would add to a set."""

    id: int
    name: str
    patient: int
    attributes: dict[str, str]
    keys: list[StimulusKey] = field(default_factory=list)


def usual_sources(study: Study) -> list[str]:
    """All but the reference, unless the study cannot do without it or its preset rates it."""
    sources = list(study.sources.all())
    if PRESETS[study.protocol.preset].rates_reference:
        return [source.name for source in sources]
    others = [source for source in sources if source.pk != study.reference_id]
    enough = len(others) >= (2 if study.kind == Study.Kind.COMPARISON else 1)
    return [source.name for source in (others if enough else sources)]


def usual_structures(study: Study) -> list[str]:
    """All, but on structure sets none that only the reference has: a target would give it away."""
    structures = study.structures.all()
    drawn = Segmentation.objects.filter(source__study=study).exclude(source=study.reference_id)
    if study.protocol.structure_sets and drawn.exists():
        structures = structures.filter(pk__in=drawn.values("structure"))
    return list(structures.values_list("name", flat=True))


def usual_split(study: Study) -> str:
    """The test split if there is one: a model looks better than it is on the others."""
    tested = kept_cases(study).filter(patient__split=Patient.Split.TEST)
    return Patient.Split.TEST.value if tested.exists() else ""


def candidates(study: Study, selection: Selection) -> list[Candidate]:
    """In the order of their names, so that a seed draws the same cases however they came in."""
    cases = _cases(study, selection)
    for (case, _), segmentations in _segmentations(study, selection):
        if case not in cases:
            continue
        if study.kind == Study.Kind.COMPARISON:
            cases[case].keys += (StimulusKey(*sorted(p)) for p in combinations(segmentations, 2))
        else:
            cases[case].keys += (StimulusKey(one, None) for one in segmentations)
    found = sorted((case for case in cases.values() if case.keys), key=lambda case: case.name)
    low, high = selection.at_least, selection.at_most
    if not selection.metric:
        if (low, high) != (None, None):
            raise Refused("Choose the metric to which the bounds apply.")
        return found
    return [
        case
        for case, value in zip(found, _metric(study, found, selection.metric), strict=True)
        if value is not None and (low is None or value >= low) and (high is None or value <= high)
    ]


def _cases(study: Study, selection: Selection) -> dict[int, Candidate]:
    rows = kept_cases(study)
    if selection.split:
        rows = rows.filter(patient__split=selection.split)
    named = set(selection.cases)
    if named:
        _require("case", selection.cases, study.cases.values_list("name", flat=True))
    if selection.attributes:
        _require("attribute", selection.attributes, attribute_values(study))
    return {
        pk: Candidate(pk, name, patient, attributes)
        for pk, name, patient, attributes in rows.values_list("id", "name", "patient", "attributes")
        if (not named or name in named) and selection.attributes.items() <= attributes.items()
    }


def _segmentations(study: Study, selection: Selection) -> list[tuple[tuple[int, str], list[int]]]:
    """The chosen segmentations of each case and structure."""
    sources = selection.sources or usual_sources(study)
    _require("source", sources, study.sources.values_list("name", flat=True))
    _require("structure", selection.structures, study.structures.values_list("name", flat=True))
    if study.kind == Study.Kind.COMPARISON and len(set(sources)) < 2:
        raise Refused("A comparison needs at least two sources.")
    rows = Segmentation.objects.filter(source__study=study, source__name__in=set(sources))
    if selection.structures:
        rows = rows.filter(structure__name__in=set(selection.structures))
    elif len(set(sources)) > 1:
        rows = rows.filter(structure__name__in=usual_structures(study))
    groups = defaultdict(list)
    for case, structure, _, pk in sorted(
        rows.values_list("case", "structure__name", "source__name", "id")
    ):
        groups[case, structure].append(pk)
    return list(groups.items())


def _require(noun: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = set(known)
    if unknown := [f'"{name}"' for name in names if name not in known]:
        has = listed(sorted(known)) or "none"
        raise Refused(f"This study has no {noun} {listed(unknown)}. It has {has}.")


def _metric(study: Study, cases: Sequence[Candidate], name: str) -> list[float | None]:
    if waiting(study):
        raise Refused("Metrics are still being computed. Try again when the Cases page has them.")
    _require("metric", [name], metric_names(study))
    rows = MetricValue.objects.filter(segmentation__case__study=study, name=name)
    values: dict[int | None, float | None] = dict(rows.values_list("segmentation", "value"))
    known = (
        [value for key in case.keys for pk in key if (value := values.get(pk)) is not None]
        for case in cases
    )
    return [fmean(numbers) if numbers else None for numbers in known]


def strata(study: Study, cases: Sequence[Candidate], by: str) -> Sequence[Hashable]:
    """Each case's stratum under an attribute or, failing that, a metric."""
    if not by:
        return [None] * len(cases)
    if not any(by in case.attributes for case in cases):
        _require("attribute or metric", [by], metric_names(study))
        return quartiles(_metric(study, cases, by))
    texts = [case.attributes.get(by, "") for case in cases]
    numbers = {text: next(iter(possible_values(text).values()), None) for text in set(texts) - {""}}
    if len(numbers) > _MOST_STRATA and None not in numbers.values():
        return quartiles([numbers.get(text) for text in texts])
    return texts


def metric_names(study: Study) -> list[str]:
    rows = MetricValue.objects.filter(segmentation__case__study=study)
    stored = set(rows.values_list("name", flat=True).distinct())
    return [name for name in _DESCRIBED if name in stored] + sorted(stored - _DESCRIBED.keys())


def label_of(name: str) -> str:
    """A metric in words. An attribute's name stays as it is."""
    return _DESCRIBED[name].label if name in _DESCRIBED else name


def attribute_values(study: Study) -> dict[str, list[str]]:
    values = defaultdict(set)
    for attributes in study.cases.values_list("attributes", flat=True):
        for name, value in attributes.items():
            values[name].add(value)
    return {name: sorted(values[name]) for name in sorted(values)}
