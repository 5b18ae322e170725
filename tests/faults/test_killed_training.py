"""A real worker is killed while it trains, and again while it segments."""

import json

import pytest
from django.core.files.storage import default_storage
from safetensors import safe_open

from segmentation.models.evaluation import evaluations_from_json
from studyapp.models import Job, TrainedModel
from studyapp.queries.learning.learning import Training
from studyapp.server.worker import Worker
from studyapp.services.learning.learning import start_training
from tests.factories import make_case, make_segmentation, make_study
from tests.faults.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]
NEW_CASES = 80


def test_a_killed_worker_resumes_and_publishes_one_result():
    study = make_study()
    for split in ("train", "train", "validation"):
        make_segmentation(make_case(study, split=split), "expert")
    for _ in range(NEW_CASES):
        make_case(study)
    training = Training("expert", "tumour", minutes=0.7, samples=2)
    model = start_training(study, "net", training, by=None)
    worker = Worker(["cpu", "gpu"])

    with worker.polling():
        stored = until(lambda: TrainedModel.objects.get().checkpoints, "a checkpoint", 180)
        worker._child.process.kill()
        with safe_open(default_storage.path(*stored.values()), "np") as checkpoint:
            curve_so_far = json.loads(checkpoint.metadata()["facts"])["curve"]
        until(lambda: Job.objects.filter(kind="part", state="done").exists(), "a part", 180)
        worker._child.process.kill()
        until(lambda: not Job.objects.filter(state__in=Job.ACTIVE).exists(), "the end", 180)

    jobs = Job.objects.filter(kind__in=["train", "predict"])
    assert list(jobs.values_list("state", "attempt")) == [("done", 2), ("done", 2)]
    model.refresh_from_db()
    (curve,) = evaluations_from_json(model.evaluation)[0].curves
    assert 0 < len(curve_so_far) < len(curve)
    assert curve[: len(curve_so_far)] == curve_so_far  # the same timings: it did not start again
    assert model.source.segmentations.count() == NEW_CASES
