"""Images and masks that a Python caller already holds: arrays, nibabel's, ITK's and our own."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.errors import Unusable
from segmentation.io.raster import LPS_TO_RAS, Raster, affine_from, volume_shape
from segmentation.volume import Scan, Volume

Spacing = float | Sequence[float] | NDArray[Any]


def is_bare_array(held: object) -> bool:
    """Whether it has voxels but no position."""
    return isinstance(held, list) or (hasattr(held, "__array__") and not _is_itk(held))


def raster_of(held: Any, spacing_mm: Spacing | None = None) -> Raster:
    """`spacing_mm` is an array's voxel size: one number, or one for each axis in its order."""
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
    volume_shape(array.shape)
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
    sizes = np.asarray(spacing_mm).ravel()
    if sizes.dtype.kind not in "uif" or len(sizes) not in (1, 3) or not (sizes > 0).all():
        raise Unusable(f"was given spacing={spacing_mm!r}. Give one or three sizes above 0, in mm.")
    return np.diag([*np.broadcast_to(sizes, 3), 1.0]).astype(np.float64)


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

    array = _voxels(image.dataobj)
    if "sizeof_hdr" not in getattr(image.header, "keys", tuple)():
        return Raster(array, np.asarray(image.affine, np.float64))
    # A new image has its own header, brought up to date with the affine as for saving.
    header = type(image)(image.dataobj, image.affine, image.header).header
    extensions = b"".join(one.content for one in getattr(header, "extensions", ()))
    return described(array, header, extensions)
