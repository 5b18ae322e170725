"""An import's steps: open the files, edit the manifest, check it, store the cases."""

from collections.abc import Collection, Iterable, Mapping
from typing import IO

from django.db import transaction

from segmentation.manifest import SPLITS
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.models import Import, Job, Study, Upload, User
from studyapp.queries.manifests import Cells, Rows, cases_with_problems, names_in
from studyapp.services import cases, import_names, scores, sources, uploads
from studyapp.services.import_names import Renaming
from studyapp.services.staging import StagedCase
from studyapp.wording import counted, listed

Stage = Import.Stage
USUAL_REFERENCE = "reference"


@transaction.atomic
def start_import(upload: Upload, *, by: User | None) -> Import:
    uploads.require_unused(upload)
    intake = upload.study.imports.create(upload=upload, name=upload.name)
    _run(intake, "unpack", by)
    return intake


@transaction.atomic
def finish_opening(intake: Import) -> None:
    _require_storable(intake.rows)
    intake.stage = Stage.REVIEW
    intake.save()


@transaction.atomic
def revise(
    intake: Import,
    *,
    splits: Collection[str] | None,
    reference: str,
    renaming: Renaming | None = None,
) -> None:
    """`reference` is a source's name, before or after the renaming."""
    hold(intake)
    if splits is not None and (not splits or set(splits) - set(SPLITS.values())):
        raise Refused("Choose one or more of the splits train, validation and test.")
    intake.splits = None if splits is None else sorted(splits)
    reference = _rename(intake, renaming or Renaming()).name("source", reference)
    if reference and reference not in (present := names_in(intake.rows, "source")):
        raise Refused(
            f'The manifest has no source "{reference}" to be the reference. '
            f"It has {listed(present) or 'none'}."
        )
    intake.reference = reference
    forget_check(intake)


def _rename(intake: Import, renaming: Renaming) -> Renaming:
    """Carry it out with any suggestions that are still open, and return the two as one."""
    renaming = renaming.after(intake.suggested)
    intake.renamed, intake.suggested = import_names.history_after(intake, renaming), {}
    intake.reference = renaming.name("source", intake.reference)
    _set_rows(intake, import_names.renamed_rows(intake.rows, renaming))
    return renaming


@transaction.atomic
def edit_rows(intake: Import, edited: Mapping[int, Cells | None]) -> None:
    """New cells by row number. None removes the row, and a new number adds one."""
    hold(intake)
    _rename(intake, Renaming())
    rows = dict(intake.rows) | dict(edited)
    _set_rows(intake, sorted((number, cells) for number, cells in rows.items() if cells))
    forget_check(intake)


def replace_manifest(intake: Import, name: str, file: IO[bytes]) -> None:
    from studyapp.standalone.manifests import read_rows_with_notes

    rows, notes = read_rows_with_notes(file, name=name)
    with transaction.atomic():
        hold(intake)
        intake.manifest_name, intake.layout, intake.remarks = name[:255], "", notes
        _rename(intake, Renaming())
        _set_rows(intake, rows)
        intake.reference = intake.reference or first_reference(intake.study, usual_reference(rows))
        forget_check(intake)


@transaction.atomic
def leave_out_problems(intake: Import) -> list[str]:
    """Drop every case in which the last check found a problem, and return their names."""
    hold(intake)
    if not (faulty := cases_with_problems(intake.rows, intake.report)):
        raise Refused("The last check found no case with a problem.")
    kept = [(number, cells) for number, cells in intake.rows if cells.get("case", "") not in faulty]
    if not kept:
        raise Refused(
            "Every case has a problem, so leaving them out would leave nothing to import."
        )
    _set_rows(intake, kept)
    names = listed((f'"{uploads.printable(name)}"' for name in faulty), 30)
    intake.remarks.append(f"Left out {counted(len(faulty), 'case')} with problems: {names}.")
    forget_check(intake)
    return faulty


@transaction.atomic
def check(intake: Import, *, by: User | None) -> Job:
    """Read every file and list every problem. Nothing is stored."""
    hold(intake)
    _rename(intake, Renaming())
    forget_check(intake)
    return _run(intake, "importing", by, store=False)


@transaction.atomic
def store(intake: Import, *, by: User | None) -> Job:
    """The same check, after which all of the cases are stored, or none if it finds a problem."""
    hold(intake)
    _rename(intake, Renaming())
    forget_check(intake)
    return _run(intake, "importing", by, store=True)


