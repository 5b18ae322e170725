"""Which of an image's slices the planes of an RTSTRUCT or a SEG stand for.

Heights and thicknesses count slices: a plane at height 4 lies on slice 4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segmentation.io.dicom.spacing import POSITION_TOLERANCE, Numbers, run_lengths

SAME_PLANE = 0.1
_THICKEST_MM = 10  # planes further apart outline separate things, unless the file says otherwise


@dataclass(frozen=True, eq=False)
class Slabs:
    """Each plane covers the heights from its `low` up to its `high`."""

    heights: Numbers
    low: Numbers
    high: Numbers
    on_slices: bool  # whether each plane stands for just the slice that it lies on

    def plane_at(self, height: float) -> int:
        return int(np.abs(self.heights - height).argmin())

    def slices(self) -> list[range]:
        """For each plane. A thin structure between two slices takes the nearer one."""
        starts, stops = (np.ceil(edge - 1e-3).astype(int) for edge in (self.low, self.high))
        ranges = [range(start, stop) for start, stop in zip(starts, stops, strict=True)]
        breaks = np.flatnonzero(self.low[1:] > self.high[:-1]) + 1
        for joined in np.split(np.arange(len(ranges)), breaks):
            if not any(ranges[plane] for plane in joined):
                middle = joined[len(joined) // 2]
                nearest = int(np.ceil(self.heights[middle] - 0.5 - 1e-3))
                ranges[middle] = range(nearest, nearest + 1)
        return ranges


def distinct(heights: Sequence[float] | Numbers) -> Numbers:
    ordered = np.sort(heights)
    return np.asarray(ordered[np.diff(ordered, prepend=-np.inf) > SAME_PLANE], dtype=np.float64)


def lie_on(heights: Numbers, uneven_slices: Sequence[float] = ()) -> bool:
    """Whether they lie on an image's slices: on the original ones, if it was resampled."""
    nearest = heights.round()
    if uneven_slices:
        nearest = np.asarray(uneven_slices)[_nearest(heights, uneven_slices)]
    return bool(np.abs(heights - nearest).max() <= POSITION_TOLERANCE)


def evident_thickness(heights: Numbers, step_mm: float) -> float | None:
    """The spacing that the planes themselves show; None if they are too few or too far apart."""
    gaps = np.diff(heights)
    near = np.sort(gaps[gaps <= max(_THICKEST_MM / step_mm, 1) + SAME_PLANE])
    if not len(near):
        return None
    if not lie_on(heights):
        return float(near[(len(near) - 1) // 2])
    # Outlines on every third slice and on no other were drawn on slices three times as thick.
    regular = len(gaps) > 1 and np.mean(np.abs(gaps - gaps.min()) < 0.5) >= 0.75
    multiples = len(gaps) > 2 and not (gaps.round() % gaps.min().round()).any()
    return float(gaps.min().round()) if regular or multiples or gaps.min() < 1.5 else None


def slabs_of(
    heights: Numbers,
    step_mm: float,
    *,
    declared: float | None = None,
    likely: float | None = None,
    uneven_slices: Sequence[float] = (),
) -> Slabs:
    """A `declared` thickness comes first, then what the planes show, then the `likely` one."""
    if uneven_slices and not declared and lie_on(heights, uneven_slices):
        own = np.asarray(uneven_slices)
        edges = np.r_[-0.5, (own[1:] + own[:-1]) / 2, np.floor(own[-1] + 0.5) + 0.5]
        nearest = _nearest(heights, uneven_slices)
        return Slabs(heights, edges[nearest], edges[nearest + 1], True)
    gaps = np.diff(heights)
    thickness = declared or evident_thickness(heights, step_mm) or likely or 1.0
    thickness = min(thickness, gaps.min(initial=np.inf) + SAME_PLANE / 2) if declared else thickness
    if lie_on(heights) and thickness < 1.25 and gaps.min(initial=1) > 0.5:
        return Slabs(heights, heights.round() - 0.5, heights.round() + 0.5, True)
    joined = gaps < 1.6 * thickness
    if not declared and not lie_on(heights):  # drawn on a scan whose spacing changes
        joined |= (run_lengths(gaps) > 1) & (gaps * step_mm <= _THICKEST_MM)
    low, high, middles = heights - thickness / 2, heights + thickness / 2, heights[1:] - gaps / 2
    low[1:][joined] = high[:-1][joined] = middles[joined]
    return Slabs(heights, low, high, False)


def _nearest(heights: Numbers, slices: Sequence[float]) -> NDArray[np.int64]:
    return np.interp(heights, slices, range(len(slices))).round().astype(int)
