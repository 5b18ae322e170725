"""A study's cases as models take them, and its models' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.shortcuts import get_object_or_404

from analysis.report.document import Report
from segmentation.models import cases as model_cases
from segmentation.models.evaluation import Evaluation, comparison, evaluations_from_json
from segmentation.models.recipes import Budget, Recipe, recipe_named
from segmentation.volume import Grid
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Case, Image, Segmentation, Study, TrainedModel
from studyapp.queries.importing.cases import kept_cases

SYNTHETIC = "Demonstration: the images are synthetic."


@dataclass(frozen=True)
class Training:
    """What a user asks for. Sources and structures go by name; None keeps the recipe's value."""

    source: str
    structure: str = ""  # one, or else:
    structures: Sequence[str] = ()
    sequences: Sequence[str] = ()  # none means all
    brain_mask: str = ""  # the structure that holds the user's own brain masks
    recipe: str = "default"
    method: str | None = None
    loss: str | None = None
    fusion: str | None = None
    samples: int | None = None
    members: int | None = None
    acceptable_dice: float | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    device: str = "auto"
    then_segment: bool = True

    @property
    def targets(self) -> list[str]:
        return list(self.structures) or [self.structure]

    def settings(self) -> tuple[Recipe, Budget]:
        changes = ("method", "loss", "fusion", "samples", "members", "acceptable_dice")
        recipe = recipe_named(self.recipe, **{name: getattr(self, name) for name in changes})
        return recipe, Budget(self.minutes, self.steps)


@dataclass(frozen=True)
class Pending:
    """The cases that a model has yet to segment, by id."""

    unseen: list[int]  # of patients who had no part in making it
    seen: list[int]
    unsuitable: int  # how many more lack one of its sequences


def models_of(study: Study) -> QuerySet[TrainedModel]:
    """Each with `segmented`, its number of cases."""
    made = Segmentation.objects.filter(source=OuterRef("source")).order_by().values("source")
    count = Subquery(made.annotate(count=Count("case", distinct=True)).values("count"))
    return study.trained_models.select_related("job").annotate(segmented=Coalesce(count, 0))


def model_in(study: Study, model_id: int) -> TrainedModel:
    return get_object_or_404(models_of(study), pk=model_id)


def sequences_in(study: Study) -> list[str]:
    images = Image.objects.filter(case__study=study).order_by("sequence")
    return list(images.values_list("sequence", flat=True).distinct())


def labelled_cases(study: Study, training: Training) -> list[model_cases.Case]:
    """The cases in which the training's source has outlined any of its structures."""
    outlines = Segmentation.objects.filter(
        source__study=study, source__name=training.source, structure__name__in=training.targets
    )
    return as_model_cases(kept_cases(study).filter(pk__in=outlines.values("case")), training)


def as_model_cases(
    cases: QuerySet[Case], training: Training, names: Sequence[str] = ()
) -> list[model_cases.Case]:
    """In the queryset's order. Loading one reads files only, never the database.

    `names` are a trained model's own for the structures, which may have been renamed since.
    """
    images: dict[int, dict[str, str]] = {}
    rows = Image.objects.filter(case__in=cases).values_list("case", "sequence", "key")
    for case_id, sequence, key in rows:
        images.setdefault(case_id, {})[sequence] = key

    def first_keys(**wanted: str) -> dict[int, str]:
        masks = Segmentation.objects.filter(case__in=cases, **wanted)
        return dict(masks.order_by("-id").values_list("case", "key"))

    outlines = {
        own: first_keys(source__name=training.source, structure__name=name)
        for own, name in zip(names or training.targets, training.targets, strict=True)
    }
    brains = first_keys(structure__name=training.brain_mask)
    return [
        model_cases.Case(
            name,
            patient,
            split,
            partial(
                _load,
                Grid(tuple(shape), np.array(affine)),
                images[pk],
                {name: keys[pk] for name, keys in outlines.items() if pk in keys},
                brains.get(pk),
            ),
        )
        for pk, name, patient, split, shape, affine in cases.values_list(
            "pk", "name", "patient__name", "patient__split", "shape", "affine"
        )
        if pk in images
    ]


def _load(
    grid: Grid, images: dict[str, str], outlines: dict[str, str], brain: str | None
) -> model_cases.CaseData:
    return model_cases.CaseData(
        {sequence: storage.get_image(key) for sequence, key in images.items()},
        references={name: storage.get_mask(key, grid).volume() for name, key in outlines.items()},
        brain=storage.get_mask(brain, grid).volume() if brain else None,
    )


def pending_cases(model: TrainedModel) -> Pending:
    done = Segmentation.objects.filter(source=model.source_id).values("case")
    suitable = waiting = kept_cases(model.study).exclude(pk__in=done)
    for sequence in model.sequences:
        having = Image.objects.filter(case__study=model.study, sequence__iexact=sequence)
        suitable = suitable.filter(pk__in=having.values("case"))
    unseen: list[int] = []
    seen: list[int] = []
    for pk, patient in suitable.values_list("pk", "patient__name"):
        (unseen if model.splits.get(patient, "test") == "test" else seen).append(pk)
    return Pending(unseen, seen, waiting.count() - len(unseen) - len(seen))


def evaluations_of(study: Study, models: Sequence[TrainedModel]) -> list[list[Evaluation]]:
    """Each model's, without the cases that have since been removed or withdrawn."""
    present = set(kept_cases(study).values_list("name", flat=True))
    if untrained := [model.name for model in models if not model.trained]:
        raise Refused(f'"{untrained[0]}" is not ready yet.')
    return [
        [
            replace(stored, rows=[row for row in stored.rows if row["case"] in present])
            for stored in evaluations_from_json(model.evaluation)
        ]
        for model in models
    ]


def scores_of(study: Study, models: Sequence[TrainedModel]) -> dict[int, dict[str, Any]]:
    """By id, each trained model's first row of the comparison table, and all as `structures`.

    Each row also has its `facts` and its `note`.
    """
    trained = [model for model in models if model.trained]
    scores = {}
    for model, evaluations in zip(trained, evaluations_of(study, trained), strict=True):
        rows = [
            row | {"facts": evaluation.facts, "note": evaluation.note}
            for evaluation, row in zip(evaluations, comparison(evaluations), strict=True)
        ]
        scores[model.pk] = rows[0] | {"structures": rows}
    return scores


def report_of(study: Study, models: Sequence[TrainedModel]) -> Report:
    """It names cases and shows their images."""
    from studyapp.standalone.model_report import model_report  # loads scipy

    evaluations = [one for own in evaluations_of(study, models) for one in own]
    return model_report(evaluations, [SYNTHETIC] if study.synthetic else [])
