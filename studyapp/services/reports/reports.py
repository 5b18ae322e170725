"""Asking for a study's report, storing it, and handing out its data."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import QuerySet

from segmentation.progress import Progress
from studyapp import __version__, addresses, audit, storage
from studyapp.errors import Conflict
from studyapp.jobs.queue import enqueue
from studyapp.models import Job, Report, Study, User
from studyapp.models.audit import Action
from studyapp.queries.importing.scores import waiting
from studyapp.queries.reports import reports as stored
from studyapp.services.changes import CLOSED, RUNNING, lock
from studyapp.wording import counted

if TYPE_CHECKING:
    from analysis.statistics.inputs import Dataset


@transaction.atomic
def request_report(study: Study, *, by: User | None, bundle: bool = False) -> Job:
    """A job that is already waiting to do as much serves this request too."""
    lock(study, RUNNING, CLOSED)
    for job in study.jobs.filter(kind="report", state=Job.State.QUEUED):
        if job.parameters["bundle"] or not bundle:
            return job
    audit.record(study, by, Action.REPORT_REQUESTED, bundle=bundle)
    return enqueue("report", study=study, by=by, bundle=bundle)


def stage_study_report(
    study: Study, *, by: User | None, bundle: bool, progress: Progress
) -> Report:
    """Analyse the study and write the files. `publish` stores the row."""
    # Counted first: a rating that lands during the analysis must leave the report out of date.
    report = Report(
        study=study,
        created_by=by,
        key=storage.new_key(study.pk, "reports"),
        changes=stored.changes_to(study),
        has_bundle=bundle,
    )
    study.refresh_from_db()
    report.title = study.name
    items = addresses.rated_items(study.pk)
    write_files(report, dataset_for_results(study), progress, items)
    return report


def dataset_for_results(study: Study, *, with_metrics: bool = True) -> "Dataset":
    from studyapp.queries.reports.corrections import corrections_of
    from studyapp.queries.reports.dataset import dataset_of  # loads pandas

    if with_metrics:
        require_measured(study)
    data = dataset_of(study, with_metrics=with_metrics)
    return replace(data, corrections=corrections_of(study, data)) if with_metrics else data


def require_measured(study: Study) -> None:
    if unmeasured := waiting(study):
        raise Conflict(
            f"The metrics of {counted(unmeasured, 'segmentation')} are still being computed. "
            "Try again when the Cases page has them."
        )


def write_files(report: Report, data: "Dataset", progress: Progress, items_url: str = "") -> None:
    from analysis.report.bundle import bundle_files
    from analysis.report.compose import compose
    from analysis.report.html import fragment
    from analysis.statistics.analyse import analyse

    def link(selection: Mapping[str, object]) -> str:
        columns = {key: names for key, names in selection.items() if key != "measure"}
        return f"{items_url}?{urlencode(columns, doseq=True)}"

    results = analyse(data, progress)
    files = {
        stored.PAGE: fragment(compose(results), link if items_url else None).encode(),
        stored.RESULTS: json.dumps(results.as_json(), allow_nan=False).encode(),
    }
    if report.has_bundle:
        files[stored.BUNDLE] = _zipped(bundle_files(results, progress))
    for name, content in files.items():
        storage.put(f"{report.key}/{name}", content)
    report.version = __version__


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@transaction.atomic
def publish(report: Report) -> None:
    """It replaces the study's earlier report, unless a quicker job has stored a better one."""
    assert report.study is not None
    lock(report.study)
    report.save()
    reports = report.study.reports.all()
    best = max(reports, key=lambda r: (r.version == __version__, r.changes, r.has_bundle, r.pk))
    remove_reports(reports.exclude(pk=best.pk))


def remove_reports(reports: QuerySet[Report]) -> None:
    for key in reports.values_list("key", flat=True):
        transaction.on_commit(partial(storage.remove_folder, key), robust=True)
    reports.delete()
