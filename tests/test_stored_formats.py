"""What an earlier release stored opens whole in this one."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.samples import case_folder
from tests.stored.make_sample import RATINGS, segpanel

SAMPLES = sorted((Path(__file__).parent / "stored").glob("format-*"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


@pytest.fixture(autouse=True)
def no_other_site(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SEGPANEL_")]:
        monkeypatch.delenv(name)


def test_there_is_a_sample():
    assert SAMPLES


@each_sample
@pytest.mark.parametrize("stored", ["data.zip", "backup.zip"])
def test_a_stored_study_opens(sample, stored, tmp_path):
    site, bundle = tmp_path / "site", tmp_path / "bundle"
    if stored == "data.zip":
        shutil.unpack_archive(sample / stored, site)
    else:
        segpanel("restore", sample / stored, "--data-dir", site)

    segpanel("report", "Sample", "-o", bundle, "--data-dir", site)  # upgrades the database
    segpanel("doctor", "--deep", "--data-dir", site)

    ratings = pd.read_csv(bundle / "data" / "ratings.csv").sort_values("case")
    assert ratings.groupby("reader")["rating"].agg(list).to_dict() == RATINGS
    results = json.loads((bundle / "results.json").read_text())
    assert results["ac2"]["value"] == pytest.approx(0.86885, abs=1e-5)
    dice = pd.read_csv(bundle / "data" / "metrics.csv")["dice"]
    assert sorted(dice) == pytest.approx([(6 / 8) ** 3, (7 / 8) ** 3, 1, 1])


@each_sample
def test_a_site_is_backed_up_and_replaced_before_it_has_been_upgraded(sample, tmp_path):
    site, saved = tmp_path / "site", tmp_path / "saved.zip"
    shutil.unpack_archive(sample / "data.zip", site)
    stacks = sorted(site.rglob("*.stack"))

    segpanel("backup", saved, "--data-dir", site)
    stacks[0].unlink()
    segpanel("restore", saved, "--replace", "--data-dir", site)

    assert sorted(site.rglob("*.stack")) == stacks
    [replaced] = site.glob("backups/before-restore-*.zip")
    [missing] = json.loads(zipfile.ZipFile(replaced).read("manifest.json"))["missing"]
    assert missing.endswith(stacks[0].name)


@each_sample
def test_a_stored_model_still_finds_the_cube(sample, tmp_path):
    manifest = case_folder(tmp_path / "cases", 1) / "manifest.csv"
    segpanel("predict", sample / "model", manifest, "-o", tmp_path / "results")
    assert pd.read_csv(tmp_path / "results" / "cases.csv")["dice"].item() > 0.95
