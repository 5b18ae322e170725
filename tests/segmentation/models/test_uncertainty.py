import math

import numpy as np
import pytest
from scipy.stats import spearmanr

from segmentation import uncertainty
from segmentation.models.correlation import spearman
from segmentation.models.quality import CALIBRATED_MEASURES, calibrate
from segmentation.models.recipes import RECIPES


def line(*values, dtype=np.float32):
    return np.array([[values]], dtype)


def tally(*samples):
    result = uncertainty.Tally((1, 1, len(samples[0])))
    for sample in samples:
        result.add(line(*sample))
    return result


def test_one_samples_uncertainty_is_its_nearness_to_a_half():
    _, doubt, _ = tally([0, 0.25, 0.5, 0.9]).finish()
    assert doubt.ravel() == pytest.approx([0, 0.5, 1, 0.2])


def test_several_samples_give_the_papers_term_and_the_full_entropy():
    mean, doubt, entropy = tally([0.5, 0, 1], [0.25, 0, 1]).finish()
    first = -(0.5 * math.log(0.5) + 0.25 * math.log(0.25)) / 2
    second = -(0.5 * math.log(0.5) + 0.75 * math.log(0.75)) / 2
    assert mean.ravel() == pytest.approx([0.375, 0, 1])
    assert doubt.ravel() == pytest.approx([first, 0, 0])
    assert entropy.ravel() == pytest.approx([first + second, 0, 0])


def test_the_spread_of_samples():
    spread = tally([1, 0, 0, 0], [1, 0.5, 0, 0], [0.4, 1, 1, 1]).spread()  # volumes 1, 2 and 3
    assert spread == pytest.approx(
        {
            "volume_dispersion": (2 / 3) / 3,
            "volume_cv": math.sqrt(2 / 3) / 3,
            "pairwise_dice": (2 / 3 + 0 + 2 / 5) / 3,
        }
    )


def test_empty_samples_agree():
    assert tally([0, 0], [0, 0]).spread()["pairwise_dice"] == 1


def test_uncertainty_by_kind_of_error():
    mask, reference = line(1, 1, 1, 0, dtype=bool), line(1, 1, 0, 0, dtype=bool)
    assert uncertainty.over_errors(line(0.125, 0.375, 0.5, 1), mask, reference) == {
        "u_true_positive": 0.25,
        "u_false_positive": 0.5,
        "u_false_negative": None,
    }


def test_expected_dice():
    found = uncertainty.expected_dice(line(1, 0.5, 0.25), line(1, 1, 0, dtype=bool))
    assert found == pytest.approx(2 * 1.5 / (2 + 1.75))


@pytest.mark.parametrize("brightness", [3, -3])
def test_a_plain_square_with_a_like_neighbour(brightness):
    mask = np.zeros((1, 8, 8), bool)
    mask[0, 2:6, 2:6] = True
    image = brightness * mask.astype(np.float32)
    image[0, 0, 3] = brightness
    assert uncertainty.appearance(image, mask) == pytest.approx(
        {"rim_share": 12 / 16, "rim_contrast": 3, "intensity_dice": 32 / 33, "heterogeneity": 0}
    )


def rows(count, seed=0, noise=0.0):
    random, made = np.random.default_rng(seed), []
    for index in range(count):
        row = {name: random.random() for name in (*CALIBRATED_MEASURES, "volume_dispersion")}
        row["pairwise_dice"] = random.uniform(0.9, 1)
        dice = 3 * row["pairwise_dice"] - 0.1 * row["u_labelled"] - 2 + random.normal(0, noise)
        made.append(row | {"patient": str(index), "dice": dice})
    return made


def test_the_papers_regression_recovers_a_linear_law_and_flags_below_the_acceptable_dice():
    model, _ = calibrate(rows(20), RECIPES["lung-ct-2020"])
    expected = {"volume_dispersion": 0, "pairwise_dice": 3, "u_labelled": -0.1}
    assert model.weights == pytest.approx(expected, abs=1e-9)
    for row in rows(20, seed=1):
        assert model.assess(row)[0]["flagged"] == (row["dice"] < 0.8)


