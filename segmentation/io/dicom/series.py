"""Sorting DICOM files into series, and stacking a series into a volume."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.pixels.processing import apply_modality_lut
from pydicom.pixels.utils import iter_pixels

from segmentation.io.dicom.files import read_with_pixels, without_validation
from segmentation.io.dicom.frames import Frame, group
from segmentation.io.dicom.headers import Header, read_header
from segmentation.io.dicom.phases import split_phases
from segmentation.io.dicom.spacing import SAME_PLACE_MM, even_slices
from segmentation.io.errors import FileError, Unusable, file_errors
from segmentation.io.folders import image_files
from segmentation.io.formats import Format
from segmentation.io.planar import SLICE_OF_SCAN
from segmentation.io.raster import Raster, affine_from, check_affine, check_size, chosen_channel
from segmentation.volume import Grid, Scan

INVERTED = "shows its lowest value as white (MONOCHROME1), so its values were inverted."


@dataclass(frozen=True, eq=False)
class Series:
    """The files of one volume, or one file that holds several: its channels."""

    headers: tuple[Header, ...]
    with_other_phases: frozenset[str] = frozenset()  # the instances that it was split from

    @property
    def instances(self) -> frozenset[str]:
        return frozenset(header.instance for header in self.headers)

    @cached_property
    def frames(self) -> list[Frame]:
        """Of the first channel, in order of position, whatever the files' names and numbers say."""
        return [frames[0] for frames in self._by_position]

    @property
    def channel_count(self) -> int:
        return len(self._by_position[0]) if len(self.headers) == 1 else 1

    @cached_property
    def grid(self) -> Grid:
        first, header = self.frames[0], self.headers[0]
        self._require_one_volume()
        if len(self.frames) == 1:
            step = first.normal * (first.spacing_between_mm or first.thickness_mm or 1)
            places = np.zeros(1)
        else:
            numbers = {header.path: header.variant("InstanceNumber") for header in self.headers}
            step, places = even_slices(self.frames, [numbers[f.path] for f in self.frames])
        shape = (*first.shape, int(places[-1] + 0.5) + 1)
        check_size(shape)
        check_affine(affine := first.affine(step) @ affine_from(np.eye(3), (0, 0, -places[0])))
        scan = Scan(
            patient=header.patient,
            frame_of_reference=header.frame_of_reference,
            instances=self.instances,
            other_instances=self.with_other_phases - self.instances,
            thickness_mm=first.thickness_mm,
            uneven_slices=() if (np.diff(places) == 1).all() else tuple(places.tolist()),
        )
        return Grid(shape, affine, scan)

    def image(self, channel: int | None = None) -> Raster:
        """As it is meant to be seen: the higher the value, the brighter."""
        array, notes = self._values(channel, blend=True), self._notes
        if self.headers[0].white_lowest:
            array, notes = array.max() - array + array.min(), (*notes, INVERTED)
        return Raster(array, self.grid.affine, notes, scan=self.grid.scan)

    def labels(self, channel: int | None = None) -> Raster:
        """As a mask: no value is inverted, or blended with another."""
        return Raster(self._values(channel, blend=False), self.grid.affine, self._notes)

    @cached_property
    def _by_position(self) -> list[list[Frame]]:
        frames = [frame for header in self.headers for frame in header.frames]
        heights = np.array([frame.position for frame in frames]) @ frames[0].normal
        order = heights.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(heights[order]) >= SAME_PLACE_MM) + 1
        return [
            sorted((frames[n] for n in alike), key=lambda frame: (frame.order, frame.index))
            for alike in np.split(order, starts)
        ]

    def _require_one_volume(self) -> None:
        first = self.frames[0]
        if not all(first.matches(frame) for header in self.headers for frame in header.frames):
            raise Unusable("has slices that differ in orientation, so it is not one volume.")
        for frames in self._by_position:
            if len(frames) != self.channel_count:
                raise Unusable(
                    f"is 4D, not a 3D image, and its headers do not tell the phases apart: it has "
                    f"{len(frames)} slices at {first.normal @ frames[0].position:.2f} mm. Export "
                    "the phase that you want as a series of its own."
                )

    @property
    def _notes(self) -> tuple[str, ...]:
        if not (places := self.grid.scan.uneven_slices):
            return (SLICE_OF_SCAN,) * (self.grid.shape[2] == 1)
        step_mm = self.grid.spacing_mm[2]
        gaps = np.diff(places) * step_mm
        return (
            f"has slices from {gaps.min():.3g} to {gaps.max():.3g} mm apart, and was resampled to "
            f"{step_mm:.3g} mm.",
        )

    def _values(self, channel: int | None, *, blend: bool) -> NDArray[Any]:
        grid = self.grid
        chosen = chosen_channel(channel, self.channel_count)
        frames = [alike[chosen] for alike in self._by_position]
        array = _rescaled(self._stored(frames), frames)
        if not grid.scan.uneven_slices:
            return array
        wanted = np.interp(range(grid.shape[2]), grid.scan.uneven_slices, range(len(frames)))
        return _resampled(array, wanted if blend else np.floor(wanted + 0.5))

    @without_validation()
    def _stored(self, frames: list[Frame]) -> NDArray[Any]:
        places = {(frame.path, frame.index): k for k, frame in enumerate(frames)}
        shape = (*frames[0].shape, len(frames))
        check_size(shape)
        array: NDArray[Any] | None = None
        for header in self.headers:
            indices = [f.index for f in header.frames if (f.path, f.index) in places]
            for index, pixels in zip(indices, _pixels(header, indices), strict=True):
                if array is None:
                    array = np.empty(shape, pixels.dtype.newbyteorder("="), order="F")
                array = array.astype(np.promote_types(array.dtype, pixels.dtype), copy=False)
                array[:, :, places[header.path, index]] = pixels.T
        assert array is not None
        return array


