"""Writes a small data folder, backup and model folder in today's formats, all generated.

python -m tests.stored.make_sample tests/stored/format-N
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from studyapp.cli.site import open_site
from tests.samples import case_folder

# By reader, for cases 0 to 3.
RATINGS = {"R1": [3, 3, 4, 4], "R2": [3, 4, 4, 4]}


def segpanel(*arguments):
    command = [sys.executable, "-m", "studyapp", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_study():
    from studyapp.jobs.runner import run_now
    from studyapp.models import Study
    from studyapp.queries.design.selection import Selection
    from studyapp.services.design.assignments import balance_readers
    from studyapp.services.design.case_sets import add_case_set
    from studyapp.services.design.launch import launch_study
    from studyapp.services.design.protocols import update_protocol
    from studyapp.services.design.readers import NewReader, add_readers
    from studyapp.services.reading.submissions import SubmissionInput, submit
    from studyapp.services.reports.reports import request_report

    Study.objects.update(synthetic=True)
    study = Study.objects.get()
    update_protocol(study, by=None, practice_count=0, repeat_count=0)
    add_case_set(study, Selection(), by=None)
    readers = add_readers(study, [NewReader(f"Simulated {name}") for name in RATINGS], by=None)
    balance_readers(study, by=None)
    launch_study(study, by=None)
    for reader in readers:
        for reading in reader.readings.order_by("position"):
            rating = RATINGS[reader.pseudonym][int(reading.stimulus.segmentation.case.name[-1])]
            submit(reading.token, SubmissionInput("first", rating=rating), by=reader.user)
    assert run_now(request_report(study, by=None)).state == "done"


def make(target, scratch):
    target.mkdir()
    site, manifest = scratch / "site", case_folder(scratch / "cases", 4) / "manifest.csv"
    segpanel("import", "Sample", manifest, "--data-dir", site)
    open_site(site)
    run_study()
    segpanel("backup", target / "backup.zip", "--data-dir", site)
    (site / "secret").unlink()
    shutil.make_archive(str(target / "data"), "zip", site)
    segpanel("train", manifest, "--source", "reference", "--steps", 150, "-o", target / "model")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(sys.argv[1]), Path(folder))
