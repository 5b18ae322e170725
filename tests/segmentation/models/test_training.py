import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from segmentation.errors import SegmentationError
from segmentation.metrics.compare import compare
from segmentation.models import calibration, examples, fitting, losses, training
from segmentation.models.cases import Case, CaseData, split_patients
from segmentation.models.description import read_description
from segmentation.models.prediction import Predictor
from segmentation.models.recipes import Budget, recipe_named
from segmentation.models.steps import Learner
from segmentation.uncertainty import MEASURES
from segmentation.volume import Volume
from tests.segmentation.models.blobs import blob, blob_cases, case_of, small_plan, trained


class Cancelled(Exception):
    pass


def cancel_at(step):
    def progress(done, total, message):
        if f"step {step}," in message:
            raise Cancelled

    return progress


def predicted(model, data, **options):
    [(_, prediction)] = Predictor(model, **options).predict_case(case_of(data))
    return prediction


def dice(a, b):
    return compare(a, b, names=["dice"]).values["dice"]


@pytest.mark.parametrize("fusion", ["mean", "staple"])
def test_a_model_segments_a_new_case(model, fusion):
    data = blob(99)
    prediction = predicted(model, data, fusion=fusion)
    assert dice(data.references["ball"], prediction.mask) > 0.8
    assert set(prediction.measures) == set(MEASURES)
    assert not prediction.measures["unfamiliar"]


def test_a_model_is_two_files(model):
    assert {path.name for path in model.iterdir()} == {"model.json", "weights.safetensors"}
    assert read_description(model).case_counts == {"train": 8, "validation": 10}


def test_the_stored_axis_order_does_not_change_the_result(model):
    image = blob(99).images["FLAIR"]
    turn = np.array([[0, -1, 0, 19], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    turned = Volume(image.array[::-1].transpose(2, 0, 1), image.affine @ turn)
    straight = predicted(model, CaseData({"FLAIR": image}))
    result = predicted(model, CaseData({"flair": turned}))
    np.testing.assert_array_equal(result.mask.affine, turned.affine)
    for name in ("mask", "uncertainty"):
        expected = getattr(straight, name).array[::-1].transpose(2, 0, 1)
        np.testing.assert_array_equal(getattr(result, name).array, expected)


def test_an_image_of_other_spacing_comes_back_on_its_own_grid(model):
    data = blob(99)
    finer = np.diag([1 / 3, 1, 1, 1])
    finer[0, 3] = -1 / 3
    image, reference = (
        Volume(volume.array.repeat(3, axis=0), volume.affine @ finer)
        for volume in (data.images["FLAIR"], data.references["ball"])
    )
    prediction = predicted(model, CaseData({"FLAIR": image}))
    assert prediction.mask.array.shape == prediction.uncertainty.array.shape == (60, 18, 10)
    assert dice(reference, prediction.mask) > 0.8


def test_reduced_precision_keeps_the_mask(model):
    data = blob(98, (40, 40, 20))
    exact = predicted(model, data, full_precision=True)
    assert dice(exact.mask, predicted(model, data).mask) >= 0.99


def test_a_cancelled_run_resumes_to_the_same_weights(tmp_path):
    unbroken = trained(tmp_path / "a")
    with pytest.raises(Cancelled):
        trained(tmp_path / "b", progress=cancel_at(3))
    with pytest.raises(SegmentationError, match="not a finished model"):
        Predictor(tmp_path / "b")
    resumed = trained(tmp_path / "b", progress=cancel_at(2))  # would raise if it began again
    assert resumed.weights_sha256 == unbroken.weights_sha256


def test_a_crash_resumes_from_the_last_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)

    def copy_as_a_crash_leaves_it(done, total, message):
        if "step 2," in message and not (tmp_path / "b").exists():
            shutil.copytree(tmp_path / "a", tmp_path / "b")

    options = {"method": "ensemble", "members": 2}
    unbroken = trained(tmp_path / "a", progress=copy_as_a_crash_leaves_it, **options)
    assert trained(tmp_path / "b", **options).weights_sha256 == unbroken.weights_sha256
    assert [history.steps for history in unbroken.histories] == [3, 3]
    assert unbroken.histories[0].loss != unbroken.histories[1].loss


def test_other_data_never_resume_or_replace_a_model(tmp_path):
    others = [case_of(blob(50), "0", "train"), *blob_cases()[1:]]
    with pytest.raises(Cancelled):
        trained(tmp_path, progress=cancel_at(2))
    with pytest.raises(SegmentationError, match="interrupted training with other data"):
        trained(tmp_path, others)
    first = trained(tmp_path)
    with pytest.raises(SegmentationError, match="already holds a model"):
        trained(tmp_path, others)
    assert trained(tmp_path, progress=cancel_at(1)) == first


def test_cases_beyond_the_memory_limit_train_from_disk(tmp_path, monkeypatch):
    in_memory = trained(tmp_path / "a", steps=2)
    monkeypatch.setattr(examples, "IN_MEMORY_BYTES", 0)
    assert trained(tmp_path / "b", steps=2).weights_sha256 == in_memory.weights_sha256


def test_test_cases_are_never_opened(tmp_path):
    held_back = Case("t", "t", "test", lambda: pytest.fail("opened"))
    assert trained(tmp_path, [*blob_cases(), held_back], steps=1).splits["t"] == "test"


def test_a_time_budget_ends_training():
    assert Budget(minutes=2).spent(10**6, 60) == 0.5
    assert Budget(minutes=2, steps=10).spent(10, 60) == 1
    assert Budget().minutes == 15


@pytest.mark.parametrize("preparing_seconds", [0, 30, 200])
def test_preparing_and_scoring_come_out_of_the_minutes(preparing_seconds):
    learning, scoring_seconds = Budget(minutes=15).divided(preparing_seconds)
    assert preparing_seconds + 60 * learning.minutes + scoring_seconds == pytest.approx(900)
    assert learning.minutes > 7 and scoring_seconds > 0


def test_scoring_stops_with_the_fewest_cases_once_its_time_is_up(tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "divided", lambda self, _: (self, 1e-9))
    assert len(trained(tmp_path, blob_cases(2, 12), steps=1).validation) == 8


def test_withheld_cases_are_scored_by_a_network_that_never_saw_them(tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "LEAST_PATIENTS_TO_WITHHOLD", 6)
    taught, step, scored = [], Learner.step, {}
    monkeypatch.setattr(
        Learner, "step", lambda s, e, *rest: taught.append(len(e)) or step(s, e, *rest)
    )
    fit = training.calibrate_each
    monkeypatch.setattr(
        training, "calibrate_each", lambda s, r, c: scored.update(r) or fit(s, r, c)
    )
    with pytest.raises(Cancelled):
        trained(tmp_path, blob_cases(6, 8), steps=4, progress=cancel_at(3))
    assert trained(tmp_path, blob_cases(6, 8), steps=4).histories[0].joined_at == 2
    assert taught == [4, 4, 6, 6]
    counts = {kind: len(rows) for kind, rows in scored.items()}
    assert counts == {"validation": 8, "degraded": 8, "withheld": 2}


def test_a_released_model_that_relies_on_a_centred_lesion_says_to_train_again():
    folder = Path(__file__).parents[2] / "stored" / "format-1" / "model"
    assert "Train this model again" in read_description(folder).warnings[0]
    assert "Train this model again" in predicted(folder, blob(0)).notes["predicted_dice"]


def test_a_plain_network_has_no_spread(tmp_path):
    trained(tmp_path, steps=2, method="plain")
    prediction = predicted(tmp_path, blob(99))
    assert prediction.measures["pairwise_dice"] is None
    assert "one sample" in prediction.notes["pairwise_dice"]


def test_a_loss_that_is_not_a_number_stops_training(tmp_path, monkeypatch):
    monkeypatch.setitem(losses.LOSS_FUNCTIONS, "dice-ce", lambda x, _: x.mean() * torch.nan)
    with pytest.raises(SegmentationError, match="step 1, because the loss became nan"):
        trained(tmp_path)
    assert not (tmp_path / "model.json").exists()


def test_a_model_of_lesion_crops_flags_a_whole_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "make_plan", lambda *_, **__: small_plan(lesion_crops=True))
    trained(tmp_path, steps=1)
    assert not predicted(tmp_path, blob(99)).measures["unfamiliar"]
    whole = predicted(tmp_path, blob(99, (300, 18, 10)), flag_below=0)
    assert whole.measures["flagged"] and "crops" in whole.notes["flagged"]