def find_series(folder: Path, roots: Sequence[Path] | None = None) -> list[Series]:
    """Every image series below a folder. Files that cannot be read are passed over."""
    headers = []
    for path, kind in image_files(folder, roots).items():
        if kind is Format.DICOM:
            try:
                with file_errors(path):
                    headers.append(read_header(path))
            except FileError:
                continue
    return group_series(headers)


def group_series(headers: Iterable[Header]) -> list[Series]:
    """One Series for each volume: a DICOM series may hold several planes, echoes or phases."""
    stacks: dict[str, list[list[Header]]] = defaultdict(list)
    seen = set()
    for header in headers:
        if header.kind != "image":
            continue
        # Copies of a file count once. Some anonymisers give all slices one UID, hence the rest.
        identity = header.series, header.instance, header.frames[0].position, header.variants
        if identity in seen:
            continue
        seen.add(identity)
        candidates = stacks[header.series]
        stack = next((s for s in candidates if s[0].frames[0].matches(header.frames[0])), None)
        if stack is None:
            candidates.append([header])
        else:
            stack.append(header)
    found = []
    for stack in chain.from_iterable(stacks.values()):
        instances = frozenset(header.instance for header in stack)
        found += [Series(tuple(phase), instances) for phase in split_phases(stack)]
    return found


def _rescaled(stored: NDArray[Any], frames: list[Frame]) -> NDArray[Any]:
    slopes, intercepts = np.array([(frame.slope, frame.intercept) for frame in frames]).T
    if (slopes == 1).all() and not intercepts.any():
        return stored
    if stored.itemsize == 2 and (slopes == 1).all() and not (intercepts % 1).any():
        ends = np.add.outer([0, stored.min(), stored.max()], intercepts)
        if ends.min() >= -(2**15) and ends.max() < 2**15:  # as in most CT: shift it in place
            array = stored.view(np.int16)
            array += intercepts.astype(np.int16)
            return array
    scaled = stored.astype(np.float32)
    scaled *= slopes.astype(np.float32)
    scaled += intercepts.astype(np.float32)
    return scaled


def _resampled(array: NDArray[Any], wanted: NDArray[np.float64]) -> NDArray[Any]:
    """The slices at these indices, linearly between two, in the array's own type."""
    result = np.empty((*array.shape[:2], len(wanted)), array.dtype, order="F")
    for k, place in enumerate(wanted):
        below, share = int(place), place % 1
        plane = array[:, :, below]
        if share:
            plane = (1 - share) * plane + share * array[:, :, below + 1]
        result[:, :, k] = plane if array.dtype.kind == "f" else plane.round()
    return result


def _pixels(header: Header, indices: list[int]) -> list[NDArray[Any]]:
    try:
        with file_errors(header.path.name):
            dataset = read_with_pixels(header.path)
            frames = list(iter_pixels(dataset, indices=indices))
            if len(frames) < len(indices):
                raise EOFError
            return [_looked_up(dataset, *frame) for frame in zip(indices, frames, strict=True)]
    except FileError as error:
        raise Unusable(f"cannot be read: {error}") from error


def _looked_up(dataset: Any, index: int, pixels: NDArray[Any]) -> NDArray[Any]:
    holder = group(dataset, index, "PixelValueTransformationSequence")
    if not holder.get("ModalityLUTSequence"):
        return pixels
    # Widened, since pydicom subtracts the table's first value in the pixels' own type.
    return apply_modality_lut(pixels.astype(np.int64), holder)
