"""An import's first manifest: the one among its files, or else one proposed from their layout."""

import posixpath
from pathlib import Path

from segmentation.io.formats import format_of
from segmentation.io.layouts.matches import match_structures, names_by_standard
from segmentation.io.layouts.propose import propose
from segmentation.io.roots import is_inside
from segmentation.progress import Progress
from studyapp.errors import Refused
from studyapp.models import Import
from studyapp.queries.importing.manifests import names_in
from studyapp.services.importing import study_description
from studyapp.services.importing.chosen_names import Renaming, suggestions
from studyapp.services.importing.imports import first_reference, usual_reference
from studyapp.services.importing.known_patients import Recogniser
from studyapp.services.importing.structure_names import keep_apart, mapping_of, propose_names
from studyapp.services.importing.unpacking import Files
from studyapp.services.importing.uploads import printable
from studyapp.standalone.manifest_search import Search, find_manifest
from studyapp.standalone.manifests import read_rows_with_notes
from studyapp.wording import listed


def read_files(import_: Import, files: Files, progress: Progress) -> None:
    """Fill in the import, unsaved."""
    if files.file:
        search = Search(None if format_of(files.file) else files.file, [])
    else:
        search = find_manifest(files.folder, files.roots)
    import_.remarks = list(search.notes)
    if search.table:
        reference = _read_table(import_, files, search.table)
    else:
        reference = _propose(import_, files, progress)
    named = Renaming(import_.suggested).name("source", reference)
    import_.reference = reference if first_reference(import_.study, named) else ""
    import_.remarks = list(map(printable, import_.remarks))


def _read_table(import_: Import, files: Files, table: Path) -> str:
    """Returns the source that the files say is the reference."""
    if files.roots is not None and not is_inside(table, files.roots):
        raise Refused(f"{table.name} lies outside the folders that may be imported from.")
    relative = table.relative_to(files.folder)
    import_.rows, notes = read_rows_with_notes(table, name=table.name)
    import_.remarks += notes
    import_.manifest_name = printable(relative.as_posix())[-255:]
    if relative.parent.parts:
        for _, cells in import_.rows:
            cells["file"] = cells["file"] and _from_top(relative.parent, cells["file"])
    if not table.with_name(study_description.FILE_NAME).is_file():
        return usual_reference(import_.rows)
    import_.description = {"file": relative.with_name(study_description.FILE_NAME).as_posix()}
    described = study_description.read_description(
        files.folder, import_.description["file"], files.roots
    )
    import_.remarks.append(
        "This is a study's export. New sources and structures keep their kinds and settings."
    )
    return described.reference if described.reference in names_in(import_.rows, "source") else ""


def _from_top(folder: Path, file: str) -> str:
    return posixpath.normpath(posixpath.join(folder.as_posix(), file.replace("\\", "/")))


def _propose(import_: Import, files: Files, progress: Progress) -> str:
    """Returns the source that the files say is the reference."""
    stored = Recogniser(import_.study)
    proposal = propose(
        files.folder, only=files.file, stored=stored, roots=files.roots, progress=progress
    )
    import_.rows, import_.layout = list(enumerate(proposal.found, 2)), proposal.layout
    import_.remarks += proposal.remarks
    import_.description = {"kinds": proposal.kinds}
    import_.suggested = suggestions(import_.study, import_.rows)
    known = mapping_of(import_.study)
    matches = proposal.matches
    if keep_apart(import_.rows, import_.suggested.get("source", {}), known):
        matches = match_structures(proposal.found, proposal.reference)
    usual = names_by_standard(matches)
    names = propose_names(matches, usual, known)
    names = names if any(names.values()) else usual
    earlier = {old: new for old, new in names.items() if new not in (old, usual[old])}
    changes = [
        f'"{old}" is "{new}"' if new else f'"{old}" is left out'
        for own in (earlier, *import_.suggested.values())
        for old, new in own.items()
    ]
    if changes:
        import_.remarks.append(f"As in the study so far: {listed(changes, 30)}.")
    import_.suggested["structure"] = names
    return proposal.reference
