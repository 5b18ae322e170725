"""Keeping an import within the folders that it may read."""

import os
from collections.abc import Sequence
from pathlib import Path

from segmentation.io.errors import Unusable
from segmentation.io.formats import companions


def is_inside(path: Path, roots: Sequence[Path]) -> bool:
    """Whether the path, with every link followed, lies in one of the folders."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(root)) for root in roots)


def require_companions(path: Path, roots: Sequence[Path] | None) -> None:
    """Each other file that reading this one opens must exist, and lie within any `roots`."""
    for other in companions(path):
        if roots is not None and not is_inside(other, roots):
            raise Unusable("needs a file outside the folders that may be imported from.")
        if not other.is_file():
            raise Unusable(f"needs the file {other.name}, which does not exist.")