def test_wrong_sequences_are_named(model):
    with pytest.raises(SegmentationError, match=r'Case "new".* sequences FLAIR, but it has T2'):
        predicted(model, CaseData({"T2": blob(1).images["FLAIR"]}))


def test_empty_masks_cannot_be_learnt(tmp_path):
    data = blob(0)
    ball = data.references["ball"]
    empty = replace(data, references={"ball": replace(ball, array=ball.array & False)})
    with pytest.raises(SegmentationError, match="Every training mask is empty"):
        trained(tmp_path, [case_of(empty, name) for name in "abc"])


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"[]", lambda b: b"2".join(b.rsplit(b"1", 9))]
)
def test_a_damaged_model_is_refused(model, tmp_path, name, damage):
    folder = shutil.copytree(model, tmp_path / "copy")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(SegmentationError, match=f"damaged: copy/{name}"):
        Predictor(folder)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(SegmentationError, match="has format 3"):
        read_description(tmp_path)


@pytest.mark.parametrize("changes", [{"name": "x"}, {"method": "x"}, {"samples": 1}])
def test_unknown_settings_are_refused(changes):
    with pytest.raises(SegmentationError):
        recipe_named(**changes)


def test_descriptions_and_reports_need_no_torch():
    code = "import sys, studyapp.standalone.learning; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_trained_on_cuda_gives_the_same_mask_on_the_cpu(tmp_path):
    with pytest.raises(Cancelled):
        trained(tmp_path, steps=80, device="cuda", progress=cancel_at(40))
    trained(tmp_path, steps=80, device="cuda")
    on_gpu, on_cpu = (predicted(tmp_path, blob(99), device=d).mask for d in ("cuda", "cpu"))
    assert dice(blob(99).references["ball"], on_gpu) > 0.8
    assert dice(on_cpu, on_gpu) >= 0.99


def visits(splits):
    return [Case(f"{p}-{v}", str(p), split, None) for p, split in enumerate(splits) for v in "ab"]


def test_splits_are_made_by_patient_whatever_the_order():
    splits = split_patients(visits([""] * 20))
    assert sorted(splits.values()) == ["test"] * 3 + ["train"] * 14 + ["validation"] * 3
    assert splits == split_patients(visits([""] * 20)[::-1]) != split_patients(visits([""] * 20), 1)


def test_validation_comes_from_training_patients_if_there_is_none():
    splits = split_patients(visits(["test", "train", "train"]))
    assert splits["0"] == "test"
    assert sorted(splits.values()) == ["test", "train", "validation"]


def test_a_patient_in_two_splits_is_refused():
    with pytest.raises(SegmentationError, match='"0" is in both the train and the test'):
        split_patients([*visits(["train", "validation"]), Case("c", "0", "test", None)])


def test_test_cases_alone_cannot_train():
    with pytest.raises(SegmentationError, match="train split has 0 of the 2 patients"):
        split_patients(visits(["test", "test"]))
