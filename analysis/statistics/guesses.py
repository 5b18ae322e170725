"""How often readers tell a person's outline from a model's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.checks import ORIGINS
from analysis.statistics.intervals import of_share
from analysis.statistics.jackknife import (
    Bools,
    Estimate,
    Ints,
    divide,
    estimate,
    group_sums,
    leave_out,
    mean,
)
from analysis.statistics.panel import Panel


@dataclass(frozen=True)
class Guesses:
    called_model: dict[str, Estimate]  # by source
    correct: Estimate
    balanced: Estimate  # the mean of the shares correct for people and for models; chance is 0.5
    balanced_by_reader: dict[str, Estimate]


def guesses(panel: Panel, origins: Mapping[str, str]) -> Guesses | None:
    """Of sources whose origin is known."""
    if not {"source", "guess"} <= panel.factors.keys() or not len(panel.item):
        return None
    source, guess = panel.factors["source"], panel.factors["guess"]
    truth = np.array([origins.get(name, "") for name in source.labels])[source.codes]
    said = np.array(guess.labels)[guess.codes]
    asked = np.isin(truth, ORIGINS) & np.isin(said, ORIGINS)
    if not asked.any():
        return None
    panel, model, said_model = panel.select(asked), truth[asked] == "model", said[asked] == "model"
    groups, right, sources = panel.groups[panel.item], model == said_model, source.codes[asked]
    by_source = {source.labels[code]: sources == code for code in np.unique(sources)}
    by_reader = {panel.reader_ids[code]: panel.reader == code for code in panel.active_readers}
    return Guesses(
        {name: mean(said_model[rows], groups[rows]) for name, rows in by_source.items()},
        mean(right, groups),
        _balanced(right, model, groups),
        {name: _balanced(right[r], model[r], groups[r]) for name, r in by_reader.items()},
    )


def _balanced(right: Bools, model: Bools, groups: Ints) -> Estimate:
    sums = group_sums(groups, np.column_stack([right & model, right & ~model, model, ~model]))
    totals = leave_out(sums)
    accuracy = divide(totals[:, :2], totals[:, 2:]).mean(axis=1)
    reason = "needs segmentations by both a person and a model"
    return estimate(accuracy, sums.sum(axis=1) > 0, len(right), limits=of_share, reason=reason)