def test_the_default_flag_catches_nine_in_ten_new_poor_cases():
    model, _ = calibrate(rows(400, noise=0.06), RECIPES["default"])
    new = rows(2000, seed=1, noise=0.06)
    flagged = np.array([model.assess(row)[0]["flagged"] for row in new])
    poor = np.array([row["dice"] < 0.8 for row in new])
    assert flagged[poor].mean() == pytest.approx(0.9, abs=0.05)
    assert flagged[~poor].mean() < 0.5


def test_validation_cases_are_assessed_without_their_own_dice():
    given = rows(40)
    truth, given[0]["dice"] = given[0]["dice"], 0.6
    assert calibrate(given, RECIPES["lung-ct-2020"])[1][0][0]["predicted_dice"] == pytest.approx(
        truth
    )


def test_further_cases_help_to_fit_predicted_dice():
    validation, new = rows(12, noise=0.08), rows(1000, seed=1, noise=0.08)
    training = [row | {"patient": f"t{n}"} for n, row in enumerate(rows(400, seed=2, noise=0.08))]
    validation = [row | {"dice": row["dice"] + 0.05} for row in validation]
    alone, _ = calibrate(validation, RECIPES["default"])
    joined, assessed = calibrate(validation, RECIPES["default"], [training])

    def rho(model):
        return spearmanr([model.predict(r) for r in new], [r["dice"] for r in new]).statistic

    assert rho(joined) > rho(alone)
    assert len(assessed) == len(validation)


def test_an_empty_prediction_is_flagged_whatever_the_line():
    model, _ = calibrate(rows(20), RECIPES["lung-ct-2020"].changed(acceptable_dice=0))
    empty = {"volume_dispersion": 0, "pairwise_dice": 1, "u_labelled": None}
    assert model.assess(empty)[0] == {"predicted_dice": 0, "flagged": True}


def test_a_mask_that_vanishes_on_the_networks_grid_does_not_stop_calibration():
    given = rows(20)
    given[3] |= dict.fromkeys(CALIBRATED_MEASURES[3:])
    assert calibrate(given, RECIPES["default"])[1][3][0]["flagged"]


@pytest.mark.parametrize(("dice", "predicted"), [(0.4, 0.45), (0.95, 0.9)])
def test_with_too_few_cases_to_fit_an_overconfident_model_is_still_marked_down(dice, predicted):
    given = [row | {"expected_dice": 0.8, "dice": dice} for row in rows(3)]
    model, _ = calibrate(given, RECIPES["default"])
    assert "there were 3" in model.note
    assert model.predict({"expected_dice": 0.9}) == pytest.approx(predicted)


def unrelated(count, mean, seed):
    random = np.random.default_rng([seed, 1])
    return [row | {"dice": random.normal(mean, 0.02)} for row in rows(count, seed)]


def test_a_predicted_dice_that_foretells_nothing_is_withheld():
    models = [calibrate(unrelated(34, 0.88, seed), RECIPES["default"])[0] for seed in range(10)]
    assert sum(model.foretells for model in models) <= 1
    model, new = next(model for model in models if not model.foretells), rows(1)[0]
    assert "withheld" in model.note and "95% CI" in model.evidence
    assert model.assess(new)[0] == {"predicted_dice": None, "flagged": False}
    assert model.assess(new | {"pairwise_dice": 0.5})[0]["flagged"]


def test_a_poor_model_whose_dice_cannot_be_foretold_flags_every_case():
    given = [row | {"dice": 0.5} for row in rows(20)]
    _, assessed = calibrate(given, RECIPES["default"])
    assert all(measures["flagged"] for measures, _ in assessed)


def test_the_interval_of_a_correlation_counts_patients_and_not_their_visits():
    given = rows(150, noise=0.3)
    once, thrice = (spearman(given * n, "pairwise_dice", "dice", interval=True) for n in (1, 3))
    # Bonett and Wright's approximation, for independent cases.
    half = 1.96 * math.sqrt((1 + once.rho**2 / 2) / 147)
    expected = np.tanh(np.arctanh(once.rho) + np.array([-half, half]))
    assert (once.low, once.high) == pytest.approx(expected, abs=0.03)
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))
