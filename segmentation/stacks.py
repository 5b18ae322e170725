"""Display files: a volume turned to the screen's axes and cut into separately compressed parts.

A file is `MAGIC`, the header's length (uint32, little-endian), a JSON header and the parts. An
image or a map has one part per axial slice, so any run of slices is one byte range. A mask has one
part: the bits of its bounding box. static/viewer/codec.js reads the parts.

Columns run to the patient's left, rows to the back and slices to the head. Axes are only flipped
and permuted, so an oblique scan keeps its own slices. Only voxels and geometry reach the file.
"""

import json
import math
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import IO, Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from segmentation.box_mask import AnyMask, BoxMask
from segmentation.errors import SegmentationError
from segmentation.geometry import box_on_grid, image_on_grid, to_ras
from segmentation.metrics.boxes import memory_order
from segmentation.outlines import slice_areas
from segmentation.volume import Grid, Volume

MAGIC = b"SegPanel stack 1\n"
_DAMAGED = "A mask's file is damaged. Restore it from a backup."
LEVELS = 65535
MAP_LEVELS = 255
# Name -> (level, width) in Hounsfield units.
CT_WINDOWS = {
    "soft tissue": (40, 400),
    "lung": (-600, 1500),
    "bone": (400, 1800),
    "brain": (40, 80),
    "liver": (60, 160),
}


@dataclass(frozen=True)
class Header:
    """`shape` is columns, rows, slices. A stored number n stands for `intercept + slope * n`."""

    shape: list[int]
    affine: list[list[float]]
    offsets: list[int]
    intercept: float = 0
    slope: float = 1
    window: list[float] = field(default_factory=list)
    hounsfield: bool = False
    box: list[list[int]] = field(default_factory=list)
    areas: list[list[int]] = field(default_factory=list)
    oriented: bool = True  # if not, nobody knows which side is which, and no letters may say so

    @property
    def grid(self) -> Grid:
        return Grid(tuple(self.shape), np.array(self.affine))


class Stack:
    """An open display file. Only the header is held in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.read(len(MAGIC)) != MAGIC:
            raise SegmentationError("This is not a display file that this version can read.")
        (length,) = struct.unpack("<I", file.read(4))
        self.header = Header(**json.loads(file.read(length)))
        self._file = file
        self._start = len(MAGIC) + 4 + length

    def part(self, index: int) -> bytes:
        start, stop = self.header.offsets[index : index + 2]
        self._file.seek(self._start + start)
        data = self._file.read(stop - start)
        if len(data) != stop - start:
            raise SegmentationError("A display file is truncated. Restore it from a backup.")
        return data

    def verify(self) -> None:
        """Unpack every part, which raises if one fails its checksum."""
        if self.header.box:
            self.mask()
        else:
            for index in range(len(self.header.offsets) - 1):
                zlib.decompress(self.part(index))

    def mask(self) -> BoxMask:
        """Of a mask's file, on the screen's axes."""
        box = tuple(slice(start, stop) for start, stop in self.header.box)
        shape = [side.stop - side.start for side in box]
        try:
            packed = np.frombuffer(zlib.decompress(self.part(0)), np.uint8)
        except zlib.error as error:
            raise SegmentationError(_DAMAGED) from error
        bits = np.unpackbits(packed, count=math.prod(shape), bitorder="little")
        mask = BoxMask(bits.view(bool).reshape(shape, order="F"), box, self.header.grid)
        if slice_areas(mask) != self.header.areas:  # the header has no checksum
            raise SegmentationError(_DAMAGED)
        return mask


def framed(parts: Iterable[bytes]) -> bytes:
    """Parts as they travel to the browser: each after its length (uint32, little-endian)."""
    return b"".join(struct.pack("<I", len(part)) + part for part in parts)


def pack_image(image: Volume, grid: Grid) -> bytes:
    """Whole numbers that span at most 16 bits are kept exactly; others are scaled to 16 bits."""
    shown = _on_screen_axes(replace(image_on_grid(image, grid), scan=grid.scan))
    values = _finite(shown.array)
    low, high = float(values.min()), float(values.max())
    exact = high - low <= LEVELS and _whole_numbers(values)
    slope = 1.0 if exact or high == low else (high - low) / LEVELS
    sample = _sample(values)
    hounsfield = _looks_like_ct(sample)
    window = _ct_window(values) if hounsfield else _robust_window(sample)
    parts = list(_slices(values, low, slope))
    return _file(
        shown.grid,
        parts,
        intercept=low,
        slope=slope,
        window=window,
        hounsfield=hounsfield,
        oriented=image.scan.oriented and grid.scan.oriented and not grid.scan.picture,
    )


def pack_mask(mask: AnyMask) -> bytes:
    nothing = Volume(np.broadcast_to(False, mask.grid.shape), mask.affine, mask.grid.scan)
    shown = box_on_grid(mask, _on_screen_axes(nothing).grid)
    bits = np.packbits(shown.inside.ravel(order="F"), bitorder="little")
    return _file(
        shown.grid,
        [zlib_ng.compress(bits.tobytes())],
        box=[[side.start, side.stop] for side in shown.box],
        areas=slice_areas(shown),
    )


def pack_map(uncertainty: Volume) -> bytes:
    """256 levels from 0 to 1, not to the map's own peak, so that colours compare across cases."""
    shown = _on_screen_axes(uncertainty)
    values = np.clip(_finite(shown.array), 0, 1)
    return _file(shown.grid, list(_slices(values, 0, 1 / MAP_LEVELS)), slope=1 / MAP_LEVELS)


