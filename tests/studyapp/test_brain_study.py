"""The brain recipe on real gliomas, from the import to a rated study's report."""

import pytest

from segmentation.io.cases import load_case
from studyapp.jobs.runner import run_now
from studyapp.models import Job
from studyapp.queries.design.selection import Selection
from studyapp.queries.learning.learning import Training
from studyapp.services.design.assignments import balance_readers
from studyapp.services.design.case_sets import draw_case_sets
from studyapp.services.design.launch import launch_study
from studyapp.services.design.protocols import update_protocol
from studyapp.services.design.readers import NewReader, add_readers
from studyapp.services.importing import sources
from studyapp.services.importing.cases import add_staged
from studyapp.services.importing.staging import NewSegmentation, stage_case
from studyapp.services.learning import learning
from studyapp.services.reports.reports import dataset_for_results, request_report
from studyapp.services.studies.studies import create_study
from studyapp.standalone.manifests import read_manifest
from tests.factories import make_rating, make_user

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]
TARGET = ("reference", "whole tumour")


def test_the_brain_recipes_segmentations_reach_readers_and_the_report(real_data):
    by = make_user()
    study = create_study("Gliomas", by=by)
    sources.set_reference(study, sources.ensure_source(study, TARGET[0]), by=by)
    for entry in read_manifest(real_data / "brain" / "manifest.csv").cases:
        case = load_case(entry)
        outline = NewSegmentation(*TARGET, case.masks[TARGET])
        staged = stage_case(study, entry.name, case.images, [outline], split=entry.split)
        add_staged(study, [staged], by=by)

    training = Training(*TARGET, recipe="brain-mri-2024", steps=100, samples=3)
    learning.start_training(study, "U-Net", training, by=by)
    for kind in ("train", "predict"):
        job = run_now(Job.objects.get(kind=kind))
        assert (job.state, job.error) == ("done", "")

    update_protocol(study, by=by, practice_count=0, repeat_count=0, show_uncertainty=True)
    draw_case_sets(study, Selection(sources=["U-Net"]), sets=1, size=2, by=by)
    add_readers(study, [NewReader(f"Simulated reader {n}") for n in (1, 2)], by=by)
    balance_readers(study, by=by)
    launch_study(study, by=by)
    for reader in study.readers.all():
        for reading in reader.readings.all():
            make_rating(reading, 1 + reading.position)

    dataset = dataset_for_results(study)
    assert len(dataset.ratings) == 4
    assert (dataset.metrics[["dice", "u_labelled"]] > 0).to_numpy().tolist() == [[True, True]] * 2
    assert run_now(request_report(study, by=by)).state == "done"
