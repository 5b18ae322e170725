import numpy as np
import pytest
from scipy import integrate, special, stats

from analysis.report.compose import compose
from analysis.report.html import fragment
from analysis.statistics.analyse import analyse
from analysis.statistics.ordinal_fit import fit_ordinal
from analysis.statistics.ordinal_likelihood import Likelihood
from tests.analysis.peers import from_matrix
from tests.analysis.simulated_ratings import SPREAD, grades, planted_thresholds, study


def small_panel(items=40):
    generator = np.random.default_rng(0)
    item, reader = np.divmod(np.arange(items * 3), 3)
    quality = SPREAD * generator.normal(size=items)
    return item, reader, grades(generator, quality[item], planted_thresholds(3)[reader]) - 1


def test_planted_thresholds_are_recovered():
    model = analyse(study(cases=3000, readers=4, patients=600, sets=1)).ratings.thresholds
    assert [one.reader for one in model.readers] == ["R04", "R03", "R02", "R01"]
    fitted = [[t.value for t in one.thresholds] for one in model.readers[::-1]]
    np.testing.assert_allclose(fitted, planted_thresholds(4), atol=0.25)
    assert model.quality_spread.value == pytest.approx(SPREAD, abs=0.1)


def test_many_readers_who_agree_well_get_a_grid_that_is_fine_enough():
    generator = np.random.default_rng(0)
    item, reader = np.divmod(np.arange(300 * 30), 30)
    quality = 7 * stats.norm.ppf((np.arange(300) + 0.5) / 300)
    level = grades(generator, quality[item], np.array([-6, 0, 6])) - 1
    fit = fit_ordinal(item, reader, level).without_each(np.arange(300) % 20)
    np.testing.assert_allclose(fit.thresholds[0].mean(axis=0), [-6, 0, 6], atol=0.3)


def test_readers_with_equal_thresholds_owe_them_no_disagreement():
    model = analyse(study(cases=600, patients=100, strictness=0)).ratings.thresholds
    assert model.share_of_disagreement.value < 0.01


def test_readers_who_differ_only_in_strictness_owe_them_most():
    quality = np.linspace(0.5, 5.5, 80)
    matrix = np.column_stack([quality, quality - 1]).round().clip(1, 4).astype(int)
    model = from_matrix(matrix.tolist()).ratings.thresholds
    assert model.readers[0].reader == "B"
    assert model.share_of_disagreement.value > 0.6


def test_a_grade_that_a_reader_never_gave_leaves_a_finite_threshold_without_an_interval():
    model = from_matrix([(1, 2), (2, 2), (3, 4), (4, 3), (2, 3), (4, 4)] * 4).ratings.thresholds
    lenient = model.readers[1]
    assert (lenient.reader, lenient.unused) == ("B", ["1"])
    assert -20 < lenient.thresholds[0].value < lenient.thresholds[1].value
    assert lenient.thresholds[0].low is None


def test_items_rated_once_do_not_make_a_reader_look_strict():
    shared = [(1, 2), (2, 1), (3, 4), (4, 3), (2, 3), (3, 2)] * 3
    model = from_matrix(shared + [(1, None)] * 50).ratings.thresholds
    assert model.readers[0].strictness.value == pytest.approx(0, abs=1e-3)


def test_the_report_says_when_groups_of_readers_share_no_items():
    assert "share no items" in fragment(compose(analyse(study(sets=2))))
    assert "share no items" not in fragment(compose(analyse(study(sets=1))))


def test_the_likelihood_equals_adaptive_integration():
    item, reader, level = small_panel(5)
    level[:4] = range(4)
    edges = np.pad(planted_thresholds(3), ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))

    def density(quality, rows):
        below = special.expit(edges - quality)
        chances = np.diff(below)[reader[rows], level[rows]]
        return chances.prod() * stats.norm.pdf(quality, scale=2)

    expected = sum(np.log(integrate.quad(density, -20, 20, (item == n,))[0]) for n in range(5))
    found = Likelihood(item, reader, level, 61).posterior(np.append(planted_thresholds(3), 2))[0]
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_information_is_the_curvature_of_the_likelihood():
    model, at = Likelihood(*small_panel(), 61), np.append(planted_thresholds(3), 1.3)

    def value(step):
        return model.posterior(at + step)[0]

    steps = 1e-3 * np.eye(len(at))
    curvature = [
        [(value(a + b) - value(a - b) - value(b - a) + value(-a - b)) / 4e-6 for a in steps]
        for b in steps
    ]
    posterior = model.posterior(at)[1]
    found = model.information(at, posterior, model.item_gradients(at, posterior))
    np.testing.assert_allclose(found, -np.array(curvature), atol=2e-3)


def test_one_step_replicates_are_close_to_refits():
    item, reader, level = small_panel(200)
    fit = fit_ordinal(item, reader, level).without_each(np.arange(200) // 10)
    kept = item < 190
    refit = fit_ordinal(item[kept], reader[kept], level[kept]).without_each(np.arange(190) // 10)
    moved = refit.thresholds[0] - fit.thresholds[0]
    assert np.abs(fit.thresholds[-1] - refit.thresholds[0]).max() < 0.2 * np.abs(moved).max()
