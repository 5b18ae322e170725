import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

from studyapp.cli.main import main
from tests.samples import case_folder


@pytest.fixture
def ratings(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("case,Reader 10,Reader 9\nMRN1,3,3\nMRN2,3,4\nMRN3,4,4\nMRN4,4,4\n")
    return path


def run(*arguments):
    return CliRunner().invoke(main, ["agreement", *map(str, arguments)])


def test_json_goes_to_standard_output_and_notes_do_not(ratings):
    done = run(ratings, "--scale", "1,2,3,4", "--format", "json")
    found = json.loads(done.stdout)
    assert found["ac2"]["value"] == pytest.approx(0.86885, abs=5e-6)
    assert (found["alpha"]["low"], found["alpha"]["high"]) == (None, None)
    assert "is a wide table" in done.stderr


def test_the_direction_and_the_line_of_acceptability_are_declared(ratings):
    done = run(ratings, "--scale", "1-4", "--best", "1", "--acceptable-from", "3")
    assert "38% acceptable" in " ".join(done.stdout.split())


def test_the_bundle_has_pseudonyms_and_the_key_stays_outside(ratings, tmp_path):
    done = run(ratings, "--scale", "1-4", "-o", tmp_path / "out", "--key", tmp_path / "key.csv")
    assert "R1 is Reader 9, R2 is Reader 10" in done.stderr
    assert "patient,MRN2,P2" in (tmp_path / "key.csv").read_text()
    assert (tmp_path / "out/report.pdf").read_bytes().startswith(b"%PDF")
    assert not any(b"MRN" in p.read_bytes() for p in (tmp_path / "out").rglob("*.[chjs]*"))


def test_the_reading_can_be_corrected(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("Name,a,b,c,d,x\nAnn,3,3,4,4,1\nBen,3,4,4,4,2\n")
    assert "rows or its columns" in run(path, "--scale=1-4").stderr
    for options in (["--layout=reader-rows", "--ignore=x"], [f"--case={c}" for c in "abcd"]):
        found = json.loads(run(path, "--scale=1-4", "--format=json", *options).stdout)
        assert found["ac2"]["value"] == pytest.approx(0.86885, abs=5e-6)
        assert found["tables"][0]["columns"][1]["place"] == "B to E"


def test_the_key_overwrites_nothing(ratings):
    before = ratings.read_text()
    assert run(ratings, "--scale", "1-4", "--key", ratings).exit_code == 1
    assert ratings.read_text() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scale", "1,2,3"], 'ratings.csv, row 4: Reader 10 is "4"'),
        (["--scale", "1-4", "--column", "reader=Doctor"], 'no column "Doctor"'),
        (["--scale", "1-4", "--column", "Doctor"], "ROLE=HEADING"),
        (["--scale", "1-4", "--metrics", "absent.csv"], "absent.csv cannot be read"),
        (["--scale", "1-4", "--reference", "expert"], "no column of sources"),
        (["--scale", "1-4", "--margin", "0.1"], "needs a reference"),
    ],
)
def test_bad_input_gets_a_message(ratings, options, message):
    done = run(ratings, *options)
    assert isinstance(done.exception, SystemExit)
    assert message in done.stderr


def test_the_table_of_predictions_serves_as_metrics(tmp_path):
    manifest, model = case_folder(tmp_path / "cases", 4) / "manifest.csv", tmp_path / "model"
    for command in (
        ["train", manifest, "--source", "reference", "--steps", 5, "--samples", 2, "-o", model],
        ["predict", model, manifest, "-o", tmp_path],
    ):
        done = CliRunner().invoke(main, list(map(str, command)))
        assert done.exit_code == 0, done.output
    cases, ratings = tmp_path / "cases.csv", tmp_path / "ratings.csv"
    pd.read_csv(cases)[["case"]].assign(x=[1, 2, 3, 4], y=[1, 3, 3, 4]).to_csv(ratings, index=False)

    done = run(ratings, "--scale=1-4", "--acceptable-from=3", "--metrics", cases, "--format=json")

    found = json.loads(done.stdout)
    assert [row["metric"] for row in found["correlations"]] == ["dice"]
    assert (found["triage"]["items"], found["triage"]["flag"]["reviewed"]["n"]) == (4, 4)


def test_it_starts_neither_django_nor_torch(ratings):
    command = [sys.executable, "-X", "importtime", "-m", "studyapp", "agreement", ratings]
    done = subprocess.run([*command, "--scale", "1-4"], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in imported
    assert not {"django", "torch"} & imported


def test_a_pipe_gets_utf_8_whatever_the_computers_code_page(tmp_path):
    (tmp_path / "ratings.csv").write_text("case,r1,r2\na,1,4\nb,4,1\nc,2,3\n")
    command = [sys.executable, "-m", "segpanel", "agreement", "ratings.csv", "--scale", "1-4"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=windows, capture_output=True, check=True)
    assert "alpha was −" in done.stdout.decode()
