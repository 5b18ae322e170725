"""DICOM SEG: binary, fractional or label map. Each frame is placed by its own position."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.utils import pixel_array

from segmentation.geometry import same_lattice
from segmentation.io.dicom.files import read_dataset
from segmentation.io.dicom.headers import Frame, Header, group
from segmentation.io.dicom.series import POSITION_TOLERANCE
from segmentation.io.errors import Unusable
from segmentation.io.masks import MaskFile, choose_segments, unique_labels
from segmentation.io.raster import LPS_TO_RAS, Segment, check_affine, check_size
from segmentation.volume import Grid, Volume


class Seg(MaskFile):
    def __init__(self, header: Header, image: Grid | None) -> None:
        if not header.frames:
            raise Unusable("is a SEG that does not say where its frames lie in the patient.")
        self._frames = header.frames
        self._image = image
        self._dataset: Any = read_dataset(header.path)
        self._type = self._dataset.SegmentationType
        self._segments = [
            Segment(str(item.get("SegmentLabel") or item.SegmentNumber), int(item.SegmentNumber))
            for item in self._dataset.SegmentSequence
            if item.SegmentNumber != 0  # a label map's background
        ]

    @property
    def on_slices(self) -> bool:
        grid, _ = _lattice(self._frames, self._image)
        return self._image is not None and same_lattice(grid, self._image)

    def labels(self) -> list[str]:
        return unique_labels(self._segments)

    def select(self, label: str = "", threshold: float | None = None) -> Volume:
        numbers = [segment.value for segment in choose_segments(self._segments, label.strip())]
        grid, places = _lattice(self._frames, self._image)
        array = np.zeros(grid.shape, bool, order="F")
        for index, k in enumerate(places):
            if self._type == "LABELMAP":
                array[:, :, k] |= np.isin(self._pixels(index), numbers).T
                continue
            owner = group(self._dataset, index, "SegmentIdentificationSequence")
            if owner.ReferencedSegmentNumber in numbers:
                array[:, :, k] |= self._foreground(self._pixels(index), threshold).T
        return Volume(array, grid.affine)

    def _pixels(self, index: int) -> NDArray[Any]:
        dataset = self._dataset
        if "PixelData" not in dataset:
            raise EOFError
        if dataset.BitsAllocated != 1 or dataset.file_meta.TransferSyntaxUID.is_encapsulated:
            return pixel_array(dataset, index=index)
        # Frames of single bits follow each other without padding, so may start within a byte.
        size = dataset.Rows * dataset.Columns
        if 8 * len(dataset.PixelData) < size * len(self._frames):
            raise EOFError
        start, skip = divmod(index * size, 8)
        packed = np.frombuffer(dataset.PixelData, np.uint8)[start : start + size // 8 + 2]
        bits = np.unpackbits(packed, bitorder="little")[skip : skip + size]
        return bits.reshape(dataset.Rows, dataset.Columns)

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


def _lattice(frames: tuple[Frame, ...], image: Grid | None) -> tuple[Grid, list[int]]:
    """An even stack that has a slice for each frame, and each frame's place in it.

    Empty frames are usually left out, so the frames alone do not give the step.
    """
    normal = frames[0].normal
    first = min(frames, key=lambda frame: float(normal @ frame.position))
    if not all(first.matches(frame) for frame in frames):
        raise Unusable("has frames that differ in orientation or pixel spacing.")
    offsets = np.array([frame.position for frame in frames]) - first.position
    heights = offsets @ normal
    for step in _steps(first, heights, image):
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
    raise Unusable("has frames that do not lie on evenly spaced slices.")


def _steps(
    first: Frame, heights: NDArray[np.float64], image: Grid | None
) -> Iterator[NDArray[np.float64]]:
    """Possible steps from slice to slice, the most trusted first."""
    gaps = np.diff(np.sort(heights))
    nearest = float(gaps[gaps > 0.01].min()) if (gaps > 0.01).any() else 0.0
    if nearest and abs(first.spacing_between_mm - nearest) < 0.01 * nearest:
        yield first.normal * nearest
    if image is not None:
        axes = (LPS_TO_RAS @ image.affine)[:3, :3].T
        rises = axes @ first.normal
        across = np.abs(rises) > 1e-3 * image.spacing_mm
        if across.sum() == 1:  # the frames are parallel to the image's slices
            yield (axes[across] * np.sign(rises[across]))[0]
    for length in (first.spacing_between_mm, first.thickness_mm, nearest or 1.0):
        if length > 0.001:
            yield first.normal * length
