"""Read an image or a mask in any format. Every failure is a FileError that names the file."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeGuard, cast

import numpy as np

from segmentation.geometry import mask_on_grid, require_fit
from segmentation.io.errors import NeedsChannel, Unusable, file_errors
from segmentation.io.formats import Format, require_format
from segmentation.io.in_memory import Spacing, is_bare_array, raster_of, sizes_of
from segmentation.io.label_maps import LabelMap, from_one_hot
from segmentation.io.masks import MaskFile
from segmentation.io.planar import settle_one_slice, with_pixel_size
from segmentation.io.raster import NO_ORIENTATION, Raster, chosen_channel
from segmentation.volume import Grid, Volume

# A path, or what `in_memory` takes: an array, a Volume, or a nibabel or SimpleITK image.
Readable = Path | str | Any

# Imported when first needed: pydicom alone takes longer to load than a mask takes to score.
_READERS = {
    Format.NIFTI: "segmentation.io.nifti",
    Format.MGH: "segmentation.io.mgh",
    Format.NRRD: "segmentation.io.nrrd",
    Format.METAIMAGE: "segmentation.io.metaimage",
    Format.DICOM: "segmentation.io.dicom.read",
    Format.PICTURE: "segmentation.io.pictures",
}


class _Reader(Protocol):
    def read(self, path: Path, channel: int | None) -> Raster:
        """With no channel, all of them."""

    def channel_count(self, path: Path) -> int: ...

    def voxel_count(self, path: Path) -> int: ...


def read_image(
    path: Readable, *, channel: int | None = None, spacing: Spacing | None = None
) -> Volume:
    """For DICOM, `path` is a folder that holds one series, or any one file of the series.

    `channel` chooses one volume of a 4D file, counting from 0. `spacing` is in mm, for an array
    or for a picture that has no pixel size: across, then down.
    """
    return read_image_with_notes(path, channel, spacing)[0]


def read_image_with_notes(
    path: Readable, channel: int | None, spacing: Spacing | None = None
) -> tuple[Volume, list[str]]:
    with file_errors(name_of(path, "image")):
        raster = _raster(path, channel, spacing)
        if raster.segments:
            raise Unusable("is a segmentation, not an image.")
        array, notes = raster.array, list(raster.notes)
        if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
            if not finite.any():
                raise Unusable("holds no numbers: every voxel is NaN or infinite.")
            array = np.where(finite, array, array[finite].min())
            notes.append("has voxels that are NaN or infinite. They take its lowest value.")
    return Volume(array, raster.affine, raster.scan, raster.rgb), notes


def read_mask(
    path: Readable,
    *,
    label: str = "",
    grid: Grid | None = None,
    threshold: float | None = None,
    channel: int | None = None,
    spacing: Spacing | None = None,
) -> Volume:
    """A boolean mask, on `grid` if one is given (an RTSTRUCT needs one).

    A segment name that the file lacks is an error. A label value that it lacks gives an empty
    mask, as when a model finds nothing; `label_checks` tells that from a wrong label.
    """
    with file_errors(name_of(path, "mask")):
        mask = open_mask(path, grid, channel=channel, spacing=spacing).select(label, threshold)
        if grid is None:
            return mask.volume()
        require_fit(mask.grid, grid)
        return mask_on_grid(mask, grid)


def list_labels(
    path: Readable, *, channel: int | None = None, frame_of_reference: str = ""
) -> list[str]:
    """The file's segment names or non-zero values, each of which can be given as a label.

    With a DICOM image's `frame_of_reference`, only those that can be drawn on that image.
    """
    with file_errors(name_of(path, "mask")):
        file = open_mask(path, channel=channel)
        return file.labels_in(frame_of_reference) if frame_of_reference else file.labels()


def list_values(path: Path, channel: int | None = None) -> list[int] | None:
    """The file's non-zero values; None if it holds segments instead."""
    with file_errors(path):
        return open_mask(path, channel=channel).values()


