"""What all 2D pictures share. A picture is one slice: across, then down, from the top left."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.errors import Unusable
from segmentation.io.raster import MAX_SIDE, Raster
from segmentation.volume import Grid, Scan

MAX_PIXELS = 50_000_000
SLICE_AS_PICTURE = "has one slice with no thickness of its own, so it is measured as a 2D picture."
SLICE_OF_SCAN = "has only one slice. It is measured in 3D, as a slab as thick as that slice."
TOO_LARGE = (
    f"The limit for a picture is {MAX_PIXELS:,} pixels, and {MAX_SIDE:,} along a side. "
    "Crop or downsample it."
)

_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_NNUNET_THICKNESS = 999  # what nnU-Net gives to 2D pictures


def check_picture_size(columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS or max(columns, rows) > MAX_SIDE:
        raise Unusable(f"has {columns:,} x {rows:,} pixels. {TOO_LARGE}")


def picture_grid(columns: int, rows: int, pixel_mm: Sequence[float] | None = None) -> Grid:
    """Of a picture that has no position. `pixel_mm` is across, then down."""
    across, down = pixel_mm or (1, 1)
    scan = Scan(oriented=False, picture=True, placed=False, in_pixels=not pixel_mm)
    return Grid((columns, rows, 1), np.diag([-across, -down, 1.0, 1.0]), scan)


def picture_raster(pixels: NDArray[Any], pixel_mm: Sequence[float] | None = None) -> Raster:
    """`pixels` go row by row, in grey or with a last axis for red, green and blue."""
    rgb = None
    if pixels.ndim == 3:
        if (pixels[..., 1:] == pixels[..., :1]).all():
            pixels = pixels[..., 0]
        else:
            rgb, pixels = (
                pixels.transpose(1, 0, 2),
                (pixels @ _LUMINANCE).round().astype(pixels.dtype),
            )
    grid = picture_grid(pixels.shape[1], pixels.shape[0], pixel_mm)
    return Raster(np.ascontiguousarray(pixels).T[..., None], grid.affine, scan=grid.scan, rgb=rgb)


def as_picture(raster: Raster) -> Raster:
    """For a 2D file with a position. Pixels of exactly 1 by 1 are what a writer puts for none."""
    check_picture_size(*raster.array.shape[:2])
    unit = np.allclose(np.linalg.norm(raster.affine[:3, :2], axis=0), 1, rtol=0, atol=1e-6)
    return replace(raster, scan=replace(raster.scan, picture=True, in_pixels=bool(unit)))


def settle_one_slice(raster: Raster) -> Raster:
    """A file with one slice is a picture that was saved as a volume, or a thin piece of a scan."""
    if raster.scan.picture or raster.array.shape[2] > 1:
        return raster
    edges, origin = raster.affine[:3, :3], raster.affine[:3, 3]
    thickness = float(np.linalg.norm(edges[:, 2]))
    default = math.isclose(thickness, 1) and (not origin.any() or np.array_equal(edges, np.eye(3)))
    if default or math.isclose(thickness, _NNUNET_THICKNESS):
        return as_picture(replace(raster, notes=(*raster.notes, SLICE_AS_PICTURE)))
    return replace(raster, notes=(*raster.notes, SLICE_OF_SCAN))


def with_pixel_size(raster: Raster, sizes_mm: Sequence[float]) -> Raster:
    """For a picture that has none of its own."""
    affine = raster.affine @ np.diag([*sizes_mm, 1.0, 1.0])
    affine[:3, 3] = raster.affine[:3, 3] * (*sizes_mm, 1) if raster.scan.placed else 0
    return replace(raster, affine=affine, scan=replace(raster.scan, in_pixels=False))
