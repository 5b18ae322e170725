"""Models in a study: real, tiny trainings through the pages, the endpoints and the jobs."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.urls import reverse
from django.utils import timezone

from segmentation.models.description import read_description
from segmentation.models.evaluation import evaluations_from_json
from segmentation.models.steps import Learner
from segmentation.volume import Volume
from studyapp import storage
from studyapp.errors import USER_ERRORS, Conflict
from studyapp.job_handlers import predict
from studyapp.jobs import leases, queue
from studyapp.jobs.runner import run_now
from studyapp.models import Job, Segmentation, TrainedModel
from studyapp.queries.learning.learning import Training, scores_of
from studyapp.services.importing.erasure import erase_patient
from studyapp.services.importing.removals import remove_source
from studyapp.services.importing.renames import rename_structure
from studyapp.services.learning import learning, model_files
from tests.factories import box, make_case, make_member, make_segmentation, make_study

pytestmark = pytest.mark.django_db(transaction=True)

QUICK = {"source": "expert", "structure": "tumour", "steps": 3, "samples": 2}


@pytest.fixture(autouse=True)
def own_queue(monkeypatch):
    """Keeps the jobs from any worker that is running."""
    monkeypatch.setattr(learning, "QUEUE", "tests")


@pytest.fixture
def study():
    study = make_study()
    for number, split in enumerate(["train", "train", "validation", "test", "test"]):
        make_segmentation(make_case(study, f"case-{number}", split=split), "expert")
    make_case(study, "unlabelled")
    study.reference = study.sources.get()
    study.save()
    return study


@pytest.fixture
def coordinator(study, client):
    client.force_login(make_member(study, "coordinator"))
    return client


def start(study, name="net", **changes):
    return learning.start_training(study, name, Training(**QUICK | changes), by=None)


def run_jobs():
    while job := Job.objects.filter(state="queued", parent=None).last():
        assert (run_now(job).state, job.error) == ("done", "")


def trained(study, **changes):
    model = start(study, **changes)
    run_jobs()
    return TrainedModel.objects.get(pk=model.pk)


def segmented(model):
    made = Segmentation.objects.filter(source__name=model.name)
    return sorted(made.values_list("case__name", flat=True))


def stored_files(study):
    files = storage.files_in(f"{storage.study_folder(study.pk)}/models")
    return {Path(file.name).name for file in files}


@pytest.fixture
def steps_taken(monkeypatch):
    taken, step = [], Learner.step

    def counted(self, examples, number, spent):
        taken.append(number)
        return step(self, examples, number, spent)

    monkeypatch.setattr(Learner, "step", counted)
    return taken


def test_a_trained_model_segments_the_unseen_cases_and_becomes_a_source(study, monkeypatch):
    monkeypatch.setattr(predict, "PART_CASES", 2)
    model = trained(study)
    assert segmented(model) == ["case-3", "case-4", "unlabelled"]
    assert model.source.kind == "model"
    result = model.source.segmentations.get(case__name="case-3")
    assert storage.get_image(result.uncertainty_key).array.shape == box().array.shape
    origins = dict(result.metrics.values_list("name", "origin"))
    assert (origins["dice"], origins["u_labelled"], origins["flagged"]) == (
        "masks",
        "model",
        "model",
    )

    dices = model.source.segmentations.filter(metrics__name="dice").values_list("metrics__value")
    scores = scores_of(study, [model])[model.pk]
    assert (scores["split"], scores["cases"]) == ("test", 2)
    assert scores["mean_dice"] == pytest.approx(sum(dice for (dice,) in dices) / 2)

    with pytest.raises(USER_ERRORS, match="no case of a new patient"):
        learning.start_segmenting(model, by=None)
    learning.start_segmenting(model, include_seen=True, by=None)
    with pytest.raises(Conflict, match="already segmenting"):
        learning.start_segmenting(model, include_seen=True, by=None)
    run_jobs()
    model.refresh_from_db()
    assert len(segmented(model)) == 6
    assert scores_of(study, [model])[model.pk]["mean_dice"] == scores["mean_dice"]


def test_one_model_segments_several_structures_under_their_present_names(study, coordinator):
    for case in study.cases.exclude(name="unlabelled"):
        make_segmentation(case, "expert", "core")
    model = trained(study, structure="", structures=["tumour", "core"], then_segment=False)
    rename_structure(study.structures.get(name="core"), "centre", by=None)
    learning.start_segmenting(model, by=None)
    run_jobs()
    flags = Segmentation.objects.filter(source__name="net", metrics__name="flagged")
    assert (
        sorted(flags.values_list("structure__name", flat=True)) == ["centre"] * 3 + ["tumour"] * 3
    )
    found = coordinator.get(reverse("api-model", args=[study.pk, model.pk])).json()
    assert found["segmented"] == 3
    assert [row["cases"] for row in found["scores"]["structures"]] == [2, 2]


def test_patients_without_a_split_get_one_that_later_models_share(study):
    study.patients.update(split="")
    start(study)
    splits = dict(study.patients.values_list("name", "split"))
    assert sorted(splits.values()) == ["", "test", "train", "train", "train", "validation"]
    assert splits["unlabelled"] == ""
    start(study, "other", seed=5)
    assert dict(study.patients.values_list("name", "split")) == splits


def cancel_at_step(job, step):
    def listener(done, total, message):
        if f"step {step}," in message:
            queue.cancel(Job.objects.get(pk=job.pk), by=None)

    assert run_now(job, listener).state == "cancelled"


def test_a_cancelled_training_resumes_from_its_stored_checkpoint(study, steps_taken, monkeypatch):
    monkeypatch.setattr("studyapp.jobs.context.REPORT_SECONDS", 0)
    before = stored_files(study)
    model = start(study, steps=4, then_segment=False)
    cancel_at_step(model.job, 2)
    queue.retry(model.job, by=None)
    run_jobs()
    model.refresh_from_db()
    assert steps_taken == [0, 1, 2, 3]
    assert model.trained
    assert stored_files(study) == before | {Path(f"{model.key}.zip").name}


def test_a_training_whose_cases_changed_starts_afresh(study, steps_taken, monkeypatch):
    monkeypatch.setattr("studyapp.jobs.context.REPORT_SECONDS", 0)
    model = start(study, then_segment=False)
    cancel_at_step(model.job, 2)
    study.patients.filter(name="case-0").update(withdrawn_at=timezone.now())
    queue.retry(model.job, by=None)
    run_jobs()
    model.refresh_from_db()
    assert steps_taken == [0, 1, 0, 1, 2]
    assert "case-0" not in model.splits


def test_a_stale_worker_cannot_replace_a_checkpoint(study):
    model = start(study)
    stale = leases.claim(Job.objects.all(), "first")
    model_files.record_checkpoint(model, stale, "network", "one")
    Job.objects.update(attempt=stale.attempt + 1)
    model_files.record_checkpoint(model, stale, "network", "two")
    model.refresh_from_db()
    assert model.checkpoints == {"network": "one"}


def test_other_sequences_are_left_out_and_a_bad_case_costs_no_other(study, coordinator):
    make_case(study, "ct", sequence="CT")
    huge = Volume(box().array.astype("int16"), box().affine * [[5000], [5000], [5000], [1]])
    make_case(study, "metres", image=huge)
    model = trained(study)
    assert segmented(model) == ["case-3", "case-4", "unlabelled"]
    page = coordinator.get(reverse("model", args=[study.pk, model.pk])).text
    assert "It needs FLAIR, which 1 case lacks." in page
    assert "Case &quot;metres&quot;" in page


def test_a_damaged_model_fails_clearly_and_adds_nothing(study):
    model = trained(study, then_segment=False)
    default_storage.delete(f"{model.key}.zip")
    storage.put(f"{model.key}.zip", b"half a file")
    job = run_now(learning.start_segmenting(model, by=None))
    assert "missing or damaged" in job.error
    assert not study.sources.filter(name="net")


def test_a_source_imported_under_the_models_name_is_never_mixed_with_it(study):
    model = trained(study, then_segment=False)
    job = learning.start_segmenting(model, by=None)
    make_segmentation(study.cases.get(name="case-0"), "net")
    assert "has been added since" in run_now(job).error
    assert segmented(model) == ["case-0"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "Expert"}, "already a model or a source"),
        ({"source": "nobody"}, 'no source "nobody" (it has expert)'),
        ({"sequences": ["T2"]}, 'no sequence "T2" (it has FLAIR)'),
        ({"brain_mask": "tumour"}, "brain mask cannot be"),
        ({"minutes": -1}, "above 0"),
        ({"minutes": 1e9}, "from 0 to 20,160"),
        ({"seed": -1}, "seed must be"),
        ({"samples": 1}, "samples must be from 2"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(study, coordinator, changes, message):
    body = {"name": "net", **QUICK, **changes}
    response = coordinator.post(reverse("api-models", args=[study.pk]), body, "application/json")
    assert response.status_code == 400
    assert message in response.json()["detail"]
    assert not study.trained_models.exists()


def test_the_endpoints_train_segment_export_and_remove(study, coordinator, tmp_path):
    url = reverse("api-models", args=[study.pk])
    body = {"name": "net", **QUICK, "method": "plain", "then_segment": False}
    started = coordinator.post(url, body, "application/json")
    assert (started.status_code, started.json()["job"]["state"]) == (202, "queued")
    one = f"{url}{started.json()['id']}/"
    assert coordinator.post(f"{one}segment/").status_code == 409
    run_jobs()
    assert coordinator.post(f"{one}segment/").status_code == 202
    run_jobs()
    (listed,) = coordinator.get(url).json()["results"]
    assert (listed["segmented"], listed["scores"]["method"]) == (3, "Plain U-Net")
    spread = Segmentation.objects.last().metrics.get(name="pairwise_dice")
    assert (spread.value, spread.note) == (None, "there is only one sample")

    zipfile.ZipFile(io.BytesIO(coordinator.get(f"{one}folder/").content)).extractall(tmp_path)
    assert read_description(tmp_path).plan.structures == ["tumour"]

    model = study.trained_models.get()
    assert coordinator.delete(one).status_code == 204
    assert not default_storage.exists(f"{model.key}.zip")
    assert len(segmented(model)) == 3
    remove_source(study.sources.get(name="net"), by=None)
    assert segmented(model) == []


def test_the_report_escapes_names_and_drops_withdrawn_patients(study, coordinator):
    model = trained(study, name="<b>net</b>")
    study.patients.filter(name="case-4").update(withdrawn_at=timezone.now())
    study.synthetic = True
    study.save()
    response = coordinator.get(reverse("model-report", args=[study.pk]), {"model": model.pk})
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert all(text in response.text for text in ("&lt;b&gt;net", "case-3", "are synthetic"))
    assert "case-4" not in response.text
    assert f'<a href="/studies/{study.pk}/models/">' in response.text


def test_an_erased_patient_leaves_the_models_stored_report(study):
    model = trained(study)
    assert set(evaluations_from_json(model.evaluation)[0].pictures) == {"case-3", "case-4"}
    erase_patient(study.patients.get(name="case-4"), by=None)
    model.refresh_from_db()
    stored = evaluations_from_json(model.evaluation)[0]
    assert set(stored.pictures) == {"case-3"}
    assert {row["case"] for row in stored.rows} == {"case-2", "case-3"}


def test_only_the_studys_coordinators_reach_its_models(study, client):
    model = start(study)
    elsewhere = make_study()
    names = ["model", "model-segment", "model-download", "model-remove", "api-model"]
    names += ["api-model-segment", "api-model-report", "api-model-folder"]

    def answers(user, study_id):
        client.force_login(user)
        urls = [reverse(name, args=[study_id, model.pk]) for name in names]
        return {call(url).status_code for url in urls for call in (client.get, client.post)} - {405}

    assert answers(make_member(study, "reader"), study.pk) == {403}
    assert answers(make_member(study, "analyst"), study.pk) == {403}
    stranger = make_member(elsewhere, "coordinator")
    assert answers(stranger, study.pk) == answers(stranger, elsewhere.pk) == {404}


def test_the_pages_and_endpoints_never_import_torch():
    code = (
        "import sys, django; django.setup()\n"
        "import studyapp.config.urls, studyapp.standalone.learning\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
