"""What the proofs share: a scratch site, which this process opens too, to fill and to inspect."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from studyapp.cli.site import open_site
from tests.faults.servers import PostgreSQL


def arguments(description, **sizes):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    return parser.parse_args()


@contextmanager
def scratch_site(database, data_dir=None, postgres_in=None, **settings):
    """Yields a folder to import from, and the PostgreSQL server if there is one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for name in [name for name in os.environ if name.startswith("SEGPANEL_")]:
        del os.environ[name]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="segpanel-proof-")))
        postgres = None
        if database == "postgresql":
            postgres = stack.enter_context(PostgreSQL(parent=postgres_in))
        settings["DATABASE_URL"] = postgres.new_database() if postgres else ""
        settings["IMPORT_ROOTS"] = folder / "incoming"
        os.environ.update({f"SEGPANEL_{name}": str(value) for name, value in settings.items()})
        open_site(data_dir or folder / "site")
        yield folder / "incoming", postgres


def conclude(faults):
    print(*faults[:20], "FAILED" if faults else "PASSED", sep="\n")
    sys.exit(bool(faults))
