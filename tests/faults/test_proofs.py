"""Short runs of the proofs in docs/performance/reliability.md, and a site's move to PostgreSQL."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.faults import servers
from tests.faults.servers import segpanel, site_env
from tests.faults.studies import write_dataset

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
# Loaded by every Python process of a run: the server, its workers and the readers.
RECORD_HOSTS = """
import os, sys

def record(event, given):
    # waitress parses its default address, a number, even when it is handed a socket.
    if event == "socket.getaddrinfo" and given[0] == "0.0.0.0":
        return
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.path.join(os.path.dirname(__file__), "hosts"), "a") as hosts:
            print(given[0] if ".get" in event else given[1][0], file=hosts)

sys.addaudithook(record)
"""


def needs(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(params=["sqlite", "postgresql"])
def prove(request):
    needs(request.param == "sqlite" or servers.installed(), "PostgreSQL and Redis")

    def prove(name, sizes):
        command = [sys.executable, "-m", f"tests.faults.{name}", "--database", request.param]
        result = subprocess.run(
            [*command, *sizes.split()], cwd=ROOT, capture_output=True, text=True
        )
        assert result.stdout.endswith("PASSED\n"), result.stdout + result.stderr

    return prove


def test_no_acknowledged_rating_is_lost_when_the_server_is_killed(prove):
    prove("crashes", "--kills 4 --readers 12 --cases 30")


def test_nor_is_one_lost_when_it_is_killed_within_structure_sets(prove):
    prove("crashes", "--kills 4 --readers 12 --cases 6 --structures 5")


def test_a_crowd_meets_no_error_and_no_request_leaves_the_site(prove, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(RECORD_HOSTS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    # Times mean nothing on a shared machine, so the limit on them is lifted here.
    prove("load_test", "--readers 20 --seconds 8 --pace 2 --limit 1000000")
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}


def test_imports_survive_killed_workers_restarts_and_a_full_disk(prove):
    if os.geteuid() or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("mounting a small disk needs root")
    prove("import_faults", "--cases 36")


def test_a_site_moves_from_sqlite_to_postgresql_and_s3_and_back(tmp_path):
    def contents(archive):
        with zipfile.ZipFile(archive) as opened:
            names = set(opened.namelist()) - {"manifest.json", "tables/studyapp_auditevent.jsonl"}
            return {
                name: list(map(json.loads, opened.open(name)))
                if name.startswith("tables/")
                else opened.read(name)
                for name in names
            }

    needs(servers.installed(), "PostgreSQL and Redis")
    write_dataset(tmp_path / "incoming", 3)
    laptop, home = site_env(tmp_path / "laptop"), site_env(tmp_path / "home")
    with servers.PostgreSQL() as postgres, servers.S3() as s3:
        urls = {"DATABASE_URL": postgres.new_database(), "STORAGE_URL": s3.new_bucket()}
        hospital = site_env(tmp_path / "hospital", **urls)
        for env, *arguments in [
            (laptop, "import", "Glioma", tmp_path / "incoming"),
            (laptop, "user", "add", "ada"),
            (laptop, "backup", tmp_path / "1.zip"),
            (hospital, "restore", tmp_path / "1.zip"),
            (hospital, "backup", tmp_path / "2.zip"),
            (hospital, "user", "add", "ben"),
            (hospital, "doctor", "--deep"),
            (home, "restore", tmp_path / "2.zip"),
            (home, "backup", tmp_path / "3.zip"),
        ]:
            result = segpanel(env, *arguments)
            assert result.returncode == 0, result.stdout + result.stderr
    first = contents(tmp_path / "1.zip")
    assert len(first["tables/studyapp_segmentation.jsonl"]) == 1 + 6
    assert contents(tmp_path / "2.zip") == contents(tmp_path / "3.zip") == first
