import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import environ
import pytest
from django.core.exceptions import ImproperlyConfigured

from studyapp.config import environment as read
from studyapp.config.logs import PrivateFormatter
from studyapp.errors import Refused
from studyapp.jobs.queue import enqueue
from studyapp.jobs.runner import run_now
from studyapp.server.serve import serve_site
from tests.faults.servers import segpanel, site_env

ROOT = Path(__file__).parents[2]


def test_the_secret_is_made_once_and_kept_private(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (secret,) = set(pool.map(read.stored_secret, [tmp_path] * 8))
    assert len(secret) >= 50
    assert secret != read.stored_secret(tmp_path / "other")
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0


def test_a_public_url_in_the_settings_file_passes_the_deployment_checks(tmp_path):
    def check():
        command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--tag", "security"]
        site = {"SEGPANEL_DATA_DIR": tmp_path, "DJANGO_SETTINGS_MODULE": "studyapp.config.settings"}
        return subprocess.run(command, env=os.environ | site, capture_output=True, text=True)

    assert "SESSION_COOKIE_SECURE" in check().stderr
    (tmp_path / "settings.env").write_text("\ufeffSEGPANEL_PUBLIC_URL=https://panel.invalid/\r\n")
    assert "no issues" in check().stdout


@pytest.mark.parametrize(
    "line",
    [
        "SEGPANEL_THING=a b#c",
        "SEGPANEL_THING = a b#c",
        "\t export  SEGPANEL_THING =\t'a b#c'  ",
        '  # a note\n   \nSEGPANEL_THING= "a b#c"',
    ],
)
def test_the_settings_file_is_read_however_it_is_spaced(tmp_path, monkeypatch, caplog, line):
    monkeypatch.setattr(environ.Env, "ENVIRON", {"SEGPANEL_OTHER": "from the environment"})
    (tmp_path / "settings.env").write_text(f"SEGPANEL_OTHER = from the file\r\n{line}\r\n")
    read.load_settings_file(tmp_path / "settings.env")
    assert read.setting("THING", str) == "a b#c"
    assert read.setting("OTHER", str) == "from the environment"
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# Mail\nSEGPANEL_EMAIL_URL: smtp://me:hunter2@mail.invalid", "line 2: write it as"),
        (b"set SEGPANEL_SECRET_KEY=hunter2", "line 1: write it as"),
        ("SEGPANEL_SECRET_KEY=hunter2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_line_that_cannot_be_read_stops_the_site_and_is_not_repeated(tmp_path, content, message):
    (tmp_path / "settings.env").write_bytes(content)
    result = segpanel(site_env(tmp_path), "user", "list")
    assert (result.returncode, message in result.stderr) == (1, True)
    assert "hunter2" not in result.stdout + result.stderr


def test_other_interfaces_need_a_public_url():
    with pytest.raises(Refused, match="--public-url"):
        serve_site(host="0.0.0.0", port=0, on_ready=pytest.fail)


@pytest.mark.parametrize(
    ("version", "safe"),
    [
        *[(version, True) for version in [(3, 51, 3), (3, 52, 0), (3, 44, 6), (3, 50, 7)]],
        *[(version, False) for version in [(3, 51, 2), (3, 45, 9), (3, 44, 5), (3, 40, 1)]],
    ],
)
def test_the_write_ahead_log_is_used_only_where_it_is_safe(version, safe):
    assert read.wal_is_safe(version) is safe


def test_a_storage_url_names_its_own_host_and_key():
    options = read.store("s3://key:a%2Fb@files.invalid:9000/bucket/site?region=eu")["OPTIONS"]
    assert options == {
        "endpoint_url": "https://files.invalid:9000",
        "access_key": "key",
        "secret_key": "a/b",
        "bucket_name": "bucket",
        "location": "site",
        "region_name": "eu",
    }


@pytest.mark.parametrize(
    ("parse", "value"),
    [
        (read.store, "s3://files.invalid/hunter2"),
        (read.store, "s3://key:hunter2/x@files.invalid/bucket"),
        (read.store, "hunter2"),
        (read.postgresql, "mysql://me:hunter2@db.invalid/x"),
        (read.postgresql, "postgresql://me:hunter2#@db.invalid/x"),
        (read.broker, "amqp://:hunter2@broker.invalid"),
        (read.public_url, "https://panel.invalid/hunter2"),
        (read.public_url, "hunter2.invalid"),
        (read.folders, "/data, hunter2"),
        (read.time_zone, "hunter2"),
        (read.whole_number, "hunter2"),
        (read.long_secret, "hunter2"),
    ],
)
def test_a_wrong_setting_is_named_and_not_repeated(monkeypatch, parse, value):
    monkeypatch.setenv("SEGPANEL_THING", value)
    with pytest.raises(ImproperlyConfigured, match="SEGPANEL_THING must") as refusal:
        read.setting("THING", parse)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.django_db
def test_logs_hold_no_token_and_no_patient(client, caplog):
    caplog.handler.setFormatter(PrivateFormatter())
    client.get("/api/readings/SECRET/opening/")
    client.get("/accounts/setup/SECRET/")
    client.get("/nowhere/Jane Doe SECRET")
    logging.getLogger("waitress").error("Exception while serving /accounts/link/MQ/SECRET/")
    run_now(enqueue("scripted", study=None, by=None, errno=5))
    assert "/api/readings/<slug:token>/opening/" in caplog.text
    assert "scripted.py" in caplog.text
    assert "OSError" in caplog.text
    assert "SECRET" not in caplog.text
    assert "Doe" not in caplog.text
