"""Before anything is rated: how precise alpha will be, the power of the verdict, and the cost."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from analysis.design.seeds import stream
from analysis.errors import AnalysisError
from analysis.statistics.coefficients import ordinal_alpha
from analysis.statistics.jackknife import Bools, Estimate, Floats, Ints
from analysis.statistics.random_readers import Design
from analysis.statistics.share_differences import ShareDifference

# The share of a case's quality that is its patient's. Hoebel et al. (2024) found an ICC of 0.29
# for the mean rating.
PATIENT_SHARE = 0.3
# For the power. The share of quality that two sources' outlines of one structure have in common.
SOURCE_SHARE = 0.5
# Standard deviations among readers, as shares of that of all that they see. The second makes their
# difference between two equal sources vary by 6 points at 75% acceptable, and by 3 at 90%.
STRICTNESS, FAVOUR = 0.25, 0.13
SIZES = (0.5, 0.75, 1, 1.5, 2, 3)
MAX_ITEMS = 50_000
_ITEMS_PER_POINT = 12_000
_MOST_STUDIES = 200
_MOST_PAIRS, _PAIRS_PER_POWER, _POWER_STUDIES = 40_000, 4_000_000, 1000


@dataclass(frozen=True)
class Plan:
    """Readers, and the cases that are not anchors, are divided evenly among the sets."""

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
    anchors: int = 0  # those of the cases that every reader rates
    # For the test of non-inferiority. The first three are shares of acceptable ratings.
    margin: float | None = None
    acceptable: float = 0.9  # of the reference
    shortfall: float = 0  # how much lower the model's is
    structures: int = 1  # on which the two are compared in each case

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
        if not 0 <= self.anchors <= self.cases:
            raise AnalysisError(
                f"The anchors are among the cases, so plan for 0 to {self.cases:,}."
            )
        if self.margin is not None and not 0 < self.margin < 1:
            raise AnalysisError("The margin lies between 0 and 100 percentage points.")
        if not (0 < self.acceptable < 1 and 0 < self.acceptable - self.shortfall < 1):
            raise AnalysisError(
                "Expect more than 0% and less than 100% of ratings to be acceptable, both for the "
                "reference and for the model."
            )
        if not 1 <= self.structures <= MAX_ITEMS:
            raise AnalysisError(f"Compare the sources on 1 to {MAX_ITEMS:,} structures.")

    @property
    def patients(self) -> int:
        return max(1, round(self.cases / self.cases_per_patient))

    @property
    def hours_per_reader(self) -> float:
        cases = self.anchors + ceil((self.cases - self.anchors) / self.sets)
        readings = cases * self.outlines_per_case + self.further_readings
        return readings * self.seconds_per_reading / 3600

    @property
    def assignment(self) -> Bools:
        """Cases by readers: who rates what."""
        own = self.cases - self.anchors
        sets = np.arange(own) * self.sets // max(own, 1)
        anchors = np.ones((self.anchors, self.readers), bool)
        return np.vstack([anchors, sets[:, None] == np.arange(self.readers) % self.sets])


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    # The median width of alpha's 95% interval; None if most such studies would get no interval.
    width: float | None

    @property
    def power(self) -> float | None:
        """The chance of showing non-inferiority; None without a margin. Simulated when asked."""
        return non_inferiority_power(self.plan)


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
    sizes = sorted(
        {min(most, max(plan.sets, plan.anchors, round(size * plan.cases))) for size in SIZES}
    )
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
    readers = plan.assignment.sum(axis=1)[cases]
    signal = _signal_for(plan.alpha, plan.grades)
    found = []
    for _ in range(studies):
        quality = _qualities(rng, patients)
        counts = rng.multinomial(readers, _grade_chances(quality, signal, plan.grades))
        found.append(ordinal_alpha(counts, patients))
    return found


@lru_cache(maxsize=256)
def non_inferiority_power(plan: Plan) -> float | None:
    """The share of simulated studies, with no failures, in which the report would say "shown"."""
    if plan.margin is None:
        return None
    plan, rng = _affordable(plan), stream(0, "power")
    cases = np.arange(plan.cases).repeat(plan.structures)
    item, reader = np.nonzero(plan.assignment[cases])
    patients, signal = cases % plan.patients, _signal_for(plan.alpha, plan.grades)
    design = Design(reader, patients[item])
    # Readers' own leanings are part of their noise, so that agreement stays as planned.
    leanings = min(1, np.sqrt(1 - signal) / np.hypot(STRICTNESS, FAVOUR))
    noise = np.sqrt(max(1 - signal - (STRICTNESS**2 + FAVOUR**2), 0))
    studies, shown = min(_POWER_STUDIES, ceil(_PAIRS_PER_POWER / len(item))), 0
    for _ in range(studies):
        common, strict = _qualities(rng, patients), STRICTNESS * rng.standard_normal(plan.readers)
        accepted = []
        for share in (plan.acceptable - plan.shortfall, plan.acceptable):
            own = _qualities(rng, patients)
            quality = np.sqrt(SOURCE_SHARE) * common + np.sqrt(1 - SOURCE_SHARE) * own
            leaning = leanings * (strict + FAVOUR * rng.standard_normal(plan.readers))
            seen = np.sqrt(signal) * quality[item] + leaning[reader]
            accepted.append(1.0 * (seen + noise * rng.standard_normal(len(item)) < ndtri(share)))
        low = ShareDifference.of(design, accepted[0], accepted[1]).estimate().low
        shown += low is not None and low > -(plan.margin or 0)
    return shown / studies


def _affordable(plan: Plan) -> Plan:
    """A huge study is simulated with fewer structures, then cases, which understates its power."""
    pairs = int(plan.assignment.sum())
    kept = min(1, _MOST_PAIRS / pairs)
    return replace(
        plan,
        structures=max(1, min(plan.structures, _MOST_PAIRS // pairs)),
        cases=max(plan.sets, ceil(plan.cases * kept)),
        anchors=int(plan.anchors * kept),
    )


def _qualities(rng: np.random.Generator, patients: Ints) -> Floats:
    """Standard normal, and alike within a patient."""
    shared, own = rng.standard_normal(patients.max() + 1), rng.standard_normal(len(patients))
    qualities: Floats = np.sqrt(PATIENT_SHARE) * shared[patients] + np.sqrt(1 - PATIENT_SHARE) * own
    return qualities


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