def _on_screen_axes(volume: Volume) -> Volume:
    if volume.scan.picture:  # which lies so already
        return volume
    ras = to_ras(volume)
    flip = np.diag([-1.0, -1.0, 1.0, 1.0])
    flip[:2, 3] = np.array(ras.array.shape[:2]) - 1
    return Volume(ras.array[::-1, ::-1], ras.affine @ flip)


def _file(shown: Grid, parts: Sequence[bytes], **fields: Any) -> bytes:
    offsets = list(accumulate(map(len, parts), initial=0))
    header = Header(list(shown.shape), shown.affine.tolist(), offsets, **fields)
    text = json.dumps(vars(header), separators=(",", ":")).encode()
    return b"".join([MAGIC, framed([text]), *parts])


def _slices(values: NDArray[Any], intercept: float, slope: float) -> Iterator[bytes]:
    """Each pixel's step from the one before, zigzag-coded; all low bytes, then all high bytes."""
    whole = values.dtype.kind in "iu" and values.itemsize <= 4 and slope == 1
    for plane in _slice_by_slice(values):
        if whole:  # modulo 2**16, which is quicker and comes to the same
            stored = plane.astype(np.uint16, order="C").ravel() - np.uint16(int(intercept) % 2**16)
        else:
            stored = np.rint((plane.ravel() - np.float64(intercept)) / slope).astype(np.uint16)
        steps = np.diff(stored, prepend=np.uint16(0)).view(np.int16)
        zigzag = ((steps << 1) ^ (steps >> 15)).view(np.uint16)
        planar = np.array([zigzag, zigzag >> 8]).astype(np.uint8)
        yield isal_zlib.compress(planar.data, 1)


def _slice_by_slice(values: NDArray[Any]) -> NDArray[Any]:
    """Copied only if reading a slice would otherwise stride through the whole array."""
    return values.T if memory_order(values)[0] == 2 else np.asfortranarray(values).T


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values
    return np.where(finite, values, values[finite].min() if finite.any() else 0)


def _whole_numbers(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or all((plane == np.rint(plane)).all() for plane in values.T)


def _sample(values: NDArray[Any]) -> NDArray[np.float64]:
    step = max(1, round((values.size / 100_000) ** 0.5))
    return values[::step, ::step].astype(np.float64).ravel()


def _looks_like_ct(sample: NDArray[np.float64]) -> bool:
    """Files rarely name their modality, but only CT has air or lung far below zero."""
    return bool(np.mean((sample > -1100) & (sample < -500)) > 0.01 and np.median(sample) < 500)


def _ct_window(values: NDArray[Any]) -> list[float]:
    """Judged in the middle of the slices, since the couch and blurred skin look like lung."""
    columns, rows, _ = values.shape
    middle = _sample(values[columns // 4 : columns - columns // 4, rows // 4 : rows - rows // 4])
    lung = np.mean((middle > -950) & (middle < -500)) > 0.25
    return list(CT_WINDOWS["lung" if lung else "soft tissue"])


def _robust_window(sample: NDArray[np.float64]) -> list[float]:
    """From the darkest value to nearly the brightest tissue, however much background there is."""
    low = float(np.percentile(sample, 0.5))
    tissue = sample[sample > sample.mean()]
    high = float(np.percentile(tissue, 99.9)) if tissue.size else low
    width = (high - low) or 1.0
    return [low + width / 2, width]
