"""From a value and its reach, which is t times its standard error, to its 95% limits.

A symmetric interval is too narrow near the end of a range, because the standard error shrinks as
the estimate nears that end. Good models put shares and agreement just there.
"""

from collections.abc import Callable
from math import atanh, inf, sqrt, tanh

import numpy as np
from numpy.typing import NDArray

Limits = Callable[[float, float], tuple[float, float]]

NEAR_THE_END = 0.8  # of a coefficient's range
DOMINANT = 0.7  # a value's share of the sample


def dominated(tallies: NDArray[np.int64]) -> bool:
    """If so, a statistic rests on a few other values, and their spread is a poor guide."""
    return bool(tallies.max() > DOMINANT * tallies.sum())


def within(lowest: float, highest: float) -> Limits:
    """Symmetric, and cut to the range."""
    return lambda value, reach: (
        max(value - reach, min(lowest, value)),
        min(value + reach, highest),
    )


UNBOUNDED = within(-inf, inf)


def of_share(value: float, reach: float) -> tuple[float, float]:
    """Wilson's interval, for as many independent answers as would give this standard error."""
    variance = value * (1 - value)
    if variance < 1e-9:
        return within(0, 1)(value, reach)
    pull = reach**2 / variance
    middle, half = value + pull / 2, sqrt(reach**2 + pull**2 / 4)
    return (middle - half) / (1 + pull), (middle + half) / (1 + pull)


def of_coefficient(value: float, reach: float) -> tuple[float, float]:
    """Symmetric; near -1 or 1, on Fisher's z scale."""
    if not NEAR_THE_END < abs(value) < 1 - 1e-9:
        return within(-1, 1)(value, reach)
    reach /= 1 - value**2
    return tanh(atanh(value) - reach), tanh(atanh(value) + reach)
