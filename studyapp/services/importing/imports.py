"""An import's steps: open the files, edit the manifest, check it, store the cases."""

from collections.abc import Collection, Iterable, Mapping
from typing import IO

from django.db import transaction

from segmentation.io.layouts.matches import match_structures, names_by_reference, names_by_standard
from segmentation.manifest import SPLITS
from studyapp.errors import Conflict, Refused
from studyapp.jobs import queue
from studyapp.models import Import, Job, Source, Study, Upload, User
from studyapp.queries.importing.manifests import Cells, Rows, cases_with_problems, names_in
from studyapp.services.importing import cases, chosen_names, scores, sources, uploads
from studyapp.services.importing.chosen_names import Renaming
from studyapp.services.importing.staging import StagedCase
from studyapp.services.importing.structure_names import mapping_of, name_apart, propose_names
from studyapp.services.importing.structures import settings_of
from studyapp.wording import counted, listed

Stage = Import.Stage
USUAL_REFERENCE = "reference"


@transaction.atomic
def start_import(upload: Upload, *, by: User | None) -> Import:
    uploads.require_unused(upload)
    import_ = upload.study.imports.create(upload=upload, name=upload.name)
    _run(import_, "unpack", by)
    return import_


@transaction.atomic
def finish_opening(import_: Import) -> None:
    _require_storable(import_.rows)
    import_.stage = Stage.REVIEW
    import_.save()


@transaction.atomic
def revise(
    import_: Import,
    *,
    splits: Collection[str] | None,
    reference: str,
    renaming: Renaming | None = None,
) -> None:
    """`reference` is a source's name, before or after the renaming."""
    hold(import_)
    if splits is not None and (not splits or set(splits) - set(SPLITS.values())):
        raise Refused("Choose one or more of the splits train, validation and test.")
    import_.splits = None if splits is None else sorted(splits)
    reference = _rename(import_, renaming or Renaming()).name("source", reference)
    if reference and reference not in (present := names_in(import_.rows, "source")):
        raise Refused(
            f'The manifest has no source "{reference}" to be the reference. '
            f"It has {listed(present) or 'none'}."
        )
    import_.reference = reference
    forget_check(import_)


def _rename(import_: Import, renaming: Renaming, *, final: bool = False) -> Renaming:
    """Carry it out with any suggestions that are still open, and return the two as one.

    Unless it is `final`, the rows keep their structures' names, so that a match can be undone.
    """
    renaming = renaming.after(import_.suggested)
    _require_rows(chosen_names.renamed_rows(import_.rows, renaming))
    waiting = {} if final else {"structure": dict(renaming.names["structure"])}
    now = Renaming(
        {c: own for c, own in renaming.names.items() if c not in waiting}, renaming.labels
    )
    import_.renamed, import_.suggested = chosen_names.history_after(import_, now), waiting
    import_.reference = renaming.name("source", import_.reference)
    _set_rows(import_, chosen_names.renamed_rows(import_.rows, now))
    return renaming


@transaction.atomic
def match_again(import_: Import, *, standard: bool = True, like: Study | None = None) -> None:
    """Propose the structures anew, under TG-263's names or else the reference's.

    The mapping of the study `like` comes before either, and brings its structures' settings.
    """
    hold(import_)
    left_out = [old for old, new in import_.suggested.get("structure", {}).items() if not new]
    reference = import_.reference or (import_.study.reference or Source()).name
    matches = match_structures([cells for _, cells in import_.rows], reference, left_out)
    usual = names_by_standard(matches, always=True) if standard else names_by_reference(matches)
    known = (mapping_of(like) if like else {}) | mapping_of(import_.study)
    _rename(import_, Renaming(matches=propose_names(matches, usual, known)))
    import_.description["structures"] = settings_of(like) if like else {}
    forget_check(import_)


@transaction.atomic
def separate(import_: Import, source: str, found: str) -> None:
    """Make a structure of its own of what this source calls `found`."""
    hold(import_)
    apart = name_apart(found, source)
    for _, cells in import_.rows:
        if (cells.get("source"), cells.get("structure")) == (source, found):
            cells["structure"] = apart
    _rename(import_, Renaming(matches={apart: apart}))
    forget_check(import_)


@transaction.atomic
def edit_rows(import_: Import, edited: Mapping[int, Cells | None]) -> None:
    """New cells by row number. None removes the row, and a new number adds one."""
    hold(import_)
    _rename(import_, Renaming(), final=True)
    rows = dict(import_.rows) | dict(edited)
    _set_rows(import_, sorted((number, cells) for number, cells in rows.items() if cells))
    forget_check(import_)


def replace_manifest(import_: Import, name: str, file: IO[bytes]) -> None:
    from studyapp.standalone.manifests import read_rows_with_notes

    rows, notes = read_rows_with_notes(file, name=name)
    with transaction.atomic():
        hold(import_)
        import_.manifest_name, import_.layout, import_.remarks = name[:255], "", notes
        _rename(import_, Renaming(), final=True)
        _set_rows(import_, rows)
        import_.reference = import_.reference or first_reference(
            import_.study, usual_reference(rows)
        )
        forget_check(import_)