def record_check(intake: Import) -> None:
    stage = Stage.REVIEW if intake.report["problems"] else Stage.CHECKED
    unchanged = Import.objects.filter(pk=intake.pk, job=intake.job_id).exclude(upload=None)
    unchanged.update(stage=stage, report=intake.report)


@transaction.atomic
def publish(
    intake: Import, staged: Iterable[StagedCase], reference: str, *, by: User | None
) -> None:
    study = intake.study
    cases.insert_staged(study, staged, by=by)
    import_names.remember_names(intake)
    if reference:
        sources.set_reference(study, study.sources.get(name=reference), by=by)
    else:
        scores.refresh(study, by=by)
    end(intake, Stage.DONE)


@transaction.atomic
def discard(intake: Import, *, by: User | None) -> None:
    # The job's row before the import's, in the order in which a finishing job locks them.
    active = Job.objects.select_for_update().filter(state__in=Job.ACTIVE)
    if intake.job_id and (job := active.filter(pk=intake.job_id).first()):
        queue.cancel(job, by=by)
    _lock(intake)
    if intake.stage == Stage.DONE:
        raise Conflict("This import is already done. Its cases can be removed one by one.")
    if intake.stage != Stage.DISCARDED:
        intake.report = {}
        end(intake, Stage.DISCARDED)


def end(intake: Import, stage: str) -> None:
    """The files go, and so does the manifest, since paths often hold patients' names."""
    if intake.upload:
        uploads.remove_upload(intake.upload)
    intake.stage, intake.upload, intake.rows, intake.remarks = stage, None, [], []
    intake.suggested, intake.renamed, intake.description = {}, {}, {}
    intake.save()


def of_job(job: Job) -> tuple[Import, Upload]:
    """The import that this job is working on. An old job that is tried again has none."""
    intake = Import.objects.select_related("study", "upload").filter(job=job).first()
    if intake is None or intake.upload is None:
        raise Refused("This import has moved on or been discarded. Open it from the Cases tab.")
    return intake, intake.upload


def page_of(intake: Import) -> str:
    # Spelt out: loading every page's module to reverse it would double a small import's time.
    return f"/studies/{intake.study_id}/cases/import/{intake.pk}/"


def _lock(intake: Import) -> None:
    intake.refresh_from_db(from_queryset=Import.objects.select_for_update())


def hold(intake: Import) -> Upload:
    _lock(intake)
    if intake.upload is None:
        raise Conflict(f"This import is {intake.stage}, and its files are gone. Start a new one.")
    if intake.busy:
        raise Conflict("This import is being worked on. Wait for that, or cancel it.")
    if intake.stage == Stage.OPENING:
        raise Conflict("These files could not be opened. Discard them and start again.")
    uploads.touch(intake.upload)
    return intake.upload


def _run(intake: Import, kind: str, by: User | None, **parameters: object) -> Job:
    # The command's files may be out of the site's workers' sight.
    where = Job.Queue.CPU if intake.upload and intake.upload.confined else Job.Queue.LOCAL
    intake.job = job = queue.enqueue(kind, study=intake.study, by=by, queue=where, **parameters)
    intake.save(update_fields=["job"])
    return job


def _set_rows(intake: Import, rows: Rows) -> None:
    if not rows:
        raise Refused("That would leave nothing to import.")
    _require_storable(rows)
    intake.rows = rows
    if intake.reference not in names_in(rows, "source"):
        intake.reference = ""


def forget_check(intake: Import) -> None:
    """An earlier check no longer holds, and its job can no longer be tried again."""
    intake.stage, intake.report, intake.job = Stage.REVIEW, {}, None
    intake.save()


def _require_storable(rows: Rows) -> None:
    for number, cells in rows:
        text = "".join([*cells, *cells.values()])
        if "\0" in text or text != text.encode(errors="replace").decode():
            raise Refused(f"Row {number} of the manifest holds characters that are not text.")


def usual_reference(rows: Rows) -> str:
    return next((name for name in names_in(rows, "source") if name.lower() == USUAL_REFERENCE), "")


def first_reference(study: Study, name: str) -> str:
    """The source that the files call the reference, if it is new and the study has none."""
    return "" if study.reference_id or study.sources.filter(name__iexact=name).exists() else name
