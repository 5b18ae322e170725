"""Segment a study's cases with a trained model, on every worker that is free."""

import math
from dataclasses import asdict
from functools import partial

from django.urls import reverse

from segmentation.errors import SegmentationError
from segmentation.models.evaluation import (
    evaluations_from_json,
    evaluations_to_json,
    start_evaluations,
)
from segmentation.models.prediction import Predictor
from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.queries.learning.learning import Training, as_model_cases, pending_cases
from studyapp.services.importing.staging import StagedCase, stage_segmentations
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
    evaluations = [evaluations_from_json(part["evaluation"]) for part in parts]
    with context.finishing() as result:
        learning.finish_segmenting(model, staged, evaluations, by=context.job.created_by)
        segmented = len({case.name for case in staged})
        result.update(model=model.pk, segmented=segmented, failures=failures, url=url)


def run_part(context: JobContext) -> None:
    """A case that cannot be segmented costs no other."""
    model = learning.model_of(context.job)
    training = Training(**model.training)
    model_files.fetch_folder(model, context.scratch / "model")
    predictor = Predictor(context.scratch / "model", device=training.device)
    evaluations = start_evaluations(model.name, predictor.description)
    names = dict(zip(evaluations, training.targets, strict=True))  # the model's, and the study's
    chosen = model.study.cases.filter(pk__in=context.job.parameters["cases"])
    cases = {case.name: case for case in as_model_cases(chosen, training, list(names))}
    staged, failures = [], []
    for done, row in enumerate(chosen.select_related("patient", "study")):
        case, heartbeat = cases[row.name], partial(context.progress, done, len(cases))
        own = []  # all of a case's structures or none, so that a failed case is tried again
        try:
            for data, found in predictor.predict_case(case, heartbeat):
                evaluations[found.structure].add(case, data, found)
                new = learning.as_new(model, names[found.structure], found)
                own.append(asdict(stage_segmentations(row, [new])))
        except SegmentationError as error:
            failures.append(str(error))
        else:
            staged += own
    with context.finishing() as result:
        result.update(
            staged=staged, failures=failures, evaluation=evaluations_to_json(evaluations.values())
        )
