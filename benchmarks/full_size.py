"""Processor time and peak memory for full-size radiotherapy patients, from import to export.

python -m benchmarks.full_size FOLDER

FOLDER is a DICOM export: planning CTs with the structure sets of three or more sources, one of
which the import takes for the reference. Each step runs in a new process. Run it on one patient:
more would be shared among processes, whose time is added but whose memory is not.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

COMMAND = "from studyapp.cli.main import main; main()"
JOB = """
import os, sys, django
os.environ["DJANGO_SETTINGS_MODULE"] = "studyapp.config.settings"
django.setup()
from studyapp.jobs.runner import run_now
from studyapp.models import Study
from studyapp.services.importing import exports, sources, uploads
study = Study.objects.get()
step, folder = sys.argv[1:]
if step == "staple":
    sources.add_consensus(study, list(study.sources.all()), step, by=None)
else:
    originals = uploads.server_files(study, folder, confined=False) if step == "seg" else None
    exports.start_export(study, step, originals=originals, by=None)
job = run_now(study.jobs.get(state="queued"))
sys.exit(job.error or None)
"""


def measure(site, code, *words):
    """Processor seconds and peak MB."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-c", code, *words],
            env=os.environ | {"SEGPANEL_DATA_DIR": site},
            stdout=output,
            stderr=output,
        )
        _, status, used = os.wait4(process.pid, 0)
        output.seek(0)
        if status:
            sys.exit(output.read().decode())
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = str(parser.parse_args().folder.resolve())
    with tempfile.TemporaryDirectory() as site:
        steps = {
            "Create the site": (COMMAND, "user", "list"),
            "Scorecard alone": (COMMAND, "scorecard", folder),
            "Import": (COMMAND, "import", "Full size", folder),
            "Import again": (COMMAND, "import", "Full size", folder),
            "Export as NIfTI": (JOB, "nifti", folder),
            "Export as SEG": (JOB, "seg", folder),
            "STAPLE, and its metrics": (JOB, "staple", folder),
        }
        rows = {name: measure(site, *step) for name, step in steps.items()}
    table = pd.DataFrame.from_dict(rows, "index", columns=["Processor (s)", "Peak (MB)"])
    print(table.round(1).to_string())
    ratio = rows["Import"][0] / rows["Scorecard alone"][0]
    print(f"The import takes {ratio:.2f} times the processor time of the scorecard.")


if __name__ == "__main__":
    main()
