"""Writing masks as a DICOM SEG that a PACS files with the original series.

A SEG must cite its patient, study and slices. A study keeps none of those, so they are taken
from the original files at the time of export.
"""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from segmentation.box_mask import AnyMask, BoxMask
from segmentation.errors import SegmentationError
from segmentation.geometry import box_on_grid, image_on_grid, same_lattice
from segmentation.io.dicom.files import read_start, without_validation
from segmentation.io.dicom.frames import Frame, group
from segmentation.io.dicom.series import Series
from segmentation.io.errors import FileError, file_errors
from segmentation.metrics.boxes import Mask
from segmentation.outlines import slice_areas
from segmentation.volume import Volume

# A SEG must have these, if only empty; anonymisers often remove them.
MAY_BE_EMPTY = (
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


def slices_of_frames(series: Series) -> dict[Frame, int]:
    """The slice of the series' grid that stands for each frame: uneven ones were resampled."""
    grid = series.grid
    slices = np.rint(grid.scan.uneven_slices or range(grid.shape[2])).astype(int)
    return dict(zip(series.frames, slices.clip(0, grid.shape[2] - 1).tolist(), strict=True))


def original_datasets(series: Series) -> list[Dataset]:
    """Without their pixels, in the order of `series.headers`. Call it `without_validation`."""
    originals = [read_start(header.path) for header in series.headers]
    for dataset in originals:
        for keyword in MAY_BE_EMPTY:
            dataset.setdefault(keyword, None)
    return originals


@without_validation()
def seg_bytes(
    masks: Mapping[str, AnyMask], series: Series, *, source: str, automatic: bool, version: str
) -> bytes:
    """One binary SEG with a segment for each structure. Segments may overlap.

    `version` is SegPanel's, which the file must name.
    """
    grid, slices = series.grid, slices_of_frames(series)
    boxes = [box_on_grid(mask, grid) for mask in masks.values()]
    in_files = [slices[frame] for header in series.headers for frame in header.frames]
    # highdicom takes all segments as one array of whole slices, which is gigabytes. So it describes
    # frames of one pixel, set where the slice has an outline, and the real ones are put in after.
    outlined = np.array([slice_areas(mask)[2] for mask in boxes]).T[in_files] > 0
    originals = original_datasets(series)
    for dataset in originals:
        dataset.Rows = dataset.Columns = 1
    try:
        seg = hd.seg.Segmentation(
            source_images=originals,
            pixel_array=outlined[:, None, None],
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
            series_description=long_string(source),
            specific_character_set="ISO_IR 192",
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise SegmentationError(f"The original series cannot be cited in a SEG: {error}") from error
    seg.Columns, seg.Rows = grid.shape[:2]
    seg.PixelData = b"".join(_packed(seg, boxes, slices))
    file = io.BytesIO()
    seg.save_as(file)
    return file.getvalue()


def _packed(seg: Any, masks: Sequence[BoxMask], slices: Mapping[Frame, int]) -> Iterator[bytes]:
    """The bits of the described frames. Eight at a time, since those end on a whole byte."""
    positions, numbers = np.array([frame.position for frame in slices]), list(slices.values())

    def pixels(index: int) -> Mask:
        number = group(seg, index, "SegmentIdentificationSequence").ReferencedSegmentNumber
        mask = masks[int(number) - 1]
        position = np.array(group(seg, index, "PlanePositionSequence").ImagePositionPatient, float)
        return mask.plane(numbers[np.abs(positions - position).sum(axis=1).argmin()]).T

    frames = range(seg.NumberOfFrames)
    for first in frames[::8]:
        eight = [pixels(index) for index in frames[first : first + 8]]
        yield np.packbits(eight, bitorder="little").tobytes()


def _description(number: int, name: str, model: str | None) -> Any:
    algorithm = model and hd.AlgorithmIdentificationSequence(long_string(model), _FAMILY, "unknown")
    kind = "AUTOMATIC" if model else "MANUAL"
    return hd.seg.SegmentDescription(
        number, long_string(name), _TISSUE, _TISSUE, kind, algorithm or None
    )


def long_string(text: str) -> str:
    return text.replace("\\", "/")[:64]
