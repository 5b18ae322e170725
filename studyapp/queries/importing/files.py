"""The stored files that rows name."""

from django.db.models import QuerySet

from studyapp.models import Case, Correction, Image, Segmentation


def volume_keys(cases: QuerySet[Case]) -> set[str]:
    """Of all that was imported for them, and of their corrections."""
    corrections = Correction.objects.using(cases.db).filter(case__in=cases)
    return imported_keys(cases).union(corrections.values_list("key", flat=True))


def imported_keys(cases: QuerySet[Case]) -> set[str]:
    """Of their images, doses, masks and uncertainty maps."""
    images = Image.objects.using(cases.db).filter(case__in=cases).values_list("key")
    masks = Segmentation.objects.using(cases.db).filter(case__in=cases)
    rows = [
        *images,
        *Case.objects.using(cases.db).filter(pk__in=cases).values_list("dose_key"),
        *masks.values_list("key", "uncertainty_key"),
    ]
    return {key for row in rows for key in row if key}
