"""Training batches: patches drawn near the foreground, and augmented."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from segmentation.metrics.boxes import Mask
from segmentation.models.plan import Plan, holds_crops
from segmentation.models.recipes import Recipe

# Of patches that are drawn at the structure. More than a third in whole images, and the network
# sees too little healthy tissue to leave it alone.
FOREGROUND_SHARE, FOREGROUND_SHARE_IN_CROPS = 1 / 3, 2 / 3
WARPED_SHARE = 0.5
MAX_ZOOM = 1.3
TRIMMED_SHARE, TRIMMED_SHARE_IN_CROPS = 0.1, 0.35  # of each axis
MOST_TRIMMED = 0.35

# From a box's start and size, its images and then its masks.
Read = Callable[[Sequence[int], Sequence[int]], Tensor]


@dataclass(frozen=True)
class Example:
    """The arrays are (channel, z, y, x), and may be on disk."""

    images: Callable[[], NDArray[Any]]
    labels: Callable[[], NDArray[Any]]  # a bit for each structure
    outlined: Sequence[bool]  # for each structure
    foreground: Sequence[NDArray[np.intp]]  # some (z, y, x) in each structure that has any


def example_of(
    images: Callable[[], NDArray[Any]], labels: Callable[[], NDArray[Any]], outlined: Sequence[bool]
) -> Example:
    inside = (np.argwhere(mask_in(labels(), index)) for index in range(len(outlined)))
    some = [np.random.default_rng(0).permutation(one)[:2000].copy() for one in inside if len(one)]
    return Example(images, labels, outlined, some)


def mask_in(labels: NDArray[Any], structure: int) -> Mask:
    return np.asarray(labels[structure // 8] & (128 >> structure % 8) > 0)


def cut(array: NDArray[Any], start: Sequence[int], size: Sequence[int]) -> NDArray[Any]:
    """A box of every channel, zero beyond the array. Training and prediction both pad here."""
    box = np.zeros((len(array), *size), array.dtype)
    source, target = [slice(None)], [slice(None)]
    for first, length, whole in zip(start, size, array.shape[1:], strict=True):
        low, high = max(first, 0), min(first + length, whole)
        source.append(slice(low, high))
        target.append(slice(low - first, high - first))
    box[tuple(target)] = array[tuple(source)]
    return box


def draw_batch(
    examples: Sequence[Example],
    plan: Plan,
    recipe: Recipe,
    random: np.random.Generator,
    place: torch.device,
) -> tuple[Tensor, Tensor, Tensor]:
    """Images and masks (batch, channel, z, y, x), and which of the masks were outlined.

    Only the cutting is done on the CPU, and all else on `place`.
    """
    size = np.array(plan.patch[::-1])
    share = FOREGROUND_SHARE_IN_CROPS if holds_crops(plan, recipe) else FOREGROUND_SHARE
    chosen = [examples[index] for index in random.integers(len(examples), size=plan.batch)]
    patches = []
    for example in chosen:
        images, labels = example.images(), example.labels()
        low, high = np.zeros(3, np.intp), np.array(images.shape[1:])
        if recipe.augmentation == "full":
            low, high = _trimmed(high, size, plan, random)
        kept = (slice(None), *map(slice, low, high))
        voxel = None
        if example.foreground and random.random() < share:  # small structures as often as large
            voxel = (
                random.choice(example.foreground[random.integers(len(example.foreground))]) - low
            )
        start = _start(voxel, high - low, size, random)
        read = partial(_read, images[kept], labels[kept], len(plan.structures), place)
        if recipe.augmentation == "full":
            patches.append(_augmented(read, start, size, plan, random))
        else:
            patch = read(start.tolist(), size.tolist())
            patches.append(patch.flip(3) if random.random() < 0.5 else patch)
    inputs, masks = torch.stack(patches).split([plan.channels, len(plan.structures)], dim=1)
    outlined = torch.tensor([example.outlined for example in chosen])
    return inputs.contiguous(memory_format=torch.channels_last_3d), masks, outlined


def _read(
    images: NDArray[Any],
    labels: NDArray[Any],
    structures: int,
    place: torch.device,
    start: Sequence[int],
    size: Sequence[int],
) -> Tensor:
    masks = np.unpackbits(cut(labels, start, size), axis=0, count=structures)
    parts = (cut(images, start, size), masks)
    return torch.cat([torch.from_numpy(part).to(place).float() for part in parts])


def _trimmed(
    shape: NDArray[np.intp], size: NDArray[np.intp], plan: Plan, random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The corners of a small image less a part of some sides, so that its edges tell nothing."""
    share = TRIMMED_SHARE_IN_CROPS if plan.lesion_crops else TRIMMED_SHARE
    trimmed = (random.random(3) < share) & (shape < 3 * size)
    voxels = trimmed * random.integers((MOST_TRIMMED * shape).astype(int) + 1)
    low = voxels * (random.random(3) < 0.5)
    return low, low + shape - voxels


def _start(
    voxel: NDArray[np.intp] | None,
    shape: NDArray[np.intp],
    size: NDArray[np.intp],
    random: np.random.Generator,
) -> NDArray[np.intp]:
    """The patch lies within the volume, or, where that is thinner, the volume within the patch."""
    low, high = np.minimum(shape - size, 0), np.maximum(shape - size, 0)
    if voxel is None:
        return np.asarray(random.integers(low, high + 1))
    start: NDArray[np.intp] = voxel - random.integers(size // 4, size - size // 4)
    return start.clip(low, high)


def _augmented(
    read: Read,
    start: NDArray[np.intp],
    size: NDArray[np.intp],
    plan: Plan,
    random: np.random.Generator,
) -> Tensor:
    if random.random() < WARPED_SHARE:
        # Anatomy has an upright; a lesion cut out of it does not.
        patch = _warped(read, start, size, np.pi if plan.lesion_crops else 0.4, random)
    else:
        patch = read(start.tolist(), size.tolist())
        if plan.lesion_crops and size[1] == size[2] and random.random() < 0.5:
            patch = patch.transpose(2, 3)
    if plan.lesion_crops:  # Mirrored anatomy would teach that the left kidney is the right one.
        patch = patch.flip([axis for axis in (1, 2, 3) if random.random() < 0.5])
    for image, intensity in zip(patch, plan.intensities, strict=False):
        strength = 0.05 if intensity.window else 0.15
        gain, offset = random.normal(0, strength, 2)
        change = image * gain + offset
        if random.random() < 0.2:
            generator = torch.Generator(image.device).manual_seed(int(random.integers(2**62)))
            change += torch.empty_like(image).normal_(
                0, random.uniform(0, 0.15), generator=generator
            )
        image += change * (image != 0)  # padding and background stay at zero
    return patch


def _warped(
    read: Read,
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
    source = read((start - around).tolist(), (size + 2 * around).tolist())
    theta = np.zeros((1, 2, 3), np.float32)
    theta[0, :, :2] = turn * plane / (plane + 2 * margin)[:, None]
    matrix = torch.from_numpy(theta).to(source.device)
    grid = functional.affine_grid(matrix, [1, 1, *size[1:].tolist()], False)
    warped = functional.grid_sample(source.flatten(0, 1)[None], grid, align_corners=False)
    return warped.view(len(source), *size.tolist())
