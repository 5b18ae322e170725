"""From a case's images to what the network sees. Training and prediction share all of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.errors import SegmentationError
from segmentation.geometry import image_on_grid, mask_on_grid, to_ras
from segmentation.metrics.boxes import EMPTY, bounding_box, enclosing
from segmentation.models.cases import CaseData
from segmentation.models.plan import Fingerprint, Intensity, Plan
from segmentation.volume import Grid, Volume

MAX_VOXELS = 512 * 512 * 1024
# Interpolation blurs outlines, so an axis is resampled only beyond these ratios to the plan.
IN_PLANE_TOLERANCE = 1.55
SLICE_TOLERANCE = 2.1
AIR_BELOW_HU = -500


@dataclass(frozen=True)
class Prepared:
    array: NDArray[np.float32]  # (channel, z, y, x)
    grid: Grid  # of `array[channel].T`
    outside: NDArray[np.bool_] | None  # (z, y, x): beyond the brain, where nothing is predicted


def prepare(data: CaseData, plan: Plan) -> Prepared:
    images = pick_sequences(data.images, plan.sequences)
    for name, image, intensity in zip(plan.sequences, images, plan.intensities, strict=True):
        if intensity.window and intensity.window[0] < AIR_BELOW_HU and image.array.min() >= 0:
            raise SegmentationError(
                f'The model needs CT in Hounsfield units, but "{name}" has no value below 0.'
            )
    body = None
    if plan.background == "outside-brain":
        from segmentation.models import brain  # SimpleITK is slow to load

        images, body = brain.align_and_extract(images, data.brain)
    elif plan.background == "zero":
        body = Volume(images[0].array != 0, images[0].affine)
    grid = network_grid(images[0].grid, plan.spacing_mm, body)
    images = [image_on_grid(image, grid) for image in images]
    if body is not None:
        body = mask_on_grid(body, grid)
        if plan.background == "outside-brain":
            images = [brain.correct_bias(image, body) for image in images]
    outside = None if body is None else ~body.array.T
    array = np.empty((plan.channels, *grid.shape[::-1]), np.float32)
    for channel, image, intensity in zip(array, images, plan.intensities, strict=False):
        channel[...] = image.array.T
        _standardise(channel, intensity, outside)
    if plan.place_in_crop:
        array[-3], array[-2], array[-1] = _place_in_crop(grid)
    return Prepared(array, grid, outside if plan.background == "outside-brain" else None)


def labels_of(data: CaseData, structures: Sequence[str], grid: Grid) -> NDArray[np.uint8]:
    """(byte, z, y, x), with a bit for each structure, as `np.packbits` orders them."""
    labels = np.zeros((-(-len(structures) // 8), *grid.shape[::-1]), np.uint8)
    for index, name in enumerate(structures):
        if name in data.references:
            labels[index // 8][mask_on_grid(data.references[name], grid).array.T] |= (
                128 >> index % 8
            )
    return labels


def pick_sequences(images: Mapping[str, Volume], sequences: Sequence[str]) -> list[Volume]:
    """In the order asked for, whatever their capitals, with axes in RAS order."""
    require_sequences(list(images), sequences, "it")
    known = {name.casefold(): image for name, image in images.items()}
    picked = []
    for name in sequences:
        image = to_ras(known[name.casefold()])
        if image.array.dtype.kind == "f" and not np.isfinite(image.array).all():
            # Some tools write NaN for background.
            image = Volume(np.nan_to_num(image.array, posinf=0, neginf=0), image.affine)
        if image.array.min() == image.array.max():
            raise SegmentationError(f'The "{name}" image is blank: all its voxels are equal.')
        picked.append(image)
    return picked


def require_sequences(present: Sequence[str], needed: Sequence[str], holder: str) -> None:
    if not {name.casefold() for name in needed} <= {name.casefold() for name in present}:
        raise SegmentationError(
            f"The model needs the sequences {', '.join(needed)}, but {holder} has "
            f"{', '.join(present) or 'no image'}."
        )


def network_grid(grid: Grid, spacing_mm: Sequence[float], body: Volume | None) -> Grid:
    """The part of the grid that holds the body, at a spacing that the network knows."""
    start, size = np.zeros(3), np.array(grid.shape)
    if body is not None:
        box = bounding_box(body.array)
        start = np.array([side.start for side in box])
        size = np.array([side.stop for side in box]) - start
    tolerance = np.full(3, IN_PLANE_TOLERANCE)
    tolerance[np.argmax(np.array(spacing_mm) * (1, 1, 1.001))] = SLICE_TOLERANCE
    ratio = grid.spacing_mm / spacing_mm
    far = np.maximum(ratio, 1 / ratio) > tolerance
    shape = np.where(far, np.maximum(np.round(size * ratio), 1), size)
    if shape.prod() > MAX_VOXELS:
        raise SegmentationError(
            f"At the model's spacing the image has {shape.prod():,.0f} voxels; the limit is "
            f"{MAX_VOXELS:,}. Check its voxel size, or crop it."
        )
    step = np.diag([*(size / shape), 1.0])
    step[:3, 3] = start + (size / shape - 1) / 2
    return Grid(tuple(shape.astype(int).tolist()), grid.affine @ step)


def fingerprint(images: Sequence[Volume], references: Sequence[Volume | None]) -> Fingerprint:
    """`images` are as `pick_sequences` gives them. A reference is None if it was not outlined."""
    grid = images[0].grid
    masks = {n: mask_on_grid(one, grid).array for n, one in enumerate(references) if one}
    boxes = {n: bounding_box(mask) for n, mask in masks.items()}
    off_centre, around = 1.0, tuple(slice(0, size) for size in grid.shape)
    if filled := [box for box in boxes.values() if box != EMPTY]:
        middles = np.array([[side.start + side.stop for side in box] for box in filled])
        off_centre = float(np.abs(middles / grid.shape - 1)[:, :2].max())
        around = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in enclosing(filled))
    common, voxels = np.zeros((2, len(references), len(references)), np.int64)
    for a, b in product(masks, masks):
        inside = masks[a][boxes[a]]
        common[a, b], voxels[a, b] = map(np.count_nonzero, (inside & masks[b][boxes[a]], inside))
    nearby = [_some(image_on_grid(image, grid).array[around]) for image in images]
    hounsfield = [bool(np.percentile(_some(i.array), 1) < AIR_BELOW_HU) for i in images]
    return Fingerprint(grid.spacing_mm, grid.shape, off_centre, hounsfield, nearby, common, voxels)


def _some(array: NDArray[Any]) -> NDArray[np.float32]:
    positions = np.random.default_rng(0).integers(array.size, size=1000)
    return np.asarray(array[np.unravel_index(positions, array.shape)], np.float32)


def _standardise(
    values: NDArray[np.float32], intensity: Intensity, outside: NDArray[np.bool_] | None
) -> None:
    if intensity.window:
        values.clip(intensity.window[0], intensity.window[1], out=values)
    mean, spread = intensity.mean, intensity.spread
    if mean is None or spread is None:
        body = values if outside is None else values[~outside]
        mean, spread = float(body.mean()), float(body.std()) or 1.0
    values -= mean
    values /= spread
    if outside is not None:
        values[outside] = 0


def _place_in_crop(grid: Grid) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Nearness to the crop's axis and to its middle slice, and the thickness of its slices.

    Only for stored models that learnt with them: they give away a lesion that is centred.
    """
    centres = [(np.arange(size) + 0.5) / size * 2 - 1 for size in grid.shape[::-1]]
    z, y, x = np.meshgrid(*centres, indexing="ij", sparse=True)
    thickness = math.log2(grid.spacing_mm[2] / grid.spacing_mm[0]) - 1
    return 3 - 2 * np.hypot(x, y), 2.5 - 2 * np.abs(z), thickness
