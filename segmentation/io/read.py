"""Read an image or a mask in any format. Every failure is a FileError that names the file."""

from pathlib import Path

import numpy as np

from segmentation.geometry import mask_on_grid, require_fit
from segmentation.io.errors import Unusable, reading
from segmentation.io.formats import Format, require_format
from segmentation.io.label_maps import LabelMap
from segmentation.io.masks import MaskFile
from segmentation.io.raster import Raster
from segmentation.volume import Grid, Volume


def read_image(path: Path | str, *, channel: int | None = None) -> Volume:
    """For DICOM, `path` is a folder that holds one series, or any one file of the series.

    `channel` chooses one volume of a 4D NIfTI file, counting from 0.
    """
    return read_image_with_notes(path, channel)[0]


def read_image_with_notes(path: Path | str, channel: int | None) -> tuple[Volume, list[str]]:
    with reading(path):
        raster = _raster(Path(path), channel)
        if raster.segments:
            raise Unusable("is a segmentation, not an image.")
        array, notes = raster.array, list(raster.notes)
        if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
            if not finite.any():
                raise Unusable("holds no numbers: every voxel is NaN or infinite.")
            array[~finite] = array[finite].min()
            notes.append("has voxels that are NaN or infinite. They take its lowest value.")
    return Volume(array, raster.affine), notes


def read_mask(
    path: Path | str, *, label: str = "", grid: Grid | None = None, threshold: float | None = None
) -> Volume:
    """A boolean mask, on `grid` if one is given (an RTSTRUCT needs one).

    A segment name that the file lacks is an error. A label value that it lacks gives an empty
    mask, as when a model finds nothing; `label_checks` tells that from a wrong label.
    """
    with reading(path):
        mask = open_mask(Path(path), grid).select(label, threshold)
        if grid is None:
            return mask
        require_fit(mask.grid, grid)
        return mask_on_grid(mask, grid)


def list_labels(path: Path | str) -> list[str]:
    """The file's segment names or non-zero values, each of which can be given as a label."""
    with reading(path):
        return open_mask(Path(path)).labels()


def open_mask(path: Path, grid: Grid | None = None, image: Path | None = None) -> MaskFile:
    """Call this, and the methods of its result, inside `reading(path)`.

    `image` is the file that has the `grid`. A DICOM mask is checked against a DICOM image.
    """
    if require_format(path) is Format.DICOM:
        from segmentation.io.dicom.read import open_dicom_mask

        return open_dicom_mask(path, grid, image)
    return LabelMap(_raster(path))


def _raster(path: Path, channel: int | None = None) -> Raster:
    kind = require_format(path)
    if channel is not None and kind is not Format.NIFTI:
        raise Unusable("was given a channel, but only NIfTI files have channels.")
    match kind:
        case Format.NIFTI:
            from segmentation.io.nifti import read_nifti

            return read_nifti(path, channel)
        case Format.NRRD:
            from segmentation.io.nrrd import read_nrrd

            return read_nrrd(path)
        case Format.METAIMAGE:
            from segmentation.io.metaimage import read_metaimage

            return read_metaimage(path)
        case Format.DICOM:
            from segmentation.io.dicom.read import read_dicom_image

            return read_dicom_image(path)
