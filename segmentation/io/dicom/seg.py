"""DICOM SEG: binary, fractional or label map. Each frame is placed by its own position."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array, unpack_bits

from segmentation.box_mask import BoxMask
from segmentation.geometry import same_lattice
from segmentation.io.dicom.belonging import OTHER_SLICES, notes_on_belonging, require_same_patient
from segmentation.io.dicom.files import read_with_pixels, without_validation
from segmentation.io.dicom.frames import Frame, group
from segmentation.io.dicom.headers import Header
from segmentation.io.dicom.pictures import pixel_size
from segmentation.io.dicom.slabs import distinct, lie_on, slabs_of
from segmentation.io.dicom.spacing import POSITION_TOLERANCE
from segmentation.io.errors import Unusable
from segmentation.io.formats import WHOLE_SLIDE
from segmentation.io.masks import MaskFile, choose_segments, unique_labels
from segmentation.io.planar import picture_grid
from segmentation.io.raster import LPS_TO_RAS, Segment, affine_from, check_affine, check_size
from segmentation.volume import Grid, Scan


@dataclass(frozen=True)
class _Placing:
    grid: Grid
    slices: list[range]  # those of the grid that each frame covers
    notes: list[str]


class Seg(MaskFile):
    @without_validation()
    def __init__(self, header: Header, image: Grid | None) -> None:
        if not header.frames and len(header.cited_instances) != 1:
            raise Unusable("is a SEG that does not say where its frames lie in the patient.")
        self._header, self._image = header, image
        self._dataset: Any = read_with_pixels(header.path)
        self._type = self._dataset.SegmentationType
        self._segments = [
            Segment(str(item.get("SegmentLabel") or item.SegmentNumber), int(item.SegmentNumber))
            for item in self._dataset.SegmentSequence
            if item.SegmentNumber != 0  # a label map's background
        ]

    def labels(self) -> list[str]:
        return unique_labels(self._segments)

    def notes_on(self, label: str) -> list[str]:
        return self._placing.notes

    @without_validation()
    def select(self, label: str = "", threshold: float | None = None) -> BoxMask:
        numbers = [segment.value for segment in choose_segments(self._segments, label.strip())]
        grid = self._placing.grid
        array = np.zeros(grid.shape, bool, order="F")
        for index, ks in enumerate(self._placing.slices):
            owner = group(self._dataset, index, "SegmentIdentificationSequence")
            if self._type == "LABELMAP":
                inside = np.isin(self._pixels(index), numbers)
            elif owner.ReferencedSegmentNumber in numbers:
                inside = self._foreground(self._pixels(index), threshold)
            else:
                continue
            array[:, :, ks.start : ks.stop] |= inside.T[:, :, None]
        return BoxMask.of(array, grid)

    @cached_property
    def _placing(self) -> _Placing:
        header, image = self._header, self._image
        if not header.frames:
            return self._on_picture()
        if not all(header.frames[0].matches(frame) for frame in header.frames):
            raise Unusable("has frames that differ in orientation or pixel spacing.")
        if image and (placing := _on_slices_of(image, header)):
            return placing
        grid, places = _own_lattice(header.frames)
        on_slices = image is not None and same_lattice(grid, image)
        notes = notes_on_belonging(header, image.scan, on_slices=on_slices) if image else []
        return _Placing(grid, [range(k, k + 1) for k in places], notes)

    @without_validation()
    def _on_picture(self) -> _Placing:
        """Its frames have no position, and all lie on the one picture that it cites."""
        dataset, header = self._dataset, self._header
        if "TotalPixelMatrixRows" in dataset:
            raise Unusable(WHOLE_SLIDE)
        frames = range(int(dataset.get("NumberOfFrames") or 1))
        owners = (group(dataset, n, "SegmentIdentificationSequence") for n in frames)
        if len({owner.get("ReferencedSegmentNumber") for owner in owners}) < len(frames):
            raise Unusable(
                "is a SEG of a video, or of slices that have no position in the patient."
            )
        scan = self._image.scan if self._image else Scan()
        require_same_patient(header, scan)
        other = scan.instances and not scan.instances & header.cited_instances
        notes = ["cites another picture than its image. Look at it."] * bool(other)
        grid = picture_grid(dataset.Columns, dataset.Rows, pixel_size(dataset)[0])
        return _Placing(grid, [range(1)] * len(frames), notes)

    def _pixels(self, index: int) -> NDArray[Any]:
        dataset = self._dataset
        if dataset.BitsAllocated != 1 or dataset.file_meta.TransferSyntaxUID.is_encapsulated:
            return pixel_array(dataset, index=index)
        # Frames of single bits may start within a byte, and pydicom 3.0 cuts such a frame short.
        size = dataset.Rows * dataset.Columns
        start, skip = divmod(index * size, 8)
        bits = np.asarray(unpack_bits(dataset.PixelData[start : start + size // 8 + 2]))
        return bits[skip : skip + size].reshape(dataset.Rows, dataset.Columns)

    def _foreground(self, pixels: NDArray[Any], threshold: float | None) -> NDArray[np.bool_]:
        if self._type == "FRACTIONAL":
            full = int(self._dataset.MaximumFractionalValue)
            if threshold is not None:
                if not 0 < threshold <= 1:
                    raise Unusable(f"holds fractions from 0 to 1, not {threshold:g}. Use 0.5, say.")
                return pixels >= threshold * full
            # Some writers store a binary mask as 0 and 1, whatever maximum they declare.
            if not np.isin(pixels, (0, full)).all() and pixels.max() > 1:
                raise Unusable(
                    "holds fractions, so it is a probability map, not a mask. "
                    "Give a threshold, such as 0.5."
                )
        return np.asarray(pixels != 0)


def _on_slices_of(image: Grid, header: Header) -> _Placing | None:
    """With the SEG's own pixels and the image's slices; None unless the frames lie along those."""
    first = header.frames[0]
    rises = (LPS_TO_RAS @ image.affine)[:3, :3].T @ first.normal
    crossing = np.flatnonzero(np.abs(rises) > 1e-3 * image.spacing_mm)
    if len(crossing) != 1:
        return None
    across, step_mm = int(crossing[0]), abs(float(rises[crossing[0]]))
    affine = first.affine(LPS_TO_RAS[:3, :3] @ image.affine[:3, across])
    check_affine(affine)
    corners = LPS_TO_RAS @ np.array([(*frame.position, 1) for frame in header.frames]).T
    if np.abs(np.linalg.solve(affine, corners)[:2]).max() > 0.5:  # not stacked as the image is
        return None
    heights = np.linalg.solve(image.affine, corners)[across]
    planes, uneven = distinct(heights), image.scan.uneven_slices if across == 2 else ()
    on_slices = lie_on(planes, uneven)
    declared = _declared_mm(first, image, on_slices=on_slices) / step_mm
    if on_slices and not uneven:  # empty frames are left out, so gaps say nothing of thickness
        declared = declared or 1
    slabs = slabs_of(planes, step_mm, declared=declared, uneven_slices=uneven)
    slices = slabs.slices()
    start, stop = min(ks.start for ks in slices), max(ks.stop for ks in slices)
    check_size(shape := (*first.shape, stop - start))
    covered = (slices[slabs.plane_at(height)] for height in heights)
    return _Placing(
        Grid(shape, affine @ affine_from(np.eye(3), (0, 0, start - heights[0]))),
        [range(ks.start - start, ks.stop - start) for ks in covered],
        [OTHER_SLICES] * (not slabs.on_slices)
        + notes_on_belonging(header, image.scan, on_slices=on_slices),
    )


def _declared_mm(frame: Frame, image: Grid, *, on_slices: bool) -> float:
    """How far each frame reaches; 0 if the SEG does not say, or only repeats its image's header.

    An image's slices may overlap, and a SEG that copies their thickness means just those slices.
    """
    copied = image.scan.uneven_slices or (
        not frame.spacing_between_mm and abs(frame.thickness_mm - image.scan.thickness_mm) < 0.01
    )
    return 0 if on_slices and copied else frame.spacing_between_mm or frame.thickness_mm


def _own_lattice(frames: tuple[Frame, ...]) -> tuple[Grid, list[int]]:
    """An even stack that has a slice for each frame, and each frame's place in it.

    Empty frames are usually left out, so the frames alone do not give the step.
    """
    normal = frames[0].normal
    first = min(frames, key=lambda frame: float(normal @ frame.position))
    offsets = np.array([frame.position for frame in frames]) - first.position
    heights = offsets @ normal
    for step in _steps(first, heights):
        places = np.rint(heights / (step @ normal))
        if np.abs(heights / (step @ normal) - places).max() > POSITION_TOLERANCE:
            continue
        even = offsets[places.argmax()] / places.max() if places.any() else step
        drift = np.linalg.norm(offsets - np.outer(places, even), axis=1).max()
        if drift <= POSITION_TOLERANCE * np.linalg.norm(even):
            grid = Grid((*first.shape, int(places.max()) + 1), first.affine(even))
            check_size(grid.shape)
            check_affine(grid.affine)
            return grid, places.astype(int).tolist()
    raise Unusable("has frames that do not lie on evenly spaced slices. Give its image too.")


def _steps(first: Frame, heights: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
    """Possible steps from slice to slice, the most trusted first."""
    gaps = np.diff(np.sort(heights))
    nearest = float(gaps[gaps > 0.01].min()) if (gaps > 0.01).any() else 0.0
    if nearest and abs(first.spacing_between_mm - nearest) < 0.01 * nearest:
        yield first.normal * nearest
    for length in (first.spacing_between_mm, first.thickness_mm, nearest or 1.0):
        if length > 0.001:
            yield first.normal * length
