import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import krippendorff
import pandas as pd
import pytest
from django.test import Client

from studyapp.server.worker import Worker
from studyapp.services.accounts.tokens import create_token
from tests.factories import make_user
from tests.samples import case_zip

SCRIPT = Path(__file__).parents[2] / "docs" / "run_study.py"


def rate_everything(link, study, grades):
    browser = Client()
    browser.post(link)
    while readings := browser.get(f"/api/studies/{study}/sitting/").json().get("readings"):
        for reading in readings:
            answer = {"key": "first", "revision": 0, "rating": next(grades)}
            url = f"/api/readings/{reading['token']}/submissions/"
            assert browser.post(url, answer, "application/json").status_code == 201


def test_the_script_in_the_docs_runs_a_study(live_server, transactional_db, tmp_path):
    token = create_token(make_user(), "script")
    environment = os.environ | {"SEGPANEL_URL": live_server.url, "SEGPANEL_TOKEN": token}

    def script(*arguments):
        command = [sys.executable, SCRIPT, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    (tmp_path / "readers.csv").write_text("name\nFirst\nSecond\nThird\n")
    with Worker(["cpu"]).polling():
        launched = script("launch", case_zip(tmp_path / "cases", 12), tmp_path / "readers.csv")
        assert launched.returncode == 0, launched.stderr
        study, *links = (line.split()[-1] for line in launched.stdout.splitlines())
        assert "has done 0 of 12" in script("finish", study, tmp_path / "bundle.zip").stderr
        grades = (n % 4 + 1 for n in range(36))
        for link in links:
            rate_everything(link, study, grades)
        finished = script("finish", study, tmp_path / "bundle.zip")

    assert finished.returncode == 0, finished.stderr
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        ratings = pd.read_csv(io.BytesIO(bundle.read("data/ratings.csv")))
        assert bundle.read("report.pdf").startswith(b"%PDF")
    assert ratings["kind"].value_counts().to_dict() == {"main": 30, "practice": 6}
    main = ratings[ratings["kind"] == "main"].pivot(index="reader", columns="item", values="rating")
    alpha = krippendorff.alpha(main, value_domain=[1, 2, 3, 4], level_of_measurement="ordinal")
    assert float(finished.stdout.split()[-1]) == pytest.approx(alpha)
