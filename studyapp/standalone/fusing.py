"""The function behind `segpanel fuse`."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.fusion import METHODS
from segmentation.io.errors import listed
from segmentation.io.in_memory import Spacing
from segmentation.io.read import Readable
from segmentation.manifest import MaskEntry
from segmentation.volume import Volume
from studyapp.standalone.mask_files import (
    NO_SIZE,
    OpenMask,
    aligned,
    channels_for,
    grid_of,
    require_labels,
    require_positions,
    size_unknown,
)


def fuse(
    masks: Sequence[Readable],
    *,
    method: str = "staple",
    image: Readable | None = None,
    spacing: Spacing | None = None,
    label: str = "",
    threshold: float | None = None,
    channel: int | None = None,
    note: Callable[[str], None] = warnings.warn,
) -> Volume:
    """The consensus, on the image's grid or else the first mask's, grown to hold them all."""
    if method not in METHODS:
        raise SegmentationError(f"There is no method {method}. There are {listed(METHODS)}.")
    if len(masks) < 2:
        raise SegmentationError(f"A consensus needs at least two masks, but got {len(masks)}.")
    require_positions(*masks, image)
    grid, about_image = grid_of(image, spacing)
    files = [
        OpenMask(masks[n], f"mask {n + 1}", grid, its_channel, spacing)
        for n, its_channel in enumerate(channels_for(masks, channel, spacing))
    ]
    chosen = [file.select(label, threshold) for file in files]
    if method == "staple" and size_unknown(files, grid) and not chosen[0][0].grid.scan.picture:
        raise SegmentationError(f"STAPLE counts the background, but {NO_SIZE}.")
    by_path = {Path(file.name): file for file in files}
    entries = [MaskEntry(0, str(path), "", label, path) for path in by_path]
    require_labels(entries, lambda path, _: by_path[path].values())
    placed, notes = aligned(files, chosen, grid)
    for text in about_image + notes:
        note(text)
    return METHODS[method](placed).volume()
