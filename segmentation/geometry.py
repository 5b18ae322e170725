"""Moving volumes between grids, always through world coordinates."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import AnyMask, BoxMask, boxed, relative
from segmentation.errors import SegmentationError
from segmentation.metrics.boxes import Box, enclosing
from segmentation.volume import Grid, Volume

# Headers round positions to a few digits; no tool means a shift this small.
TOLERANCE_VOXELS = 0.02

Matrix = NDArray[np.float64]

_UNIT_CORNERS = np.array(list(product((0.0, 1.0), repeat=3)))


def same_grid(a: Grid, b: Grid) -> bool:
    """Whether each index names the same point of the patient in both grids."""
    if a.shape != b.shape:
        return False
    if not (a.scan.placed and b.scan.placed):
        return True
    return np.array_equal(a.affine, b.affine) or _close(_index_map(a, b), np.eye(4), a)


def same_lattice(a: Grid, b: Grid) -> bool:
    """Whether flips, permutations and whole-voxel shifts take one grid to the other."""
    return same_grid(a, b) or _whole_voxel_map(a, b) is not None


def box_on_grid(mask: AnyMask, grid: Grid) -> BoxMask:
    """Exact on the same lattice, else nearest neighbour. What lies outside the grid is cut off."""
    mask = boxed(mask)
    if same_grid(mask.grid, grid):
        return BoxMask(mask.inside, mask.box, grid)
    require_overlap(mask.grid, grid)
    if mask.is_empty:
        return BoxMask.empty(grid)
    box, voxels = _moved(cropped(mask), grid, order=0, fill=0)
    return BoxMask.of(voxels, grid, [side.start for side in box])


def mask_on_grid(mask: AnyMask, grid: Grid) -> Volume:
    """As `box_on_grid`, for a caller that needs every voxel of the grid."""
    if same_grid(mask.grid, grid):
        return Volume(mask.array, grid.affine, grid.scan.of_mask)
    return box_on_grid(mask, grid).volume()


def image_on_grid(image: Volume, grid: Grid) -> Volume:
    """Exact on the same lattice, else linear. Beyond the image lies its lowest value."""
    if same_grid(image.grid, grid):
        return Volume(image.array, grid.affine)
    require_overlap(image.grid, grid)
    lowest = image.array.min()
    box, voxels = _moved(image, grid, order=1, fill=lowest)
    array = np.full(grid.shape, lowest, voxels.dtype, order="F")
    array[box] = voxels
    return Volume(array, grid.affine)


def to_ras(volume: Volume) -> Volume:
    """A view whose axes run, as nearly as they can, to the patient's right, front and top."""
    directions = volume.affine[:3, :3] / volume.grid.spacing_mm
    closeness = np.abs(directions)
    step = np.zeros((4, 4))
    step[3, 3] = 1
    for _ in range(3):
        world, axis = np.unravel_index(closeness.argmax(), closeness.shape)
        closeness[world, :] = closeness[:, axis] = -1
        step[axis, world] = 1 if directions[world, axis] > 0 else -1
    return _reoriented(volume, step)


def cropped(mask: AnyMask) -> Volume:
    """The mask's box as a volume of its own, which has no voxels if the mask is empty."""
    mask = boxed(mask)
    return Volume(mask.inside, _shifted(mask.affine, mask.start))


def fraction_outside(mask: AnyMask, grid: Grid) -> float:
    """The share of the mask's foreground that `box_on_grid` cuts off."""
    mask = boxed(mask)
    if mask.is_empty or same_grid(mask.grid, grid):
        return 0.0
    own, ends = cropped(mask).grid, np.array(grid.shape) - 0.5
    low, high = _extent(own, grid)
    if (low > -0.5 - TOLERANCE_VOXELS).all() and (high < ends + TOLERANCE_VOXELS).all():
        return 0.0
    to_grid = _index_map(own, grid)
    outside = 0
    for k in range(own.shape[2]):  # slice by slice, to keep the coordinates small
        points = np.argwhere(mask.inside[:, :, k]) @ to_grid[:3, :2].T + to_grid[:3, 2:] @ (k, 1)
        outside += int(((points < -0.5) | (points > ends)).any(axis=1).sum())
    return outside / mask.count


