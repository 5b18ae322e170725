"""Check an import on every free worker and, if asked to and nothing is wrong, store it."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segmentation.manifest import CaseEntry
from studyapp.batches import in_groups
from studyapp.errors import Refused
from studyapp.jobs.work import Work
from studyapp.models import Import, Upload
from studyapp.services import import_plans, imports
from studyapp.services.cases import discard_staged
from studyapp.services.import_checks import Examiner, Report
from studyapp.services.staging import StagedCase, Stager
from studyapp.services.unpacking import is_fetched, local_files
from studyapp.wording import counted

# Enough parts to keep several workers busy to the end, and none so long that it holds up others.
LEAST_PARTS = 12
MOST_CASES_IN_A_PART = 50


def run(work: Work) -> None:
    intake, upload = imports.of_job(work.job)
    work.progress(0, 0, "Checking the manifest")
    files = local_files(upload, work.scratch)
    plan = import_plans.plan_import(intake, files)
    store = work.job.parameters["store"] and not plan.problems
    shared = {"upload": upload.pk, "reference": plan.reference, "store": store}
    parts = [shared | part for part in _parts(plan.cases, upload, files.folder)]
    message = f"{'Importing' if store else 'Checking'} {counted(len(plan.cases), 'case')}"
    plan.cases.clear()  # the parts hold them now, in far less memory
    results = work.fan_out(parts, message)
    report = Report(problems=plan.problems, notes=plan.notes)
    for result in results:
        report.include(result["report"])
    _finish(work, intake, report, results, plan.reference)


def _parts(cases: list[CaseEntry], upload: Upload, folder: Path) -> Iterator[dict[str, Any]]:
    for part in in_groups(cases, min(MOST_CASES_IN_A_PART, math.ceil(len(cases) / LEAST_PARTS))):
        yield {
            "cases": _packed([import_plans.to_data(case, folder) for case in part]),
            "files": import_plans.files_needed(part, folder) if is_fetched(upload) else [],
        }


def run_part(work: Work) -> None:
    given = work.job.parameters
    if not (upload := Upload.objects.filter(pk=given["upload"]).first()):
        raise Refused("This import has been discarded.")
    folder = local_files(upload, work.scratch, given["files"]).folder
    cases = [import_plans.from_data(case, folder) for case in _unpacked(given["cases"])]
    stager = Stager(upload.study, reference=given["reference"]) if given["store"] else None
    examiner = Examiner(upload.study, (case.name for case in cases), stager)
    for done, case in enumerate(cases):
        work.progress(done, len(cases), "")
        examiner.examine(case)
    with work.finishing() as result:
        result.update(report=examiner.report.as_data(), staged=_packed(examiner.staged))


def _packed(cases: list[Any]) -> str:
    """The job holds every part's rows and metrics to its end, so they wait compressed."""
    return b64encode(zlib.compress(json.dumps(cases, default=vars).encode())).decode()


def _unpacked(text: str) -> list[dict[str, Any]]:
    return list(json.loads(zlib.decompress(b64decode(text))))


def _finish(
    work: Work, intake: Import, report: Report, results: list[dict[str, Any]], reference: str
) -> None:
    intake.report = report.as_data()
    store = work.job.parameters["store"]
    staged = (StagedCase.from_dict(case) for part in results for case in _unpacked(part["staged"]))
    if store and report.problems:
        discard_staged(staged)
        imports.record_check(intake)
        raise Refused(
            f"Nothing was imported: the check found {counted(len(report.problems), 'problem')}."
        )
    with work.finishing() as result:
        if store:
            imports.publish(intake, staged, reference, by=work.job.created_by)
        else:
            imports.record_check(intake)
        result.update(
            intake.report["counts"], problems=len(report.problems), url=imports.page_of(intake)
        )
