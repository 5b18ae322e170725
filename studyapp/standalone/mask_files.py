"""Opening the masks that a command names, and bringing them onto one grid."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from segmentation.box_mask import BoxMask
from segmentation.errors import SegmentationError
from segmentation.geometry import require_fit, same_lattice
from segmentation.io.errors import file_errors, listed
from segmentation.io.formats import Format, format_of
from segmentation.io.in_memory import Spacing, is_bare_array
from segmentation.io.label_checks import ValuesOf, misplaced_labels
from segmentation.io.read import (
    Readable,
    channel_count,
    is_path,
    name_of,
    open_mask,
    read_image_with_notes,
)
from segmentation.manifest import MaskEntry
from segmentation.metrics.alignment import on_one_grid
from segmentation.volume import Grid

NO_SIZE = "a DICOM SEG may leave out empty slices; give the image too"


class OpenMask:
    """A mask whose errors name it: by its path, or else by its `role`. `grid` is the image's."""

    def __init__(
        self,
        mask: Readable,
        role: str,
        grid: Grid | None,
        channel: int | None = None,
        spacing: Spacing | None = None,
    ) -> None:
        self.name = name_of(mask, role)
        self.is_dicom = is_path(mask) and format_of(Path(mask)) is Format.DICOM
        with file_errors(self.name):
            self._file = open_mask(mask, grid, channel=channel, spacing=spacing)

    def select(self, label: str, threshold: float | None = None) -> tuple[BoxMask, list[str]]:
        """The mask, and what the user should know about it."""
        with file_errors(self.name):
            mask = self._file.select(label, threshold)
            return mask, [f"{self.name} {text}" for text in self._file.notes_on(label)]

    def values(self) -> list[int] | None:
        with file_errors(self.name):
            return self._file.values()

    def is_binary(self) -> bool:
        """Whether it holds at most one structure, and no name for it."""
        with file_errors(self.name):
            return not self._file.has_names() and len(self._file.labels()) < 2


def grid_of(image: Readable | None, spacing: Spacing | None) -> tuple[Grid | None, list[str]]:
    """The image's grid, which all of its channels share, and what to know about the image."""
    if image is None:
        return None, []
    volume, notes = read_image_with_notes(image, 0, spacing)
    return volume.grid, [f"{name_of(image, 'image')} {note}" for note in notes]


def channels_for(
    masks: Sequence[Readable], channel: int | None, spacing: Spacing | None = None
) -> list[int | None]:
    """A channel is meant for those masks that have several."""
    if channel is None:
        return [None] * len(masks)
    several = [channel_count(mask, spacing) > 1 for mask in masks]
    return [channel if is_4d or not any(several) else None for is_4d in several]


def require_positions(*given: Any) -> None:
    """Arrays have no position, so they meet only each other, and only if they have one shape."""
    arrays = [one for one in given if is_bare_array(one)]
    if arrays and len(arrays) < sum(one is not None for one in given):
        raise SegmentationError(
            "An array has no position in the patient, so it cannot be laid over a file or an "
            "image. Give all as arrays, or give the array its position, as with "
            "nibabel.Nifti1Image(array, affine)."
        )
    if len(shapes := dict.fromkeys(np.shape(array)[:3] for array in arrays)) > 1:
        raise SegmentationError(
            f"Arrays have no position, so they must have the same shape, not {listed(shapes)}."
        )


def require_labels(masks: Iterable[MaskEntry], values_of: ValuesOf) -> None:
    if problems := misplaced_labels(masks, values_of):
        raise SegmentationError("\n".join(problem.text for problem in problems))


def size_unknown(files: list[OpenMask], image: Grid | None) -> bool:
    return image is None and all(file.is_dicom for file in files)


def aligned(
    files: list[OpenMask], chosen: list[tuple[BoxMask, list[str]]], image: Grid | None
) -> tuple[list[BoxMask], list[str]]:
    """What was selected from the files, on one grid, and what the user should know about it."""
    masks = [mask for mask, _ in chosen]
    grid = image or masks[0].grid
    anchor = "the image" if image else files[0].name
    notes = list(dict.fromkeys(note for _, notes in chosen for note in notes))
    for file, mask in zip(files, masks, strict=True):
        try:
            require_fit(mask.grid, grid)
        except SegmentationError as error:
            raise SegmentationError(f"{file.name} does not fit {anchor}. {error}") from error
        if not same_lattice(mask.grid, grid):
            notes.append(f"{file.name} was resampled to the grid of {anchor}.")
    return on_one_grid(masks, grid), notes
