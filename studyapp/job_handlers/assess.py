"""An outside model: combine the sources that are its samples, then fit its predicted Dice."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from django.urls import reverse

from segmentation.geometry import image_on_grid
from segmentation.models.cases import Case, CaseData
from segmentation.models.evaluation import Evaluation
from segmentation.models.outside import Samples, assess_outside, start_outside
from segmentation.models.quality import Assessment
from segmentation.models.result import Prediction
from studyapp import storage
from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Patient, Segmentation, TrainedModel
from studyapp.queries.learning.outside import Outside, masks_of, measures_of, uncombined
from studyapp.services.importing.staging import StagedCase, stage_segmentations
from studyapp.services.learning import learning, outside


def run(context: JobContext) -> None:
    model, by = learning.model_of(context.job), context.job.created_by
    if model.source_id is None:
        raise Refused(f'The source "{model.name}" has been removed.')
    if waiting := uncombined(model):
        staged = _combined(context, model, waiting)
        with context.finishing() as result:
            outside.finish_combining(model, staged, by=by)
            result.update(model=model.pk, url=reverse("model", args=[model.study_id, model.pk]))
        return
    evaluations, assessments = _assessed(context, model)
    with context.finishing() as result:
        outside.finish_assessing(model, evaluations, assessments, by=by)
        result.update(model=model.pk, url=reverse("model", args=[model.study_id, model.pk]))


def _combined(
    context: JobContext, model: TrainedModel, waiting: Mapping[tuple[int, str], Sequence[str]]
) -> list[StagedCase]:
    staged = []
    for done, ((pk, structure), keys) in enumerate(sorted(waiting.items())):
        context.progress(done, len(waiting), "Combining the samples")
        case = model.study.cases.get(pk=pk)
        samples = Samples(case.grid)
        for key in keys:
            samples.add(storage.get_mask(key, case.grid).volume())
        found = samples.prediction(structure, storage.get_image(case.images.all()[0].key))
        staged.append(stage_segmentations(case, [learning.as_new(model, structure, found)]))
    return staged


def _assessed(
    context: JobContext, model: TrainedModel
) -> tuple[list[Evaluation], dict[int, Assessment]]:
    settings, reference, measures = (
        Outside(**model.training),
        model.study.reference,
        measures_of(model),
    )
    rows = masks_of(model).exclude(uncertainty_key="").select_related("case__patient", "structure")
    masks = [one for one in rows.order_by("structure", "pk") if "expected_dice" in measures[one.pk]]
    # An outside model has most likely learnt from the patients of the train split.
    scoring = Segmentation.objects.filter(source=reference).exclude(source=model.source_id)
    scoring = scoring.exclude(case__patient__split=Patient.Split.TRAIN)
    keys = {(case, of): key for case, of, key in scoring.values_list("case", "structure", "key")}
    evaluations, assessments = [], dict[int, Assessment]()
    for structure, group in groupby(masks, lambda one: one.structure):
        origin = ", ".join(settings.samples) or "Imported with the masks"
        evaluation = start_outside(model.name, structure.name, origin, settings.acceptable_dice)
        evaluation.facts["Scored against"] = reference.name if reference else "No reference"
        own, unscored = list(group), []
        for done, mask in enumerate(own, len(assessments)):
            context.progress(done, len(masks), "Fitting predicted Dice")
            if key := keys.get((mask.case_id, structure.pk)):
                _score(evaluation, mask, measures[mask.pk], key)
            else:
                unscored.append(measures[mask.pk] | {"case": mask.case.name})
        evaluation, by_case = assess_outside(evaluation, unscored)
        evaluations.append(evaluation)
        assessments |= {mask.pk: by_case[mask.case.name] for mask in own}
    if not evaluations:
        raise Refused(f'"{model.name}" has no masks left that were made from samples.')
    return evaluations, assessments


def _score(
    evaluation: Evaluation, stored: Segmentation, measures: dict[str, Any], reference_key: str
) -> None:
    case, structure = stored.case, stored.structure.name
    mask, reference = (storage.get_mask(k, case.grid).volume() for k in (stored.key, reference_key))
    image = image_on_grid(storage.get_image(case.images.all()[0].key), case.grid)
    data = CaseData({"image": image}, {structure: reference})
    found = Prediction(structure, mask, storage.get_image(stored.uncertainty_key), None, measures)
    evaluation.add(Case(case.name, case.patient.name, "", lambda: data), data, found)
