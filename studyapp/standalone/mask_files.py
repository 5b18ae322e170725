"""Opening the masks that a command names, and bringing them onto one grid."""

from collections.abc import Callable, Iterable
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.geometry import require_fit, same_lattice
from segmentation.io.errors import reading
from segmentation.io.formats import Format, format_of
from segmentation.io.label_checks import misplaced_labels
from segmentation.io.masks import label_values
from segmentation.io.read import open_mask
from segmentation.manifest import MaskEntry
from segmentation.metrics.alignment import on_one_grid
from segmentation.volume import Grid, Volume

NO_SIZE = "a DICOM SEG may leave out empty slices; give the image too"


class OpenMask:
    """A mask file whose errors name it. `grid` is that of the `image`."""

    def __init__(self, path: Path, grid: Grid | None, image: Path | None) -> None:
        self.path = path
        with reading(path):
            self.file = open_mask(path, grid, image)

    def select(self, label: str, threshold: float | None = None) -> Volume:
        with reading(self.path):
            return self.file.select(label, threshold)

    def labels(self) -> list[str]:
        with reading(self.path):
            return self.file.labels()

    def is_binary(self) -> bool:
        """Whether it holds at most one structure, and no name for it."""
        labels = self.labels()
        return len(labels) < 2 and all(map(label_values, labels))


def require_labels(masks: Iterable[MaskEntry], labels_of: Callable[[Path], list[str]]) -> None:
    if problems := misplaced_labels(masks, labels_of):
        raise SegmentationError("\n".join(problem.text for problem in problems))


def size_unknown(files: list[OpenMask], image: Grid | None) -> bool:
    return image is None and all(format_of(file.path) is Format.DICOM for file in files)


def aligned(
    files: list[OpenMask], masks: list[Volume], image: Grid | None
) -> tuple[list[Volume], list[str]]:
    """The masks on one grid, and what the user should know about their files."""
    grid = image or masks[0].grid
    anchor = "the image" if image else files[0].path
    notes = [f"{file.path} {text}" for file in files for text in file.file.notes]
    for file, mask in zip(files, masks, strict=True):
        try:
            require_fit(mask.grid, grid)
        except SegmentationError as error:
            raise SegmentationError(f"{file.path} does not fit {anchor}. {error}") from error
        if not same_lattice(mask.grid, grid):
            notes.append(f"{file.path} was resampled to the grid of {anchor}.")
    return on_one_grid(masks, grid), notes
