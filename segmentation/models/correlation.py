"""Spearman's correlation between two columns of scored cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LEAST_PATIENTS, MOST_GROUPS = 8, 200  # as for the intervals of a study's report

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Correlation:
    rho: float | None
    n: int
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.rho is None:
            return "undefined"
        interval = "" if self.low is None else f" (95% CI {self.low:z.2f} to {self.high:z.2f})"
        return f"{self.rho:z.2f}{interval}"


def spearman(
    rows: Sequence[Row], first: str, second: str, *, interval: bool = False
) -> Correlation:
    """Over the rows that have both; undefined under 3 of them, or if either never varies.

    The interval is a jackknife over patients.
    """
    from scipy.special import stdtrit  # slow to load

    rows = [row for row in rows if row.get(first) is not None and row.get(second) is not None]
    pairs = np.array([(row[first], row[second]) for row in rows], float).reshape(-1, 2)
    if (rho := _rho(pairs)) is None or not interval:
        return Correlation(rho, len(rows))
    groups = np.unique([row["patient"] for row in rows], return_inverse=True)[1] % MOST_GROUPS
    if (count := int(groups.max()) + 1) < LEAST_PATIENTS:
        return Correlation(rho, len(rows))
    parts = [_rho(pairs[groups != group]) or 0 for group in range(count)]
    half = float(stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(parts)))
    return Correlation(rho, len(rows), max(rho - half, -1), min(rho + half, 1))


def _rho(pairs: NDArray[np.float64]) -> float | None:
    from scipy.stats import spearmanr  # slow to load

    if len(pairs) < 3 or (np.ptp(pairs, axis=0) == 0).any():
        return None
    return float(spearmanr(pairs[:, 0], pairs[:, 1]).statistic)
