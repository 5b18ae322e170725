"""plastimatch reads the files, fills the contours and resamples the dose by itself."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from pydicom import dcmread

from segmentation.dose import dose_volume
from segmentation.io.doses import read_dose
from segmentation.io.read import read_image, read_mask

pytestmark = pytest.mark.skipif(not shutil.which("plastimatch"), reason="needs plastimatch")

ORGANS = ("Brainstem", "SpinalCord", "Parotid_L", "Parotid_R", "Larynx", "PTV70")
BIN_GY = 0.02


def plastimatch(folder, command):
    arguments = ["plastimatch", *command.split()]
    return subprocess.run(arguments, cwd=folder, check=True, capture_output=True, text=True).stdout


def test_mean_dose_and_curves_agree_with_plastimatch(real_data, tmp_path):
    case = real_data / "commissioning" / "HN066"
    clinical = next(
        path
        for path in case.glob("RS.*")
        if any(roi.ROIName == "PTV70" for roi in dcmread(path).StructureSetROISequence)
    )
    (tmp_path / "dicom").mkdir()
    for path in [*case.glob("CT.*"), case / "RD.dcm", clinical]:
        shutil.copy(path, tmp_path / "dicom")
    plastimatch(
        tmp_path,
        "convert --input dicom --output-img ct.mha --output-dose-img dose.mha --xor-contours "
        "--output-prefix masks --output-ss-img all.mha --output-ss-list all.txt",
    )
    plastimatch(tmp_path, "resample --input dose.mha --fixed ct.mha --output fine.mha")
    plastimatch(
        tmp_path,
        "dvh --input-ss-img all.mha --input-ss-list all.txt --input-dose fine.mha --cumulative "
        f"--num-bins 5000 --bin-width {BIN_GY} --output-csv dvh.csv",
    )
    histograms = pd.read_csv(tmp_path / "dvh.csv", index_col=0)

    grid = read_image(case / "CT.001.dcm").grid
    dose, _ = read_dose(case / "RD.dcm", grid)
    for organ in ORGANS:
        found = dose_volume(dose, read_mask(clinical, label=organ, grid=grid))
        statistics = plastimatch(tmp_path, f"stats --mask masks/{organ}.mha fine.mha")
        mean_gy = float(re.search(r"AVE\D+([\d.]+)", statistics)[1])
        assert found.mean_gy == pytest.approx(mean_gy, abs=1e-4)
        shares = histograms[organ]
        curve = [shares.index[np.flatnonzero(shares >= v / 100)[-1]] for v in (2, 25, 50, 75, 98)]
        assert [found.curve_gy[v] for v in (2, 25, 50, 75, 98)] == pytest.approx(curve, abs=0.07)
