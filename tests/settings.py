"""The site's own settings, on a scratch data folder.

A developer's own SEGPANEL_ settings never apply. `tests.faults.services` names its servers as
TEST_SEGPANEL_DATABASE_URL and so on, which a `segpanel` command that a test starts does not read.
"""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

from studyapp import job_handlers

# A worker's child process, which has no pytest, joins the site of the test that started it.
if "pytest" in sys.modules or "TEST_DATA_DIR" not in os.environ:
    os.environ["TEST_DATA_DIR"] = tempfile.mkdtemp(prefix="segpanel-tests-")
    atexit.register(shutil.rmtree, os.environ["TEST_DATA_DIR"], ignore_errors=True)
for _name in list(os.environ):
    if _name.startswith("SEGPANEL_") and _name != "SEGPANEL_CHROMIUM":
        del os.environ[_name]
os.environ["SEGPANEL_DATA_DIR"] = os.environ["TEST_DATA_DIR"]
_services = {k[5:]: v for k, v in os.environ.items() if k.startswith("TEST_SEGPANEL_")}
os.environ.update(_services)

from studyapp.config.settings import *  # noqa: E402, F403
from studyapp.config.settings import DATABASES  # noqa: E402

for _name in _services:
    del os.environ[_name]

# SQLite's is a file rather than memory, so that threads and workers lock as they do for users.
_database = DATABASES["default"]
_database.update(TEST={"NAME": _database["NAME"]}, CONN_MAX_AGE=0)
if "pytest" not in sys.modules and "PYTEST_XDIST_WORKER" in os.environ:
    _database["NAME"] += "_" + os.environ["PYTEST_XDIST_WORKER"]
job_handlers.__path__.append(str(Path(__file__).parent / "faults" / "handlers"))
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