def grid_covering(grid: Grid, other: Grid) -> Grid:
    """The grid, grown by whole voxels until it holds the other."""
    low, high = _extent(other, grid)
    start = np.minimum(np.ceil(low), 0)
    stop = np.maximum(np.floor(high) + 1, grid.shape)
    return Grid(
        tuple(int(n) for n in stop - start), _shifted(grid.affine, start), grid.scan.of_mask
    )


def united(masks: Sequence[BoxMask], grid: Grid) -> BoxMask:
    """On a grid that holds them all: of their own lattice if they share one, else of the grid's."""
    if len(masks) == 1:
        return masks[0]
    shared = all(same_lattice(mask.grid, masks[0].grid) for mask in masks)
    lattice = masks[0].grid if shared else grid
    corners = np.array([_extent(mask.grid, lattice) for mask in masks])
    start, stop = np.floor(corners.min(axis=(0, 1))), np.ceil(corners.max(axis=(0, 1))) + 1
    frame = Grid(tuple(int(n) for n in stop - start), _shifted(lattice.affine, start))
    first, *others = placed = [box_on_grid(mask, frame) for mask in masks]
    box = enclosing(mask.box for mask in placed)
    voxels = first.within(box)
    for mask in others:
        voxels[relative(mask.box, box)] |= mask.inside
    return BoxMask(voxels, box, frame)


def _index_map(source: Grid, target: Grid) -> Matrix:
    return np.asarray(np.linalg.solve(target.affine, source.affine), dtype=np.float64)


def _corners(grid: Grid, matrix: Matrix) -> Matrix:
    """The outer corners of the grid's voxels, carried through a matrix."""
    return np.asarray((_UNIT_CORNERS * grid.shape - 0.5) @ matrix[:3, :3].T + matrix[:3, 3])


def _close(a: Matrix, b: Matrix, over: Grid) -> bool:
    return bool(np.abs(_corners(over, a - b)).max() <= TOLERANCE_VOXELS)


def _extent(source: Grid, target: Grid) -> tuple[Matrix, Matrix]:
    corners = _corners(source, _index_map(source, target))
    return corners.min(axis=0), corners.max(axis=0)


def _whole_voxel_map(source: Grid, target: Grid) -> Matrix | None:
    exact = _index_map(source, target)
    whole = exact.round()
    steps = np.abs(whole[:3, :3])
    permutes = (steps.sum(axis=0) == 1).all() and (steps.sum(axis=1) == 1).all()
    return whole if permutes and _close(exact, whole, source) else None


def require_fit(source: Grid, target: Grid) -> None:
    """Refuse a file's grid that misses the target, or meets it only by a default header."""
    if same_grid(source, target):
        return
    require_overlap(source, target)
    # Whole voxels from a target at the origin is a shift, such as people make to try a metric.
    unplaced = _unplaced(source) or (_unplaced(target) and not same_lattice(source, target))
    apart_mm = _apart_mm(source, target)
    if np.allclose(source.spacing_mm, target.spacing_mm, rtol=0.01):
        allowed_mm = np.linalg.norm(target.spacing_mm * target.shape) / 10
    else:
        allowed_mm = target.spacing_mm.max()
    if unplaced and source.shape == target.shape and apart_mm > allowed_mm:
        raise SegmentationError(
            f"The two have the same size, but {'this' if _unplaced(source) else 'the other'} one "
            "seems to have been saved without the scan's position: its origin is 0, 0, 0, which "
            f"puts it {apart_mm:.0f} mm off. Save it with the scan's affine (in ITK, "
            "CopyInformation)."
        )


def _unplaced(grid: Grid) -> bool:
    """Whether it lies as np.eye(4) or ITK's GetImageFromArray leaves it, whatever its spacing."""
    return not grid.affine[:3][~np.eye(3, 4, dtype=bool)].any()


