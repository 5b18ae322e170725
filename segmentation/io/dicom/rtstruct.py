"""RTSTRUCT: structures as contours in the patient's coordinates.

Contours are placed by position. The slice UIDs that they cite rarely survive anonymisation.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from segmentation.box_mask import BoxMask
from segmentation.geometry import united
from segmentation.io.dicom.belonging import OTHER_SLICES, notes_on_belonging
from segmentation.io.dicom.contours import Outline, Points
from segmentation.io.dicom.files import (
    UNDEFINED_LENGTH,
    items,
    read_dataset,
    text,
    without_validation,
)
from segmentation.io.dicom.headers import Header
from segmentation.io.dicom.slabs import Slabs, evident_thickness, lie_on, slabs_of
from segmentation.io.errors import NeedsImage, Unusable, listed
from segmentation.io.masks import MaskFile, choose_segments, unique_labels
from segmentation.io.raster import LPS_TO_RAS, Segment
from segmentation.volume import Grid

# The last is not in the standard; some planning systems write it for contours that they fill in.
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR", "INTERPOLATED_PLANAR")
_THROUGH_CENTRES = (
    "has contours that run through voxel centres, as those traced from a mask do. The voxels on "
    "such a line count as inside."
)


@dataclass
class _Roi:
    name: str
    frame_of_reference: str
    contours: list[Points] = field(default_factory=list)
    not_closed: int = 0
    spacing_mm: float = 0  # of its planes, as declared; 0 if not


class StructureSet(MaskFile):
    @without_validation()
    def __init__(self, header: Header, image: Grid | None) -> None:
        self._header, self._image = header, image
        self._rois = _read_rois(read_dataset(header.path))
        self._outlines: dict[int, Outline] = {}
        # A name without contours is a structure that nobody drew, not an empty one.
        self._segments = [Segment(roi.name, n) for n, roi in self._rois.items() if roi.contours]
        if not self._segments:
            raise Unusable("is an RTSTRUCT without any closed contour.")
        marks = [f'"{r.name}"' for r in self._rois.values() if r.not_closed and not r.contours]
        if marks:
            self.notes = [f"has only points or open lines for {listed(marks)}, so no mask."]

    def labels(self) -> list[str]:
        return unique_labels(self._segments)

    def labels_in(self, frame_of_reference: str) -> list[str]:
        named = zip(self._segments, self.labels(), strict=True)
        return [name for s, name in named if self._lies_in(s.value, frame_of_reference)]

    def select(self, label: str = "", threshold: float | None = None) -> BoxMask:
        numbers = self._chosen(label)
        masks = [self._outline(number).draw(self._slabs(number)) for number in numbers]
        self._notes_on_belonging(numbers)
        return united(masks, self._grid)

    def notes_on(self, label: str) -> list[str]:
        numbers = self._chosen(label)
        notes = [note for number in numbers for note in self._notes_on_roi(number)]
        return [*self.notes, *dict.fromkeys(notes), *self._notes_on_belonging(numbers)]

    @property
    def _grid(self) -> Grid:
        if self._image is None:
            raise NeedsImage("is an RTSTRUCT, which has no voxels of its own. Give its image too.")
        return self._image

    def _chosen(self, label: str) -> list[int]:
        numbers = [segment.value for segment in choose_segments(self._segments, label.strip())]
        space = self._grid.scan.frame_of_reference
        if foreign := [f'"{self._rois[n].name}"' for n in numbers if not self._lies_in(n, space)]:
            known = space in self._header.frames_of_reference
            raise Unusable(
                f"has {listed(foreign)} in another frame of reference than "
                f"{'the image' if known else 'its other structures'}, so drawn on another scan. "
                "Give that scan's DICOM files as the image, or choose another structure."
            )
        return numbers

    def _lies_in(self, number: int, space: str) -> bool:
        """An image that names none of the file's frames of reference is taken for the first."""
        if space not in self._header.frames_of_reference:
            used = [self._rois[segment.value].frame_of_reference for segment in self._segments]
            first = self._header.frame_of_reference
            space = first if first in used else used[0]
        return self._rois[number].frame_of_reference in ("", space)

    def _outline(self, number: int) -> Outline:
        if number not in self._outlines:
            roi, grid = self._rois[number], self._grid
            try:
                self._outlines[number] = Outline(roi.contours, grid)
            except Unusable as error:
                raise Unusable(f'has a structure, "{roi.name}", that {error}') from error
        return self._outlines[number]

    def _slabs(self, number: int) -> Slabs:
        outline = self._outline(number)
        heights, step_mm, scan = outline.heights, outline.step_mm, self._grid.scan
        # A mask that was traced on this very image may leave slices out, and means just that.
        traced = outline.through_centres and self._header.cited_instances & scan.instances
        declared = self._rois[number].spacing_mm / step_mm
        return slabs_of(
            heights,
            step_mm,
            declared=1 if traced and not (declared or scan.uneven_slices) else declared,
            likely=self._shared_thickness(number) if len(heights) < 3 else None,
            uneven_slices=scan.uneven_slices if outline.across == 2 else (),
        )

    def _shared_thickness(self, number: int) -> float | None:
        """For too few planes to show their spacing: that of the others, if all lie on one stack."""
        own, found = self._outline(number), []
        for other in (s.value for s in self._segments if s.value != number):
            with suppress(Unusable):  # which is reported where that structure is chosen
                outline = self._outline(other)
                if np.allclose(outline.affine[:, 2], own.affine[:, 2], atol=1e-3):
                    declared = self._rois[other].spacing_mm / outline.step_mm
                    thickness = declared or evident_thickness(outline.heights, outline.step_mm)
                    if thickness and not lie_on((own.heights - outline.heights[0]) / thickness):
                        return None
                    found += [thickness] if thickness else []
        if own.across is None and not found:  # its fine lattice is thinner than any slice
            return float(self._grid.spacing_mm.max()) / own.step_mm
        return min(found, default=None)

    def _notes_on_roi(self, number: int) -> Iterator[str]:
        roi, outline = self._rois[number], self._outline(number)
        if outline.across is None or not self._slabs(number).on_slices:
            yield OTHER_SLICES
        if outline.through_centres:
            yield _THROUGH_CENTRES
        lines = 0 if outline.through_centres else sum(len(c) < 3 for c in roi.contours)
        if count := roi.not_closed + lines:
            yield (
                f'has contours of "{roi.name}" that are points or open lines ({count} of '
                f"{roi.not_closed + len(roi.contours)}). They enclose nothing, and are left out."
            )

    def _notes_on_belonging(self, numbers: list[int]) -> list[str]:
        scan = self._grid.scan
        on_slices = all(
            outline.across is not None and lie_on(outline.heights, scan.uneven_slices)
            for outline in map(self._outline, numbers)
        )
        notes = notes_on_belonging(self._header, scan, on_slices=on_slices)
        if len(self.labels_in("")) < len(self._segments) and (
            scan.frame_of_reference not in self._header.frames_of_reference
        ):
            notes.append("holds structures of several scans. The image is taken for the first.")
        return notes


