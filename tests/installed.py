"""Take an installed SegPanel from import to restore, through its commands, pages and API.

python -m tests.installed COMMAND...    where COMMAND starts it, such as .venv/bin/segpanel
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import requests

from tests.samples import case_folder, case_zip

SCRIPT = Path(__file__).parents[1] / "docs" / "run_study.py"
PASSWORD = "a long walk by the sea"
# The installation must find its own code, and no site of the developer's.
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("SEGPANEL_", "PYTHONPATH"))}


def run(*command, cwd, env=ENVIRONMENT):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def serving(*command, cwd, until):
    """Gives the addresses that the command prints, up to the line that holds `until`."""
    options = {"env": ENVIRONMENT, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, cwd=cwd, text=True, **options) as server:
        try:
            links = []
            for line in server.stdout:
                links += re.findall(r"http://\S+", line)
                if until in line:
                    break
            else:
                raise AssertionError(f'It ended before it printed "{until}".')
            yield links
        finally:
            os.killpg(server.pid, signal.SIGTERM)


class Visitor(requests.Session):
    def __init__(self):
        super().__init__()
        self.trust_env = False
        self.hooks["response"] = [lambda response, **_: response.raise_for_status()]

    def submit(self, url, **fields):
        page = self.get(url)
        hidden = dict(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', page.text))
        return self.post(page.url, hidden | fields)


def rate_everything(link, site, study):
    reader, grades = Visitor(), cycle([1, 2, 3, 4, 4])
    reader.submit(link)
    reader.headers["X-CSRFToken"] = next(c.value for c in reader.cookies if "csrf" in c.name)
    while readings := reader.get(f"{site}/api/studies/{study}/sitting/").json().get("readings"):
        for token in (reading["token"] for reading in readings):
            answer = {"key": token, "revision": 0, "rating": next(grades)}
            reader.post(f"{site}/api/readings/{token}/submissions/", json=answer)


def run_a_study(segpanel, folder):
    serve = [*segpanel, "serve", "--port", "0", "--data-dir", "site"]
    with serving(*serve, cwd=folder, until="first account") as (site, first_account):
        site = site.rstrip("/")
        Visitor().submit(first_account, username="boss", password=PASSWORD, again=PASSWORD)
        coordinator = Visitor()
        coordinator.submit(f"{site}/accounts/login/", login="boss", password=PASSWORD)
        page = coordinator.submit(f"{site}/tokens/", name="script").text
        token = re.search(r'value="([^"]+)"[^>]*Your token', page)[1]
        environment = ENVIRONMENT | {"SEGPANEL_URL": site, "SEGPANEL_TOKEN": token}

        def script(*arguments):
            return run(sys.executable, SCRIPT, *arguments, cwd=folder, env=environment)

        (folder / "readers.csv").write_text("name\nFirst\nSecond\nThird\n")
        launched = script("launch", case_zip(folder / "cases", 12), "readers.csv")
        study, *links = (line.split()[-1] for line in launched.splitlines())
        for link in links:
            rate_everything(link, site, study)
        script("finish", study, "bundle.zip")
        run(*segpanel, "backup", "backup.zip", "--data-dir", "site", cwd=folder)
        return study, coordinator.get(f"{site}/studies/{study}/models/").text


def use_everything(segpanel, folder):
    """Returns the Models tab."""
    study, models_tab = run_a_study(segpanel, folder)
    run(*segpanel, "restore", "backup.zip", "--data-dir", "copy", cwd=folder)
    case_folder(folder / "más cases", 3)
    run(*segpanel, "import", "Another", "más cases", "--data-dir", "copy", cwd=folder)
    run(*segpanel, "restore", "backup.zip", "--replace", "--data-dir", "copy", cwd=folder)
    run(*segpanel, "doctor", "--data-dir", "copy", cwd=folder)
    run(*segpanel, "report", study, "-o", "restored", "--data-dir", "copy", cwd=folder)
    with zipfile.ZipFile(folder / "bundle.zip") as bundle:
        assert bundle.read("report.pdf").startswith(b"%PDF")
        ratings = bundle.read("data/ratings.csv")
    assert len(ratings.splitlines()) == 1 + 3 * 12
    assert (folder / "restored/data/ratings.csv").read_bytes() == ratings
    # Cubes of 8 voxels a side, one apart on each axis, share 7 a side.
    scores = run(*segpanel, "metrics", "cases/reference1.nii.gz", "cases/model1.nii.gz", cwd=folder)
    assert f"{7**3 / 8**3:.4f}" in scores
    run(*segpanel, "agreement", "restored/data/ratings.csv", "--scale", "1-4", cwd=folder)
    return models_tab


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        use_everything(sys.argv[1:], Path(scratch))
    print("Import, rating, bundle, backup and restore all work.")