def _require_alike(source: Grid, target: Grid) -> None:
    """A picture never meets a volume, and one with no position meets only those of its size."""
    if (source.scan.picture or target.scan.picture) and source.shape[2] != target.shape[2]:
        raise SegmentationError("One of the two is a 2D picture, and the other a 3D volume.")
    if not (source.scan.placed and target.scan.placed) and source.shape != target.shape:
        sizes = ["{} x {}".format(*grid.shape) for grid in (source, target)]
        raise SegmentationError(
            f"This picture has {sizes[0]} pixels, and the other {sizes[1]}. A picture has no "
            "position, so the two must be of one size."
        )


def require_overlap(source: Grid, target: Grid) -> None:
    _require_alike(source, target)
    for a, b in ((source, target), (target, source)):
        low, high = _extent(a, b)
        margin = 0.5 + TOLERANCE_VOXELS
        if (high < margin - 1).any() or (low > np.array(b.shape) - margin).any():
            raise SegmentationError(
                "The two volumes do not overlap in space: their centres are "
                f"{_apart_mm(source, target):.0f} mm apart. Check that they belong to one scan, "
                "and that both were saved with its position."
            )


def _apart_mm(a: Grid, b: Grid) -> float:
    centres = [_corners(grid, grid.affine).mean(axis=0) for grid in (a, b)]
    return float(np.linalg.norm(centres[0] - centres[1]))


def _shifted(affine: Matrix, start: Any) -> Matrix:
    shifted = affine.astype(np.float64)
    shifted[:3, 3] += affine[:3, :3] @ start
    return shifted


def _reoriented(volume: Volume, step: Matrix) -> Volume:
    """`step` is a signed permutation: column n says along which old axis new axis n runs."""
    backwards = step[:3, :3].sum(axis=1) < 0
    step = step.copy()
    step[:3, 3] = backwards * (np.array(volume.array.shape) - 1)
    array = np.flip(volume.array, tuple(np.flatnonzero(backwards)))
    return Volume(array.transpose(np.abs(step[:3, :3]).argmax(axis=0)), volume.affine @ step)


def _moved(volume: Volume, grid: Grid, *, order: int, fill: Any) -> tuple[Box, NDArray[Any]]:
    """The box of the grid that the volume covers, and its voxels there."""
    low, high = _extent(volume.grid, grid)
    start = np.clip(np.ceil(low), 0, grid.shape).astype(int)
    stop = np.clip(np.floor(high) + 1, start, grid.shape).astype(int)
    box = tuple(map(slice, start, stop))
    part = Grid(tuple((stop - start).tolist()), _shifted(grid.affine, start))
    if not all(part.shape):
        return box, np.zeros(part.shape, volume.array.dtype)
    if (whole := _whole_voxel_map(volume.grid, grid)) is None:
        return box, _interpolated(volume, part, order, fill)
    turned = _reoriented(volume, np.asarray(np.linalg.inv(whole), dtype=np.float64).round())
    first = _index_map(part, turned.grid)[:3, 3].round().astype(int)
    return box, turned.array[tuple(map(slice, first, first + part.shape))]


def _interpolated(volume: Volume, grid: Grid, order: int, fill: Any) -> NDArray[Any]:
    from scipy.ndimage import affine_transform  # slow to load, and most masks never need it

    matrix = _index_map(grid, volume.grid)
    # A centre on the border of two voxels must not be decided by rounding noise.
    matrix[:3, 3] += 1e-6

    def sample(array: NDArray[Any], order: Any, mode: Any, output: Any) -> NDArray[Any]:
        return np.asarray(affine_transform(array, matrix, 0, grid.shape, output, order, mode))

    if order == 0:
        return sample(volume.array, 0, "grid-constant", np.uint8)
    inside = sample(np.ones(volume.array.shape, np.uint8), 0, "grid-constant", np.uint8)
    return np.where(inside, sample(volume.array, order, "nearest", np.float32), np.float32(fill))
