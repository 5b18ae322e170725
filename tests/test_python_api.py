"""`import segpanel`, as the manual teaches it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import segpanel
from tests.samples import case_folder

MANUAL = Path(__file__).parents[1] / "docs" / "python.md"


def python(code, folder):
    (folder / "script.py").write_text(code)
    return subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)


def cubes():
    reference = np.zeros((40, 40, 40), np.uint8)
    reference[10:20, 10:20, 10:20] = 1
    return reference, np.roll(reference, 2, axis=0)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(case_folder(tmp_path / "cases", 5))
    for folder, name in {"images": "image", "labels": "reference", "predictions": "model"}.items():
        Path(folder).mkdir()
        for n in range(3):
            shutil.copy(f"{name}{n}.nii.gz", f"{folder}/p0{n}.nii.gz")
    found = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)), found)
    assert list(found["scores"]["dice"]) == pytest.approx([1, 7**3 / 8**3, 6**3 / 8**3])
    assert list(found["cube"].loc[0, ["dice", "hd95_mm"]]) == pytest.approx([0.8, 6])
    assert found["mask"].array.sum() == 8**3
    assert found["results"].ac2.value == pytest.approx(0.86885, abs=1e-5)
    assert Path("bundle/report.pdf").is_file()
    assert len(found["cases"]) == 5


def test_library_images_bring_their_own_spacing():
    def itk(array):
        image = sitk.GetImageFromArray(array.T)
        image.SetSpacing((3, 1, 1))
        return image

    for wrap in (itk, lambda array: nibabel.Nifti1Image(array, np.diag([3, 1, 1, 1]))):
        assert segpanel.metrics(*map(wrap, cubes())).loc[0, "hd95_mm"] == 6


def test_an_undefined_metric_is_nan_with_its_reason():
    empty = np.zeros((4, 4, 4))
    scores = segpanel.metrics(empty, empty, spacing=1, names="sensitivity")
    assert np.isnan(scores["sensitivity"]).all()
    assert "empty" in scores.loc[0, "notes"]


def test_errors_name_arguments_and_no_flags():
    with pytest.raises(segpanel.SegmentationError, match="spacing") as refusal:
        segpanel.metrics(*cubes())
    assert "--" not in str(refusal.value)
    for package in ("analysis", "segmentation", "studyapp/standalone"):
        for file in (MANUAL.parents[1] / package).rglob("*.py"):
            assert not re.search(r"[ (`]--[a-z]{3}", file.read_text()), file


def test_agreement_shows_a_few_lines_and_keeps_names_as_text():
    rows = [
        {"case": case, "reader": f"r{reader}", "source": source, "rating": (case + reader) % 4 + 1}
        for case in range(12)
        for reader in range(3)
        for source in ("manual", "<b>model</b>")
    ]
    results = segpanel.agreement(pd.DataFrame(rows), "1-4", acceptable_from=3, reference="manual")
    assert "<b>model</b>" in repr(results)
    assert len(repr(results).splitlines()) <= 20
    assert "<svg" in results._repr_html_()
    assert "<b>model" not in results._repr_html_()


def test_agreement_says_which_column_it_left_out():
    table = pd.DataFrame({"r1": [3, 3, 4, 4], "r2": [3, 4, 4, 4], "lesions": [1, 2, 1, 3]})
    assert re.search("Not used.*lesions", repr(segpanel.agreement(table, "1-4")))


def test_importing_loads_nothing_heavy_and_using_changes_no_global_state(tmp_path):
    done = python(
        """
import logging, os, sys, warnings
import segpanel
assert not {"numpy", "pandas", "django", "torch"} & set(sys.modules)

import highdicom, nibabel, numpy, pandas, pydicom, scipy.stats, PIL.Image
def state():
    dicom = pydicom.config.settings
    return (
        dicom.reading_validation_mode, dicom.writing_validation_mode, list(warnings.filters),
        dict(os.environ), numpy.geterr(), PIL.Image.MAX_IMAGE_PIXELS, list(logging.root.handlers),
        [logging.getLogger(name).level for name in ("pydicom", "nibabel.global")],
    )
before = state()
from segpanel import *
import segmentation.io.dicom.read, segmentation.io.dicom.export
assert state() == before
assert not {"django", "torch"} & set(sys.modules)
""",
        tmp_path,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["analysis", "segmentation"])
def test_a_users_file_that_hides_a_package_is_named(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("raise SystemExit('It was run.')")
    last_line = python("import segpanel", tmp_path).stderr.splitlines()[-1]
    assert f'{tmp_path / name}.py hides SegPanel\'s own package "{name}"' in last_line


def test_a_folder_of_results_hides_nothing(tmp_path):
    (tmp_path / "analysis").mkdir()
    assert python("import segpanel", tmp_path).returncode == 0


@pytest.mark.parametrize(
    "name",
    [
        "analysis.intake.grades:declare_scale",
        "analysis.report.bundle:write_bundle",
        "segmentation.fusion:staple",
        "segmentation.io.read:list_labels",
        "segmentation.io.read:read_image",
        "segmentation.io.read:read_mask",
        "segmentation.metrics.compare:compare",
        "studyapp.standalone.agreement:agreement",
        "studyapp.standalone.fusing:fuse",
        "studyapp.standalone.learning:compare_models",
        "studyapp.standalone.learning:predict",
        "studyapp.standalone.learning:train",
        "studyapp.standalone.scoring:metrics",
    ],
)
def test_what_the_first_releases_manual_imported_is_still_there(name):
    assert callable(resolve_name(name))
