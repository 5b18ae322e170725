"""Writing masks as an RTSTRUCT on the original series, for planning systems."""

import io
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from segmentation.box_mask import AnyMask, BoxMask
from segmentation.errors import SegmentationError
from segmentation.geometry import box_on_grid
from segmentation.io.dicom.export import (
    MAY_BE_EMPTY,
    long_string,
    original_datasets,
    slices_of_frames,
)
from segmentation.io.dicom.files import without_validation
from segmentation.io.dicom.frames import Frame
from segmentation.io.dicom.series import Series
from segmentation.tracing import polygons_around

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # by which planning systems cite a study


@without_validation()
def rtstruct_bytes(
    masks: Mapping[str, AnyMask],
    series: Series,
    *,
    colours: Mapping[str, str],
    source: str,
    automatic: bool,
    version: str,
) -> bytes:
    """A structure for each mask. Contours follow the edges of its voxels.

    `colours` are as in "#ffd60a". `version` is SegPanel's.
    """
    originals = original_datasets(series)
    first, now = originals[0], datetime.now()
    if not (frame_of_reference := series.headers[0].frame_of_reference):
        raise SegmentationError("The original series has no frame of reference for an RTSTRUCT.")
    cited = {
        frame: _item(
            ReferencedSOPClassUID=dataset.SOPClassUID, ReferencedSOPInstanceUID=header.instance
        )
        for header, dataset in zip(series.headers, originals, strict=True)
        for frame in header.frames
    }
    if len(cited) > len(originals):
        for frame, citation in cited.items():
            citation.ReferencedFrameNumber = frame.index + 1
    images = _item(
        SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=[*cited.values()]
    )
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[images],
    )
    numbers, slices = dict(enumerate(masks, 1)), slices_of_frames(series)
    structure_set = _item(
        SpecificCharacterSet="ISO_IR 192",
        **{keyword: first.get(keyword) for keyword in (*MAY_BE_EMPTY, "StudyInstanceUID")},
        SOPClassUID=RTStructureSetStorage,
        SOPInstanceUID=generate_uid(None),
        Modality="RTSTRUCT",
        SeriesInstanceUID=generate_uid(None),
        SeriesNumber=300,
        SeriesDescription=long_string(source),
        OperatorsName=None,
        FrameOfReferenceUID=frame_of_reference,
        PositionReferenceIndicator=None,
        Manufacturer="SegPanel",
        SoftwareVersions=version,
        StructureSetLabel=long_string(source)[:16],
        StructureSetName=long_string(source),
        StructureSetDate=f"{now:%Y%m%d}",
        StructureSetTime=f"{now:%H%M%S}",
        ApprovalStatus="UNAPPROVED",
        ReferencedFrameOfReferenceSequence=[
            _item(FrameOfReferenceUID=frame_of_reference, RTReferencedStudySequence=[study])
        ],
        StructureSetROISequence=[
            _item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=frame_of_reference,
                ROIName=long_string(name),
                ROIGenerationAlgorithm="AUTOMATIC" if automatic else "MANUAL",
            )
            for number, name in numbers.items()
        ],
        ROIContourSequence=[
            _item(
                ReferencedROINumber=number,
                ROIDisplayColor=list(bytes.fromhex(colours[name].removeprefix("#"))),
                ContourSequence=[*_contours(box_on_grid(masks[name], series.grid), slices, cited)],
            )
            for number, name in numbers.items()
        ],
        RTROIObservationsSequence=[
            _item(
                ObservationNumber=n,
                ReferencedROINumber=n,
                RTROIInterpretedType=None,
                ROIInterpreter=None,
            )
            for n in numbers
        ],
    )
    structure_set.file_meta = FileMetaDataset()
    # The explicit syntax allows a contour only 64 kB.
    structure_set.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    file = io.BytesIO()
    structure_set.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _contours(
    mask: BoxMask, slices: Mapping[Frame, int], cited: Mapping[Frame, Dataset]
) -> Iterator[Dataset]:
    for frame, k in slices.items():
        if not mask.box[2].start <= k < mask.box[2].stop:
            continue
        in_plane = np.reshape(frame.orientation, (2, 3)) * np.c_[list(frame.spacing_mm)]
        for polygon in polygons_around(mask.inside[:, :, k - mask.start[2]]):
            points = (polygon + mask.start[:2]) @ in_plane + frame.position
            yield _item(
                ContourImageSequence=[cited[frame]],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=points.round(4).ravel().tolist(),
            )


def _item(**values: Any) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item
