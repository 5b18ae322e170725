"""Training batches: patches drawn near the foreground, and augmented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from segmentation.models.plan import Plan, holds_crops
from segmentation.models.recipes import Recipe

# Of patches that are drawn at the structure. More than a third in whole images, and the network
# sees too little healthy tissue to leave it alone.
FOREGROUND_SHARE, FOREGROUND_SHARE_IN_CROPS = 1 / 3, 2 / 3
WARPED_SHARE = 0.5
MAX_ZOOM = 1.3


@dataclass(frozen=True)
class Example:
    """`open` gives (channel, z, y, x) with the mask as the last channel; it may be on disk."""

    open: Callable[[], NDArray[Any]]
    foreground: NDArray[np.intp]  # some (z, y, x) inside the mask


def example_of(open_array: Callable[[], NDArray[Any]]) -> Example:
    inside = np.argwhere(open_array()[-1] > 0.5)
    chosen = np.random.default_rng(0).permutation(len(inside))[:2000]
    return Example(open_array, inside[chosen])


def cut(array: NDArray[Any], start: Sequence[int], size: Sequence[int]) -> Tensor:
    """A box of every channel, zero beyond the array. Training and prediction both pad here."""
    box = torch.zeros((len(array), *size))
    source, target = [slice(None)], [slice(None)]
    for first, length, whole in zip(start, size, array.shape[1:], strict=True):
        low, high = max(first, 0), min(first + length, whole)
        source.append(slice(low, high))
        target.append(slice(low - first, high - first))
    box.numpy()[tuple(target)] = array[tuple(source)]
    return box


def draw_batch(
    examples: Sequence[Example], plan: Plan, recipe: Recipe, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Images and masks, each (batch, channel, z, y, x)."""
    size = np.array(plan.patch[::-1])
    share = FOREGROUND_SHARE_IN_CROPS if holds_crops(plan, recipe) else FOREGROUND_SHARE
    patches = []
    for index in random.integers(len(examples), size=plan.batch):
        array = examples[index].open()
        start = _start(examples[index].foreground, np.array(array.shape[1:]), size, share, random)
        if recipe.augmentation == "full":
            patches.append(_augmented(array, start, size, plan, random))
        else:
            patch = cut(array, start.tolist(), size.tolist())
            patches.append(patch.flip(3) if random.random() < 0.5 else patch)
    batch = torch.stack(patches)
    return batch[:, :-1].contiguous(memory_format=torch.channels_last_3d), batch[:, -1:]


def _start(
    foreground: NDArray[np.intp],
    shape: NDArray[np.intp],
    size: NDArray[np.intp],
    foreground_share: float,
    random: np.random.Generator,
) -> NDArray[np.intp]:
    """The patch lies within the volume, or, where that is thinner, the volume within the patch."""
    low, high = np.minimum(shape - size, 0), np.maximum(shape - size, 0)
    if not len(foreground) or random.random() > foreground_share:
        return np.asarray(random.integers(low, high + 1))
    voxel = foreground[random.integers(len(foreground))]
    start: NDArray[np.intp] = voxel - random.integers(size // 4, size - size // 4)
    return start.clip(low, high)


def _augmented(
    array: NDArray[Any],
    start: NDArray[np.intp],
    size: NDArray[np.intp],
    plan: Plan,
    random: np.random.Generator,
) -> Tensor:
    if random.random() < WARPED_SHARE:
        # Anatomy has an upright; a lesion cut out of it does not.
        patch = _warped(array, start, size, np.pi if plan.lesion_crops else 0.4, random)
    else:
        patch = cut(array, start.tolist(), size.tolist())
        if plan.lesion_crops and size[1] == size[2] and random.random() < 0.5:
            patch = patch.transpose(2, 3)
    if plan.lesion_crops:  # Mirrored anatomy would teach that the left kidney is the right one.
        patch = patch.flip([axis for axis in (1, 2, 3) if random.random() < 0.5])
    for image, intensity in zip(patch, plan.intensities, strict=False):
        strength = 0.05 if intensity.window else 0.15
        gain, offset = random.normal(0, strength, 2)
        change = image * gain + offset
        if random.random() < 0.2:
            noise = random.standard_normal(image.shape, dtype=np.float32)
            change += torch.from_numpy(noise) * random.uniform(0, 0.15)
        image += change * (image != 0)  # padding and background stay at zero
    return patch


def _warped(
    array: NDArray[Any],
    start: NDArray[np.intp],
    size: NDArray[np.intp],
    max_angle: float,
    random: np.random.Generator,
) -> Tensor:
    """Rotated and zoomed in the axial plane, where all slices share one 2D sampling grid."""
    angle = random.uniform(-max_angle, max_angle)
    zoom = MAX_ZOOM ** random.uniform(-1, 1)
    cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]])
    plane = size[:0:-1]  # (x, y), as the sampling grid has it
    margin = np.ceil((np.abs(turn) @ plane - plane) / 2).clip(0).astype(int) + 1
    around = np.array([0, *margin[::-1]])
    source = cut(array, (start - around).tolist(), (size + 2 * around).tolist())
    theta = np.zeros((1, 2, 3), np.float32)
    theta[0, :, :2] = turn * plane / (plane + 2 * margin)[:, None]
    grid = functional.affine_grid(torch.from_numpy(theta), [1, 1, *size[1:].tolist()], False)
    warped = functional.grid_sample(source.flatten(0, 1)[None], grid, align_corners=False)
    return warped.view(len(array), *size.tolist())
