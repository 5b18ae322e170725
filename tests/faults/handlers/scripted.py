"""A job for tests, which does what its parameters say. tests/settings.py makes it a handler."""

import os
import time
from pathlib import Path

from studyapp import audit, storage
from studyapp.errors import Refused

PATIENTS_FILE = "Jane Doe.nii"


def run(context):
    given = context.job.parameters
    parts = context.fan_out(given["parts"]) if "parts" in given else None
    if "note" in given:
        (context.scratch / "headers").write_text("a patient's name")
        Path(given["note"]).write_text(f"{os.getpid()} {context.scratch}")
    if "store" in given:
        storage.put(storage.new_key(context.job.study_id, "volumes"), b"never published")
    while "wait_for" in given and not Path(given["wait_for"]).exists():
        context.progress(1, 2, "Waiting")
        time.sleep(0.02)
    time.sleep(given.get("sleep", 0))
    if "refuse" in given:
        raise Refused(given["refuse"])
    if "errno" in given:
        raise OSError(given["errno"], "from the system", PATIENTS_FILE)
    if given.get("die_until", 0) >= context.job.attempt:
        os._exit(9)
    with context.finishing() as result:
        audit.record(context.job.study, None, "published", job=context.job.pk)
        result.update(pid=os.getpid(), attempt=context.job.attempt)
        if parts is not None:
            result["parts"] = [{**part, "value": repr(part["value"])} for part in parts]
        if context.job.parent_id:
            result["value"] = float(given.get("value", 0))


run_part = run
