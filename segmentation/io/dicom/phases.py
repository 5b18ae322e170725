"""Splitting the slices of one series into its phases, echoes or acquisitions."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from segmentation.io.dicom.headers import CONTRASTS, COUNTERS, Header
from segmentation.io.dicom.spacing import SAME_PLACE_MM, is_even

Files = list[Header]


def split_phases(stack: Files) -> list[Files]:
    """Parts that cover the same stretch of the patient are volumes of their own.

    Parts that follow one another, as when the couch moves on, are one volume.
    """
    if len(stack[0].frames) > 1 and _repeats(stack):
        return [[header] for header in stack]
    for keyword in (*CONTRASTS, *COUNTERS):
        groups: dict[str, Files] = defaultdict(list)
        for header in stack:
            groups[header.variant(keyword)].append(header)
        parts = list(groups.values())
        if keyword in COUNTERS and len(parts) > 1:
            parts = _passes([groups[count] for count in sorted(groups, key=_as_number)])
        if len(parts) > 1 and _are_phases(parts, stack, keyword):
            return [phase for part in parts for phase in split_phases(part)]
    return [stack]


def _as_number(count: str) -> float:
    try:
        return float(count.replace(":", ""))
    except ValueError:
        return -1


def _passes(groups: Sequence[Files]) -> list[Files]:
    """Join groups, given in the order of their making, while each goes on where the last ended."""
    passes, last, direction = [list(groups[0])], _heights(groups[0]), 0
    for files in groups[1:]:
        heights = _heights(files)
        gaps = {1: heights[0] - last[-1], -1: last[0] - heights[-1]}
        way = max(gaps, key=gaps.__getitem__)
        reach = 1.5 * max([*np.diff(last), *np.diff(heights)], default=np.inf)
        if SAME_PLACE_MM < gaps[way] <= reach and direction in (0, way):
            passes[-1] += files
            direction = way
        else:
            passes.append(list(files))
            direction = 0
        last = heights
    return passes


def _are_phases(parts: list[Files], stack: Files, keyword: str) -> bool:
    heights = sorted(map(_heights, parts), key=lambda part: part[0])
    starts, ends = np.array([(part[0], part[-1] + SAME_PLACE_MM) for part in heights]).T
    all_meet = starts.max() <= ends.min()
    some_meet = (starts[1:] <= ends[:-1]).any()
    # Acquisitions cover what they like. Any other value may change within a volume by chance.
    acquisitions = keyword == "AcquisitionNumber" and median(map(len, heights)) > 2
    if not (all_meet or (some_meet and acquisitions)):
        return False
    return _repeats(stack) or _are_interleaved_phases(heights, stack, keyword)


def _are_interleaved_phases(parts: list[NDArray[np.float64]], stack: Files, keyword: str) -> bool:
    """The alternative is one volume whose odd slices were made first, as is usual in MR."""
    heights, thickness_mm = _heights(stack), stack[0].frames[0].thickness_mm
    if min(map(len, parts)) < 2:
        return False
    overlap = np.diff(heights).min() < 0.75 * thickness_mm
    if keyword == "InstanceNumber":  # which may be in any order, so everything else must agree
        return bool(overlap) and all(len(part) > 2 and is_even(part) for part in parts)
    if keyword in COUNTERS and thickness_mm and not overlap and stack[0].modality != "CT":
        return False
    return all(map(is_even, parts)) or not is_even(heights)


def _heights(files: Files) -> NDArray[np.float64]:
    positions = [frame.position for header in files for frame in header.frames]
    return np.sort(positions @ files[0].frames[0].normal)


def _repeats(files: Files) -> bool:
    return bool((np.diff(_heights(files)) < SAME_PLACE_MM).any())
