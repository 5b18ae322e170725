import math

import numpy as np
import pytest
import torch

from segmentation.errors import SegmentationError
from segmentation.models.device import Device, choose_device
from segmentation.models.losses import LOSS_FUNCTIONS
from segmentation.models.network import UNet, new_network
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


def sampled(samples, array, tile_voxels=0):
    return [found[0] for found in Sampler(samples, CPU, tile_voxels).probabilities(array, [0])]


def batch_of(image, mask, plan, recipe):
    example = example_of(lambda: image[None], lambda: np.packbits(mask[None], axis=0), [True])
    return draw_batch([example], plan, recipe, np.random.default_rng(0), CPU.place)[:2]


def noise(*shape):
    return np.random.default_rng(0).standard_normal((1, *shape), dtype=np.float32)


@pytest.mark.parametrize("device", DEVICES)
def test_folding_keeps_the_networks_result(network, device):
    masks, x = network.draw_masks(1, np.random.default_rng(1)), torch.from_numpy(noise(8, 20, 16))
    expected = network(x[None], masks)
    folded = network.folded(choose_device(device, full_precision=True))
    assert expected.std() > 0.05
    assert not any(isinstance(part, torch.nn.BatchNorm3d) for part in folded.modules())
    torch.testing.assert_close(folded(x[None].to(device), masks).cpu(), expected, atol=1e-4, rtol=0)


def test_dropout_removes_a_fifth_of_the_feature_maps_after_every_convolution(network):
    masks = network.draw_masks(500, np.random.default_rng(0))
    assert len(masks) == 10
    factors = torch.cat([mask.flatten() for mask in masks.values()])
    assert factors.unique().tolist() == [0, 1.25]
    assert (factors == 0).float().mean() == pytest.approx(0.2, abs=0.01)


def test_tiles_give_what_the_whole_volume_gives(network):
    samples, array = draw_samples([network], RECIPE, 0), noise(9, 30, 201)
    assert len(tile_spans(array.shape[1:], network, 30_000)) > 2
    whole = sampled(samples, array)
    tiled = sampled(samples, array, 30_000)
    np.testing.assert_allclose(tiled, whole, atol=1e-5)
    assert np.abs(whole[0] - whole[1]).max() > 1e-2


def test_a_mirrored_sample_is_mirrored_back(network):
    array = noise(8, 16, 16)
    mirrored = sampled([Sample(network, {}, (0, 2))], array)[0]
    expected = network(torch.from_numpy(array)[None].flip(2, 4), {}).sigmoid()[0, 0].flip(0, 2)
    np.testing.assert_allclose(mirrored, expected, atol=1e-5)


def test_samples_that_go_through_together_equal_those_that_go_alone(network):
    samples, array = draw_samples([network], RECIPE, 0), noise(5, 20, 21)
    samples[2] = Sample(network, samples[2].masks, (1, 2))
    alone = [sampled([one], array)[0] for one in samples]
    np.testing.assert_allclose(sampled(samples, array), alone, atol=1e-5)


def test_each_network_of_an_ensemble_gives_its_own_sample(network):
    other, array = new_network(small_plan(), RECIPE, 1).eval(), noise(8, 16, 16)
    _, found = sampled([Sample(other, {}), Sample(network, {})], array)
    expected = network(torch.from_numpy(array)[None], {}).sigmoid()[0, 0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def starve(monkeypatch, most_voxels):
    run = UNet.forward

    def limited(self, x, masks):
        if x[:, 0].numel() > most_voxels:
            torch.empty(2**60, dtype=torch.uint8)  # the allocator's own error
        return run(self, x, masks)

    monkeypatch.setattr(UNet, "forward", limited)


def test_running_out_of_memory_retries_with_smaller_tiles(network, monkeypatch):
    samples, array = draw_samples([network], RECIPE, 0), noise(8, 16, 300)
    expected = sampled(samples, array)
    starve(monkeypatch, 15_000)
    np.testing.assert_allclose(sampled(samples, array), expected, atol=1e-5)


def test_too_little_memory_for_any_tile_is_a_clear_error(network, monkeypatch):
    starve(monkeypatch, 0)
    with pytest.raises(SegmentationError, match="too little free memory"):
        sampled([Sample(network, {})], noise(8, 16, 300))


def test_losses_follow_their_formulas():
    logits = torch.logit(torch.tensor([[0.8, 0.4]]))
    target = torch.tensor([[1.0, 0.0]])
    dice = 1 - 2 * 0.8 / (1.2 + 1 + 1)
    expected = {
        "dice": dice,
        "weighted-ce": -(3.0 * math.log(120 / 121) + 0.1 * math.log(1 / 21)) / 2,  # odds times 30
        "dice-ce": dice - (math.log(0.8) + math.log(0.6)) / 2,
    }
    found = {name: loss(logits, target).item() for name, loss in LOSS_FUNCTIONS.items()}
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_box_is_zero_beyond_the_array():
    box = cut(np.arange(1.0, 4).reshape(1, 1, 1, 3), (0, -1, 1), (1, 2, 3))
    assert box.tolist() == [[[[0, 0, 0], [2, 3, 0]]]]


@pytest.mark.parametrize("augmentation", ["left-right", "full"])
def test_patches_favour_the_foreground_and_keep_image_and_mask_together(augmentation):
    mask = blob(0, (80, 70, 30)).references["ball"].array.T
    plan = small_plan(batch=60, patch=[24, 16, 8])
    images, masks = batch_of(
        mask * np.float32(4), mask, plan, RECIPE.changed(augmentation=augmentation)
    )
    assert images.shape == masks.shape == (60, 1, 8, 16, 24)
    assert (masks.flatten(1).sum(1) > 0).float().mean() > 0.55  # by chance alone, under 0.2
    assert images[masks > 0.9].min() > 1.5 > images[masks < 0.1].max()


@pytest.mark.parametrize("lesion_crops", [False, True])
def test_the_default_recipe_mirrors_lesion_crops_and_never_anatomy(network, lesion_crops):
    left = np.zeros((8, 16, 24), bool)
    left[2:6, 5:11, 3:7] = True
    plan = small_plan(batch=40, patch=[24, 16, 8], lesion_crops=lesion_crops)
    _, masks = batch_of(left.astype(np.float32), left, plan, recipe_named("default"))
    assert bool(masks[..., 17:].any()) == lesion_crops
    samples = draw_samples([network], recipe_named("default"), 0, lesion_crops=lesion_crops)
    assert any(sample.mirror for sample in samples) == lesion_crops


def test_the_edges_of_a_lesion_crop_do_not_tell_where_the_lesion_is():
    mask = np.zeros((8, 24, 24), bool)
    mask[3:5, 11:13, 11:13] = True
    plan = small_plan(batch=60, patch=[32, 32, 8], lesion_crops=True)
    images, masks = batch_of(np.ones(mask.shape, np.float32), mask, plan, recipe_named())
    middles = [
        [part.nonzero().float().mean(0) for part in pair]
        for pair in zip(images, masks, strict=True)
    ]
    assert sum((image - lesion)[2:].norm() > 2 for image, lesion in middles) > 10
    assert plan.channels == 1


def test_the_weighted_loss_is_least_at_the_true_probability():
    target, logits = (torch.arange(10) < 3).float()[None], torch.linspace(-5, 5, 1001)
    losses = [LOSS_FUNCTIONS["weighted-ce"](logit.expand(1, 10), target) for logit in logits]
    assert logits[np.argmin(losses)].sigmoid() == pytest.approx(0.3, abs=0.005)
