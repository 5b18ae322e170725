"""DICOM pictures with no position in the patient: radiographs, mammograms and ultrasound."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from segmentation.io.dicom.files import (
    items,
    read_start,
    read_with_pixels,
    storage,
    without_validation,
)
from segmentation.io.dicom.frames import group
from segmentation.io.dicom.headers import Header
from segmentation.io.dicom.series import INVERTED
from segmentation.io.errors import Unusable
from segmentation.io.formats import VIDEO, WHOLE_SLIDE
from segmentation.io.planar import check_picture_size, picture_raster
from segmentation.io.raster import Raster

_AT_DETECTOR = (
    "gives its pixel size at the detector, so the patient is magnified, and distances are "
    "somewhat too long."
)
_TISSUE_REGION, _CENTIMETRES = 1, 3  # PS3.3 C.8.5.5.1.1 and C.8.5.5.1.15


@without_validation()
def read_picture(header: Header, *, as_mask: bool = False) -> Raster:
    """As it is meant to be seen; a mask keeps its stored values."""
    start: Any = read_start(header.path)
    if "Whole Slide" in storage(start):
        raise Unusable(WHOLE_SLIDE)
    if int(start.get("NumberOfFrames") or 1) > 1:
        raise Unusable(VIDEO)
    check_picture_size(start.Columns, start.Rows)
    dataset: Any = read_with_pixels(header.path)
    pixels = pixel_array(dataset)
    pixel_mm, notes = pixel_size(dataset)
    if as_mask:
        if pixels.ndim == 3 and (pixels != pixels[..., :1]).any():
            raise Unusable("is a colour picture, not a mask.")
    elif dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
    elif pixels.ndim == 2:
        rescaled = dataset.get("RescaleSlope", 1) != 1 or dataset.get("RescaleIntercept")
        if rescaled or dataset.get("ModalityLUTSequence"):
            pixels = apply_modality_lut(pixels.astype(np.int64), dataset).astype(np.float32)
        if header.white_lowest:
            pixels, notes = pixels.max() - pixels + pixels.min(), (*notes, INVERTED)
    if pixels.ndim == 3 and pixels.itemsize > 1:
        pixels = (pixels >> max(0, int(pixels.max()).bit_length() - 8)).astype(np.uint8)
    raster = picture_raster(pixels, pixel_mm)
    scan = replace(raster.scan, patient=header.patient, instances=frozenset([header.instance]))
    return replace(raster, scan=scan, notes=notes)


def pixel_size(dataset: Any) -> tuple[tuple[float, float] | None, tuple[str, ...]]:
    """In mm, across and then down, or None; and what to know about it."""
    if size := _size(group(dataset, 0, "PixelMeasuresSequence").get("PixelSpacing")):
        return size, ()
    factor = float(dataset.get("EstimatedRadiographicMagnificationFactor") or 0)
    if size := _size(dataset.get("ImagerPixelSpacing"), 1 / factor if factor > 0 else 1):
        return size, () if factor > 0 else (_AT_DETECTOR,)
    sizes = {
        _size([region.get("PhysicalDeltaY"), region.get("PhysicalDeltaX")], 10)
        for region in items(dataset, "SequenceOfUltrasoundRegions")
        if region.get("RegionSpatialFormat") == _TISSUE_REGION
        and region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    }
    if len(sizes) > 1:
        return None, ("has regions at different scales, so its distances are in pixels.",)
    return next(iter(sizes), None), ()


def _size(down_and_across: Any, factor: float = 1) -> tuple[float, float] | None:
    sizes = [abs(float(size or 0)) * factor for size in np.atleast_1d(down_and_across or [])]
    return (sizes[1], sizes[0]) if len(sizes) == 2 and all(0 < s < 1e4 for s in sizes) else None