def _read_rois(dataset: Any) -> dict[int, _Roi]:
    stored = dataset.get_item("ROIContourSequence")
    if stored.is_raw and len(stored.value or b"") < stored.length < UNDEFINED_LENGTH:
        raise EOFError  # pydicom would return the contours that are left
    rois = {
        int(item.ROINumber): _Roi(
            str(item.get("ROIName") or item.ROINumber), text(item, "ReferencedFrameOfReferenceUID")
        )
        for item in dataset.StructureSetROISequence
    }
    for item in dataset.ROIContourSequence:
        number, contours = int(item.ReferencedROINumber), items(item, "ContourSequence")
        roi = rois.setdefault(number, _Roi(f"ROI {number}", ""))
        closed = [one for one in contours if text(one, "ContourGeometricType").upper() in _CLOSED]
        roi.contours += [points for points in map(_points, closed) if len(points)]
        roi.not_closed += len(contours) - len(closed)
        # PS3.3 C.8.8.6.4, and the attribute that it replaced.
        planes = items(item, "SourcePixelPlanesCharacteristicsSequence")
        declared = [one.get("SpacingBetweenSlices") for one in planes]
        declared += [one.get("ContourSlabThickness") for one in closed[:1]]
        roi.spacing_mm = abs(float(next(filter(None, declared), roi.spacing_mm)))
    return rois


def _points(item: Any) -> Points:
    # From the stored text: pydicom's object for each number takes many times as long.
    stored = (item.get_item("ContourData").value or b"").strip(b" \0")
    numbers = np.array(stored.split(b"\\") if stored else [], dtype=np.float64)
    if len(numbers) % 3 or not (np.abs(numbers) < 1e6).all():
        raise Unusable("is damaged: a contour's points are incomplete, or are not numbers.")
    return numbers.reshape(-1, 3) @ LPS_TO_RAS[:3, :3]
