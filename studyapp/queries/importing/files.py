"""The stored files that rows name."""

from collections.abc import Iterable

from django.db.models import Model, QuerySet

from studyapp.models import Case, Correction, Image, Segmentation

Column = tuple[type[Model], str]
_IMPORTED: tuple[Column, ...] = (
    (Image, "key"),
    (Case, "dose_key"),
    (Segmentation, "key"),
    (Segmentation, "uncertainty_key"),
)
VOLUME_COLUMNS: tuple[Column, ...] = (*_IMPORTED, (Correction, "key"))


def volume_keys(cases: QuerySet[Case], columns: Iterable[Column] = VOLUME_COLUMNS) -> set[str]:
    """Of all that was imported for them, and of their corrections."""
    keys: set[str] = set()
    for model, column in columns:
        theirs = {"pk__in" if model is Case else "case__in": cases}
        rows = model._default_manager.using(cases.db).filter(**theirs)
        keys.update(rows.order_by().values_list(column, flat=True))
    return keys - {""}


def imported_keys(cases: QuerySet[Case]) -> set[str]:
    """Of their images, doses, masks and uncertainty maps."""
    return volume_keys(cases, _IMPORTED)
