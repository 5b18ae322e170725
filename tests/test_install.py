"""The package as users get it, run from another folder."""

import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.installed import ENVIRONMENT, Visitor, run, serving, use_everything

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]


def wheel(folder):
    build = [sys.executable, "-m", "build", "--outdir", folder, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


def install(package, folder):
    """With no extras. Gives the `segpanel` command."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    programs = folder / "venv" / "bin"
    pinned = ["--constraint", CHECKOUT / "constraints.txt"]
    run(programs / "pip", "install", "--quiet", *pinned, package(folder), cwd=folder)
    return programs / "segpanel"


def test_a_plain_install_is_light_and_does_all_but_models(tmp_path):
    segpanel = install(wheel, tmp_path)
    assert int(run("du", "-sk", "venv", cwd=tmp_path).split()[0]) * 1024 <= 700e6
    assert list(tmp_path.glob("venv/lib/*/site-packages/segpanel/py.typed"))

    models_tab = use_everything([segpanel], tmp_path)

    assert "pip install &quot;.[models]&quot;" in models_tab
    assert "Train a model" not in models_tab
    train = [segpanel, "train", "cases", "--source", "reference", "-o", "model"]
    refused = subprocess.run(train, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert refused.returncode == 1
    assert refused.stderr.endswith('pip install ".[models]"\n')


def test_the_demo_runs_from_an_install_by_git(tmp_path):
    demo = [install(git_url, tmp_path), "demo", "--no-browser", "--data-dir", "data"]
    with serving(*demo, cwd=tmp_path, until="Coordinate:") as (rate, coordinate):
        browser = Visitor()
        assert "synthetic" in browser.get(rate).text
        study = browser.get(coordinate).url
        report = browser.get(f"{study}report/").text
        assert "Krippendorff" in report
        assets = set(re.findall(r'"(/static/[^"]+)"', report))
        assert len(assets) >= 4
        for asset in assets:
            assert browser.get(urljoin(study, asset)).status_code == 200
