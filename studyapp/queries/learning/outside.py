"""What a study holds of models that were trained elsewhere."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from studyapp.models import MetricValue, Segmentation, Source, Study, TrainedModel
from studyapp.queries.importing.cases import kept_cases


@dataclass(frozen=True)
class Outside:
    """What a user asks for."""

    samples: Sequence[str] = ()  # sources, by name; none if it was imported with its samples
    acceptable_dice: float | None = None


def masks_of(model: TrainedModel) -> QuerySet[Segmentation]:
    return Segmentation.objects.filter(source=model.source_id, case__in=kept_cases(model.study))


def uncombined(model: TrainedModel) -> dict[tuple[int, str], list[str]]:
    """By case and structure, the keys of its samples: where all are there, and the model is not."""
    names = Outside(**model.training).samples
    done = set(masks_of(model).values_list("case", "structure__name"))
    keys = defaultdict(list)
    rows = Segmentation.objects.filter(source__name__in=names, case__in=kept_cases(model.study))
    for case, structure, key in rows.values_list("case", "structure__name", "key"):
        keys[case, structure].append(key)
    return {at: own for at, own in keys.items() if len(own) == len(names) and at not in done}


def measures_of(model: TrainedModel) -> dict[int, dict[str, float | None]]:
    """The model's own, by segmentation."""
    values = MetricValue.objects.filter(
        segmentation__source=model.source_id, origin=MetricValue.Origin.MODEL
    )
    measures: dict[int, dict[str, float | None]] = defaultdict(dict)
    for pk, name, value in values.values_list("segmentation", "name", "value"):
        measures[pk][name] = value
    return measures


def with_unassessed_masks(study: Study) -> QuerySet[Source]:
    """Sources with masks that were made from samples, and are neither flagged nor passed."""
    masks = Segmentation.objects.filter(source__study=study, metrics__name="expected_dice")
    waiting = masks.exclude(uncertainty_key="").exclude(metrics__name="flagged")
    return study.sources.filter(pk__in=waiting.values("source"))
