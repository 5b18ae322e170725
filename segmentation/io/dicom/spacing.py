"""The even slices that a series is stored on, and telling a change of spacing from a gap."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from segmentation.io.dicom.frames import Frame
from segmentation.io.errors import Unusable

Numbers = NDArray[np.float64]

SAME_PLACE_MM = 0.005
# Of a slice step. Headers round positions; a missing slice moves some by a third of a step.
POSITION_TOLERANCE = 0.2


def is_even(heights: Numbers) -> bool:
    even, step = np.linspace(heights[0], heights[-1], len(heights), retstep=True)
    return len(heights) < 3 or bool(np.abs(heights - even).max() <= POSITION_TOLERANCE * step)


def even_slices(frames: Sequence[Frame], numbers: Sequence[str]) -> tuple[Numbers, Numbers]:
    """The step from slice to slice, and each frame's place in such steps from slice 0.

    The places are 0, 1, 2 and so on unless the spacing changes. With a tilted gantry the step is
    not along the slices' normal. `numbers` are the frames' instance numbers.
    """
    offsets = np.array([frame.position for frame in frames]) - frames[0].position
    heights = offsets @ frames[0].normal
    gaps = np.diff(heights)
    per_mm = offsets[-1] / heights[-1]
    sideways = np.linalg.norm(offsets - np.outer(heights, per_mm), axis=1).max()
    if sideways > POSITION_TOLERANCE * gaps.mean():
        raise Unusable("has slices that are shifted sideways against each other.")
    if is_even(heights):
        return offsets[-1] / len(gaps), np.arange(len(frames), dtype=np.float64)
    runs = run_lengths(gaps)
    _refuse_gaps(frames, numbers, gaps, runs)
    # The finest spacing that recurs, so that those slices are kept as they are.
    finest = int(np.where(runs > 1, gaps, gaps + gaps.max()).argmin())
    step_mm = float(gaps[np.abs(gaps - gaps[finest]) < 0.1 * gaps[finest]].mean())
    places = (heights - heights[finest]) / step_mm
    places = np.where(np.abs(places - places.round()) < 0.05, places.round(), places)
    return per_mm * step_mm, places - np.ceil(places[0] - 0.5)


def run_lengths(gaps: Numbers) -> NDArray[np.int64]:
    """For each gap, how many of its size follow one another there."""
    run = np.cumsum(np.abs(np.diff(gaps, prepend=gaps[:1])) > 0.1 * gaps)
    return np.bincount(run)[run]


def _refuse_gaps(
    frames: Sequence[Frame], numbers: Sequence[str], gaps: Numbers, runs: NDArray[np.int64]
) -> None:
    """A wider gap is a change of spacing if the slices' thickness changes too, or if it recurs."""
    own = _own_spacing(frames, gaps)
    counted = all(number.isdecimal() for number in numbers)
    jumps = np.abs(np.diff([int(number) if counted else 0 for number in numbers]))
    one_thickness = len({round(frame.thickness_mm, 2) for frame in frames}) == 1
    for k, gap in enumerate(gaps):
        usual = max(own[k], own[k + 1])
        recurs = runs[k] > 2 or (runs[k] == 2 and gap <= 1.1 * frames[k].thickness_mm)
        skips_numbers = jumps[k] > jumps.min() > 0
        if gap > 1.25 * usual and (skips_numbers or not (recurs and one_thickness)):
            here, there = (frames[0].normal @ frame.position for frame in frames[k : k + 2])
            raise Unusable(
                f"has a gap: {frames[k].path.name} at {here:.2f} mm and {frames[k + 1].path.name} "
                f"at {there:.2f} mm are {gap:.2f} mm apart, where others are {usual:.2f} mm apart. "
                "Add the slices that are missing, or export the whole series again."
            )


def _own_spacing(frames: Sequence[Frame], gaps: Numbers) -> list[float]:
    """For each frame, the spacing of the stretch of equally thick slices that it belongs to."""
    spacing: list[float] = []
    for thickness_mm, stretch in groupby(round(frame.thickness_mm, 2) for frame in frames):
        count = len(list(stretch))
        within = gaps[len(spacing) : len(spacing) + count - 1]
        if count > 2:
            spacing += [float(within.min())] * count
        else:  # too few to show it
            spacing += [thickness_mm or float(gaps.min())] * count
    return spacing
