"""Segment a study's cases with a trained model, on every worker that is free."""

import math
from dataclasses import asdict
from functools import partial

from django.urls import reverse

from segmentation.errors import SegmentationError
from segmentation.models.evaluation import evaluation_from_json, start_evaluation
from segmentation.models.prediction import Predictor
from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.queries.learning.learning import Training, as_model_cases, pending_cases
from studyapp.services.importing.staging import NewSegmentation, StagedCase, stage_segmentations
from studyapp.services.learning import learning, model_files

# A part is long enough to repay loading the model, and short enough to lose little in a crash.
PART_CASES = 25
PART_VOXELS = 2**23


def run(context: JobContext) -> None:
    model = learning.model_of(context.job)
    url = reverse("model", args=[model.study_id, model.pk])
    pending = pending_cases(model)
    wanted = set(pending.unseen + (pending.seen if context.job.parameters["include_seen"] else []))
    batches: list[list[int]] = []
    voxels = PART_VOXELS
    for pk, shape in model.study.cases.values_list("pk", "shape"):
        if pk in wanted:
            if voxels >= PART_VOXELS or len(batches[-1]) >= PART_CASES:
                batches.append([])
                voxels = 0
            batches[-1].append(pk)
            voxels += math.prod(shape)

    parts = context.fan_out(
        [{"model": model.pk, "cases": batch} for batch in batches], "Segmenting"
    )
    staged = [StagedCase.from_dict(case) for part in parts for case in part["staged"]]
    failures = [failure for part in parts for failure in part["failures"]]
    if not staged:
        raise Refused("\n".join(failures) or "There is no case left to segment.")
    evaluations = [evaluation_from_json(part["evaluation"]) for part in parts]
    with context.finishing() as result:
        learning.finish_segmenting(model, staged, evaluations, by=context.job.created_by)
        result.update(model=model.pk, segmented=len(staged), failures=failures, url=url)


def run_part(context: JobContext) -> None:
    """A case that cannot be segmented costs no other."""
    model = learning.model_of(context.job)
    training = Training(**model.training)
    model_files.fetch_folder(model, context.scratch / "model")
    predictor = Predictor(context.scratch / "model")
    evaluation = start_evaluation(model.name, predictor.description)
    chosen = model.study.cases.filter(pk__in=context.job.parameters["cases"])
    cases = {case.name: case for case in as_model_cases(chosen, training)}
    staged, failures = [], []
    for done, row in enumerate(chosen.select_related("patient", "study")):
        case = cases[row.name]
        try:
            data, found = predictor.predict_case(case, partial(context.progress, done, len(cases)))
        except SegmentationError as error:
            failures.append(str(error))
            continue
        evaluation.add(case, data, found)
        new = NewSegmentation(
            model.name,
            training.structure,
            found.mask,
            found.uncertainty,
            found.measures,
            found.notes,
        )
        staged.append(asdict(stage_segmentations(row, [new])))
    with context.finishing() as result:
        result.update(staged=staged, failures=failures, evaluation=evaluation.to_json())
