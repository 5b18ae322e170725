"""The cases' attributes, in groups that are large enough to compare."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise
from statistics import quantiles
from typing import TypeVar

from analysis.numbers import MISSING, possible_values

K = TypeVar("K", bound=Hashable)

MOST_VALUES = 8
# A manifest's further columns can hold names and record numbers, which a report must not print.
FEWEST_TO_PUBLISH = 5
FEWEST_TO_COMPARE = 2
RARE = "(other values)"


def in_groups_of(
    fewest_patients: int, cases: Iterable[tuple[K, Hashable, Mapping[str, str]]]
) -> list[tuple[K, str, str]]:
    """Each case, attribute and value, from each case's key, patient and given attributes.

    An attribute that divides the cases too finely is left out.
    """
    values: dict[str, dict[K, str]] = defaultdict(dict)
    patients = {}
    for case, patient, given in cases:
        patients[case] = patient
        for name, value in given.items():
            if value.lower() not in MISSING:
                values[name][case] = value
    return [
        (case, name, value)
        for name in sorted(values)
        for case, value in _common(_ranges(values[name]), patients, fewest_patients).items()
    ]


def _ranges(values: Mapping[K, str]) -> Mapping[K, str]:
    """Many numbers, such as ages, become four ranges. Anything else stays as it is."""
    numbers = {
        case: next(iter(possible_values(text).values()), None) for case, text in values.items()
    }
    known = {case: number for case, number in numbers.items() if number is not None}
    if len(known) < len(values) or len(set(known.values())) <= MOST_VALUES:
        return values
    cuts = sorted({float(f"{cut:.3g}") for cut in quantiles(known.values(), n=4)})
    between = (f"{low:g} to under {high:g}" for low, high in pairwise(cuts))
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or more"]
    return {case: names[bisect(cuts, known[case])] for case in sorted(known, key=known.__getitem__)}


def _common(values: Mapping[K, str], patients: Mapping[K, Hashable], fewest: int) -> dict[K, str]:
    holders = defaultdict(set)
    for case, value in values.items():
        holders[value].add(patients[case])
    shared = [value for value in holders if len(holders[value]) >= fewest]
    kept = sorted(shared, key=lambda value: (-len(holders[value]), value))[:MOST_VALUES]
    grouped = {case: value if value in kept else RARE for case, value in values.items()}
    return grouped if len(set(grouped.values())) > 1 else {}
