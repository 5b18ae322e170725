import math

import numpy as np
import pytest
import torch

from segmentation.errors import SegmentationError
from segmentation.models import sampling
from segmentation.models.device import Device, choose_device
from segmentation.models.folding import FoldedNetwork
from segmentation.models.losses import LOSS_FUNCTIONS
from segmentation.models.network import new_network
from segmentation.models.patches import cut, draw_batch, example_of
from segmentation.models.recipes import recipe_named
from segmentation.models.sampling import Sample, Sampler, draw_samples, tile_spans
from tests.segmentation.models.blobs import blob, small_plan

CPU = Device(torch.device("cpu"), torch.float32)
RECIPE = recipe_named("lung-ct-2020", samples=3)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture
def network():
    """Untrained, but with normalisation that does something."""
    network = new_network(small_plan(), RECIPE, 0).eval().requires_grad_(False)
    torch.manual_seed(0)
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm3d):
            norm.running_mean.normal_(0, 0.1)
            norm.running_var.uniform_(0.1, 0.4)
            norm.weight.normal_(1, 0.3)
            norm.bias.normal_(0, 0.3)
    return network


def noise(*shape):
    return np.random.default_rng(0).standard_normal((1, *shape), dtype=np.float32)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("prune", [False, True])
def test_folding_keeps_the_networks_result(network, prune, device):
    masks, x = network.draw_masks(1, np.random.default_rng(1)), torch.from_numpy(noise(8, 20, 16))
    expected = network(x[None], masks)[0, 0]
    folded = FoldedNetwork(network, masks, choose_device(device, full_precision=True), prune=prune)
    assert expected.std() > 0.05
    found = folded(folded.opening(x[None].to(device)))
    torch.testing.assert_close(found.cpu(), expected, atol=1e-4, rtol=0)


def test_dropout_removes_a_fifth_of_the_feature_maps_after_every_convolution(network):
    masks = network.draw_masks(500, np.random.default_rng(0))
    assert len(masks) == 10
    factors = torch.cat([mask.flatten() for mask in masks.values()])
    assert factors.unique().tolist() == [0, 1.25]
    assert (factors == 0).float().mean() == pytest.approx(0.2, abs=0.01)


def test_tiles_give_what_the_whole_volume_gives(network):
    samples, array = draw_samples([network], RECIPE, 0), noise(9, 30, 201)
    assert len(tile_spans(array.shape[1:], network, 30_000)) > 2
    whole = list(Sampler(samples, CPU).probabilities(array))
    tiled = list(Sampler(samples, CPU, 30_000).probabilities(array))
    np.testing.assert_allclose(tiled, whole, atol=1e-5)
    assert np.abs(whole[0] - whole[1]).max() > 1e-2


def test_a_mirrored_sample_is_mirrored_back(network):
    array = noise(8, 16, 16)
    mirrored = next(Sampler([Sample(network, {}, (0, 2))], CPU).probabilities(array))
    expected = network(torch.from_numpy(array)[None].flip(2, 4), {}).sigmoid()[0, 0].flip(0, 2)
    np.testing.assert_allclose(mirrored, expected, atol=1e-5)


