"""`segpanel uncertainty`, on files as other tools write them."""

import json
import math
import pickle

import nibabel
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import segpanel
from studyapp.cli.main import main

SHAPE = (14, 12, 10)
AFFINE = np.diag([-1.0, 1.0, 2.0, 1.0])  # not RAS, so that a mix-up of axes would show


def block(stop=8, value=1):
    """(stop - 2) x 4 x 3 voxels, off centre on every axis."""
    array = np.zeros(SHAPE, np.uint8)
    array[2:stop, 1:5, 6:9] = value
    return array


def save(path, array, affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array, affine), path)


def load(path):
    return np.asarray(nibabel.load(path).dataobj)


def run(*arguments):
    return CliRunner().invoke(main, ["uncertainty", *map(str, arguments)])


def save_nnunet(folder, case, probabilities, mask, *, reoriented=False):
    """`probabilities` are (channel, i, j, k); nnU-Net stores the axes in space backwards."""
    save(folder / f"{case}.nii.gz", mask)
    stored = probabilities[:, ::-1] if reoriented else probabilities
    np.savez_compressed(folder / f"{case}.npz", probabilities=stored.transpose(0, 3, 2, 1))


def softmax(*classes):
    return np.array([1 - sum(classes), *classes], np.float32)


def test_folds_of_masks_give_the_papers_measures(tmp_path):
    for fold, stop in enumerate((6, 8, 10)):  # 48, 72 and 96 voxels
        save(tmp_path / f"fold{fold}" / "a.nii.gz", block(stop))
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = SHAPE[0] - 1
    save(tmp_path / "fold2" / "a.nii.gz", block(10)[::-1], AFFINE @ flip)  # the same, as RAS
    result = run(*tmp_path.glob("fold?"), "-o", tmp_path / "out")
    assert result.exit_code == 0, result.output
    row = pd.read_csv(tmp_path / "out" / "cases.csv").iloc[0]
    assert row["volume_dispersion"] == pytest.approx(384 / 73)
    assert row["pairwise_dice"] == pytest.approx((96 / 120 + 96 / 144 + 144 / 168) / 3)
    assert row["u_labelled"] == pytest.approx(-(2 / 3) * math.log(2 / 3) / 3)
    assert 0 < row["predicted_dice"] < 1
    assert load(tmp_path / "out" / "masks" / "a.nii.gz").sum() == 72


def test_a_4d_file_holds_samples_unless_they_add_up_to_one(tmp_path):
    samples = np.stack([0.9 * block(), 0.6 * block()], axis=3).astype(np.float32)
    save(tmp_path / "in" / "samples.nii.gz", samples)
    save(tmp_path / "in" / "classes.nii.gz", np.moveaxis(softmax(0.8 * block()), 0, 3))
    table = segpanel.uncertainty(tmp_path / "in", tmp_path / "out").set_index("case")
    expected = -(0.9 * math.log(0.9) + 0.6 * math.log(0.6)) / 2
    assert table["u_labelled"].to_dict() == pytest.approx({"samples": expected, "classes": 0.4})
    assert "taken as samples" in table.loc["samples", "notes"]


@pytest.mark.parametrize("reoriented", [False, True])
def test_nnunets_probabilities_take_the_geometry_of_their_mask(tmp_path, reoriented):
    front, back = block(5), block(9) - block(5)
    probabilities = softmax(0.9 * front, 0.7 * back)
    save_nnunet(tmp_path / "in", "a", probabilities, front + 2 * back, reoriented=reoriented)
    labels = {"background": 0, "front": 1, "../back": 2}
    (tmp_path / "in" / "dataset.json").write_text(
        json.dumps({"labels": labels, "file_ending": ".nii.gz"})
    )
    table = segpanel.uncertainty(tmp_path / "in", tmp_path / "out").set_index("structure")
    assert table["u_labelled"].to_dict() == pytest.approx({"front": 0.2, "../back": 0.6})
    np.testing.assert_array_equal(load(tmp_path / "out/masks/..%2Fback/a.nii.gz"), back)


