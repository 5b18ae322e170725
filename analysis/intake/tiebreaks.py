"""Finds readers who were only called in where the others differed.

Their ratings are of items picked for disagreement, so as first reads they would bias every figure.
"""

from math import log

import numpy as np
import pandas as pd

from analysis.statistics.checks import codes

CHANCE = 1e-4  # that a reader who was given items blindly would meet only disputed ones


def tiebreakers(first_reads: pd.DataFrame) -> list[str]:
    """From categorical columns `item`, `reader` and `rating`, with a grade in every row."""
    item, reader, grade = (codes(first_reads[name]) for name in ("item", "reader", "rating"))
    size = len(first_reads["rating"].cat.categories)
    counts = np.bincount(item * size + grade, minlength=(item.max(initial=0) + 1) * size)
    counts = counts.reshape(-1, size)
    grades_given, readers = np.count_nonzero(counts, axis=1), counts.sum(axis=1)
    others_differ = grades_given[item] - (counts[item, grade] == 1) > 1
    found = []
    for candidate in np.setdiff1d(reader, reader[~others_differ]):
        own = item[reader == candidate]
        # What the same colleagues did, in the same numbers, without this reader.
        colleagues = np.unique(reader[np.isin(item, own)])
        rest = np.setdiff1d(item[np.isin(reader, colleagues)], own)
        rest = rest[np.isin(readers[rest], readers[own] - 1)]
        disputed = (len(own) + np.count_nonzero(grades_given[rest] > 1)) / (len(own) + len(rest))
        if len(own) * log(disputed) < log(CHANCE):
            found.append(first_reads["reader"].cat.categories[candidate])
    return found
