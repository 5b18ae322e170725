"""Times `segpanel import`, and its peak memory, as the number of cases grows.

python -m benchmarks.importing DATA [--sets nodules brains] [--cases 60 600] [--upload]

DATA holds lung/manifest.csv and brain/manifest.csv. Their cases are repeated under new names to
reach each size, and every size goes into a new site.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
import zipfile
from itertools import cycle, groupby, islice
from pathlib import Path

import pandas as pd

from tests.faults.servers import Site
from tests.faults.stage import scratch_site

SETS = {"nodules": "lung/manifest.csv", "brains": "brain/manifest.csv"}
# Every size is a whole number of rounds of the same cases, so that sizes differ in nothing else.
DISTINCT = {"nodules": 20, "brains": 4}


def write_manifest(source, distinct, count, target):
    with source.open() as file:
        rows = list(csv.DictReader(file))
    cases = [list(group) for _, group in groupby(rows, lambda row: row["case"])]
    fullest = sorted(cases, key=len, reverse=True)[:distinct]
    with target.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for number, case in enumerate(islice(cycle(fullest), count)):
            names = {"patient": f"p{number}", "case": f"c{number}"}
            writer.writerows(row | names | {"file": source.parent / row["file"]} for row in case)


# The command, which then reports on itself and on the helpers that it started for the other cores.
MEASURED = """
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from studyapp.cli.main import main
main(standalone_mode=False)
both = getrusage(RUSAGE_SELF), getrusage(RUSAGE_CHILDREN)
print(sum(u.ru_utime + u.ru_stime for u in both), *(u.ru_maxrss / 1024 for u in both))
"""


def run(site, *words):
    """Seconds, processor seconds, and the peak MB of the command and of its largest helper."""
    start = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, "--data-dir", site, *words]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, *map(float, done.stdout.split()[-3:])


def pack(manifest, archive):
    """Every row gets a file of its own."""
    with manifest.open() as file:
        rows = list(csv.DictReader(file))
    with zipfile.ZipFile(archive, "w") as zipped:
        for number, row in enumerate(rows):
            name = f"{row['case']}/{number}.nii.gz"
            zipped.write(row["file"], name)
            row["file"] = name
        zipped.writestr("manifest.csv", pd.DataFrame(rows).to_csv(index=False))


def time_upload(source, distinct, count):
    """The page's requests, made in this process, and the jobs of a running site's workers."""
    with scratch_site("sqlite") as (incoming, _), Site():
        from rest_framework.test import APIClient

        from studyapp.models import Job
        from studyapp.services.studies.studies import create_study
        from tests.factories import make_user
        from tests.faults.studies import ended

        manifest, archive = incoming.with_suffix(".csv"), incoming.with_suffix(".zip")
        write_manifest(source, distinct, count, manifest)
        pack(manifest, archive)
        client, user = APIClient(headers={"host": "localhost"}), make_user()
        client.force_login(user)
        study = create_study("Study", by=user)

        def post(path, **options):
            return client.post(f"/api/studies/{study.pk}/{path}", **options).json()

        time.sleep(3)  # The workers load their libraries.
        start = time.perf_counter()
        with archive.open("rb") as file:
            upload = post("uploads/zip/", data={"file": file}, format="multipart")
        import_ = post("imports/", data={"upload": upload["id"]})
        ended(Job(pk=import_["job"]["id"]))
        opened = time.perf_counter() - start
        job = ended(Job(pk=post(f"imports/{import_['id']}/store/")["id"]))
        assert study.cases.count() == count, job.error
        whole = time.perf_counter() - start
        print(f"{count} cases: opened after {opened:.1f} s, stored after {whole:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--cases", nargs="+", type=int, default=[60, 600, 6000])
    parser.add_argument("--upload", action="store_true", help="one size, as the page and API do it")
    options = parser.parse_args()
    if options.upload:
        name = options.sets[0]
        time_upload(options.data.resolve() / SETS[name], DISTINCT[name], options.cases[0])
        return
    print("| Set | Cases | Import (s) | Processor (s) | Command (MB) | Helper (MB) |")
    for name in options.sets:
        for count in options.cases:
            with tempfile.TemporaryDirectory() as folder:
                site, manifest = Path(folder, "site"), Path(folder, "manifest.csv")
                write_manifest(options.data.resolve() / SETS[name], DISTINCT[name], count, manifest)
                run(site, "user", "list")  # creates the database
                seconds, cpu, *peaks = run(site, "import", "Study", manifest)
            cells = [name, count, f"{seconds:.1f}", f"{cpu:.1f}", *map(round, peaks)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
