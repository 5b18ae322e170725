import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_damaged_files_are_read_or_clearly_refused():
    result = subprocess.run(
        [sys.executable, "-m", "tests.faults.fuzz_readers", "--inputs", "150", "--seed", "0"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # threads' stacks would count against the cap
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    rows = [line.split(" | ") for line in result.stdout.splitlines()[2:]]
    assert len(rows) == 11
    for reader, read, *_ in rows:
        assert 0 < int(read) < 150, f"{reader} must meet both sound and unsound files"
