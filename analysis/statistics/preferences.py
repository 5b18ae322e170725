"""Side-by-side comparisons: who is preferred to whom, and Bradley-Terry strengths."""

from dataclasses import dataclass, replace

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
    estimate,
    leave_out,
    mean,
    undefined,
)
from analysis.statistics.panel import Panel, panel_from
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
    groups, decided = panel.groups[panel.item], panel.level != 1
    first, second = np.zeros((2, len(panel.item_ids)), np.int64)
    first[panel.item], second[panel.item] = np.sort([left[main], right[main]], axis=0)
    pairs = first * len(names) + second
    oriented = _favourite_first(everything, panel, pairs)
    judged = oriented.where("kind", "main")
    matches, strengths = [], {}
    if not sources_hidden:
        matches = _matches(panel, names, pairs)
        strengths = _strengths(
            names, first[panel.item], second[panel.item], panel.level / 2, groups
        )
    return Preferences(
        mean(~decided, groups),
        mean(choice[main][decided] == 0, groups[decided], reason="every comparison was a tie"),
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
        pairs = pair_of_item[part.item]
        for pair in np.unique(pairs):
            level, groups = part.level[pairs == pair], part.groups[part.item[pairs == pair]]
            losses, ties, wins = np.bincount(level, minlength=3).tolist()
            share = mean(level / 2, groups)
            p = paired_test(level - 1.0, groups, share.p_value_against_half)
            first, second = (names[index] for index in divmod(pair, len(names)))
            matches.append(Match(first, second, structure, wins, ties, losses, share, p))
    for pooled in (True, False):
        adjust(match.p for match in matches if (match.structure is None) == pooled)
    return matches


def _strengths(
    names: list[str], first: Ints, second: Ints, points: Floats, groups: Ints
) -> dict[str, Estimate]:
    wins = np.zeros((groups.max() + 1, len(names), len(names)))
    np.add.at(wins, (groups, first, second), points)
    np.add.at(wins, (groups, second, first), 1 - points)
    seen = np.flatnonzero(wins.sum(axis=0).any(axis=0) | wins.sum(axis=0).any(axis=1))
    wins = wins[:, seen][:, :, seen]
    totals = leave_out(wins)
    games = totals[0] + totals[0].T
    if connected_components(games)[0] > 1:
        return {
            names[index]: undefined("the comparisons do not link all sources") for index in seen
        }
    # One added tie for each pair that met keeps a source that never lost finite.
    fitted, present = bradley_terry(totals + 0.5 * (games > 0)), wins.sum(axis=(1, 2)) > 0
    return {
        names[seen[index]]: estimate(
            fitted[:, index], present, round(games[index].sum()), limits=UNBOUNDED, reason=""
        )
        for index in np.argsort(-fitted[0].round(9), kind="stable")
    }


def bradley_terry(wins: Floats) -> Floats:
    """Maximum-likelihood log strengths for each of a stack of tables, by Newton's method."""
    games, size = wins + wins.swapaxes(1, 2), wins.shape[1]
    strengths = np.zeros(wins.shape[:2])
    for _ in range(200):
        chance = expit(strengths[:, :, None] - strengths[:, None, :])
        weights = games * chance * (1 - chance)
        # The added 1 pins the sum of the strengths to zero.
        curvature = np.eye(size) * weights.sum(axis=2, keepdims=True) - weights + 1
        step = np.linalg.solve(curvature, (wins - games * chance).sum(axis=2)[..., None])[..., 0]
        strengths += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if np.abs(step).max() < 1e-11:
            break
    return strengths
