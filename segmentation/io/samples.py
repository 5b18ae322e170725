"""An outside model's folds or samples: masks, probability maps, 4D files and nnU-Net's .npz."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.io.errors import Unusable, file_errors
from segmentation.io.formats import Format, probabilities_beside, require_format
from segmentation.io.label_maps import LabelMap
from segmentation.io.masks import label_values
from segmentation.io.nnunet import read_probabilities, sums_to_one
from segmentation.io.raster import Raster, chosen_channel
from segmentation.io.read import open_mask, read_channels
from segmentation.manifest import MaskEntry
from segmentation.models.outside import Samples
from segmentation.models.result import Prediction
from segmentation.uncertainty import groups
from segmentation.volume import Grid, Volume

MAX_SAMPLES = 1000
_ROUNDING = 0.01

Note = Callable[[MaskEntry, str], None]


def predictions_of(
    entries: Sequence[MaskEntry], grid: Grid, image: Volume | None, note: Note
) -> Iterator[Prediction]:
    """For each structure of one source's entries. An entry's file is one sample, or several."""
    for group in groups(list(dict.fromkeys(entry.structure for entry in entries)), grid.shape):
        found = {structure: Samples(grid) for structure in group}
        wanted = [entry for entry in entries if entry.structure in found]
        files = Counter(entry.structure for entry in wanted)
        for path in dict.fromkeys(entry.path for entry in wanted):
            with file_errors(path):
                file = SampleFile(path, grid)
                for entry in (entry for entry in wanted if entry.path == path):
                    for sample in file.samples(entry, note, alone=files[entry.structure] == 1):
                        found[entry.structure].add(sample)
        for structure in group:
            yield found.pop(structure).prediction(structure, image)


def grid_of_sample(path: Path) -> Grid:
    """For a case without an image."""
    with file_errors(path):
        if require_format(path) is Format.DICOM:
            return open_mask(path).select().grid
        raster = read_channels(path)
        return Grid(raster.array.shape[:3], raster.affine, raster.scan)


class SampleFile:
    """Call this, and its methods, inside `file_errors`."""

    def __init__(self, path: Path, grid: Grid) -> None:
        self._path, self._grid = path, grid
        self._raster = None if require_format(path) is Format.DICOM else read_channels(path)
        self._from_nnunet = False
        if self._raster and (beside := probabilities_beside(path)):
            found = read_probabilities(beside, LabelMap(self._raster).select().volume())
            self._raster, self._from_nnunet = Raster(found.array, found.affine), True
        self._is_4d = bool(
            self._raster and self._raster.array.ndim == 4 and not self._raster.segments
        )
        self._of_classes = bool(self._raster and self._is_4d and sums_to_one(self._raster.array))

    def samples(self, entry: MaskEntry, note: Note, *, alone: bool) -> Iterator[Volume]:
        """Boolean masks or probabilities. `alone` says that the structure has no other file."""
        for sample in self._samples(entry, note, alone):
            if (
                alone
                and sample.array.dtype == bool
                and (entry.channel is not None or not self._is_4d)
            ):
                raise Unusable(
                    "is the only sample, and one mask shows no uncertainty. Give several folds "
                    "or samples, or the model's probabilities."
                )
            yield sample

    def _samples(self, entry: MaskEntry, note: Note, alone: bool) -> Iterator[Volume]:
        if (raster := self._raster) is None:
            file = open_mask(self._path, self._grid, channel=entry.channel)
            yield file.select(entry.label, entry.threshold).volume()
        elif not self._is_4d:
            yield _sample(raster, entry)
        elif entry.channel is not None:
            channel = raster.array[..., chosen_channel(entry.channel, raster.array.shape[3])]
            if self._from_nnunet:  # the label is that of the region in masks
                yield _probability(channel, raster)
            else:
                yield _sample(Raster(channel, raster.affine), entry)
        elif self._of_classes:
            yield _probability(_of_classes(raster.array, entry.label), raster)
        elif self._from_nnunet and not entry.label:
            yield _probability(raster.array.max(axis=3), raster)
        elif self._from_nnunet or not alone:
            raise Unusable(
                f"holds {raster.array.shape[3]} volumes that do not add up to 1, as classes would. "
                "Say which channel holds each structure."
            )
        elif (count := raster.array.shape[3]) > MAX_SAMPLES:
            raise Unusable(f"holds {count:,} volumes. The limit is {MAX_SAMPLES:,} samples.")
        else:
            note(entry, f"holds {count} volumes, which are taken as samples of one structure.")
            for channel in np.moveaxis(raster.array, 3, 0):
                yield _sample(Raster(channel, raster.affine), entry)


def _sample(raster: Raster, entry: MaskEntry) -> Volume:
    array = raster.array
    if entry.threshold is None and array.dtype.kind == "f" and not raster.segments:
        array = np.nan_to_num(array)  # some tools write NaN for the background
        # An empty map may be of either kind, and must not be refused as a lone mask.
        if np.abs(array - array.round()).max() > _ROUNDING or np.abs(array).max() <= _ROUNDING:
            if entry.label not in ("", "1") and array.max() > _ROUNDING:
                raise Unusable(f'holds probabilities, so it has no label "{entry.label}".')
            return _probability(array, raster)
    return LabelMap(raster).select(entry.label, entry.threshold).volume()


def _of_classes(array: NDArray[Any], label: str) -> NDArray[Any]:
    count = array.shape[3]
    if array[np.ix_([0, -1], [0, -1], [0, -1])].sum(axis=(0, 1, 2)).argmax() != 0:
        raise Unusable(
            "holds classes, but the first does not seem to be the background. Say which channel "
            "holds each structure."
        )
    values = label_values(label) if label else range(1, count)
    if not values or not all(0 < value < count for value in values):
        raise Unusable(f'has no class "{label}": beside the background it has 1 to {count - 1}.')
    return np.asarray(array[..., sorted(set(values))].sum(axis=3, dtype=np.float32))


def _probability(array: NDArray[Any], raster: Raster) -> Volume:
    low, high = float(array.min()), float(array.max())
    if not -2 * _ROUNDING <= low <= high <= 1 + 2 * _ROUNDING:
        raise Unusable(
            f"holds fractions from {low:.3g} to {high:.3g}, but probabilities lie from 0 to 1. "
            "If they are logits, apply the model's sigmoid or softmax first."
        )
    return Volume(array.astype(np.float32).clip(0, 1), raster.affine)
