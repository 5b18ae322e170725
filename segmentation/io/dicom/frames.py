"""Where each frame of a DICOM file lies in the patient."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.dicom.files import items, text
from segmentation.io.errors import Unusable
from segmentation.io.raster import LPS_TO_RAS, affine_from, check_size


@dataclass(frozen=True)
class Frame:
    """One slice. Positions and directions are in DICOM's LPS millimetres."""

    path: Path
    index: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing_mm: tuple[float, ...]  # from column to column, then from row to row
    shape: tuple[int, int]  # columns, rows
    spacing_between_mm: float  # as declared; 0 if not
    thickness_mm: float
    slope: float
    intercept: float
    order: tuple[int, ...]  # among the frames of a file that share its position

    @property
    def normal(self) -> NDArray[np.float64]:
        return np.array(_normal(self.orientation))

    def matches(self, other: "Frame") -> bool:
        """Whether the two could be slices of one volume."""
        pairs = zip(
            self.orientation + self.spacing_mm, other.orientation + other.spacing_mm, strict=True
        )
        return self.shape == other.shape and all(abs(a - b) < 1e-3 for a, b in pairs)

    def affine(self, step: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of the volume that starts with this slice and goes on by `step`."""
        in_plane = np.reshape(self.orientation, (2, 3)) * np.c_[list(self.spacing_mm)]
        return LPS_TO_RAS @ affine_from([*in_plane, step], self.position)


def group(dataset: Any, index: int, keyword: str) -> Any:
    """Where a frame's values stand: in its own functional group, the shared one, or the file."""
    for groups, position in (("PerFrame", index), ("Shared", 0)):
        found = dataset.get(f"{groups}FunctionalGroupsSequence")
        if found and (values := found[position].get(keyword)):
            return values[0]
    return dataset


def frames_of(dataset: Any, path: Path) -> tuple[Frame, ...]:
    """Empty if the file does not say where each of its frames lies."""
    count = int(dataset.get("NumberOfFrames") or 1)
    check_size((dataset.Columns, dataset.Rows))
    described = len(dataset.get("PerFrameFunctionalGroupsSequence") or [])
    if described and described != count:
        raise Unusable(f"is damaged: it declares {count} frames and describes {described}.")
    if not described and "RECON" in text(dataset, "ImageType") and "SliceVector" in dataset:
        return _nuclear_frames(dataset, path, count)
    frames = []
    for index in range(count if described or count == 1 else 0):
        position = group(dataset, index, "PlanePositionSequence")
        plane = group(dataset, index, "PlaneOrientationSequence")
        if not (frame := frame_at(dataset, path, index, position, plane)):
            return ()
        frames.append(frame)
    return tuple(frames)


def _nuclear_frames(dataset: Any, path: Path, count: int) -> tuple[Frame, ...]:
    """A SPECT gives its first slice's position, and a signed step (PS3.3 C.8.4.15)."""
    places = [*items(dataset, "DetectorInformationSequence"), dataset]
    first = next(filter(None, (frame_at(dataset, path, 0, at, at) for at in places)), None)
    if first is None:
        return ()
    numbers = np.atleast_1d(dataset.SliceVector)
    step_mm = float(dataset.get("SpacingBetweenSlices") or 0)
    if len(numbers) != count:
        raise Unusable(f"is damaged: it declares {count} frames and describes {len(numbers)}.")
    if count > 1 and not 0 < abs(step_mm) < 1e7:
        raise Unusable(
            "does not say how far apart its slices are, or which way they run. Export it again "
            "with its Spacing Between Slices."
        )
    positions = first.position + np.outer(numbers - 1, step_mm * first.normal)
    return tuple(
        replace(first, index=index, position=tuple(position.tolist()))
        for index, position in enumerate(positions)
    )


def frame_at(dataset: Any, path: Path, index: int, place: Any, plane: Any) -> Frame | None:
    position, orientation = place.get("ImagePositionPatient"), plane.get("ImageOrientationPatient")
    measures = group(dataset, index, "PixelMeasuresSequence")
    if not (position and orientation and measures.get("PixelSpacing")):
        return None
    rescale = group(dataset, index, "PixelValueTransformationSequence")
    if rescale.get("ModalityLUTSequence"):  # the table stands in for slope and intercept
        rescale = {}
    order = group(dataset, index, "FrameContentSequence").get("DimensionIndexValues")
    frame = Frame(
        path,
        index,
        _numbers(position, 3),
        _numbers(orientation, 6),
        _numbers(measures.PixelSpacing, 2)[::-1],
        (int(dataset.Columns), int(dataset.Rows)),
        abs(float(measures.get("SpacingBetweenSlices") or 0)),
        abs(float(measures.get("SliceThickness") or 0)),
        float(rescale.get("RescaleSlope") or 1),
        float(rescale.get("RescaleIntercept") or 0),
        tuple(np.atleast_1d(order).tolist()) if order else (),
    )
    _normal(frame.orientation)
    return frame


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    numbers = tuple(map(float, values))
    if len(numbers) != count:
        raise Unusable("has a position, orientation or pixel spacing that is incomplete.")
    if not all(abs(number) < 1e7 for number in numbers):
        raise Unusable("has a position, orientation or pixel spacing that is not a usable number.")
    return numbers


@lru_cache(maxsize=256)
def _normal(orientation: tuple[float, ...]) -> tuple[float, ...]:
    normal = np.cross(orientation[:3], orientation[3:])
    if not abs(np.linalg.norm(normal) - 1) < 0.01:
        raise Unusable("has an orientation that is not two directions at a right angle.")
    return tuple(normal / np.linalg.norm(normal))
