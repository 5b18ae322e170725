"""Which metrics and consensus masks a study has, and which it still needs."""

from typing import Any

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from studyapp.models import Job, Segmentation, Source, Study

# The columns that say what a segmentation's metrics rest on, and what each must equal now.
BASIS = {
    "scored_against": "reference_digest",
    "scored_with_dose": "case__dose_digest",
    "scored_at_mm": "structure__tolerance_mm",
    "scored_on_reference_slices": "structure__reference_slices_only",
}


def _beside(source_id: int | None) -> QuerySet[Segmentation]:
    """A source's segmentation of the outer row's case and structure."""
    # Adding zero leaves only the case's index. Just after an import PostgreSQL has no statistics,
    # and would search all of the source's rows for each outer row.
    of_case = Segmentation.objects.filter(case=OuterRef("case"))
    unindexed = of_case.alias(by=F("source_id") + 0, of=F("structure_id") + 0)
    return unindexed.filter(by=source_id or 0, of=OuterRef("structure_id"))


def with_reference(study: Study) -> QuerySet[Any]:
    """Each segmentation, with `reference_key` and `reference_digest`: "" if it has no reference."""
    reference_id = Study.objects.values_list("reference", flat=True).get(pk=study.pk)
    reference = _beside(reference_id).exclude(pk=OuterRef("pk"))
    return Segmentation.objects.filter(case__study=study).annotate(
        **{
            f"reference_{column}": Coalesce(Subquery(reference.values(column)), Value(""))
            for column in ("key", "digest")
        }
    )


def out_of_date(study: Study) -> QuerySet[Any]:
    return with_reference(study).exclude(**{column: F(now) for column, now in BASIS.items()})


def waiting(study: Study) -> int:
    """How many segmentations are still to be measured, or to be made by consensus."""
    return out_of_date(study).count() + sum(len(unfused(one)) for one in fused_sources(study))


def fused_sources(study: Study) -> QuerySet[Source]:
    return study.sources.filter(kind=Source.Kind.CONSENSUS, provenance__has_key="fused_from")


def members(consensus: Source) -> QuerySet[Segmentation]:
    return Segmentation.objects.filter(
        case__study=consensus.study_id, source__name__in=consensus.provenance["fused_from"]
    )


def unfused(consensus: Source) -> list[tuple[int, int]]:
    """The cases and structures that two or more of its sources outline, and it does not yet."""
    groups = members(consensus).exclude(Exists(_beside(consensus.pk))).values("case", "structure")
    enough = groups.annotate(count=Count("pk")).filter(count__gte=2).order_by("case", "structure")
    return [(group["case"], group["structure"]) for group in enough]


def outvoted(consensus: Source) -> QuerySet[Segmentation]:
    """Its masks that were made before one of their sources arrived."""
    later = members(consensus).filter(
        case=OuterRef("case"), structure=OuterRef("structure"), pk__gt=OuterRef("pk")
    )
    return consensus.segmentations.filter(Exists(later))


def without_reference(study: Study) -> int:
    """How many segmentations have nothing to be compared with, though the study has a reference."""
    others = with_reference(study).exclude(source=study.reference_id)
    return others.filter(reference_digest="").count() if study.reference_id else 0


def unfinished_measuring(study: Study) -> Job | None:
    job = study.jobs.filter(kind="measure").first()
    return job if job and job.state != Job.State.DONE and waiting(study) else None
