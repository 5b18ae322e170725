"""Schemathesis sends what the OpenAPI schema allows, and what it does not, to a furnished study."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
import waitress
from django.core.wsgi import get_wsgi_application

from studyapp.services.accounts.tokens import create_token
from tests.full_study import full_study

pytestmark = pytest.mark.slow


@pytest.fixture
def site(transactional_db):
    """Django's own test server stalls 40 ms on each of these thousands of requests."""
    server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    yield f"http://127.0.0.1:{server.effective_port}"
    server.task_dispatcher.shutdown()


@pytest.mark.parametrize("state", ["draft", "running"])
def test_no_request_causes_a_server_error(site, tmp_path, state):
    study, coordinator, values = full_study()
    if state == "draft":
        study.readers.get().readings.all().delete()
        study.state = state
        study.save()
    else:
        study.readers.update(user=coordinator)
    known = "\n".join(f'"path.{name}" = {value!r}' for name, value in values.items())
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{known}\n")
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{site}/api/schema/"),
        *("--header", f"Authorization: Bearer {create_token(coordinator, 'fuzzing')}"),
        *("--checks", "not_a_server_error", "--phases", "coverage,fuzzing"),
        *("--max-examples", "15", "--seed", "1", "--suppress-health-check", "all"),
        # These would take away the rows that the other requests name, or freeze them.
        *("--exclude-method", "DELETE", "--exclude-path-regex", "/(launch|close)/$"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1500)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
