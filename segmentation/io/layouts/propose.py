"""Propose a manifest for a folder. It is a first draft, for the user to check and edit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from segmentation.anatomy.names import meaning_key
from segmentation.errors import SegmentationError
from segmentation.io.errors import FileError, file_errors, listed
from segmentation.io.folders import image_files
from segmentation.io.formats import Format, format_of
from segmentation.io.layouts import names, nnunet, plain
from segmentation.io.layouts.contents import add_contents
from segmentation.io.layouts.draft import Draft, Row
from segmentation.io.layouts.matches import (
    Match,
    describe_names,
    match_structures,
    names_by_reference,
    set_extras_apart,
    split_products,
)
from segmentation.io.layouts.stored import Case, Stored
from segmentation.io.layouts.structures import map_structures
from segmentation.io.roots import require_companions
from segmentation.manifest import MAX_NAME_LENGTH
from segmentation.progress import Progress

_NNUNET = "nnU-Net or Decathlon"


@dataclass(frozen=True)
class Proposal:
    """Rows all have the same columns, and their paths are relative to the folder."""

    layout: str
    # With each structure under the name that its own source gives it.
    found: list[Row]
    matches: list[Match]
    remarks: list[str]
    # The source that the files say is the reference, or "".
    reference: str
    # "person" or "model", for the sources whose headers tell.
    kinds: dict[str, str]

    @cached_property
    def rows(self) -> list[Row]:
        """Without the helper structures, and with the others under the reference's names."""
        return map_structures(self.found, names_by_reference(self.matches))

    @property
    def notes(self) -> list[str]:
        """The remarks, and what became of the names in `rows`."""
        return [*self.remarks, *describe_names(names_by_reference(self.matches))]

    @property
    def spelt(self) -> dict[str, str]:
        """Each structure of `rows` as its file has it: Lens-Lt, where a row says "lens lt"."""
        first = {match.found[0] for match in self.matches}
        ordered = sorted(self.found, key=lambda row: row["source"] == self.reference)
        return {r["structure"]: _spelt(r) for r in ordered if r["structure"] in first}


def _spelt(row: Row) -> str:
    pattern = r"[-_ .]*".join(map(re.escape, row["structure"].split(" ")))
    found = [] if row["label"] else re.findall(f"(?i){pattern}", row["file"])
    return found[-1] if found else row["structure"]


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
            layouts = [_NNUNET]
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
    clinical = [name for name in sources if "clinical" in names.words(name)]
    if not reference and len(clinical) == 1 and draft.kinds.get(clinical[0]) != "model":
        reference = clinical[0]
    rows = _tidy(draft)
    reference = reference if any(row["source"] == reference for row in rows) else ""
    matches = match_structures(rows, reference, draft.unused)
    if _NNUNET in layouts:  # whose names are their author's choice
        matches = [replace(match, standard="", is_helper=False) for match in matches]
    return Proposal(listed(layouts), rows, matches, draft.notes, reference, draft.kinds)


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


def _tidy(draft: Draft) -> list[Row]:
    products, notes = split_products(draft.rows)
    draft.kinds |= dict.fromkeys(products, "model")
    draft.notes += notes
    rows = map_structures(draft.rows, {})
    _number_sequences(draft, rows)
    _mark_undecided(draft, rows)
    draft.notes += set_extras_apart(rows)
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


def _outlined(row: Row) -> str:
    """Two structure sets are rivals however each spells an organ."""
    return meaning_key(row["structure"]) if row["label"] == row["structure"] else row["structure"]


def _mark_undecided(draft: Draft, rows: Sequence[Row]) -> None:
    """Numbering such masks would make one source of the first in each case, whoever drew it."""
    masks = [row for row in rows if row["source"]]
    outlines = {(row["source"], row["case"], _outlined(row), row["file"]) for row in masks}
    uses = Counter(outline[:3] for outline in outlines)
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
