import os
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import OperationalError
from django.db.backends.base.operations import BaseDatabaseOperations

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real images, ratings and expected values, which is not distributed."""
    if not REAL_DATA.is_dir():
        absent = pytest.fail if os.environ.get("CI") else pytest.skip
        absent("the real test data is not beside this checkout")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def patient_flush():
    """On PostgreSQL, emptying the tables after a test can deadlock with a worker's query."""
    flush = BaseDatabaseOperations.execute_sql_flush

    def retrying(operations, statements):
        for _ in range(5):
            with suppress(OperationalError):
                return flush(operations, statements)
        return flush(operations, statements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", retrying)
        yield
