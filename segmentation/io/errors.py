"""Readers say what is wrong with a file; one place adds which file it is."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from segmentation.errors import SegmentationError


class Unusable(SegmentationError):
    """The message continues a sentence whose subject is the file: "is 2D. ..."."""


class NeedsImage(Unusable):
    """Contours become a mask only on an image's grid."""


class NeedsChannel(Unusable):
    """The file holds several volumes, and none was chosen."""


class FileError(SegmentationError):
    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path} {self.cause}"


@contextmanager
def file_errors(path: Path | str) -> Iterator[None]:
    """Turn whatever goes wrong while reading a file into a FileError."""
    import numpy as np  # commands that only word a list should not wait for it

    try:
        # A damaged header may hold NaN or infinity, which the checks that follow refuse.
        with np.errstate(all="ignore"):
            yield
    except FileError:
        raise
    except Unusable as error:
        raise FileError(path, str(error)) from error
    except SegmentationError as error:
        raise FileError(path, f"cannot be used. {error}") from error
    except MemoryError as error:
        raise FileError(path, "needs more memory than this machine has free.") from error
    except EOFError as error:
        raise FileError(path, "is truncated. Copy or export it again.") from error
    except Exception as error:
        # The format libraries answer damaged bytes with nearly every built-in exception.
        if isinstance(error, OSError) and error.strerror:
            raise FileError(path, f"cannot be read: {error.strerror.lower()}.") from error
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise FileError(path, f"is damaged ({detail}). Copy or export it again.") from error


def listed(items: Iterable[object], most: int = 8) -> str:
    """As in "1, 2 and 3"; a long list ends in "and 40 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
