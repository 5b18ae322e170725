"""How alike one patient's cases are: the one-way intraclass correlation, ICC(1)."""

import numpy as np

from analysis.statistics import intervals
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    divide,
    estimate,
    group_sums,
    leave_out,
    patient_groups,
    undefined,
)
from analysis.statistics.panel import Panel


def intraclass_correlation(values: Floats, patients: Ints) -> Estimate:
    """By analysis of variance, with the usual adjusted size for unequal numbers of cases."""
    sizes = np.bincount(patients)
    seen = np.flatnonzero(sizes)
    if (sizes > 1).sum() < 2:
        return undefined("fewer than two patients have several cases", len(values))
    values = (values - values.mean()) / max(float(values.std()), 1e-9)
    size, total = sizes[seen].astype(float), np.bincount(patients, values)[seen]
    squares = np.bincount(patients, values**2)[seen]
    columns = np.column_stack([np.ones(len(seen)), size, size**2, total, total**2 / size, squares])
    sums = group_sums(patient_groups(seen), columns)
    k, n, size_squares, grand, explained, all_squares = leave_out(sums).T
    between = divide(explained - divide(grand**2, n), k - 1)
    within = divide(all_squares - explained, n - k)
    typical = divide(n - divide(size_squares, n), k - 1)
    icc = divide(between - within, between + (typical - 1) * within)[0]
    if np.isnan(icc):
        return undefined("the value never varies", len(values))
    if min(between[0], within[0]) < 1e-9:
        return Estimate(float(icc), n=len(values), note="no spread within or between patients")
    # The jackknife runs on Fisher's scale, the log of F; on the ICC's own it covers too rarely.
    ratio = divide(between, within)
    log_f = np.log(np.where(ratio > 1e-9, ratio, np.nan))
    # Only patients with several cases tell how alike cases are.
    telling = len(np.unique(patient_groups(np.flatnonzero(sizes > 1))))
    limits = intervals.within(-50, 50)  # exp() must stay finite
    found = estimate(log_f, sums[:, 0] > 0, len(values), limits=limits, reason="", patients=telling)
    low, high = (
        None if end is None else max(-1.0, float(np.expm1(end) / (np.expm1(end) + typical[0])))
        for end in (found.low, found.high)
    )
    return Estimate(float(icc), low, high, len(values), found.note)


def among_visits(panel: Panel, values: Floats) -> Estimate:
    """Items of one case are averaged first: they are not visits."""
    known = np.isfinite(values)
    _, first, case = np.unique(panel.cases[known], return_index=True, return_inverse=True)
    means = np.bincount(case, values[known]) / np.bincount(case)
    return intraclass_correlation(means, panel.patients[known][first])
