"""Masks stored as voxels: label values, Slicer's named segments, or probabilities."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.box_mask import BoxMask
from segmentation.io import probability_maps
from segmentation.io.errors import Unusable, listed
from segmentation.io.masks import MaskFile, choose_segments, label_values, unique_labels
from segmentation.io.raster import Raster, Segment
from segmentation.metrics.boxes import bounding_box
from segmentation.volume import Grid

# An integer header stores labels in steps of max/255, so 1 may read as 1.0039.
_ROUNDING = 0.1
# From so many shells on, the values may be probabilities; from so many, they are no labels.
_DOUBTFUL_SHELLS, _CERTAIN_SHELLS = 3, 8


class LabelMap(MaskFile):
    """Keeps only the box around what is not 0, which is mostly a small part of the image."""

    def __init__(self, raster: Raster) -> None:
        array = raster.array
        self.notes = raster.notes
        self._names = {v: name for v, name in raster.label_names.items() if not label_values(name)}
        self._segments, self._grid = (
            raster.segments,
            Grid(array.shape[:3], raster.affine, raster.scan.of_mask),
        )
        self._box = bounding_box(array.max(axis=3) if array.ndim == 4 else array)
        self._stored = array[self._box].copy(order="F")

    def labels(self) -> list[str]:
        if self._segments:
            return unique_labels(self._segments)
        if not self._names:
            return [str(value) for value in self._values]
        named = zip(self._named_values, unique_labels(self._named_values), strict=True)
        return [name for segment, name in named if segment.value in self._values]

    def has_names(self) -> bool:
        return bool(self._segments or self._names)

    def values(self) -> list[int] | None:
        return None if self._segments else self._values

    def select(self, label: str = "", threshold: float | None = None) -> BoxMask:
        label, start = label.strip(), [side.start for side in self._box]
        if self._segments:
            inside = np.zeros(self._stored.shape[:3], bool, order="F")
            for segment in choose_segments(self._segments, label):
                layer = self._whole[..., segment.layer] if self._whole.ndim == 4 else self._whole
                inside |= layer == segment.value
        elif threshold is not None:
            if label:
                raise Unusable("was given both a label and a threshold. Give only one.")
            self._require_on_scale(threshold)
            inside = self._stored >= threshold
            if threshold <= 0:  # which the zeros around the box reach too
                whole = np.ones(self._grid.shape, bool, order="F")
                whole[self._box] = inside
                return BoxMask.of(whole, self._grid)
        elif label:
            values = [value for value in self._values_of(label) if value in self._slices]
            first = min((self._slices[value].start for value in values), default=0)
            last = max((self._slices[value].stop for value in values), default=0)
            part = self._whole[..., first:last]
            inside, start[2] = np.zeros_like(part, bool), start[2] + first
            for value in values:
                inside |= part == value
        else:
            self._require_labels(chosen=False)
            inside = self._whole != 0
        return BoxMask.of(inside, self._grid, start)

    def _values_of(self, label: str) -> list[int]:
        values = label_values(label)
        if not values and self._names:
            values = [segment.value for segment in choose_segments(self._named_values, label)]
        if not values:
            raise Unusable(
                f'has no segment "{label}": it holds values, not names '
                f"({listed(self._values) or 'only 0'}). Give the value as the label."
            )
        if 0 in values:
            raise Unusable(f'was given the label "{label}", but 0 is the background.')
        self._require_labels(chosen=True)
        return values

    def _require_labels(self, *, chosen: bool) -> None:
        """Values that may be probabilities count as labels only if the user has `chosen` some."""
        if self._shells >= _CERTAIN_SHELLS or (not chosen and min(self._values, default=0) < 0):
            raise Unusable(
                f"holds values from {min(0, self._values[0])} to {self._values[-1]} that shade "
                "into each other, so it is an image or a probability map, not a mask. "
                f"{_threshold_advice(self._values[-1])}."
            )
        if not chosen and self._may_be_probabilities:
            raise Unusable(
                f"holds {listed(self._values)}, which may be labels or the steps of a probability "
                f"map. {_threshold_advice(self._values[-1])}, or give the values that you mean "
                "as the label."
            )

    def _require_on_scale(self, threshold: float) -> None:
        """Refuse a threshold for 0 to 1 on a map of 0 to 255, and the other way round."""
        if not np.isfinite(threshold):
            raise Unusable(f"was given the threshold {threshold}. Give a number, such as 0.5.")
        highest = self._stored_values.max(initial=0)
        if threshold > 1 >= highest > 0 and self._has_fractions:
            raise Unusable(
                f"holds probabilities from 0 to 1, which never reach {threshold:g}. "
                f"{_threshold_advice(highest)}."
            )
        if 0 < threshold < 1 < highest and not self._has_fractions and self._may_be_probabilities:
            raise Unusable(
                f"holds whole numbers up to {highest:g}, so a threshold of {threshold:g} would "
                f"take all but 0. {_threshold_advice(highest)}."
            )

    @property
    def _named_values(self) -> list[Segment]:
        values = sorted({*self._names, *self._values})
        return [Segment(self._names.get(value, str(value)), value) for value in values]

    @property
    def _may_be_probabilities(self) -> bool:
        return self._shells >= _DOUBTFUL_SHELLS or probability_maps.are_shares(self._values)

    @cached_property
    def _shells(self) -> int:
        return (
            probability_maps.shell_count(self._whole) if len(self._values) > _DOUBTFUL_SHELLS else 0
        )

    @cached_property
    def _stored_values(self) -> NDArray[Any]:
        """Each value at least once. Some tools write NaN for the background."""
        flat = self._stored.ravel(order="K")
        values = flat[probability_maps.run_starts(flat)]
        return np.asarray(values[~np.isnan(values)])

    @cached_property
    def _has_fractions(self) -> bool:
        values = self._stored_values
        return values.dtype.kind == "f" and not (np.abs(values - values.round()) <= _ROUNDING).all()

    @cached_property
    def _values(self) -> list[int]:
        values = self._stored_values
        if self._has_fractions:
            raise Unusable(
                f"holds fractions (from {values[values != 0].min():.3g} to {values.max():.3g}), "
                "so it is a probability map or an image, not a mask. "
                f"{_threshold_advice(values.max())}."
            )
        return [int(value) for value in np.unique(values.round()) if value]

    @cached_property
    def _whole(self) -> NDArray[Any]:
        if self._stored.dtype.kind != "f":
            return self._stored
        small = all(0 < value < 256 for value in self._values)
        whole = np.zeros_like(self._stored, dtype=np.uint8 if small else np.int64)
        np.rint(self._stored, out=whole, where=~np.isnan(self._stored), casting="unsafe")
        return whole

    @cached_property
    def _slices(self) -> dict[int, slice]:
        """Those that each value spans, so that 100 organs do not each search the whole body."""
        spans: dict[int, slice] = {}
        for k in range(self._whole.shape[2]):
            plane = self._whole[..., k].ravel(order="F")
            for value in set(plane[probability_maps.run_starts(plane)].tolist()):
                spans[value] = slice(spans[value].start if value in spans else k, k + 1)
        return spans


def from_one_hot(raster: Raster) -> Raster | None:
    """The label map, if every voxel is in just one channel, and channel 0 is the background."""
    labels = np.zeros(raster.array.shape[:3], np.uint16, order="F")
    counts = np.zeros_like(labels)
    for value, channel in enumerate(np.moveaxis(raster.array, 3, 0)):
        inside = channel == 1
        if np.count_nonzero(inside) != np.count_nonzero(channel):
            return None
        labels[inside] = value
        counts += inside
    corners = labels[np.ix_([0, -1], [0, -1], [0, -1])]
    if (counts != 1).any() or np.count_nonzero(corners) >= 4:
        return None
    note = "is one-hot, and was read as a label map: channel 0 is the background, 1 is label 1."
    return replace(raster, array=labels, notes=(*raster.notes, note))


def _threshold_advice(highest: float) -> str:
    halves = {1.01: 0.5, 100: 50, 255: 128}
    if 1.01 < highest < 20:  # a count of votes
        return f"Give a threshold, such as {highest // 2 + 1:g}"
    half = next((half for top, half in halves.items() if highest <= top), None)
    return f"Give a threshold, such as {half}" if half else "Give a threshold"
