"""Reports on ratings that were collected elsewhere and uploaded as a table."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from segmentation.progress import Progress
from studyapp import storage
from studyapp.errors import Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import Job, Report, User
from studyapp.queries.reports import KEY
from studyapp.services import audit
from studyapp.services.reports import remove_reports, write_files

if TYPE_CHECKING:
    from analysis.statistics.inputs import Dataset

MAX_UPLOAD_MB = 200


@dataclass(frozen=True)
class Options:
    """As for `segpanel agreement`."""

    scale: str
    title: str = ""
    best: str = ""
    acceptable_from: str = ""
    reference: str = ""
    margin: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    readers: Sequence[str] = ()
    cannot_assess: Sequence[str] = ()


def request_analysis(
    *,
    by: User,
    ratings: "UploadedFile[bytes]",
    metrics: "UploadedFile[bytes] | None" = None,
    **given: Any,
) -> tuple[Job, list[str]]:
    """The job, and notes on how the tables were understood. A bad table is refused at once."""
    if not by.can_create_studies:
        raise PermissionDenied("Your account may not analyse tables. Ask the site's operator.")
    uploads = [file for file in (ratings, metrics) if file is not None]
    if large := [file for file in uploads if (file.size or 0) > MAX_UPLOAD_MB * 2**20]:
        raise Refused(f"{large[0]} is over {MAX_UPLOAD_MB} MB. Use `segpanel agreement` for it.")
    tables, options, notes = [(str(f), f.read()) for f in uploads], Options(**given), list[str]()
    _dataset(tables, options, notes.append)
    key = f"analyses/{secrets.token_hex(16)}"
    for number, (_, content) in enumerate(tables):
        storage.put(f"{key}/tables/{number}", content)
    names = [name for name, _ in tables]
    return enqueue(
        "agreement", study=None, by=by, key=key, names=names, options=asdict(options)
    ), notes


def stage_analysis(
    key: str, names: list[str], options: dict[str, Any], *, by: User | None, progress: Progress
) -> Report:
    """Analyse the stored tables and write the files. `publish` stores the row."""
    from analysis.statistics.pseudonyms import pseudonymise
    from analysis.tables import csv_bytes

    tables = [(name, storage.get(f"{key}/tables/{number}")) for number, name in enumerate(names)]
    data, pseudonyms = pseudonymise(_dataset(tables, Options(**options), lambda note: None))
    report = Report(created_by=by, title=data.facts.title, key=key, has_bundle=True)
    write_files(report, data, progress)
    storage.put(f"{key}/{KEY}", csv_bytes(pseudonyms))
    return report


@transaction.atomic
def publish(report: Report) -> None:
    report.save()
    audit.record(None, report.created_by, "analysis.made", analysis=report.pk)
    transaction.on_commit(lambda: storage.remove_folder(f"{report.key}/tables"), robust=True)


@transaction.atomic
def remove_analysis(report: Report, *, by: User) -> None:
    audit.record(None, by, "analysis.removed", analysis=report.pk)
    Job.objects.filter(kind="agreement", parameters__key=report.key).delete()
    remove_reports(Report.objects.filter(pk=report.pk))


def remove_abandoned() -> None:
    """The tables of a job that failed may name people, so they wait only a day for a retry."""
    stopped = Job.objects.filter(
        kind="agreement", finished_at__lt=timezone.now() - timedelta(days=1)
    )
    for job in stopped.exclude(state=Job.State.DONE):
        storage.remove_folder(job.parameters["key"])
        job.delete()


def _dataset(
    tables: Sequence[tuple[str, bytes]], options: Options, note: Callable[[str], None]
) -> "Dataset":
    from analysis.intake.columns import EXPECTED  # loads pandas
    from analysis.intake.grades import declare_scale
    from analysis.statistics.inputs import Facts
    from analysis.tables import read_table
    from studyapp.standalone.agreement import DESCRIPTIONS, read_dataset

    scale = declare_scale(
        options.scale, best=options.best or None, acceptable_from=options.acceptable_from or None
    )
    expect = [*EXPECTED, *filter(None, options.columns.values()), *options.readers, *DESCRIPTIONS]
    ratings, *metrics = (read_table(content, name=name, expect=expect) for name, content in tables)
    title = options.title or "Agreement between readers"
    return read_dataset(
        ratings,
        scale,
        *metrics,
        columns=options.columns,
        readers=options.readers,
        cannot_assess=options.cannot_assess,
        facts=Facts(title=title, reference=options.reference or None, margin=options.margin),
        note=note,
    )
