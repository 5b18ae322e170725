"""From a value and its reach, which is t times its standard error, to its 95% limits.

A symmetric interval is too narrow near the end of a range, because the standard error shrinks as
the estimate nears that end. Good models put shares and agreement just there.
"""

from collections.abc import Callable
from math import atanh, inf, sqrt, tanh

import numpy as np
from numpy.typing import NDArray

Limits = Callable[[float, float], tuple[float, float]]

Z = 1.959963984540054  # the normal quantile of a 95% interval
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
    return wilson(value, reach**2 / variance)


def wilson(value: float, pull: float) -> tuple[float, float]:
    """`pull` is z² / n."""
    middle, half = value + pull / 2, sqrt(max(pull * value * (1 - value), 0) + pull**2 / 4)
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return max(0.0, min(low, value)), min(1.0, max(high, value))


def share_limits(value: float, reach: float, patients: int) -> tuple[float, float]:
    """As `of_share`; with no spread, each patient counts as one answer.

    No share is surer to be high than 100% of these patients would be, or to be low than 0%.
    Otherwise the first bad rating would narrow the interval, and raise its lower limit.
    """
    pull = Z**2 / max(patients, 1)
    low, high = of_share(value, reach) if reach > 1e-9 else wilson(value, pull)
    return min(low, wilson(1, pull)[0]), max(high, wilson(0, pull)[1])


def of_coefficient(value: float, reach: float) -> tuple[float, float]:
    """Symmetric on Fisher's z scale."""
    if abs(value) >= 1 - 1e-9:
        return within(-1, 1)(value, reach)
    reach /= 1 - value**2
    return tanh(atanh(value) - reach), tanh(atanh(value) + reach)
