"""One model of several structures."""

import numpy as np
import pytest
import torch

from segmentation import uncertainty
from segmentation.models.cases import CaseData
from segmentation.models.network import new_network
from segmentation.models.prediction import Predictor
from segmentation.models.recipes import recipe_named
from segmentation.volume import Volume
from tests.segmentation.models.blobs import case_of, small_plan, trained


def anatomy(seed, *, without=""):
    """A bright organ with a brighter core, and a dark organ beside them."""
    random = np.random.default_rng(seed)
    x, y = random.integers(1, 5, 2)
    masks = {name: np.zeros((20, 16, 8), bool) for name in ("organ", "core", "beside")}
    masks["organ"][x : x + 8, y : y + 9, 1:7] = True
    masks["core"][x + 2 : x + 6, y + 2 : y + 7, 2:6] = True
    masks["beside"][x + 8 : x + 14, y : y + 9, 1:7] = True
    image = 100 + 40 * masks["organ"] + 50 * masks["core"] - 50 * masks["beside"]
    image = Volume(image + random.normal(0, 4, image.shape), np.eye(4))
    return CaseData(
        {"T1": image}, {n: Volume(m, np.eye(4)) for n, m in masks.items() if n != without}
    )


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    """Most of its cases lack an outline of the core, which must not teach that there is none."""
    folder = tmp_path_factory.mktemp("structures")
    cases = [case_of(anatomy(n, without="core" * (n > 1)), str(n), "train") for n in range(6)]
    trained(folder, [*cases, case_of(anatomy(6), "6", "validation")], steps=70)
    return Predictor(folder)


def test_nested_and_neighbouring_structures_each_get_a_mask_and_a_flag(predictor):
    data = anatomy(9)
    found = {one.structure: one for _, one in predictor.predict_case(case_of(data))}
    for name, reference in data.references.items():
        mask = found[name].mask.array
        assert 2 * (mask & reference.array).sum() / (mask.sum() + reference.array.sum()) > 0.8
        assert {"u_labelled", "flagged"} < found[name].measures.keys()
    plan = predictor.description.plan
    assert (plan.within, plan.apart) == ([[1, 0]], [[0, 2], [1, 2]])


def test_structures_that_do_not_fit_in_memory_together_give_the_same_results(
    predictor, monkeypatch
):
    def measures():
        return [one.measures for _, one in predictor.predict_case(case_of(anatomy(9)))]

    together = measures()
    monkeypatch.setattr(uncertainty, "GROUP_VOXELS", 1)
    assert measures() == together


def test_probabilities_keep_structures_apart_and_nested():
    plan = small_plan(structures=["organ", "core", "beside"], apart=[[0, 2]], within=[[1, 0]])
    network = new_network(plan, recipe_named(), 0).eval().requires_grad_(False)
    network.head.weight.zero_()
    network.head.bias.copy_(torch.tensor([0.9, 0.8, 0.6]).logit())
    found = network.probabilities(torch.zeros(1, 1, 8, 16, 16), {})[0, :, 0, 0, 0]
    assert found.tolist() == pytest.approx([0.6, 0.6, 0.4])