def test_nnunets_regions_may_be_nested(tmp_path):
    whole, core = block(9), block(5)
    regions = np.array([0.9 * whole, 0.7 * core], np.float32)
    save_nnunet(tmp_path / "in", "a", regions, whole + core)
    labels = {"background": 0, "whole": [1, 2], "core": 2}
    (tmp_path / "in" / "dataset.json").write_text(
        json.dumps({"labels": labels, "file_ending": ".nii.gz"})
    )
    save(tmp_path / "truth" / "a.nii.gz", whole + block(8))
    table = segpanel.uncertainty(tmp_path / "in", tmp_path / "out", reference=tmp_path / "truth")
    assert table["dice"].tolist() == pytest.approx([1, 2 * 3 / (3 + 6)])


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_ever_unpickled(tmp_path):
    mark = Marks(tmp_path / "unpickled")
    for case in "ab":
        save_nnunet(tmp_path / "in", case, softmax(0.9 * block()), block())
        (tmp_path / "in" / f"{case}.pkl").write_bytes(pickle.dumps(mark))
    np.savez(tmp_path / "in" / "b.npz", probabilities=np.array([mark], object))
    result = run(tmp_path / "in", "-o", tmp_path / "out")
    assert "1 of the 2 cases" in result.stderr and "b.npz holds object" in result.stderr
    assert not mark.path.exists()


def lone_mask(folder):
    save(folder / "one" / "a.nii.gz", block())


def logits(folder):
    save(folder / "one" / "a.nii.gz", (7.5 * block() - 3.2).astype(np.float32))


def npz_alone(folder):
    save_nnunet(folder / "one", "a", softmax(0.9 * block()), block())
    (folder / "one" / "a.nii.gz").unlink()


def stale_npz(folder):
    save_nnunet(folder / "one", "a", softmax(0.9 * block()[:, ::-1]), block())


def lacking_fold(folder):
    for name in ("one/a", "one/b", "two/a"):
        save(folder / f"{name}.nii.gz", block())


def unexplained_channels(folder):
    for name in ("one", "two"):
        save(folder / name / "a.nii.gz", np.stack([block(), block(5)], axis=3))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lone_mask, "one mask shows no uncertainty"),
        (logits, "If they are logits"),
        (npz_alone, "a.npz needs nnU-Net's mask"),
        (stale_npz, "does not agree with the mask"),
        (lacking_fold, 'Case "b": It has 1 of the 2 samples'),
        (unexplained_channels, "Say which channel"),
    ],
)
def test_what_cannot_be_measured_is_refused(tmp_path, write, message):
    write(tmp_path)
    result = run(*sorted(tmp_path.iterdir()), "-o", tmp_path / "out")
    assert result.exit_code == 1 and message in result.stderr


def test_a_label_that_no_mask_has_is_refused(tmp_path):
    for fold in ("one", "two"):
        save(tmp_path / fold / "a.nii.gz", block())
    result = run(tmp_path / "one", tmp_path / "two", "--label", "liver=4", "-o", tmp_path / "out")
    assert result.exit_code == 1 and "has label 4" in result.stderr


def test_predicted_dice_is_fitted_on_the_cases_with_a_reference(tmp_path):
    """The folds of a cross-validation, of a model that is less sure where it draws too little."""
    for n in range(18):
        stop = 3 + n % 9
        sureness = 0.55 + 0.04 * (stop - 3) + 0.001 * n
        save(tmp_path / f"fold{n % 2}" / f"{n}.nii.gz", np.float32(sureness) * block(stop))
        if n not in (0, 8):
            save(tmp_path / "truth" / f"{n}.nii.gz", block(11))
    folders = sorted(tmp_path.glob("fold?"))
    table = segpanel.uncertainty(folders, tmp_path / "out", reference=tmp_path / "truth")
    assert table.set_index("case").loc[["0", "8"], "flagged"].tolist() == [True, False]
    report = (tmp_path / "out" / "report.html").read_text()
    assert "cross-validated on 16 cases" in report and "The worst cases" in report
    assert segpanel.compare([tmp_path / "out"])["rho_predicted_dice"].item() > 0.9