@pytest.mark.parametrize("tile_voxels", [10**6, 100_000])
def test_skipping_what_is_not_wanted_leaves_the_rest_as_it_was(network, monkeypatch, tile_voxels):
    array = noise(20, 61, 123)
    middle = (np.array(array.shape[1:]) - 1) / 2
    wanted = np.linalg.norm(np.indices(array.shape[1:]).T / middle - 1, axis=-1).T < 1.02
    wanted[:, 40:, :70] = False
    samples = draw_samples([network], RECIPE, 0)
    samples[2] = Sample(network, samples[2].masks, (1, 2))
    expected = [next(Sampler([s], CPU).probabilities(array)) * wanted for s in samples]
    monkeypatch.setattr(sampling, "SPARE_ABOVE_VOXELS", 0)
    found = list(Sampler(samples, CPU, tile_voxels).probabilities(array, wanted))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_each_network_of_an_ensemble_runs_its_own_first_layer(network):
    other, array = new_network(small_plan(), RECIPE, 1).eval(), noise(8, 16, 16)
    _, found = Sampler([Sample(other, {}), Sample(network, {})], CPU).probabilities(array)
    expected = network(torch.from_numpy(array)[None], {}).sigmoid()[0, 0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def starve(monkeypatch, most_voxels):
    run = FoldedNetwork.__call__

    def limited(self, x, boxes):
        if x[0, 0].numel() > most_voxels:
            torch.empty(2**60, dtype=torch.uint8)  # the allocator's own error
        return run(self, x, boxes)

    monkeypatch.setattr(FoldedNetwork, "__call__", limited)


def test_running_out_of_memory_retries_with_smaller_tiles(network, monkeypatch):
    samples, array = draw_samples([network], RECIPE, 0), noise(8, 16, 300)
    expected = list(Sampler(samples, CPU).probabilities(array))
    starve(monkeypatch, 15_000)
    np.testing.assert_allclose(
        list(Sampler(samples, CPU).probabilities(array)), expected, atol=1e-5
    )


def test_too_little_memory_for_any_tile_is_a_clear_error(network, monkeypatch):
    starve(monkeypatch, 0)
    with pytest.raises(SegmentationError, match="too little free memory"):
        list(Sampler([Sample(network, {})], CPU).probabilities(noise(8, 16, 300)))


def test_losses_follow_their_formulas():
    logits = torch.logit(torch.tensor([[0.8, 0.4]]))
    target = torch.tensor([[1.0, 0.0]])
    dice = 1 - 2 * 0.8 / (1.2 + 1 + 1)
    expected = {
        "dice": dice,
        "weighted-ce": -(3.0 * math.log(0.8) + 0.1 * math.log(0.6)) / 2,
        "dice-ce": dice - (math.log(0.8) + math.log(0.6)) / 2,
    }
    found = {name: loss(logits, target).item() for name, loss in LOSS_FUNCTIONS.items()}
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_box_is_zero_beyond_the_array():
    box = cut(np.arange(1.0, 4).reshape(1, 1, 1, 3), (0, -1, 1), (1, 2, 3))
    assert box.tolist() == [[[[0, 0, 0], [2, 3, 0]]]]


@pytest.mark.parametrize("augmentation", ["left-right", "full"])
def test_patches_favour_the_foreground_and_keep_image_and_mask_together(augmentation):
    mask = blob(0, (80, 70, 30)).reference.array.T
    example = example_of(lambda: np.stack([mask * 4, mask]).astype(np.float32))
    plan = small_plan(batch=60, patch=[24, 16, 8])
    images, masks = draw_batch(
        [example], plan, RECIPE.changed(augmentation=augmentation), np.random.default_rng(0)
    )
    assert images.shape == masks.shape == (60, 1, 8, 16, 24)
    assert (masks.flatten(1).sum(1) > 0).float().mean() > 0.55  # by chance alone, under 0.2
    assert images[masks > 0.9].min() > 1.5 > images[masks < 0.1].max()


@pytest.mark.parametrize("lesion_crops", [False, True])
def test_the_default_recipe_mirrors_lesion_crops_and_never_anatomy(network, lesion_crops):
    left = np.zeros((2, 8, 16, 24), np.float32)
    left[:, 2:6, 5:11, 3:9] = 1
    plan = small_plan(batch=40, patch=[24, 16, 8], lesion_crops=lesion_crops)
    _, masks = draw_batch(
        [example_of(lambda: left)], plan, recipe_named("default"), np.random.default_rng(0)
    )
    assert bool(masks[..., 14:].any()) == lesion_crops
    samples = draw_samples([network], recipe_named("default"), 0, lesion_crops=lesion_crops)
    assert any(sample.mirror for sample in samples) == lesion_crops
