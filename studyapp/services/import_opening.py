"""An import's first manifest: the one among its files, or else one proposed from their layout."""

import posixpath
from pathlib import Path

from segmentation.io.formats import format_of
from segmentation.io.layouts.propose import propose
from segmentation.io.roots import is_inside
from segmentation.progress import Progress
from studyapp.errors import Refused
from studyapp.models import Import
from studyapp.queries.manifests import names_in
from studyapp.services import study_description
from studyapp.services.import_names import Renaming, suggestions
from studyapp.services.imports import first_reference, usual_reference
from studyapp.services.recognition import Recogniser
from studyapp.services.unpacking import Files
from studyapp.services.uploads import printable
from studyapp.standalone.manifest_search import Search, find_manifest
from studyapp.standalone.manifests import read_rows_with_notes
from studyapp.wording import listed


def read_files(intake: Import, files: Files, progress: Progress) -> None:
    """Fill in the import, unsaved."""
    if files.file:
        search = Search(None if format_of(files.file) else files.file, [])
    else:
        search = find_manifest(files.folder, files.roots)
    intake.remarks = list(search.notes)
    if search.table:
        reference = _read_table(intake, files, search.table)
    else:
        reference = _propose(intake, files, progress)
    named = Renaming(intake.suggested).name("source", reference)
    intake.reference = reference if first_reference(intake.study, named) else ""
    intake.remarks = list(map(printable, intake.remarks))


def _read_table(intake: Import, files: Files, table: Path) -> str:
    """Returns the source that the files say is the reference."""
    if files.roots is not None and not is_inside(table, files.roots):
        raise Refused(f"{table.name} lies outside the folders that may be imported from.")
    relative = table.relative_to(files.folder)
    intake.rows, notes = read_rows_with_notes(table, name=table.name)
    intake.remarks += notes
    intake.manifest_name = printable(relative.as_posix())[-255:]
    if relative.parent.parts:
        for _, cells in intake.rows:
            cells["file"] = cells["file"] and _from_top(relative.parent, cells["file"])
    if not table.with_name(study_description.FILE_NAME).is_file():
        return usual_reference(intake.rows)
    intake.description = {"file": relative.with_name(study_description.FILE_NAME).as_posix()}
    described = study_description.read_description(
        files.folder, intake.description["file"], files.roots
    )
    intake.remarks.append(
        "This is a study's export. New sources and structures keep their kinds and tolerances."
    )
    return described.reference if described.reference in names_in(intake.rows, "source") else ""


def _from_top(folder: Path, file: str) -> str:
    return posixpath.normpath(posixpath.join(folder.as_posix(), file.replace("\\", "/")))


def _propose(intake: Import, files: Files, progress: Progress) -> str:
    """Returns the source that the files say is the reference."""
    stored = Recogniser(intake.study)
    proposal = propose(
        files.folder, only=files.file, stored=stored, roots=files.roots, progress=progress
    )
    intake.rows, intake.layout = list(enumerate(proposal.rows, 2)), proposal.layout
    intake.remarks += proposal.notes
    intake.suggested = suggestions(intake.study, intake.rows)
    changes = [
        f'"{old}" is "{new}"' if new else f'"{old}" is left out'
        for names in intake.suggested.values()
        for old, new in names.items()
    ]
    if changes:
        intake.remarks.append(f"As in the study so far: {listed(changes, 30)}.")
    return proposal.reference
