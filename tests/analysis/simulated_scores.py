"""Measurements for the scorecard's tests, with no masks behind them."""

from itertools import product

import numpy as np

from analysis.scorecard.inputs import USUAL_MEASURES, Measured, MeasuredCase, Measurements
from analysis.scorecard.results import scorecard_of
from studyapp.standalone.descriptions import describe


def card_of(values, measure="dice", patients=None, cases=None, **given):
    """`values` gives each source's value in cases c0, c1, ..., or such a list for each structure.

    None is a missing outline.
    """
    tables = {s: v if isinstance(v, dict) else {"organ": v} for s, v in values.items()}
    first = next(iter(tables.values()))
    count = len(next(iter(first.values())))
    cases = cases or [
        MeasuredCase(f"c{n}", str(patients[n] if patients else n)) for n in range(count)
    ]
    curve = [1.0] * 101 if describe(measure).group == "dose" else []
    measured = [Measured(c.name, s, "ref", {}, {}, curve) for c, s in product(cases, first)]
    measured += [
        Measured(f"c{n}", structure, source, {measure: value})
        for source, table in tables.items()
        for structure, column in table.items()
        for n, value in enumerate(column)
        if value is not None
    ]
    measures = {measure: describe(measure)}
    return scorecard_of(Measurements(cases, measured, "ref", list(values), measures, **given))


def commissioning(structures, sources, patients, **given):
    """Each source is a little worse than the one before, and leaves out a few outlines."""
    random = np.random.default_rng(0)
    cases = [
        MeasuredCase(f"HN{n:03}", f"p{n}", attributes={"scanner": "AB"[n % 2]})
        for n in range(patients)
    ]
    difficulty = dict(zip(structures, random.gamma(2, 0.04, len(structures)), strict=True))
    measured = []
    for case, structure in product(cases, structures):
        curve = random.uniform(30, 70) * np.linspace(1, 0.1, 101) ** (10 * difficulty[structure])
        measured.append(Measured(case.name, structure, "clinical", {}, {}, curve.tolist()))
        for place, source in enumerate(sources):
            error = min(0.9, difficulty[structure] * (1 + place / 4) * random.lognormal(0, 0.3))
            change = random.normal(0, 8 * error)
            numbers = 1 - error, (1 - error) ** 2, 25 * error, 4000 * error, change, 1.5 * change
            if random.random() > 0.01 * place:
                values = dict(zip(USUAL_MEASURES, map(float, numbers), strict=True))
                doses = np.maximum(curve + change, 0).tolist()
                measured.append(Measured(case.name, structure, source, values, {}, doses))
    measures = {name: describe(name) for name in USUAL_MEASURES}
    return scorecard_of(Measurements(cases, measured, "clinical", sources, measures, **given))
