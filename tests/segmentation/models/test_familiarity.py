import numpy as np
import pytest

from segmentation.models.cases import CaseData
from segmentation.models.familiarity import learn_familiar
from segmentation.models.prediction import Predictor
from segmentation.volume import Volume
from tests.segmentation.models.blobs import blob, case_of, small_plan


def scan(seed):
    """Standardised, with a bright organ in one corner."""
    random = np.random.default_rng(seed)
    image = random.normal(0, 1, (1, *random.integers(18, 24, 3)))
    image[:, :8, :9, :10] += random.uniform(3, 4)
    return (image - image.mean()) / image.std()


FAMILIAR = learn_familiar(map(scan, range(30)), small_plan())


def test_new_scans_of_the_same_kind_are_familiar():
    assert not any(FAMILIAR.objection(scan(seed), ["T1"]) for seed in range(30, 60))


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        (lambda a: a[:, ::-1], "flipped head to foot"),
        (lambda a: a[:, :, ::-1], "flipped front to back"),
        (lambda a: a[..., ::-1], "flipped left to right"),
        (np.negative, "intensities of T1"),
        (lambda a: np.roll(a, 6, axis=(1, 2, 3)), "not laid out"),
        (lambda a: np.tile(a, (1, 1, 4, 1)), "far larger"),
        (lambda a: a[:, :5], "far smaller"),
    ],
)
def test_an_unfamiliar_scan_is_told_how(change, objection):
    assert objection in FAMILIAR.objection(change(scan(99)), ["T1"])


def test_one_image_given_as_two_sequences_is_unfamiliar():
    def pair(seed, noise):
        first = scan(seed)
        return np.vstack([first, first + np.random.default_rng(seed).normal(0, noise, first.shape)])

    familiar = learn_familiar((pair(seed, 0.1) for seed in range(10)), small_plan())
    assert not familiar.objection(pair(99, 0.1), ["T1", "T1c"])
    assert "same image" in familiar.objection(pair(99, 0), ["T1", "T1c"])


def test_another_sequence_is_flagged_whatever_its_predicted_dice(model):
    image = blob(99).images["FLAIR"]
    inverted = CaseData({"FLAIR": Volume(300 - image.array, image.affine)})
    [(_, found)] = Predictor(model, flag_below=0).predict_case(case_of(inverted))
    assert found.measures["unfamiliar"] and found.measures["flagged"]
    assert "intensities of FLAIR" in found.notes["flagged"]
