"""Propose a manifest for a folder. It is a first draft, for the user to check and edit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.io.errors import FileError, file_errors, listed
from segmentation.io.folders import image_files
from segmentation.io.formats import Format, format_of
from segmentation.io.layouts import names, nnunet, plain
from segmentation.io.layouts.contents import add_contents
from segmentation.io.layouts.draft import Draft, Row
from segmentation.io.layouts.stored import Case, Stored
from segmentation.io.layouts.structures import common_spellings, map_structures
from segmentation.io.roots import require_companions
from segmentation.manifest import MAX_NAME_LENGTH
from segmentation.progress import Progress


@dataclass(frozen=True)
class Proposal:
    """`rows` all have the same columns, and their paths are relative to the folder."""

    layout: str
    rows: list[Row]
    notes: list[str]
    # The source that the files say is the reference, or "".
    reference: str


def propose(
    folder: Path,
    *,
    only: Path | None = None,
    stored: Stored | None = None,
    roots: Sequence[Path] | None = None,
    progress: Progress | None = None,
    masks_alone: bool = False,
) -> Proposal:
    """`only` is one file of the folder, to take without the others.

    With `masks_alone`, a folder that has no image at all gives cases too, which can only be scored.
    """
    draft = Draft(folder, stored or Stored(), progress, masks_alone)
    files = {only: format_of(only)} if only else image_files(folder, roots)
    dicom = [path for path, kind in files.items() if kind is Format.DICOM]
    others = [path for path, kind in files.items() if kind is not Format.DICOM]
    if roots is not None:
        others = [path for path in others if _stays_inside(draft, path, roots)]

    layouts = []
    for top in sorted({p.parents[1] for p in others if p.parent.name in nnunet.IMAGE_FOLDERS}):
        if top.is_relative_to(folder):
            nnunet.add_dataset(draft, top, [path for path in others if top in path.parents])
            others = [path for path in others if top not in path.parents]
            layouts = ["nnU-Net or Decathlon"]
    dicom_cases: dict[Path, Case] = {}
    if dicom:
        from segmentation.io.layouts.dicom import add_export

        dicom_cases = add_export(draft, dicom)
        layouts.append("a DICOM export")
    if others:
        layouts.append(plain.add_files(draft, others, dicom_cases))
    add_contents(draft)
    draft.note_skipped()
    if not draft.rows:
        raise SegmentationError(" ".join([_why_nothing(draft), *draft.notes]))
    sources = {row["source"] for row in draft.rows}
    reference = names.REFERENCE if names.REFERENCE in sources else draft.reference
    rows = _tidy(draft, reference)
    decided = any(row["source"] == reference for row in rows)
    return Proposal(listed(layouts), rows, draft.notes, reference if decided else "")


def _why_nothing(draft: Draft) -> str:
    if draft.stored.cases:
        return (
            "These files hold no manifest, no image, and no mask of the study's cases. Name each "
            f'mask after its case, as in "my model/{draft.stored.cases[0].name}.nii.gz".'
        )
    return "The folder holds no manifest, and no NIfTI, NRRD, MetaImage or DICOM image."


def _stays_inside(draft: Draft, path: Path, roots: Sequence[Path]) -> bool:
    try:
        with file_errors(path):
            require_companions(path, roots)
    except FileError as error:
        draft.skip(path, f"it {error.cause}")
        return False
    return True


def _tidy(draft: Draft, reference: str) -> list[Row]:
    spellings = common_spellings(draft.rows, reference)
    rows = map_structures(draft.rows, spellings)
    _number_sequences(draft, rows)
    _mark_undecided(draft, rows)
    if spellings:
        pairs = ", ".join(f'"{rare}" as "{usual}"' for rare, usual in spellings.items())
        draft.notes.append(f"Taken for spellings of one structure: {pairs}.")
    columns = dict.fromkeys((column for row in rows for column in row), "")
    return sorted((columns | row for row in rows), key=lambda r: (r["case"], not r["sequence"]))


def _number_sequences(draft: Draft, rows: Sequence[Row]) -> None:
    taken: set[tuple[str, str]] = set()
    numbered = set()
    for row in (row for row in rows if row["sequence"]):
        name, number = row["sequence"], 1
        while (row["case"], row["sequence"]) in taken:
            number += 1
            row["sequence"] = f"{name} {number}"
        taken.add((row["case"], row["sequence"]))
        if number > 1:
            numbered.add(f'"{row["sequence"]}"')
    if numbered:
        draft.notes.append(
            f"Images that would have shared a name were numbered: {listed(sorted(numbered))}. "
            "Check that each means the same in every case."
        )


def _mark_undecided(draft: Draft, rows: Sequence[Row]) -> None:
    """Numbering such masks would make one source of the first in each case, whoever drew it."""
    masks = [row for row in rows if row["source"]]
    uses = Counter((row["source"], row["case"], row["structure"]) for row in masks)
    cases = {(source, case) for source, case, _ in uses}
    twice = {(source, case) for (source, case, _), count in uses.items() if count > 1}
    # Where most cases have two, a case's only one may be either.
    every, some = (Counter(source for source, _ in pairs) for pairs in (cases, twice))
    twice |= {(source, case) for source, case in cases if 2 * some[source] >= every[source]}
    undecided = [row for row in masks if (row["source"], row["case"]) in twice]
    for row in undecided:
        row["source"] = names.UNDECIDED + row["file"][len(names.UNDECIDED) - MAX_NAME_LENGTH :]
    if files := dict.fromkeys(row["file"] for row in undecided):
        draft.notes.append(
            f"Nothing in their names or headers tells apart the sources of {listed(files, 4)}. "
            "Name each source that starts with a question mark, or leave it out."
        )
