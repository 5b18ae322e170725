"""Propose a manifest for a folder. It is a first draft, for the user to check and edit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.io.errors import FileError, listed, reading
from segmentation.io.folders import image_files
from segmentation.io.formats import Format
from segmentation.io.layouts import nnunet, plain
from segmentation.io.layouts.draft import Case, Draft, Row
from segmentation.io.layouts.structures import common_spellings, map_structures
from segmentation.io.roots import require_companions
from segmentation.progress import Progress


@dataclass(frozen=True)
class Proposal:
    """`rows` all have the same columns, and their paths are relative to the folder."""

    layout: str
    rows: list[Row]
    notes: list[str]


def propose(
    folder: Path, *, roots: Sequence[Path] | None = None, progress: Progress | None = None
) -> Proposal:
    draft = Draft(folder, progress)
    files = image_files(folder, roots)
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
    draft.finish()
    if not draft.rows:
        cause = "The folder holds no manifest, and no NIfTI, NRRD, MetaImage or DICOM image."
        raise SegmentationError(" ".join([cause, *draft.notes]))
    return Proposal(listed(layouts), _tidy(draft), draft.notes)


def _stays_inside(draft: Draft, path: Path, roots: Sequence[Path]) -> bool:
    try:
        with reading(path):
            require_companions(path, roots)
    except FileError as error:
        draft.skip(path, f"it {error.cause}")
        return False
    return True


def _tidy(draft: Draft) -> list[Row]:
    spellings = common_spellings(draft.rows)
    draft.notes += [f'"{rare}" is taken to be "{usual}".' for rare, usual in spellings.items()]
    rows = map_structures(draft.rows, spellings)
    seen: Counter[tuple[str, ...]] = Counter()
    numbered = set()
    for row in rows:
        key = row["case"], row["sequence"], row["source"], row["structure"]
        seen[key] += 1
        if seen[key] > 1:
            column = "sequence" if row["sequence"] else "source"
            row[column] = f"{row[column]} {seen[key]}"
            numbered.add(f'"{row[column]}"')
    if numbered:
        draft.notes.append(
            f"Files that would have shared a name were numbered: {listed(sorted(numbered))}. "
            "Check that each means the same in every case."
        )
    columns = dict.fromkeys((column for row in rows for column in row), "")
    return sorted((columns | row for row in rows), key=lambda r: (r["case"], not r["sequence"]))
