import csv
import shutil

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner

from segmentation.io.nifti import write_nifti
from studyapp.cli.main import main
from tests.segmentation.models.blobs import blob

NAMES = ["a", "b", "c", "d", "../e"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A manifest with no splits, and a model trained on it."""
    folder = tmp_path_factory.mktemp("learning")
    lines = ["case,sequence,source,structure,file"]
    for seed, name in enumerate(NAMES):
        write_nifti(blob(seed).images["FLAIR"], folder / f"image{seed}.nii.gz")
        write_nifti(blob(seed).references["ball"], folder / f"mask{seed}.nii.gz")
        lines += [f"{name},FLAIR,,,image{seed}.nii.gz", f"{name},,truth,ball,mask{seed}.nii.gz"]
    (folder / "manifest.csv").write_text("\n".join(lines))
    options = ["--source", "Truth", "--steps", 25, "--samples", 3, "-o", folder / "model"]
    result = run("train", folder / "manifest.csv", *options)
    assert "3 to train, 1 to validate" in result.stdout, result.output
    return folder


def test_predict_writes_every_case_and_compare_tabulates_it(folder, tmp_path):
    result = run("predict", folder / "model", folder / "manifest.csv", "-o", tmp_path, "--entropy")
    assert result.exit_code == 0, result.output
    rows = read_rows(tmp_path / "cases.csv")
    assert [row["case"] for row in rows] == NAMES
    assert {"u_labelled", "volume_cv", "pairwise_dice", "predicted_dice", "flagged"} < set(rows[0])
    for kind in ("masks", "uncertainty", "entropy"):
        files = {path.name.removesuffix(".nii.gz") for path in (tmp_path / kind).iterdir()}
        assert files == {"a", "b", "c", "d", "..%2Fe"}
    mask = np.asarray(nibabel.load(tmp_path / "masks" / "a.nii.gz").dataobj) > 0
    truth = blob(0).references["ball"].array
    assert float(rows[0]["dice"]) == pytest.approx(
        2 * (mask & truth).sum() / (mask.sum() + truth.sum())
    )
    assert float(rows[0]["dice"]) > 0.5

    table = run("compare", tmp_path, folder / "model", "--format", "csv").stdout.splitlines()
    assert [row["split"] for row in csv.DictReader(table)] == ["test", "validation"]


def test_a_broken_image_costs_only_its_own_case(folder, tmp_path):
    (tmp_path / "broken.nii.gz").write_bytes((folder / "image0.nii.gz").read_bytes()[:900])
    text = f"case,sequence,file\nbad,FLAIR,broken.nii.gz\ngood,FLAIR,{folder / 'image0.nii.gz'}"
    (tmp_path / "new.csv").write_text(text)
    result = run("predict", folder / "model", tmp_path / "new.csv", "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert "1 of the 2 cases" in result.stderr and "row 2: broken.nii.gz" in result.stderr
    assert [row["case"] for row in read_rows(tmp_path / "out" / "cases.csv")] == ["good"]


def test_wrong_sequences_are_refused_before_anything_is_written(folder, tmp_path):
    (tmp_path / "new.csv").write_text(f"case,sequence,file\nx,CT,{folder / 'image0.nii.gz'}")
    result = run("predict", folder / "model", tmp_path / "new.csv", "-o", tmp_path / "out")
    assert "needs the sequences FLAIR, but new.csv has CT" in result.stderr
    assert not (tmp_path / "out").exists()


def test_predictions_never_replace_the_users_masks(folder, tmp_path):
    (tmp_path / "masks").mkdir()
    write_nifti(blob(0).references["ball"], tmp_path / "masks" / "x.nii.gz")
    lines = ["case,sequence,source,structure,file", "x,,truth,ball,masks/x.nii.gz"]
    (tmp_path / "new.csv").write_text("\n".join([*lines, f"x,FLAIR,,,{folder / 'image0.nii.gz'}"]))
    result = run("predict", folder / "model", tmp_path / "new.csv", "-o", tmp_path)
    assert result.exit_code == 1 and "could overwrite" in result.stderr


@pytest.mark.parametrize("name", ["masks/x.nii.gz", "cases.csv"])
def test_predictions_never_replace_files_that_the_manifest_does_not_list(folder, tmp_path, name):
    (tmp_path / "masks").mkdir()
    (tmp_path / name).write_text("the user's own")
    (tmp_path / "new.csv").write_text(f"case,sequence,file\nx,FLAIR,{folder / 'image0.nii.gz'}")
    result = run("predict", folder / "model", tmp_path / "new.csv", "-o", tmp_path)
    assert result.exit_code == 1 and "could overwrite" in result.stderr
    assert (tmp_path / name).read_text() == "the user's own"


def test_a_case_that_fails_keeps_no_mask_from_an_earlier_run(folder, tmp_path):
    image = shutil.copy(folder / "image0.nii.gz", tmp_path / "x.nii.gz")
    (tmp_path / "new.csv").write_text("case,sequence,file\nx,FLAIR,x.nii.gz")
    command = ("predict", folder / "model", tmp_path / "new.csv", "-o", tmp_path / "out")
    assert run(*command).exit_code == 0
    image.write_bytes(image.read_bytes()[:900])
    assert "0 of the 1 cases" in run(*command).stderr
    assert not list((tmp_path / "out").rglob("*.nii.gz"))


def test_the_test_split_holds_no_patient_that_the_model_saw(folder, tmp_path):
    rows = [f"{name},test,FLAIR,{folder / f'image{n}.nii.gz'}" for n, name in enumerate(NAMES)]
    (tmp_path / "new.csv").write_text("\n".join(["case,split,sequence,file", *rows]))
    run("predict", folder / "model", tmp_path / "new.csv", "--split", "test", "-o", tmp_path)
    assert [row["role"] for row in read_rows(tmp_path / "cases.csv")] == ["test"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--source", "nobody"], 'no source "nobody" (it has truth)'),
        (["--source", "truth", "--recipe", "x"], "Choose from default, lung-ct-2020"),
        (["--source", "truth", "--minutes", "nan"], "above 0"),
        (["--source", "truth", "--recipe", "lung-ct-2020"], "Hounsfield"),
    ],
)
def test_train_names_what_is_wrong(folder, tmp_path, options, message):
    result = run("train", folder / "manifest.csv", "-o", tmp_path / "model", *options)
    assert result.exit_code == 1
    assert message in result.stderr
