"""Times backup and restore against Django's dumpdata and loaddata with tar.

python -m benchmarks.backups [--cases N] [--slices N] [--rounds N] [--peer-restore 0]

The study has the paper's design, simulated ratings, every metric and generated images.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.results import give_files, rated_study
from tests.faults.servers import SEGPANEL
from tests.faults.stage import arguments, scratch_site

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]
SET_UP = "import django; django.setup()"


def seconds(env, *commands):
    os.sync()  # or each step would pay for what the one before left unwritten
    start = time.perf_counter()
    for command in commands:
        subprocess.run(list(map(str, command)), env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def show(name, *times):
    print(f"{name:<32}{median(times):7.2f} s  ({min(times):.2f} to {max(times):.2f})", flush=True)


def main():
    size = arguments(__doc__, cases=60, slices=28, rounds=3, **{"peer-restore": 1})
    with scratch_site(size.database) as (incoming, postgres):
        study, ratings = rated_study(size.cases)
        give_files(study, size.slices)
        folder, here = incoming.parent, dict(os.environ)
        archive, rows, files = folder / "site.zip", folder / "rows.json", folder / "files.tar"

        def new_site(name):
            url = postgres.new_database(name) if postgres else ""
            return here | {"SEGPANEL_DATA_DIR": str(folder / name), "SEGPANEL_DATABASE_URL": url}

        show("starting Django", *(seconds(here, [sys.executable, "-c", SET_UP]) for _ in range(3)))
        dump = [*MANAGE, "dumpdata", "--skip-checks", "studyapp", "-o", rows]
        tar = ["tar", "cf", files, "-C", folder / "site", "files"]
        ours, theirs = [], []
        for _ in range(size.rounds):
            archive.unlink(missing_ok=True)
            ours.append(seconds(here, [*SEGPANEL, "backup", archive]))
            files.unlink(missing_ok=True)
            theirs.append(seconds(here, dump, tar))
        show("segpanel backup", *ours)
        show("dumpdata and tar", *theirs)
        show("segpanel restore", seconds(new_site("ours"), [*SEGPANEL, "restore", archive]))
        if size.peer_restore:
            migrate = [*MANAGE, "migrate", "--skip-checks"]
            load = [*MANAGE, "loaddata", "--skip-checks", rows]
            untar = ["tar", "xf", files, "-C", folder / "theirs"]
            show("migrate, loaddata and tar", seconds(new_site("theirs"), migrate, load, untar))
        print(f"{size.cases:,} cases, {ratings:,} ratings, {archive.stat().st_size / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
