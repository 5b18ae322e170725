"""The few facts of a DICOM file that place it in a series and in the patient."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from segmentation.io.dicom.files import (
    is_picture,
    items,
    read_start,
    storage,
    text,
    without_validation,
)
from segmentation.io.dicom.frames import Frame, frames_of

# What tells apart the volumes of one series: what they show, or else when they were made.
CONTRASTS = (
    "EchoNumbers",
    "EchoTime",
    "TemporalPositionIdentifier",
    "NominalPercentageOfCardiacPhase",
    "DiffusionBValue",
    "ImageType",
    "ConvolutionKernel",
)
COUNTERS = ("AcquisitionNumber", "AcquisitionTime", "TriggerTime", "InstanceNumber")

_UNPLACED, _COLOUR = "a picture with no position in the patient", "a colour picture"

Kind = Literal["image", "SEG", "RTSTRUCT", "other"]


@dataclass(frozen=True)
class Header:
    path: Path
    kind: Kind
    what: str  # for kind "other": why it is not read
    patient: str
    study: str
    date: str
    series: str
    instance: str
    frame_of_reference: str
    frames_of_reference: frozenset[str]  # an RTSTRUCT's structures may lie in several
    modality: str
    description: str
    variants: tuple[str, ...]  # the values of CONTRASTS and COUNTERS
    frames: tuple[Frame, ...]
    drawn_on: frozenset[str]  # the series that a mask cites
    cited_instances: frozenset[str]  # the slices that it cites
    automatic: bool
    white_lowest: bool

    @property
    def is_2d(self) -> bool:
        return self.what in (_UNPLACED, _COLOUR)

    def variant(self, keyword: str) -> str:
        return self.variants[(*CONTRASTS, *COUNTERS).index(keyword)]


def read_header(path: Path) -> Header:
    """Remembered while the file is unchanged: each series of a folder needs all of its headers."""
    status = path.stat()
    return _read_header(path, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
@without_validation()
def _read_header(path: Path, *_version: int) -> Header:
    dataset = read_start(path)
    kind, what = _kind(dataset)
    frames = frames_of(dataset, path) if kind in ("image", "SEG") else ()
    if kind == "image" and not frames:
        kind, what = "other", _UNPLACED
    references = items(dataset, "ReferencedFrameOfReferenceSequence")
    cited = items(dataset, "ReferencedSeriesSequence") + [
        series
        for reference in references
        for series in items(reference, "RTReferencedStudySequence", "RTReferencedSeriesSequence")
    ]
    rois = items(dataset, "StructureSetROISequence")
    algorithms = [s.get("SegmentAlgorithmType") for s in items(dataset, "SegmentSequence")]
    algorithms += [roi.get("ROIGenerationAlgorithm") for roi in rois]
    spaces = [text(one, "FrameOfReferenceUID") for one in (*references, dataset)]
    spaces += [text(roi, "ReferencedFrameOfReferenceUID") for roi in rois]
    return Header(
        path,
        kind,
        what,
        patient=text(dataset, "PatientID"),
        study=text(dataset, "StudyInstanceUID"),
        date=text(dataset, "StudyDate") + text(dataset, "StudyTime"),
        series=text(dataset, "SeriesInstanceUID"),
        instance=text(dataset, "SOPInstanceUID"),
        frame_of_reference=next(filter(None, spaces), ""),
        frames_of_reference=frozenset(filter(None, spaces)),
        modality=text(dataset, "Modality"),
        description=text(dataset, "SeriesDescription"),
        variants=tuple(text(dataset, keyword) for keyword in (*CONTRASTS, *COUNTERS)),
        frames=frames,
        drawn_on=frozenset(text(series, "SeriesInstanceUID") for series in cited),
        cited_instances=_cited_instances(dataset, cited) if kind != "image" else frozenset(),
        automatic=set(algorithms) == {"AUTOMATIC"},
        white_lowest=text(dataset, "PhotometricInterpretation") == "MONOCHROME1",
    )


def _cited_instances(dataset: Any, series: list[Any]) -> frozenset[str]:
    """Those under its frames or contours if it names them, since its list may hold every phase."""
    derivation = "DerivationImageSequence", "SourceImageSequence"
    under = (
        items(dataset, "PerFrameFunctionalGroupsSequence", *derivation)
        or items(dataset, "SharedFunctionalGroupsSequence", *derivation)
        or items(dataset, "ROIContourSequence", "ContourSequence", "ContourImageSequence")
        or items(dataset, "SourceImageSequence")
    )
    lists = "ReferencedInstanceSequence", "ContourImageSequence"
    cited = under or [item for one in series for name in lists for item in items(one, name)]
    return frozenset(text(item, "ReferencedSOPInstanceUID") for item in cited)


def _kind(dataset: Any) -> tuple[Kind, str]:
    name = storage(dataset)
    if "SegmentSequence" in dataset and "Rows" in dataset:
        return "SEG", ""
    if "ROIContourSequence" in dataset:
        return "RTSTRUCT", ""
    if "Rows" not in dataset:
        if is_picture(dataset) or name.startswith("RT Structure Set"):
            raise EOFError
        return "other", f"a DICOM object without pixels ({name})"
    image_type = text(dataset, "ImageType")
    if "LOCALIZER" in image_type:
        return "other", "a localizer"
    if "MOSAIC" in image_type:
        return "other", "a mosaic of slices"
    if "AngularViewVector" in dataset:
        return "other", "a SPECT's projections"
    if dataset.get("SamplesPerPixel") not in (None, 1):
        return "other", _COLOUR
    return ("other", "a dose grid") if dataset.get("Modality") == "RTDOSE" else ("image", "")
