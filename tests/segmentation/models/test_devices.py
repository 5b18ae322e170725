"""What can be known of the GPU's path without one."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from segmentation.errors import SegmentationError
from segmentation.models import device as devices
from segmentation.models.device import Device, choose_device
from segmentation.models.network import UNet
from segmentation.models.patches import draw_batch, example_of
from segmentation.models.recipes import recipe_named
from segmentation.models.steps import Learner
from tests.segmentation.models.blobs import small_plan

CPU = Device(torch.device("cpu"), torch.float32)
IMAGE = np.ones((1, 8, 16, 16), np.float32)
EXAMPLES = [example_of(lambda: IMAGE, lambda: np.packbits(IMAGE > 0, axis=0), [True])]


def test_a_gpu_that_cannot_convolve_is_passed_over_or_refused(monkeypatch, caplog):
    def fail(full_precision):
        raise RuntimeError("CUDA error: no kernel image is available\nadvice on debugging")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_tried_gpu", fail)
    assert not choose_device().is_gpu and "no kernel image" in caplog.text
    with pytest.raises(SegmentationError, match=r"no kernel image is available\)\. Install"):
        choose_device("cuda")


def learner_with_room_for(monkeypatch, patches, message):
    forward = UNet.forward

    def limited(self, x, masks):
        if len(x) > patches:
            raise RuntimeError(message)
        return forward(self, x, masks)

    monkeypatch.setattr(UNet, "forward", limited)
    return Learner(small_plan(batch=8), recipe_named(), 0, CPU)


@pytest.mark.parametrize(
    "message",
    [
        "GET was unable to find an engine to execute this computation",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED",
    ],
)
def test_the_batch_shrinks_until_it_fits(monkeypatch, message):
    learner = learner_with_room_for(monkeypatch, 3, message)
    assert learner.step(EXAMPLES, 0, 0) > 0
    assert learner.plan.batch == 2


def test_no_room_for_one_patch_is_a_clear_error_and_other_faults_stay_as_they_are(monkeypatch):
    with pytest.raises(SegmentationError, match="too little free memory"):
        learner_with_room_for(monkeypatch, 0, "CUDA out of memory").step(EXAMPLES, 0, 0)
    with pytest.raises(RuntimeError, match="illegal"):
        learner_with_room_for(monkeypatch, 0, "illegal memory access").step(EXAMPLES, 0, 0)


def test_a_small_card_gets_smaller_steps(monkeypatch):
    def voxels(gigabytes):
        card = SimpleNamespace(total_memory=gigabytes * 2**30)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
        return Device(torch.device("cuda"), torch.float32).step_voxels

    assert 2 * voxels(2) == voxels(4) < voxels(80)


def test_tiles_take_the_same_memory_without_onednn(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    lean = CPU.tile_voxels
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    assert CPU.tile_voxels * 2150 == pytest.approx(lean * 330, rel=1e-5)


def test_augmentation_mixes_no_tensor_of_the_cpu_into_another_devices(monkeypatch):
    """The meta device computes nothing, but refuses such a mixture as a GPU does."""
    generator = torch.Generator
    monkeypatch.setattr(torch, "Generator", lambda _: generator())  # meta has none of its own
    plan, random = small_plan(batch=16, lesion_crops=True), np.random.default_rng(0)
    images, masks, _ = draw_batch(EXAMPLES, plan, recipe_named(), random, torch.device("meta"))
    assert images.is_meta and masks.is_meta
