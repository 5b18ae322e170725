"""How precise alpha will be, and what a design costs its readers, before anything is rated."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from analysis.design.seeds import stream
from analysis.errors import AnalysisError
from analysis.statistics.coefficients import ordinal_alpha
from analysis.statistics.jackknife import Estimate, Floats

# The share of a case's quality that is its patient's. Hoebel et al. (2024) found an ICC of 0.29
# for the mean rating.
PATIENT_SHARE = 0.3
SIZES = (0.5, 0.75, 1, 1.5, 2, 3)
MAX_ITEMS = 50_000
_ITEMS_PER_POINT = 12_000
_MOST_STUDIES = 200


@dataclass(frozen=True)
class Plan:
    """Readers and cases are divided evenly among the sets."""

    readers: int = 8
    cases: int = 60
    sets: int = 2
    cases_per_patient: float = 1
    outlines_per_case: int = 1
    alpha: float = 0.4
    grades: int = 4
    seconds_per_reading: float = 60
    # Practice and double reads.
    further_readings: int = 0

    def __post_init__(self) -> None:
        if self.sets < 1 or self.readers < 2 * self.sets:
            raise AnalysisError("Agreement needs at least two readers for each case set.")
        if self.cases < self.sets or not 0 < self.cases * self.outlines_per_case <= MAX_ITEMS:
            raise AnalysisError(
                f"Plan for one case a set or more, and at most {MAX_ITEMS:,} outlines."
            )
        if not (0 <= self.alpha <= 0.95 and self.grades >= 2 and self.cases_per_patient >= 1):
            raise AnalysisError(
                "Expect an alpha from 0 to 0.95, two grades or more, and a case or more a patient."
            )

    @property
    def patients(self) -> int:
        return max(1, round(self.cases / self.cases_per_patient))

    @property
    def hours_per_reader(self) -> float:
        readings = ceil(self.cases / self.sets) * self.outlines_per_case + self.further_readings
        return readings * self.seconds_per_reading / 3600


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    # The median width of alpha's 95% interval; None if most such studies would get no interval.
    width: float | None


@lru_cache(maxsize=256)
def forecast(plan: Plan) -> Forecast:
    """Large studies vary little, so fewer of them are simulated."""
    items = plan.cases * plan.outlines_per_case
    found = simulate(plan, min(_MOST_STUDIES, ceil(_ITEMS_PER_POINT / items) + 2))
    widths = [e.high - e.low for e in found if e.high is not None and e.low is not None]
    return Forecast(plan, float(np.median(widths)) if 2 * len(widths) > len(found) else None)


def alternatives(plan: Plan) -> dict[int, list[Forecast]]:
    """By number of readers, the plan with fewer and with more cases. The plan itself is one."""
    panels = sorted({max(2 * plan.sets, plan.readers // 2), plan.readers, 2 * plan.readers})
    most = MAX_ITEMS // plan.outlines_per_case
    sizes = sorted({min(most, max(plan.sets, round(size * plan.cases))) for size in SIZES})
    return {
        readers: [forecast(replace(plan, readers=readers, cases=cases)) for cases in sizes]
        for readers in panels
    }


def simulate(plan: Plan, studies: int) -> list[Estimate]:
    """Alpha as the report would give it, in studies where all grades are equally common.

    A reader sees an outline's quality through noise of their own, and grades what they see.
    """
    rng = stream(0, "planner")
    cases = np.arange(plan.cases).repeat(plan.outlines_per_case)
    patients = cases % plan.patients
    in_set = np.bincount(np.arange(plan.readers) % plan.sets)
    readers = in_set[cases * plan.sets // plan.cases]
    signal = _signal_for(plan.alpha, plan.grades)
    found = []
    for _ in range(studies):
        quality = np.sqrt(PATIENT_SHARE) * rng.standard_normal(plan.patients)[patients]
        quality += np.sqrt(1 - PATIENT_SHARE) * rng.standard_normal(len(cases))
        counts = rng.multinomial(readers, _grade_chances(quality, signal, plan.grades))
        found.append(ordinal_alpha(counts, patients))
    return found


def _grade_chances(quality: Floats, signal: float, grades: int) -> Floats:
    """`signal` is the share of variance in what a reader sees that is the outline's quality."""
    cuts = ndtri(np.linspace(0, 1, grades + 1))
    below: Floats = ndtr((cuts - np.sqrt(signal) * quality[:, None]) / np.sqrt(1 - signal))
    return np.diff(below)


def _signal_for(alpha: float, grades: int) -> float:
    """With equally common grades, ordinal alpha is the correlation of two readers' grades."""
    qualities, levels = ndtri((np.arange(1000) + 0.5) / 1000), np.arange(grades)

    def excess(signal: float) -> float:
        expected = _grade_chances(qualities, signal, grades) @ levels
        return float(expected.var() / levels.var() - alpha)

    return float(brentq(excess, 0, 1 - 1e-9, xtol=1e-6)) if excess(0) < 0 else 0
