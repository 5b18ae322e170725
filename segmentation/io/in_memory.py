"""Images and masks that a Python caller already holds: arrays, nibabel's, ITK's and our own."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.errors import Unusable
from segmentation.io.planar import check_picture_size, picture_raster
from segmentation.io.raster import LPS_TO_RAS, Raster, affine_from, volume_shape
from segmentation.volume import Scan, Volume

Spacing = float | Sequence[float] | NDArray[Any]


def is_bare_array(held: object) -> bool:
    """Whether it has voxels but no position."""
    return isinstance(held, list) or (hasattr(held, "__array__") and not _is_itk(held))


def raster_of(held: Any, spacing_mm: Spacing | None = None) -> Raster:
    """`spacing_mm` is an array's voxel size: one number, or one for each axis in its order."""
    if is_bare_array(held) and np.ndim(held) == 2:
        check_picture_size(*np.shape(held))
        return picture_raster(
            _voxels(held).T, None if spacing_mm is None else sizes_of(spacing_mm, 2)
        )
    if is_bare_array(held):
        raster = Raster(_voxels(held), _spaced(spacing_mm), scan=Scan(oriented=False))
    elif isinstance(held, Volume):
        raster = Raster(_voxels(held.array), held.affine, scan=held.scan)
    elif _is_itk(held):
        raster = _from_itk(held)
    elif hasattr(held, "dataobj") and hasattr(held, "affine"):
        raster = _from_nibabel(held)
    else:
        raise Unusable(
            f"is of type {type(held).__name__}. Give a path, an array, or a nibabel or SimpleITK "
            "image."
        )
    return replace(raster, array=raster.array.reshape(volume_shape(raster.array.shape)))


def _voxels(held: Any) -> NDArray[Any]:
    array = np.asarray(held)
    volume_shape(array.shape + (1,) * (array.ndim == 2))
    if array.dtype.kind not in "buif" or array.itemsize > 8:
        raise Unusable(f"holds values of type {array.dtype}, not plain numbers.")
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return native.view(np.uint8) if array.dtype == bool else native


def _spaced(spacing_mm: Spacing | None) -> NDArray[np.float64]:
    if spacing_mm is None:
        raise Unusable(
            "is an array, which has no voxel size. Give spacing, in mm for each of its axes, "
            "such as spacing=(1, 1, 3)."
        )
    return np.diag([*sizes_of(spacing_mm, 3), 1.0])


def sizes_of(spacing_mm: Spacing, axes: int) -> list[float]:
    sizes = np.asarray(spacing_mm).ravel()
    if sizes.dtype.kind not in "uif" or len(sizes) not in (1, axes) or not (sizes > 0).all():
        count = {2: "two", 3: "three"}[axes]
        raise Unusable(
            f"was given spacing={spacing_mm!r}. Give one or {count} sizes above 0, in mm."
        )
    return [float(size) for size in np.broadcast_to(sizes, axes)]


def _is_itk(held: object) -> bool:
    # SimpleITK is optional, and whoever holds one of its images has imported it.
    return "SimpleITK" in sys.modules and isinstance(held, sys.modules["SimpleITK"].Image)


def _from_itk(image: Any) -> Raster:
    rank = image.GetDimension()
    volume_shape(image.GetSize())
    stored = sys.modules["SimpleITK"].GetArrayFromImage(image)
    array = _voxels(stored.transpose(*reversed(range(rank)), *range(rank, stored.ndim)))
    axes = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    return Raster(array, LPS_TO_RAS @ affine_from(axes[:3, :3].T, image.GetOrigin()[:3]))


def _from_nibabel(image: Any) -> Raster:
    from segmentation.io.nifti import described  # a caller with arrays should not wait for nibabel

    array = np.atleast_3d(_voxels(image.dataobj))
    if "sizeof_hdr" not in getattr(image.header, "keys", tuple)():
        return Raster(array, np.asarray(image.affine, np.float64))
    # A new image has its own header, brought up to date with the affine as for saving.
    header = type(image)(image.dataobj, image.affine, image.header).header
    extensions = b"".join(one.content for one in getattr(header, "extensions", ()))
    return described(array, header, extensions)
