"""How often readers tell a person's outline from a model's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.statistics.checks import ORIGINS
from analysis.statistics.jackknife import Bools, Estimate, undefined
from analysis.statistics.panel import Panel, rows_by_code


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
    right = model == said_model
    return Guesses(
        {
            source.labels[code]: panel.select(rows).design.mean(said_model[rows]).share()
            for code, rows in rows_by_code(source.codes[asked])
        },
        panel.design.mean(right).share(),
        _balanced(panel, right, model),
        {
            panel.reader_ids[code]: _balanced(panel.select(rows), right[rows], model[rows])
            for code, rows in rows_by_code(panel.reader)
        },
    )


def _balanced(panel: Panel, right: Bools, model: Bools) -> Estimate:
    if model.all() or not model.any():
        return undefined("needs segmentations by both a person and a model", len(right))
    origin = model.astype(np.int64)
    sizes = np.bincount(origin)
    accuracies = np.bincount(origin, right) / sizes
    # Each answer's pull on the balanced accuracy, so that their mean has its value and its error.
    pulls = (right - accuracies[origin]) * len(right) / (2 * sizes[origin])
    return panel.design.mean(accuracies.mean() + pulls).share()
