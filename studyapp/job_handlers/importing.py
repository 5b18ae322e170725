"""Check an import on every free worker and, if asked to and nothing is wrong, store it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segmentation.workers import PROCESS_BYTES, bytes_for_cases
from studyapp import addresses
from studyapp.batches import in_groups
from studyapp.errors import Refused
from studyapp.jobs.context import JobContext
from studyapp.models import Import, Upload
from studyapp.queries.importing.structure_grid import side_warnings
from studyapp.services.importing import imports, plans
from studyapp.services.importing.cases import discard_staged
from studyapp.services.importing.checks import CaseValidator, Exported, Report
from studyapp.services.importing.plans import Plan
from studyapp.services.importing.scoring import Rule
from studyapp.services.importing.staging import StagedCase, Stager
from studyapp.services.importing.study_description import ModelOutput, create_described
from studyapp.services.importing.unpacking import is_fetched, local_files
from studyapp.services.learning.outside import adopt_imported
from studyapp.wording import counted

# Enough parts to keep several workers busy to the end, and none so long that it holds up others.
LEAST_PARTS = 12
MOST_CASES_IN_A_PART = 50


def run(context: JobContext) -> None:
    import_, upload = imports.of_job(context.job)
    context.progress(0, 0, "Checking the manifest")
    files = local_files(upload, context.scratch)
    plan = plans.plan_import(import_, files)
    store = context.job.parameters["store"] and not plan.problems
    shared: dict[str, Any] = {"upload": upload.pk, "reference": plan.reference, "store": store}
    shared["rules"] = {
        name: Rule(**{key: own[key] for key in Rule._fields if key in own})
        for name, own in plan.description.structures.items()
    }
    parts = [shared | part for part in _parts(plan, upload, files.folder)]
    message = f"{'Importing' if store else 'Checking'} {counted(len(plan.cases), 'case')}"
    names = plan.names()
    bytes_each = bytes_for_cases(plan.cases) if len(parts) > 1 else PROCESS_BYTES
    plan.cases.clear()  # the parts hold them now, in far less memory
    results = context.fan_out(parts, message, bytes_each=bytes_each)
    report = Report(problems=plan.problems, notes=plan.notes)
    for result in results:
        report.include(result["report"])
    _finish(context, import_, report, results, plan, names)


def _parts(plan: Plan, upload: Upload, folder: Path) -> Iterator[dict[str, Any]]:
    size = min(MOST_CASES_IN_A_PART, math.ceil(len(plan.cases) / LEAST_PARTS))
    dicom_cases, every = set(plan.description.dicom_cases), plan.description.model_outputs
    for part in in_groups(plan.cases, size):
        outputs = {m.file: every[m.file] for case in part for m in case.masks if m.file in every}
        maps = [one.uncertainty for one in outputs.values() if one.uncertainty]
        yield {
            "cases": _as_text([plans.to_data(case, folder) for case in part]),
            "files": plans.files_needed(part, folder) + maps if is_fetched(upload) else [],
            "dicom_cases": [case.name for case in part if case.name in dicom_cases],
            "model_outputs": _as_text(outputs),
        }


def run_part(context: JobContext) -> None:
    given = context.job.parameters
    if not (upload := Upload.objects.filter(pk=given["upload"]).first()):
        raise Refused("This import has been discarded.")
    files = local_files(upload, context.scratch, given["files"])
    cases = [plans.from_data(case, files.folder) for case in json.loads(given["cases"])]
    stager = Stager(upload.study, reference=given["reference"], rules=given["rules"])
    outputs = json.loads(given["model_outputs"])
    outputs = {file: ModelOutput(**one) for file, one in outputs.items()}
    validator = CaseValidator(
        upload.study,
        (case.name for case in cases),
        stager if given["store"] else None,
        Exported(files, given["dicom_cases"], outputs),
    )
    for done, case in enumerate(cases):
        context.progress(done, len(cases), "")
        validator.examine(case)
    with context.finishing() as result:
        result.update(report=validator.report.as_data(), staged=_as_text(validator.staged))


def _as_text(data: object) -> str:
    """Which keeps infinities and the order of keys in any database, and is small in memory."""
    return json.dumps(data, default=vars, separators=(",", ":"))


def _finish(
    context: JobContext,
    import_: Import,
    report: Report,
    results: list[dict[str, Any]],
    plan: Plan,
    names: dict[str, set[str]],
) -> None:
    import_.report = report.as_data()
    store = context.job.parameters["store"]
    staged = (StagedCase.from_dict(case) for part in results for case in json.loads(part["staged"]))
    if store and report.problems:
        discard_staged(staged)
        imports.record_check(import_)
        raise Refused(
            f"Nothing was imported: the check found {counted(len(report.problems), 'problem')}."
        )
    if store and context.job.parameters.get("unless_warned") and side_warnings(import_):
        discard_staged(staged)
        store = False
    with context.finishing() as result:
        if store:
            create_described(import_.study, plan.description, names)
            imports.publish(import_, staged, plan.reference, by=context.job.created_by)
            adopt_imported(import_.study, by=context.job.created_by)
        else:
            imports.record_check(import_)
        result.update(
            import_.report["counts"],
            problems=len(report.problems),
            url=addresses.import_page(import_.study_id, import_.pk),
        )
