"""Reports on ratings that were collected elsewhere and uploaded as a table."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import IO, TYPE_CHECKING, Any, cast

from django.core.exceptions import PermissionDenied
from django.core.files.base import ContentFile, File
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models.functions import Now

from analysis.intake.corrections import Corrections
from segmentation.progress import Progress
from studyapp import audit, storage
from studyapp.errors import Refused
from studyapp.jobs.queue import enqueue
from studyapp.models import Job, Report, User
from studyapp.models.audit import Action
from studyapp.queries.reports.reports import KEY
from studyapp.services.reports.reports import remove_reports, write_files

if TYPE_CHECKING:
    from analysis.statistics.inputs import Facts
    from studyapp.standalone.agreement import Tables
    from studyapp.standalone.table_preview import Preview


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
    layout: str = ""
    readers: Sequence[str] = ()
    cases: Sequence[str] = ()
    ignore: Sequence[str] = ()
    absent_by_design: bool = False
    cannot_assess: Sequence[str] = ()


def preview_analysis(
    *,
    by: User,
    ratings: "UploadedFile[bytes]",
    metrics: "UploadedFile[bytes] | None" = None,
    undecided: Collection[str] = (),
    **given: Any,
) -> "Preview":
    """How the tables would be read. Nothing is stored."""
    from studyapp.standalone.table_preview import preview  # loads pandas

    if not by.can_create_studies:
        raise PermissionDenied("Your account may not analyse tables. Ask the site's operator.")
    return preview(*_open(_uploads(ratings, metrics), Options(**given)), undecided)


def request_analysis(
    *,
    by: User,
    ratings: "UploadedFile[bytes]",
    metrics: "UploadedFile[bytes] | None" = None,
    **given: Any,
) -> Job:
    """A bad table is refused at once."""
    if problem := preview_analysis(by=by, ratings=ratings, metrics=metrics, **given).problem:
        raise Refused(problem)
    key, uploads = f"analyses/{secrets.token_hex(16)}", _uploads(ratings, metrics)
    for number, file in enumerate(uploads):
        file.seek(0)
        storage.put(f"{key}/tables/{number}", file.read())
    names, options = [file.name for file in uploads], asdict(Options(**given))
    return enqueue("agreement", study=None, by=by, key=key, names=names, options=options)


def stage_analysis(
    key: str, names: list[str], options: dict[str, Any], *, by: User | None, progress: Progress
) -> Report:
    """Analyse the stored tables and write the files. `publish` stores the row."""
    from analysis.statistics.pseudonyms import pseudonymise
    from analysis.tables import csv_bytes
    from studyapp.standalone.agreement import read_cells

    files = [ContentFile(storage.get(f"{key}/tables/{n}"), name) for n, name in enumerate(names)]
    data, _ = read_cells(*_open(_uploads(*files), Options(**options)))
    data, pseudonyms = pseudonymise(data)
    report = Report(created_by=by, title=data.facts.title, key=key, has_bundle=True)
    write_files(report, data, progress)
    storage.put(f"{key}/{KEY}", csv_bytes(pseudonyms))
    return report


@transaction.atomic
def publish(report: Report) -> None:
    report.save()
    audit.record(None, report.created_by, Action.ANALYSIS_MADE, analysis=report.pk)
    transaction.on_commit(lambda: storage.remove_folder(f"{report.key}/tables"), robust=True)


@transaction.atomic
def remove_analysis(report: Report, *, by: User) -> None:
    audit.record(None, by, Action.ANALYSIS_REMOVED, analysis=report.pk)
    Job.objects.filter(kind="agreement", parameters__key=report.key).delete()
    remove_reports(Report.objects.filter(pk=report.pk))


def remove_abandoned() -> None:
    """The tables of a job that failed may name people, so they wait only a day for a retry."""
    stopped = Job.objects.filter(kind="agreement", finished_at__lt=Now() - timedelta(days=1))
    for job in stopped.exclude(state=Job.State.DONE):
        storage.remove_folder(job.parameters["key"])
        job.delete()


def _uploads(*files: "File[bytes] | None") -> list[IO[bytes]]:
    return [cast(IO[bytes], file) for file in files if file is not None]


def _open(files: Sequence[IO[bytes]], options: Options) -> tuple["Tables", "Facts"]:
    from analysis.intake.grades import Grades, declare_scale  # loads pandas
    from analysis.statistics.inputs import Facts
    from studyapp.standalone.agreement import open_tables

    scale = declare_scale(
        options.scale, best=options.best or None, acceptable_from=options.acceptable_from or None
    )
    corrections = Corrections(
        options.layout, options.columns, options.readers, options.cases, options.ignore
    )
    facts = Facts(
        title=options.title or "Agreement between readers",
        reference=options.reference or None,
        margin=options.margin,
        absent_by_design=options.absent_by_design,
    )
    metrics = files[1] if len(files) > 1 else None
    return open_tables(files[0], Grades(scale, options.cannot_assess), metrics, corrections), facts
