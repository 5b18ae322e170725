"""Load a manifest's case, gathering every problem instead of stopping at the first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from segmentation.anatomy.sides import wrong_sides
from segmentation.box_mask import BoxMask, boxed
from segmentation.geometry import (
    box_on_grid,
    cropped,
    fraction_outside,
    require_fit,
    require_overlap,
    same_grid,
    same_lattice,
)
from segmentation.io.errors import FileError, NeedsImage, Unusable, file_errors, listed
from segmentation.io.formats import probabilities_beside
from segmentation.io.label_checks import misplaced_labels
from segmentation.io.masks import MaskFile, label_values
from segmentation.io.planar import SLICE_AS_PICTURE, SLICE_OF_SCAN
from segmentation.io.raster import NO_ORIENTATION
from segmentation.io.read import open_mask, read_image_with_notes
from segmentation.manifest import CaseEntry, Finding, ImageEntry, MaskEntry
from segmentation.metrics.alignment import on_one_grid
from segmentation.models.result import Prediction
from segmentation.volume import Grid, Scan, Volume


@dataclass
class LoadedCase:
    """Each image keeps its own grid. Masks are on `grid`, which is the first image's.

    With no image it is the first mask's, grown until it holds them all.
    """

    images: dict[str, Volume] = field(default_factory=dict)
    masks: dict[tuple[str, str], BoxMask] = field(default_factory=dict)
    grid: Grid | None = None
    predictions: dict[tuple[str, str], Prediction] = field(default_factory=dict)  # from samples
    dose: Volume | None = None  # in Gy, on its own grid
    notes: list[Finding] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def load_case(entry: CaseEntry, *, grid: Grid | None = None) -> LoadedCase:
    """`grid` is that of a case which is already stored, and to which these rows add."""
    case = LoadedCase(grid=grid)
    for image in entry.images:
        with _reporting(case, image):
            _load_image(case, image)
    if grid and (first := next(iter(case.images.values()), None)) and same_grid(first.grid, grid):
        case.grid = replace(grid, scan=first.scan)  # which a stored case does not keep
    opened: dict[tuple[Path, int | None], MaskFile] = {}
    masks_only = grid is None and not entry.images
    told: set[tuple[Path, str]] = set()
    for mask in (mask for mask in entry.masks if not mask.samples):
        with _reporting(case, mask):
            if (key := (mask.path, mask.channel)) not in opened:
                opened = {key: open_mask(mask.path, case.grid, channel=mask.channel)}
            if case.grid is None and entry.images:  # the image's problem is not the mask's
                with suppress(NeedsImage):
                    opened[key].select(mask.label, mask.threshold)
            else:
                _load_mask(case, mask, opened[key], whole=masks_only)
                notes = _as_slab(opened[key].notes_on(mask.label))
                _note(case, mask, (note for note in notes if (mask.path, note) not in told))
                told.update((mask.path, note) for note in notes)
    if case.grid or masks_only:
        for source in dict.fromkeys(mask.source for mask in entry.masks if mask.samples):
            _load_samples(case, [s for m in entry.masks if m.source == source for s in m.samples])
    if masks_only and case.masks:
        placed = on_one_grid(list(case.masks.values()), case.grid)
        case.masks, case.grid = dict(zip(case.masks, placed, strict=True)), placed[0].grid
    if not any(NO_ORIENTATION in note.text for note in case.notes):
        wrong = wrong_sides(case.masks, next(iter(case.images.values()), None))
        for mask in (mask for mask in entry.masks if (mask.source, mask.structure) in wrong):
            _note(case, mask, [wrong[mask.source, mask.structure]])
    if entry.dose:
        with _reporting(case, entry.dose):
            from segmentation.io.doses import read_dose  # loads pydicom

            case.dose, notes = read_dose(entry.dose.path, case.grid)
            _note(case, entry.dose, notes)
    return case


def label_problems(cases: Iterable[CaseEntry]) -> list[Finding]:
    """Label values that are wrong, which no single case can show."""
    return misplaced_labels(one for case in cases for m in case.masks for one in m.samples or [m])


@contextmanager
def _reporting(case: LoadedCase, entry: ImageEntry | MaskEntry) -> Iterator[None]:
    try:
        with file_errors(entry.path):
            yield
    except FileError as error:
        case.problems.append(_finding(entry, error.cause))


def _finding(entry: ImageEntry | MaskEntry, text: str) -> Finding:
    return Finding(entry.row, f"{entry.file or entry.path.name} {text}")


def _note(case: LoadedCase, entry: ImageEntry | MaskEntry, notes: Iterable[str]) -> None:
    case.notes += [_finding(entry, note) for note in notes]


def _as_volume(scan: Scan, notes: Sequence[str]) -> Scan:
    """A case is 3D. A picture that was saved as a volume of one slice is taken as that."""
    if scan.picture and SLICE_AS_PICTURE not in notes:
        raise Unusable("is a 2D picture. Its masks can be scored and fused, but a case must be 3D.")
    return replace(scan, picture=False, in_pixels=False)


def _as_slab(notes: Sequence[str]) -> list[str]:
    return [SLICE_OF_SCAN if note == SLICE_AS_PICTURE else note for note in notes]


def _load_image(case: LoadedCase, entry: ImageEntry) -> None:
    image, notes = read_image_with_notes(entry.path, entry.channel)
    image = replace(image, scan=_as_volume(image.scan, notes))
    notes = _as_slab(notes)
    case.grid = case.grid or image.grid
    require_fit(image.grid, case.grid)
    if not same_lattice(image.grid, case.grid):
        notes.append(
            "lies on another grid than the case's first image. It is placed by its position in "
            "the patient, and is not registered."
        )
    case.images[entry.sequence] = image
    _note(case, entry, notes)


def _load_mask(case: LoadedCase, entry: MaskEntry, file: MaskFile, *, whole: bool) -> None:
    """A mask that is to stay `whole` keeps its own grid, for the case's may have to grow."""
    stored = file.select(entry.label, entry.threshold)
    stored = replace(
        stored, grid=replace(stored.grid, scan=_as_volume(stored.grid.scan, file.notes))
    )
    case.grid = case.grid or stored.grid
    require_fit(stored.grid, case.grid)
    mask = stored if whole else box_on_grid(stored, case.grid)
    notes = []
    if mask.is_empty:
        if not stored.is_empty:
            require_overlap(cropped(stored).grid, case.grid)
            raise Unusable(
                "does not lie on its image: none of what it outlines covers a voxel of the image."
            )
        notes.append(_emptiness(entry, file))
    if not same_lattice(stored.grid, case.grid):
        anchor = "the case's first mask" if whole else "its image"
        notes.append(f"lies on another grid than {anchor}, and was resampled in world coordinates.")
    if not whole and (lost := fraction_outside(stored, case.grid)):
        notes.append(f"reaches beyond its image: {100 * lost:.3g}% of it is cut off.")
    case.masks[entry.source, entry.structure] = mask
    _note(case, entry, notes)


def _load_samples(case: LoadedCase, entries: list[MaskEntry]) -> None:
    """Those of one source."""
    from segmentation.io.samples import grid_of_sample, predictions_of  # loads the models' measures

    try:
        case.grid = case.grid or grid_of_sample(entries[0].path)
        image = next(iter(case.images.values()), None)
        for found in predictions_of(entries, case.grid, image, lambda e, n: _note(case, e, [n])):
            key = entries[0].source, found.structure
            case.masks[key], case.predictions[key] = boxed(found.mask), replace(found, entropy=None)
    except FileError as error:
        failed = next(e for e in entries if error.path in (e.path, probabilities_beside(e.path)))
        case.problems.append(_finding(failed, error.cause))


def _emptiness(entry: MaskEntry, file: MaskFile) -> str:
    """The note on an empty mask. Other values in its file may mean that the label is wrong."""
    if label_values(entry.label) and (found := file.values()):
        return f"is empty for {entry.structure}: it has {listed(found)}, but no {entry.label}."
    return f"is empty for {entry.structure}."
