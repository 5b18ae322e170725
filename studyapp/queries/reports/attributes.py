"""The cases' attributes, in groups that are large enough to publish."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import quantiles

from analysis.numbers import MISSING, possible_values
from studyapp.models import Study
from studyapp.queries.design.case_sets import studied_cases

MOST_VALUES = 8
# A manifest's further columns can hold names and record numbers, which a report must not print.
FEWEST_PATIENTS = 5
RARE = "(other values)"


def grouped_attributes(study: Study) -> list[tuple[int, str, str]]:
    """Each case, attribute and value. One that divides the cases too finely is left out."""
    values: dict[str, dict[int, str]] = defaultdict(dict)
    patients = {}
    for case, patient, given in studied_cases(study).values_list("id", "patient", "attributes"):
        patients[case] = patient
        for name, value in given.items():
            if value.lower() not in MISSING:
                values[name][case] = value
    return [
        (case, name, value)
        for name in sorted(values)
        for case, value in _common(_ranges(values[name]), patients).items()
    ]


def _ranges(values: Mapping[int, str]) -> Mapping[int, str]:
    """Many numbers, such as ages, become four ranges. Anything else stays as it is."""
    numbers = {case: next(iter(possible_values(text).values()), None) for case, text in values.items()}
    known = {case: number for case, number in numbers.items() if number is not None}
    if len(known) < len(values) or len(set(known.values())) <= MOST_VALUES:
        return values
    cuts = sorted({float(f"{cut:.3g}") for cut in quantiles(known.values(), n=4)})
    between = (f"{low:g} to under {high:g}" for low, high in pairwise(cuts))
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or more"]
    return {case: names[bisect(cuts, known[case])] for case in sorted(known, key=known.__getitem__)}


def _common(values: Mapping[int, str], patients: Mapping[int, int]) -> dict[int, str]:
    holders = defaultdict(set)
    for case, value in values.items():
        holders[value].add(patients[case])
    shared = [value for value in holders if len(holders[value]) >= FEWEST_PATIENTS]
    kept = sorted(shared, key=lambda value: (-len(holders[value]), value))[:MOST_VALUES]
    grouped = {case: value if value in kept else RARE for case, value in values.items()}
    return grouped if len(set(grouped.values())) > 1 else {}
