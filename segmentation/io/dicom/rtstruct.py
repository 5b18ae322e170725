"""RTSTRUCT: structures as contours in the patient's coordinates.

Contours are placed by position. The slice UIDs that they cite rarely survive anonymisation.
"""

from functools import cached_property
from typing import Any

import numpy as np

from segmentation.io.dicom.contours import Canvas, Points
from segmentation.io.dicom.files import read_dataset
from segmentation.io.dicom.headers import Header
from segmentation.io.errors import NeedsImage, Unusable
from segmentation.io.masks import MaskFile, choose_segments, unique_labels
from segmentation.io.raster import LPS_TO_RAS, Segment
from segmentation.volume import Grid, Volume

_UNDEFINED_LENGTH = 0xFFFFFFFF


class StructureSet(MaskFile):
    def __init__(self, header: Header, image: Grid | None) -> None:
        dataset: Any = read_dataset(header.path)
        stored = dataset.get_item("ROIContourSequence")
        if stored.is_raw and len(stored.value or b"") < stored.length < _UNDEFINED_LENGTH:
            raise EOFError  # pydicom would return the contours that are left
        self._image = image
        self._contours: dict[int, list[Points]] = {}
        for roi in dataset.ROIContourSequence:
            contours = (_points(item) for item in roi.get("ContourSequence") or [])
            closed = self._contours.setdefault(int(roi.ReferencedROINumber), [])
            closed += [points for points in contours if len(points) >= 3]
        # A name without contours is a structure that nobody drew, not an empty one.
        self._segments = [
            Segment(str(roi.get("ROIName") or roi.ROINumber), int(roi.ROINumber))
            for roi in dataset.StructureSetROISequence
            if self._contours.get(int(roi.ROINumber))
        ]
        if not self._segments:
            raise Unusable("is an RTSTRUCT without any closed contour.")
        if image is not None and not self.on_slices:
            self.notes = [
                "was drawn on other slices than the image's. Each slice takes the nearest contour."
            ]

    @property
    def on_slices(self) -> bool:
        return self._canvas.on_slices

    def labels(self) -> list[str]:
        return unique_labels(self._segments)

    def select(self, label: str = "", threshold: float | None = None) -> Volume:
        chosen = choose_segments(self._segments, label.strip())
        return self._canvas.draw([self._contours[segment.value] for segment in chosen])

    @cached_property
    def _canvas(self) -> Canvas:
        if self._image is None:
            raise NeedsImage("is an RTSTRUCT, which has no voxels of its own. Give its image too.")
        return Canvas([c for contours in self._contours.values() for c in contours], self._image)


def _points(item: Any) -> Points:
    if item.get("ContourGeometricType") not in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR"):
        return np.empty((0, 3))
    # From the stored text: pydicom's object for each number takes many times as long.
    text = (item.get_item("ContourData").value or b"").strip(b" \0")
    numbers = np.array(text.split(b"\\") if text else [], dtype=np.float64)
    if len(numbers) % 3 or not (np.abs(numbers) < 1e6).all():
        raise Unusable("is damaged: a contour's points are incomplete, or are not numbers.")
    return numbers.reshape(-1, 3) @ LPS_TO_RAS[:3, :3]
