"""A study's cases, sources and structures by name, for those who may see them unblinded."""

from collections.abc import Collection
from contextlib import ExitStack

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery

from segmentation.stacks import Stack
from segmentation.thumbnails import thumbnail
from studyapp import storage
from studyapp.models import Case, Image, MetricValue, Segmentation, Source, Structure, Study


def cases_of(study: Study, *, search: str = "", split: str = "") -> QuerySet[Case]:
    cases = study.cases.select_related("patient").prefetch_related(
        "images", "segmentations__source", "segmentations__structure"
    )
    if search:
        cases = cases.filter(Q(name__icontains=search) | Q(patient__name__icontains=search))
    return cases.filter(patient__split=split) if split else cases


def source_names(case_ids: Collection[int]) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {pk: [] for pk in case_ids}
    rows = Segmentation.objects.filter(case__in=case_ids).order_by("source")
    for case_id, name in rows.values_list("case", "source__name").distinct():
        names[case_id].append(name)
    return names


def kept_cases(study: Study) -> QuerySet[Case]:
    """Those whose patient has not been withdrawn."""
    return study.cases.filter(patient__withdrawn_at=None)


def segmentations_of(study: Study) -> QuerySet[Segmentation]:
    segmentations = Segmentation.objects.filter(case__study=study)
    return segmentations.select_related("case", "source", "structure")


def contact_sheet(
    study: Study, *, source: Source | None, structure: Structure | None, worst_first: bool
) -> QuerySet[Segmentation]:
    """Each has `dice` and `volume_ml`."""
    values = MetricValue.objects.filter(segmentation=OuterRef("pk")).values("value")
    shown = segmentations_of(study).annotate(
        dice=Subquery(values.filter(name="dice")),
        volume_ml=Subquery(values.filter(name="prediction_volume_ml")),
    )
    if source:
        shown = shown.filter(source=source)
    if structure:
        shown = shown.filter(structure=structure)
    worst = [F("dice").asc(nulls_last=True)] if worst_first else []
    return shown.order_by(*worst, "case", "structure", "source")


def sources_of(study: Study) -> QuerySet[Source]:
    return study.sources.annotate(count=Count("segmentations")).order_by("id")


def structures_of(study: Study) -> QuerySet[Structure]:
    return study.structures.annotate(count=Count("segmentations")).order_by("id")


def totals(study: Study) -> dict[str, int]:
    return {
        "cases": study.cases.count(),
        "patients": study.patients.filter(assumed=False).exclude(cases=None).count(),
        "segmentations": segmentations_of(study).count(),
        "sources": study.sources.count(),
    }


def picture(
    image: Image,
    segmentation: Segmentation | None,
    reference: Segmentation | None = None,
    *,
    close_up: bool = False,
) -> bytes:
    outlined = segmentation or reference
    with ExitStack() as files:
        pixels = Stack(files.enter_context(storage.open_stack(image.key)))
        masks = [
            Stack(files.enter_context(storage.open_stack(row.key))) if row else None
            for row in (segmentation, reference)
        ]
        window = outlined.structure.window if outlined else ""
        return thumbnail(pixels, *masks, window=window, close_up=close_up)
