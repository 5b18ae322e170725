"""Listing the images and masks below a folder."""

from collections.abc import Sequence
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.io.formats import Format, format_of, visible
from segmentation.io.roots import is_inside

MAX_FILES = 1_000_000


def image_files(
    folder: Path, roots: Sequence[Path] | None = None, *, pictures: bool = False
) -> dict[Path, Format]:
    """Every file in a known format, in order. Links are followed, but not out of `roots`.

    Pictures count only if asked for: beside volumes they are screenshots and plots.
    """
    found: dict[Path, Format] = {}
    waiting, seen, count = [folder], set(), 0
    while waiting:
        path = waiting.pop()
        count += 1
        if count > MAX_FILES:
            raise SegmentationError(
                f"The folder holds more than {MAX_FILES:,} files. Import it in parts."
            )
        may_escape = path == folder or path.is_symlink()
        if roots is not None and may_escape and not is_inside(path, roots):
            raise SegmentationError(
                f"{path.relative_to(folder.parent)} leads outside the folders that may be "
                "imported from."
            )
        if path.is_dir():
            if (real := path.resolve()) not in seen:  # a link may lead back up
                seen.add(real)
                waiting += reversed(visible(path))
        elif (kind := format_of(path)) and (pictures or kind is not Format.PICTURE):
            found[path] = kind
    return found
