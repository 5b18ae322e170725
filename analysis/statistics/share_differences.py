"""The interval of a paired difference between two shares, by Newcombe's square-and-add method."""

from dataclasses import dataclass
from math import sqrt

from analysis.statistics.intervals import Z, share_limits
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
        gap, shares = self.gap, (self.first, self.second)
        # Readers who differ in strictness leave a share few degrees of freedom, but not the gap.
        t = t_quantile(gap.error.freedom)
        reaches = [min(one.error.reach, t * one.error.size) for one in shares]
        down, up = self._arms(reaches, self._correlation())
        # Wilson's limits draw in when a share is very uncertain, which its gap need not be.
        stretch = max(1, 2 * gap.error.reach / max(down + up, NO_SPREAD))
        low, high = gap.value - stretch * down, gap.value + stretch * up
        if gap.random:
            # With few readers t is so large that one rating could move the limits a long way.
            reaches = [max(one.fixed.reach, _least_reach(one)) for one in shares]
            down, up = self._arms(reaches, min(self._correlation(), 0))
            low, high = max(low, gap.by_reader.min() - down), min(high, gap.by_reader.max() + up)
        return gap.between(max(float(low), -1.0), min(float(high), 1.0))

    def _arms(self, reaches: list[float], correlation: float) -> tuple[float, float]:
        """How far the interval goes down and up."""
        first, second = self.first.value, self.second.value
        low, high = share_limits(first, reaches[0], self.gap.patients)
        other_low, other_high = share_limits(second, reaches[1], self.gap.patients)

        def added(a: float, b: float) -> float:
            seen = min(a, MOST_CORRELATED * reaches[0]) * min(b, MOST_CORRELATED * reaches[1])
            return sqrt(max(a**2 + b**2 - 2 * correlation * seen, 0))

        return added(first - low, other_high - second), added(high - first, second - other_low)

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
    return min(share.n, share.value * (1 - share.value) / max(share.fixed.size, NO_SPREAD) ** 2)


def _least_reach(share: Mean) -> float:
    ratings = MOST_RATINGS if share.fixed.size >= NO_SPREAD else min(share.patients, MOST_RATINGS)
    return Z * sqrt(max(share.value * (1 - share.value), 0) / max(ratings, 1))