def label_names(path: Path) -> dict[int, str]:
    """The names that a NIfTI header gives to values, whether or not any voxel has them."""
    with file_errors(path):
        is_nifti = require_format(path) is Format.NIFTI
        return dict(_reader(path).read(path, 0).label_names) if is_nifti else {}


def channel_count(path: Readable, spacing: Spacing | None = None) -> int:
    """How many volumes the file holds, from its header alone."""
    with file_errors(name_of(path, "volume")):
        return _channel_count(path, spacing)


def voxel_count(path: Path) -> int:
    """In all channels, from the headers alone. An RTSTRUCT or a SEG counts as none."""
    with file_errors(path):
        return _reader(path).voxel_count(path)


def open_mask(
    path: Readable,
    grid: Grid | None = None,
    *,
    channel: int | None = None,
    spacing: Spacing | None = None,
) -> MaskFile:
    """Call this, and the methods of its result, inside `reading`. `grid` is the image's."""
    if is_path(path) and require_format(Path(path)) is Format.DICOM:
        from segmentation.io.dicom.read import open_dicom_mask

        if grid is None or not grid.scan.picture:  # whose size the mask takes
            _require_no_spacing(path, spacing)
        return open_dicom_mask(Path(path), grid, channel)
    if is_path(path) and require_format(Path(path)) is Format.PICTURE:
        from segmentation.io.pictures import read_labels

        chosen_channel(channel, 1)
        return LabelMap(_sized(read_labels(Path(path)), path, spacing))
    try:
        return LabelMap(_raster(path, channel, spacing))
    except NeedsChannel:
        if labels := from_one_hot(read_channels(path, spacing)):
            return LabelMap(_sized(_noted(labels, path), path, spacing))
        raise


def is_path(path: Readable) -> TypeGuard[Path | str]:
    return isinstance(path, str | os.PathLike)


def name_of(path: Readable, role: str) -> Path | str:
    """What a message calls it."""
    return path if is_path(path) else f"The {role}"


def _reader(path: Path) -> _Reader:
    return cast(_Reader, import_module(_READERS[require_format(path)]))


def _channel_count(path: Readable, spacing: Spacing | None) -> int:
    if is_path(path):
        return _reader(Path(path)).channel_count(Path(path))
    return int(np.prod(raster_of(path, spacing).array.shape[3:]))


def read_channels(path: Readable, spacing: Spacing | None = None) -> Raster:
    return _reader(Path(path)).read(Path(path), None) if is_path(path) else raster_of(path, spacing)


def _raster(path: Readable, channel: int | None, spacing: Spacing | None) -> Raster:
    if is_path(path):
        channel = chosen_channel(channel, _channel_count(path, None))
        raster = _reader(Path(path)).read(Path(path), channel)
    else:
        raster = raster_of(path, spacing)
        channels = raster.array.reshape(*raster.array.shape[:3], -1)
        raster = replace(raster, array=channels[..., chosen_channel(channel, channels.shape[3])])
    return _sized(_noted(raster, path), path, spacing)


def _sized(raster: Raster, path: Readable, spacing: Spacing | None) -> Raster:
    if spacing is not None and raster.scan.in_pixels:
        return with_pixel_size(raster, sizes_of(spacing, 2))
    _require_no_spacing(path, spacing)
    return raster


def _require_no_spacing(path: Readable, spacing: Spacing | None) -> None:
    if spacing is not None and not is_bare_array(path):
        raise Unusable(
            "has a voxel size of its own. Give spacing only with arrays, or with "
            "pictures that have none."
        )


def _noted(raster: Raster, path: Readable) -> Raster:
    if is_path(path) and require_format(Path(path)) is not Format.DICOM:
        raster = settle_one_slice(raster)
    if raster.scan.oriented or raster.scan.picture or is_bare_array(path):
        return raster
    return replace(raster, notes=(*raster.notes, NO_ORIENTATION))
