"""How many processes to start: one for each core, as far as the free memory holds their cases."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from segmentation.io.errors import FileError
from segmentation.io.read import voxel_count
from segmentation.manifest import CaseEntry

PROCESS_BYTES = 200 * 2**20  # Python and its libraries
_BYTES_PER_VOXEL = 4  # of each image, and once more for the masks and the work on them
_USABLE_SHARE = 0.8
_CASES_LOOKED_AT = 4
_PROCESS_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def worker_count(bytes_each: int) -> int:
    """At least one, however little is free."""
    return max(1, min(_cores(), int(_USABLE_SHARE * free_bytes()) // bytes_each))


def bytes_for_voxels(images: Sequence[int], mask: int = 0) -> int:
    """Roughly the most that a process takes for a case with so many voxels in each."""
    return PROCESS_BYTES + _BYTES_PER_VOXEL * (sum(images) + max([mask, *images]))


def bytes_for_files(cases: Sequence[tuple[Iterable[Path], Iterable[Path]]]) -> int:
    """For the largest of a few cases, each given as its images and its masks, by their headers."""
    some = cases[:: max(1, len(cases) // _CASES_LOOKED_AT)]
    needs = (
        bytes_for_voxels(list(map(_voxels, images)), next(map(_voxels, masks), 0))
        for images, masks in some
    )
    return max(needs, default=PROCESS_BYTES)


def bytes_for_cases(cases: Sequence[CaseEntry]) -> int:
    return bytes_for_files(
        [((one.path for one in case.images), (one.path for one in case.masks)) for case in cases]
    )


def free_bytes() -> int:
    """A container or a cluster's job may have far less than its machine."""
    import psutil  # only a command that starts processes needs it

    return min([int(psutil.virtual_memory().available), *_group_limits()])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _voxels(path: Path) -> int:
    try:
        return voxel_count(path)
    except FileError:
        return 0  # reported where it is read


def _group_limits() -> Iterator[int]:
    """Of this process's Linux control group and those above it, in version 2 and version 1."""
    lines = _PROCESS_GROUPS.read_text().splitlines() if _PROCESS_GROUPS.exists() else []
    for _, controller, group in (line.split(":", 2) for line in lines):
        if controller in ("", "memory"):
            name = "memory.limit_in_bytes" if controller else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((_GROUPS / controller / folder / name).read_text())
