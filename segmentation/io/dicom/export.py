"""Writing masks as a DICOM SEG that a PACS files with the original series.

A SEG must cite its patient, study and slices. A study keeps none of those, so they are taken
from the original files at the time of export.
"""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import highdicom as hd
import numpy as np
from pydicom.uid import generate_uid

from segmentation.errors import SegmentationError
from segmentation.geometry import image_on_grid, mask_on_grid, same_lattice
from segmentation.io.dicom.files import read_start, without_validation
from segmentation.io.dicom.series import Series
from segmentation.io.errors import FileError, file_errors
from segmentation.volume import Volume

# A SEG must have these, if only empty; anonymisers often remove them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_TISSUE = hd.sr.CodedConcept("85756007", "SCT", "Tissue")
_FAMILY = hd.sr.CodedConcept("123110", "DCM", "Artificial Intelligence")


def original_series(candidates: Iterable[Series], image: Volume) -> Series | None:
    """The series with this image's position and voxels. Position alone may fit another patient."""
    for series in candidates:
        try:
            with file_errors(series.headers[0].path):
                grid = series.grid
                if sorted(grid.shape) != sorted(image.array.shape):
                    continue
                if same_lattice(image.grid, grid) and np.array_equal(
                    image_on_grid(image, grid).array, series.image().array
                ):
                    return series
        except FileError:
            continue
    return None


@without_validation()
def seg_bytes(
    masks: Mapping[str, Volume], series: Series, *, source: str, automatic: bool, version: str
) -> bytes:
    """One binary SEG with a segment for each structure. Segments may overlap.

    `version` is SegPanel's, which the file must name.
    """
    grid = series.grid
    slices = np.rint(grid.scan.uneven_slices or range(grid.shape[2])).astype(int)
    slices = slices.clip(0, grid.shape[2] - 1)
    places = {(frame.path, frame.index): k for frame, k in zip(series.frames, slices, strict=True)}
    order = [places[f.path, f.index] for header in series.headers for f in header.frames]
    stacks = [mask_on_grid(mask, grid).array.T[order] for mask in masks.values()]
    originals = [read_start(header.path) for header in series.headers]
    for dataset in originals:
        for keyword in _MAY_BE_EMPTY:
            dataset.setdefault(keyword, None)
    try:
        seg = hd.seg.Segmentation(
            source_images=originals,
            pixel_array=np.stack(stacks, axis=-1),
            segmentation_type="BINARY",
            segment_descriptions=[
                _description(number, name, source if automatic else None)
                for number, name in enumerate(masks, 1)
            ],
            series_instance_uid=generate_uid(None),
            series_number=300,
            sop_instance_uid=generate_uid(None),
            instance_number=1,
            manufacturer="SegPanel",
            manufacturer_model_name="SegPanel",
            software_versions=version,
            device_serial_number="0",
            series_description=_long_string(source),
            specific_character_set="ISO_IR 192",
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise SegmentationError(f"The original series cannot be cited in a SEG: {error}") from error
    file = io.BytesIO()
    seg.save_as(file)
    return file.getvalue()


def _description(number: int, name: str, model: str | None) -> Any:
    algorithm = model and hd.AlgorithmIdentificationSequence(
        _long_string(model), _FAMILY, "unknown"
    )
    kind = "AUTOMATIC" if model else "MANUAL"
    return hd.seg.SegmentDescription(
        number, _long_string(name), _TISSUE, _TISSUE, kind, algorithm or None
    )


def _long_string(text: str) -> str:
    return text.replace("\\", "/")[:64]