@transaction.atomic
def leave_out_problems(import_: Import) -> list[str]:
    """Drop every case in which the last check found a problem, and return their names."""
    hold(import_)
    if not (faulty := cases_with_problems(import_.rows, import_.report)):
        raise Refused("The last check found no case with a problem.")
    kept = [
        (number, cells) for number, cells in import_.rows if cells.get("case", "") not in faulty
    ]
    if not kept:
        raise Refused(
            "Every case has a problem, so leaving them out would leave nothing to import."
        )
    _set_rows(import_, kept)
    names = listed((f'"{uploads.printable(name)}"' for name in faulty), 30)
    import_.remarks.append(f"Left out {counted(len(faulty), 'case')} with problems: {names}.")
    forget_check(import_)
    return faulty


@transaction.atomic
def check(import_: Import, *, by: User | None) -> Job:
    """Read every file and list every problem. Nothing is stored."""
    hold(import_)
    _rename(import_, Renaming())
    forget_check(import_)
    return _run(import_, "importing", by, store=False)


@transaction.atomic
def store(import_: Import, *, by: User | None, unless_warned: bool = False) -> Job:
    """The same check, after which all of the cases are stored, or none if it finds a problem.

    With `unless_warned`, an outline on the wrong side leaves the import checked and not stored.
    """
    hold(import_)
    _rename(import_, Renaming())
    forget_check(import_)
    return _run(import_, "importing", by, store=True, unless_warned=unless_warned)


def record_check(import_: Import) -> None:
    stage = Stage.REVIEW if import_.report["problems"] else Stage.CHECKED
    unchanged = Import.objects.filter(pk=import_.pk, job=import_.job_id).exclude(upload=None)
    unchanged.update(stage=stage, report=import_.report)


@transaction.atomic
def publish(
    import_: Import, staged: Iterable[StagedCase], reference: str, *, by: User | None
) -> None:
    study = import_.study
    cases.insert_staged(study, staged, by=by)
    chosen_names.remember_names(import_)
    if reference:
        sources.set_reference(study, study.sources.get(name=reference), by=by)
    else:
        scores.refresh(study, by=by)
    end(import_, Stage.DONE)


@transaction.atomic
def discard(import_: Import, *, by: User | None) -> None:
    # The job's row before the import's, in the order in which a finishing job locks them.
    active = Job.objects.select_for_update().filter(state__in=Job.ACTIVE)
    if import_.job_id and (job := active.filter(pk=import_.job_id).first()):
        queue.cancel(job, by=by)
    _lock(import_)
    if import_.stage == Stage.DONE:
        raise Conflict("This import is already done. Its cases can be removed one by one.")
    if import_.stage != Stage.DISCARDED:
        import_.report = {}
        end(import_, Stage.DISCARDED)


def end(import_: Import, stage: str) -> None:
    """The files go, and so does the manifest, since paths often hold patients' names."""
    if import_.upload:
        uploads.remove_upload(import_.upload)
    import_.stage, import_.upload, import_.rows, import_.remarks = stage, None, [], []
    import_.suggested, import_.renamed, import_.description = {}, {}, {}
    import_.save()


def of_job(job: Job) -> tuple[Import, Upload]:
    """The import that this job is working on. An old job that is tried again has none."""
    import_ = Import.objects.select_related("study", "upload").filter(job=job).first()
    if import_ is None or import_.upload is None:
        raise Refused("This import has moved on or been discarded. Open it from the Cases tab.")
    return import_, import_.upload


def _lock(import_: Import) -> None:
    import_.refresh_from_db(from_queryset=Import.objects.select_for_update())


def hold(import_: Import) -> Upload:
    _lock(import_)
    if import_.upload is None:
        raise Conflict(f"This import is {import_.stage}, and its files are gone. Start a new one.")
    if import_.busy:
        raise Conflict("This import is being worked on. Wait for that, or cancel it.")
    if import_.stage == Stage.OPENING:
        raise Conflict("These files could not be opened. Discard them and start again.")
    uploads.touch(import_.upload)
    return import_.upload


def _run(import_: Import, kind: str, by: User | None, **parameters: object) -> Job:
    # The command's files may be out of the site's workers' sight.
    where = Job.Queue.CPU if import_.upload and import_.upload.confined else Job.Queue.LOCAL
    import_.job = job = queue.enqueue(kind, study=import_.study, by=by, queue=where, **parameters)
    import_.save(update_fields=["job"])
    return job


def _require_rows(rows: Rows) -> None:
    if not rows:
        raise Refused("That would leave nothing to import.")


def _set_rows(import_: Import, rows: Rows) -> None:
    _require_rows(rows)
    _require_storable(rows)
    import_.rows = rows
    if import_.reference not in names_in(rows, "source"):
        import_.reference = ""


def forget_check(import_: Import) -> None:
    """An earlier check no longer holds, and its job can no longer be tried again."""
    import_.stage, import_.report, import_.job = Stage.REVIEW, {}, None
    import_.save()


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
