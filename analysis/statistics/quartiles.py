"""The median and quartiles of values that may be infinite."""

from dataclasses import dataclass

import numpy as np

from analysis.statistics.jackknife import Floats


@dataclass(frozen=True)
class Quartiles:
    n: int
    low: float
    median: float
    high: float


def quartiles(values: Floats) -> Quartiles | None:
    """By linear interpolation, written so that it also holds beside an infinite value."""
    if not len(values):
        return None
    ordered, places = np.sort(values), (len(values) - 1) * np.array([0.25, 0.5, 0.75])
    found = []
    for place in places:
        below, above = float(ordered[int(place)]), float(ordered[int(np.ceil(place))])
        share = float(place % 1)
        found.append(below if below == above else below * (1 - share) + above * share)
    return Quartiles(len(values), *found)
