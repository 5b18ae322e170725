import os

import pytest


def need(found, advice):
    """Passes on what was found. With nothing, the test is skipped, except in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    return found
