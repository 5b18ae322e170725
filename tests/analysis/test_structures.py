"""Nothing pooled may claim what holds for no structure."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.statistics.analyse import analyse
from analysis.statistics.inputs import Dataset
from studyapp.standalone.agreement import DESCRIPTIONS
from tests.analysis.peers import jackknifed, triple, verdicts
from tests.analysis.simulated_ratings import SCALE, rich_study


@pytest.fixture(scope="module")
def items():
    """Dice follows the rating within each organ, but is lower on the organ that is rated higher."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"patient": np.tile(range(60), 2), "large": np.repeat([0, 1], 60)})
    quality = generator.normal(size=120)
    for reader in "AB":
        seen = 3.2 - 1.2 * table["large"] + quality + generator.normal(size=120) / 1.5
        table[reader] = seen.round().clip(1, 4).astype(int)
    return table.assign(
        item=[f"S{n:03}" for n in range(120)],
        structure=np.where(table["large"], "liver", "chiasm"),
        mean=table[["A", "B"]].mean(axis=1),
        dice=0.5 + 0.4 * table["large"] + 0.02 * quality,
        hd95_mm=5 + 10 * table["large"] + generator.random(120),
    )


@pytest.fixture(scope="module")
def found(items):
    ratings = items.melt(["item", "patient", "structure"], ["A", "B"], "reader", "rating")
    metrics = items[["item", "dice", "hd95_mm"]]
    return analyse(Dataset(SCALE, ratings, metrics, descriptions=DESCRIPTIONS)).ratings


def stratified_tau(table):
    sums = np.zeros(3)
    for _, own in table.groupby("structure"):
        x, y = (np.sign(v[:, None] - v) for v in own[["dice", "mean"]].to_numpy().T)
        sums += (x * y).sum(), abs(x).sum(), abs(y).sum()
    return sums[0] / np.sqrt(sums[1] * sums[2])


def test_metrics_are_ranked_within_structures(items, found):
    pooled = [
        stats.kendalltau(items[name], items["mean"]).statistic for name in ("dice", "hd95_mm")
    ]
    assert abs(pooled[0]) < abs(pooled[1])
    assert found.ranking.best == "dice"
    assert triple(found.ranking.metrics[0].correlation.tau) == jackknifed(stratified_tau, items)


def test_each_structure_has_its_own_ranking_and_cutoff(items, found):
    for one in found.structures:
        own = items[items["structure"] == one.structure]
        expected = stats.kendalltau(own["dice"], own["mean"]).statistic
        assert one.ranking.metrics[0].correlation.tau.value == pytest.approx(expected)
    cuts = {one.structure: one.value for one in found.cutoffs if one.metric == "dice"}
    assert cuts == pytest.approx({"chiasm": 0.5, "liver": 0.9}, abs=0.03)


def test_disagreement_is_tested_within_structures(items, found):
    """The stratified statistic, from each structure's Mann-Whitney U and Kruskal-Wallis H."""
    excess = variance = 0
    for _, own in items.groupby("structure"):
        apart = (own["A"] - own["B"]).abs() >= 2
        groups = own["dice"][apart], own["dice"][~apart]
        centred = stats.mannwhitneyu(*groups).statistic - len(groups[0]) * len(groups[1]) / 2
        excess += centred
        variance += centred**2 / stats.kruskal(*groups).statistic
    assert found.paper.disagreement.contrasts[0].h == pytest.approx(excess**2 / variance)


def test_tolerances_are_found_for_each_structure():
    leaders = [one.tolerance_sweep.metrics[0] for one in analyse(rich_study()).ratings.structures]
    assert [(one.metric, one.correlation.tau.n) for one in leaders] == [
        ("surface_dice_2mm", 80)
    ] * 2


def test_a_tolerance_that_is_best_for_no_structure_is_not_named(items):
    generator, small = np.random.default_rng(1), items["large"] == 0
    noises = {1: np.where(small, 0.05, 5), 2: 0.3, 5: np.where(small, 5, 0.05)}
    metrics = {
        f"surface_dice_{tolerance}mm": items["mean"] + noise * generator.normal(size=120)
        for tolerance, noise in noises.items()
    }
    ratings = items.melt(["item", "patient", "structure"], ["A", "B"], "reader", "rating")
    found = analyse(Dataset(SCALE, ratings, items[["item"]].assign(**metrics))).ratings
    own = [one.tolerance_sweep.best for one in found.structures]
    assert own == ["surface_dice_1mm", "surface_dice_5mm"]
    assert found.tolerance_sweep.metrics[0].metric == "surface_dice_2mm"
    assert found.tolerance_sweep.best is None


@pytest.mark.parametrize("rating", [1, None])
def test_a_pooled_verdict_names_the_worst_structure(rating):
    table = pd.MultiIndex.from_product(
        [range(60), range(3), ["expert", "model"], [f"organ {n}" for n in range(30)]],
        names=["case", "reader", "source", "structure"],
    ).to_frame(index=False)
    poor = (table["source"] == "model") & (table["structure"] == "organ 7")
    levels, gaps = verdicts(table.assign(rating=np.where(poor, rating, 4)), margin=0.15)
    assert (gaps[0].non_inferior, gaps[0].worst_structure) == (True, "organ 7")
    assert levels["model"].worst_structure == "organ 7"
    assert [gap.structure for gap in gaps if gap.inferior] == ["organ 7"]
