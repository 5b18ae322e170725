import subprocess
import sys

import pytest
from click.testing import CliRunner

from studyapp.cli import site
from studyapp.cli.main import main
from studyapp.jobs import runner
from studyapp.models import Study
from tests.factories import make_user
from tests.imports import cube, files_of, metrics, write_case, write_cases, write_manifest, zipped


@pytest.fixture
def command(study, monkeypatch):
    monkeypatch.setattr(site, "open_site", lambda folder: None)
    monkeypatch.setattr(runner, "MAX_PROCESSES", 1)  # others would not see this transaction
    return lambda *words: CliRunner().invoke(main, ["import", *map(str, words)])


def test_a_new_study_is_created_for_the_sites_user(command, tmp_path, client):
    user = make_user()
    result = command("Gliomas", write_cases(tmp_path) / "manifest.csv")
    assert result.stdout.startswith('Added 2 cases, 2 images and 4 segmentations to "Gliomas".')
    client.force_login(user)
    assert "c1" in client.get(f"/studies/{Study.objects.get(name='Gliomas').pk}/cases/").text
    assert "Already there: 6 rows" in command("Gliomas", tmp_path).stdout


def test_among_several_accounts_none_is_guessed(command, tmp_path):
    make_user(is_staff=True)
    chosen = make_user()
    assert "--coordinator USER" in command("One", write_cases(tmp_path, 1)).stderr
    assert "would add 1 case" in command("One", tmp_path, "--dry-run").stdout
    command("Two", tmp_path, "--coordinator", chosen.username)
    assert not Study.objects.filter(name="One").exists()
    assert Study.objects.get(name="Two").memberships.get().user == chosen


def test_neither_a_dry_run_nor_a_failure_leaves_a_study(command, tmp_path):
    assert "would add 2 cases" in command("New", write_cases(tmp_path), "--dry-run").stdout
    for name in ("c0/flair.nii.gz", "c1/model.nii.gz"):
        (tmp_path / name).unlink()
    for options in ([], ["--dry-run"]):
        result = command("New", tmp_path, *options)
        assert result.exit_code == 1 and result.stdout == ""
        assert "manifest.csv, row 2: c0/flair.nii.gz does not exist." in result.stderr
        assert "manifest.csv, row 7: c1/model.nii.gz does not exist." in result.stderr
    assert not Study.objects.filter(name="New").exists()


def test_splits_names_and_the_reference_are_options(command, study, tmp_path):
    rows = write_case(tmp_path, "a", truth=cube(), net=cube(1)) + write_case(tmp_path, "b", "train")
    archive = tmp_path / "cases.zip"
    archive.write_bytes(zipped(files_of(write_manifest(tmp_path, rows))))
    assert "must be OLD=NEW" in command(study.name, archive, "--rename", "nett=x").stderr
    assert "no case in the split" in command(study.name, archive, "--split", "validation").stderr
    options = ["--split", "test", "--rename", "net=U-Net"]
    command(study.name, archive, *options, "--reference", "truth")
    assert study.cases.count() == 1 and metrics(study, "a", "U-Net")["dice"] == 0.9
    command(study.name, archive, *options, "--reference", "U-Net")
    assert metrics(study, "a", "truth")["dice"] == 0.9


def test_a_proposed_manifest_is_saved_and_then_imported(command, study, tmp_path):
    (write_cases(tmp_path / "data") / "manifest.csv").unlink()
    saved = tmp_path / "proposal.csv"
    assert "layout" in command(study.name, tmp_path / "data", "--save-manifest", saved).stderr
    assert not study.cases.exists()
    assert command(study.name, tmp_path / "data", "--save-manifest", saved).exit_code == 1
    assert "Added 2 cases" in command(study.name, saved).stdout


@pytest.mark.slow
def test_the_real_command_imports_on_several_cores(tmp_path):
    words = ["--data-dir", tmp_path / "site", "import", "Study", write_cases(tmp_path / "in", 200)]
    done = subprocess.run(
        [sys.executable, "-m", "studyapp", *words], capture_output=True, text=True
    )
    assert done.stdout.startswith("Added 200 cases, 200 images and 400 segmentations"), done.stderr


def test_cases_with_problems_are_left_out_only_if_asked(command, study, tmp_path):
    (write_cases(tmp_path) / "c0/model.nii.gz").write_bytes(b"damaged")
    assert command(study.pk, tmp_path).exit_code == 1
    result = command(study.pk, tmp_path, "--leave-out-problems")
    assert 'Left out 1 case with problems: "c0"' in result.stderr
    assert (result.exit_code, study.cases.get().name) == (0, "c1")
