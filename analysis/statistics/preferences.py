"""Side-by-side comparisons: who is preferred to whom, and Bradley-Terry strengths."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from analysis.statistics.checks import CHOICES, labels, positions
from analysis.statistics.coefficients import ordinal_alpha
from analysis.statistics.intervals import UNBOUNDED
from analysis.statistics.jackknife import (
    Estimate,
    Floats,
    Ints,
    undefined,
)
from analysis.statistics.panel import Panel, panel_from, rows_by_code
from analysis.statistics.repeats import Repeats, self_agreement
from analysis.statistics.scale import Scale
from analysis.statistics.significance import Significance, adjust, paired_test

OUTCOMES = Scale(("second", "tie", "first"))


@dataclass(frozen=True)
class Match:
    first: str
    second: str
    structure: str | None  # None for all structures together
    wins: int
    ties: int
    losses: int
    preferred: Estimate  # the first's share, a tie counting half
    p: Significance


@dataclass(frozen=True)
class Preferences:
    """`matches` and `strengths` are empty while sources are hidden."""

    ties: Estimate
    left_preferred: Estimate  # among comparisons that were not ties
    alpha: Estimate  # agreement on "the favoured source, a tie, the other"
    repeats: Repeats | None
    matches: list[Match]
    strengths: dict[str, Estimate]  # log odds, summing to zero; strongest first


def preferences(comparisons: pd.DataFrame, sources_hidden: bool) -> Preferences | None:
    """From a checked table. Of two sources, the *first* is the one whose name sorts first."""
    choice = positions(comparisons["choice"], CHOICES)
    main = (choice >= 0) & (positions(comparisons["kind"], ["main"]) == 0)
    if not main.any():
        return None
    names = sorted({*labels(comparisons["left"]), *labels(comparisons["right"])})
    left, right = (positions(comparisons[side], names) for side in ("left", "right"))
    level = np.where((left < right) & (choice >= 0), 2 - choice, choice)
    everything = panel_from(comparisons, OUTCOMES, level, ["kind", "structure"])
    panel = everything.where("kind", "main")
    decided = panel.level != 1
    first, second = np.zeros((2, len(panel.item_ids)), np.int64)
    first[panel.item], second[panel.item] = np.sort([left[main], right[main]], axis=0)
    pairs = first * len(names) + second
    oriented = _favourite_first(everything, panel, pairs)
    judged = oriented.where("kind", "main")
    matches, strengths = [], {}
    if not sources_hidden:
        matches = _matches(panel, names, pairs)
        strengths = _strengths(panel, names, first[panel.item], second[panel.item])
    return Preferences(
        panel.design.mean(~decided).share(),
        panel.select(decided).design.mean(choice[main][decided] == 0).share()
        if decided.any()
        else undefined("every comparison was a tie"),
        ordinal_alpha(judged.counts, judged.patients),
        self_agreement(judged, oriented.where("kind", "repeat")),
        matches,
        strengths,
    )


def _favourite_first(everything: Panel, first_reads: Panel, pair_of_item: Ints) -> Panel:
    """Pooled over several pairs, chance agreement would otherwise depend on the sources' names."""
    lead = np.bincount(pair_of_item[first_reads.item], first_reads.level - 1)
    behind = lead[pair_of_item[everything.item]] < 0
    return replace(everything, level=np.where(behind, 2 - everything.level, everything.level))


def _matches(panel: Panel, names: list[str], pair_of_item: Ints) -> list[Match]:
    """Rows for all structures together are one family of tests, and single structures another."""
    matches = []
    for structure, part in panel.whole_and_parts("structure"):
        for pair, rows in rows_by_code(pair_of_item[part.item]):
            own = part.select(rows)
            losses, ties, wins = np.bincount(own.level, minlength=3).tolist()
            mean = own.design.mean(own.level / 2)
            # The score test that goes with Wilson's interval.
            distance = (2 * mean.value - 1) * sqrt(mean.value * (1 - mean.value))
            p = paired_test(
                own.level.astype(float) - 1, own.patients[own.item], mean.p_value(distance)
            )
            first, second = (names[index] for index in divmod(pair, len(names)))
            matches.append(Match(first, second, structure, wins, ties, losses, mean.share(), p))
    for pooled in (True, False):
        adjust(match.p for match in matches if (match.structure is None) == pooled)
    return matches


def _strengths(panel: Panel, names: list[str], first: Ints, second: Ints) -> dict[str, Estimate]:
    seen, places = np.unique(np.stack([first, second]), return_inverse=True)
    (first, second), points = places.reshape(2, -1), panel.level / 2
    wins = np.zeros((len(seen), len(seen)))
    np.add.at(wins, (first, second), points)
    np.add.at(wins, (second, first), 1 - points)
    games = wins + wins.T
    if connected_components(games)[0] > 1:
        return {
            names[index]: undefined("the comparisons do not link all sources") for index in seen
        }
    # One added tie for each pair that met keeps a source that never lost finite.
    fitted = bradley_terry(wins + 0.5 * (games > 0))
    chance, curvature = _chances_and_curvature(fitted, games + (games > 0))
    inverse, surprise = np.linalg.inv(curvature), points - chance[first, second]
    found = {}
    for index in np.argsort(-fitted.round(9), kind="stable"):
        # Each comparison's pull on this strength, so that their mean has its value and its error.
        pulls = len(points) * (inverse[index, first] - inverse[index, second]) * surprise
        strength = panel.design.mean(fitted[index] + pulls - pulls.mean()).estimate(UNBOUNDED)
        found[names[seen[index]]] = replace(strength, n=round(games[index].sum()))
    return found


def bradley_terry(wins: Floats) -> Floats:
    """Maximum-likelihood log strengths, by Newton's method."""
    games, strengths = wins + wins.T, np.zeros(len(wins))
    for _ in range(200):
        chance, curvature = _chances_and_curvature(strengths, games)
        step = np.linalg.solve(curvature, (wins - games * chance).sum(axis=1))
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-11:
            break
    return strengths


def _chances_and_curvature(strengths: Floats, games: Floats) -> tuple[Floats, Floats]:
    chance = expit(strengths[:, None] - strengths)
    weights = games * chance * (1 - chance)
    # The added 1 pins the sum of the strengths to zero.
    return chance, np.diag(weights.sum(axis=1)) - weights + 1
