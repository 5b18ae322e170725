"""A study's outlines from worst to best on one measure, as the scorecard ranks them."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.expressions import Expression
from django.db.models.functions import Abs

from segmentation.anatomy.names import is_target
from studyapp.models import MetricValue, Segmentation, Source, Structure, Study
from studyapp.queries.reports.scorecard import people
from studyapp.standalone.descriptions import describe

VOLUME = "prediction_volume_ml"


@dataclass(frozen=True)
class Scope:
    """The outlines that are ranked. None stands for all; the reference is never among them."""

    study: Study
    structure: Structure | None = None
    source: Source | None = None
    case_ids: Collection[int] | None = None

    def segmentations(self) -> QuerySet[Segmentation]:
        """Of the reference too."""
        rows = Segmentation.objects.filter(case__study=self.study, case__patient__withdrawn_at=None)
        if self.case_ids is not None:
            rows = rows.filter(case__in=self.case_ids)
        return rows.filter(structure=self.structure) if self.structure else rows

    def sources(self) -> QuerySet[Source]:
        others = self.study.sources.exclude(pk=self.study.reference_id or 0)
        return others.filter(pk=self.source.pk) if self.source else others


class Ranked(NamedTuple):
    case_id: int
    structure_id: int
    source_id: int
    # None for an outline that is missing.
    value: float | None = None


def worst_first(scope: Scope, measure: str) -> list[Ranked]:
    """Missing outlines lead, wherever the measure can be better or worse."""
    measured = measured_worst_first(scope, measure)
    if not describe(measure).better:
        return measured
    missing = missing_outlines(scope)
    empty = {row[:3] for row in missing}
    return missing + [row for row in measured if row[:3] not in empty]


def measured_worst_first(scope: Scope, measure: str) -> list[Ranked]:
    values = values_of(scope, measure).order_by(loss(measure).desc(), "segmentation")
    ids = (f"segmentation__{name}" for name in ("case", "structure", "source"))
    return [Ranked(*row) for row in values.values_list(*ids, "value")]


def loss(measure: str) -> Expression:
    """Of a metric's row: the higher, the worse. A size, which is neither, goes by the largest."""
    better = describe(measure).better
    return Abs("value") if better == "zero" else F("value") * (-1 if better == "higher" else 1)


def values_of(scope: Scope, measure: str) -> QuerySet[MetricValue]:
    compared = scope.segmentations().filter(source__in=scope.sources())
    return MetricValue.objects.filter(segmentation__in=compared, name=measure).exclude(value=None)


def missing_outlines(scope: Scope) -> list[Ranked]:
    """Those that the reference has, and that a source should have but lacks or left empty."""
    study = scope.study
    if study.reference_id is None:
        return []
    # Adding zero leaves only the case's index, which is the one that narrows the search.
    theirs = Segmentation.objects.filter(case=OuterRef("case"))
    theirs = theirs.alias(by=F("source_id") + 0).filter(by=OuterRef("lacking"))
    rows = (
        _drawn(scope.segmentations().filter(source=study.reference_id))
        .exclude(structure__in=_unasked(study))
        .annotate(lacking=F("case__study__sources"))
        .filter(_expected(scope, theirs))
        .filter(~Exists(_drawn(theirs.filter(structure=OuterRef("structure")))))
        .order_by("case", "structure", "lacking")
    )
    return [Ranked(*row) for row in rows.values_list("case", "structure", "lacking")]


def _drawn(rows: QuerySet[Segmentation]) -> QuerySet[Segmentation]:
    empty = MetricValue.objects.filter(segmentation=OuterRef("pk"), name=VOLUME, value=0)
    return rows.filter(~Exists(empty))


def _expected(scope: Scope, in_case: QuerySet[Segmentation]) -> Q:
    """A person is asked for the cases that they worked on; any other source, for the splits."""
    own = Scope(scope.study).segmentations().filter(source=OuterRef("pk"))
    splits = list(scope.study.patients.order_by().values_list("split", flat=True).distinct())
    worked = [Exists(own.filter(case__patient__split=split)) for split in splits]
    expected, persons = Q(pk__in=[]), people(scope.study)
    for pk, name, *flags in scope.sources().filter(Exists(own)).values_list("pk", "name", *worked):
        if name in persons:
            expected |= Q(Exists(in_case), lacking=pk)
        else:
            asked = list(compress(splits, flags))
            expected |= Q(lacking=pk, case__patient__split__in=asked)
    return expected


def _unasked(study: Study) -> list[int]:
    """Targets that only the reference outlines."""
    targets = [pk for pk, name in study.structures.values_list("pk", "name") if is_target(name)]
    others = Scope(study).segmentations().exclude(source=study.reference_id)
    offered = Exists(_drawn(others.filter(structure=OuterRef("pk"))))
    return list(study.structures.filter(~offered, pk__in=targets).values_list("pk", flat=True))
