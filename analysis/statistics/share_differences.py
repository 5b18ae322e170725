"""The interval of a paired difference between two shares, by Newcombe's square-and-add method."""

from dataclasses import dataclass
from math import sqrt

from analysis.statistics.intervals import share_limits
from analysis.statistics.jackknife import NO_SPREAD, Estimate, Floats, t_quantile
from analysis.statistics.random_readers import Design, Mean

# The reach beyond the extreme readers is at least that of this many independent ratings.
MOST_RATINGS = 200
# Near 0% or 100% an arm is many reaches long. It then allows for ratings that were not seen, and
# those cannot be taken to go with the other source's.
MOST_CORRELATED = 1.5


@dataclass(frozen=True, eq=False)
class ShareDifference:
    first: Mean
    second: Mean
    gap: Mean

    @classmethod
    def of(cls, design: Design, first: Floats, second: Floats) -> "ShareDifference":
        return cls(design.mean(first), design.mean(second), design.mean(first - second))

    def estimate(self) -> Estimate:
        gap, shares, correlation = self.gap, (self.first, self.second), self._correlation()
        # Readers who differ in strictness leave a share few degrees of freedom, but not the gap.
        t = t_quantile(gap.error.freedom)
        parts = [(one.value, min(one.error.reach, t * one.error.size)) for one in shares]
        down, up = _arms(parts[0], parts[1], correlation, gap.patients)
        # Wilson's limits draw in when a share is very uncertain, which its gap need not be.
        stretch = max(1, 2 * gap.error.reach / max(down + up, NO_SPREAD))
        low, high = gap.value - stretch * down, gap.value + stretch * up
        if gap.random:
            # With few readers t is so large that one rating could move the limits a long way.
            low = max(low, self._of_reader(int(gap.by_reader.argmin()), correlation)[0])
            high = min(high, self._of_reader(int(gap.by_reader.argmax()), correlation)[1])
        return gap.between(max(round(low, 12), -1.0), min(round(high, 12), 1.0))

    def _of_reader(self, reader: int, correlation: float) -> tuple[float, float]:
        """The limits if all readers had rated as this one did."""
        parts = []
        for share in (self.first, self.second):
            value = float(share.by_reader[reader])
            ratings = min(_effective_ratings(share), MOST_RATINGS)
            reach = t_quantile(share.fixed.freedom) * sqrt(max(value * (1 - value), 0) / ratings)
            parts.append((value, reach))
        down, up = _arms(parts[0], parts[1], min(correlation, 0), self.gap.patients)
        gap = parts[0][0] - parts[1][0]
        return gap - down, gap + up

    def _correlation(self) -> float:
        """That which the three variances imply."""
        shares = (self.first, self.second)
        if not all(one.varies for one in shares):
            return 0
        a, b = (one.error.size for one in shares)
        # Two sources that never differed might still do so once in as many ratings.
        ratings = max(self.gap.patients, min(_effective_ratings(one) for one in shares))
        gap = max(self.gap.error.size, 1 / ratings)
        return max(-1.0, min(1.0, (a**2 + b**2 - gap**2) / (2 * a * b)))


def _effective_ratings(share: Mean) -> float:
    """As many independent ratings would tell as much of these readers."""
    if share.fixed.size < NO_SPREAD:
        return share.patients
    return max(1, min(share.n, share.value * (1 - share.value) / share.fixed.size**2))


def _arms(
    first: tuple[float, float], second: tuple[float, float], correlation: float, patients: int
) -> tuple[float, float]:
    """How far the interval goes down and up, from two shares, each with its reach."""
    (low, high), (other_low, other_high) = (share_limits(*one, patients) for one in (first, second))

    def added(a: float, b: float) -> float:
        seen = min(a, MOST_CORRELATED * first[1]) * min(b, MOST_CORRELATED * second[1])
        return sqrt(max(a**2 + b**2 - 2 * correlation * seen, 0))

    down = added(first[0] - low, other_high - second[0])
    return down, added(high - first[0], second[0] - other_low)
