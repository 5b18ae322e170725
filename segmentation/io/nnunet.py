"""What nnU-Net 2 writes beside its masks. No .pkl file is opened: a pickle can run code."""

import json
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from segmentation.geometry import to_ras
from segmentation.io.errors import FileError, Unusable, file_errors
from segmentation.io.raster import check_size
from segmentation.volume import Volume

_ARRAY = "probabilities.npy"
LEAST_AGREEMENT = 0.9  # of the mask's voxels; post-processing only takes voxels away


@dataclass(frozen=True)
class Region:
    name: str
    label: str
    channel: int | None  # if the model was trained on regions, which may overlap
    declared: bool = False  # by the model itself, so that it is no slip if no mask has it


def regions_of(folder: Path) -> list[Region]:
    """From the dataset.json among predictions, or from the one above a fold's validation."""
    places = [folder, *[folder.resolve().parent.parent] * (folder.name == "validation")]
    if not (
        path := next((p / "dataset.json" for p in places if (p / "dataset.json").is_file()), None)
    ):
        return []
    with file_errors(path):
        dataset = json.loads(path.read_bytes())
        if "file_ending" not in dataset:  # another tool's
            return []
        labels = {
            name: np.atleast_1d(values).astype(int).tolist()
            for name, values in dataset["labels"].items()
            if name not in ("background", "ignore")
        }
    overlapping = any(len(values) > 1 for values in labels.values())
    return [
        Region(name, " ".join(map(str, values)), channel if overlapping else None, True)
        for channel, (name, values) in enumerate(labels.items())
    ]


def read_probabilities(path: Path, mask: Volume) -> Volume:
    """(i, j, k, channel). The file has no geometry, so it takes that of the mask beside it."""
    with file_errors(path):
        stored = _array(path, math.prod(mask.array.shape)).T
        foreground = 1 - stored[..., 0] if sums_to_one(stored) else stored.max(axis=3)
        # nnU-Net keeps the file's own axes or, with one of its readers, turns them to RAS.
        fitting = [one for one in (mask, to_ras(mask)) if one.array.shape == foreground.shape]
        inside = [np.count_nonzero(foreground[one.array] >= 0.5) for one in fitting]
        if not fitting or max(inside) < LEAST_AGREEMENT * np.count_nonzero(mask.array):
            raise FileError(path, "does not agree with the mask beside it. Predict both again.")
        return Volume(stored, fitting[np.argmax(inside)].affine)


def sums_to_one(array: NDArray[Any]) -> bool:
    """Whether the last axis holds a softmax, as far as half precision and 8 bits can."""
    return array.shape[3] > 1 and bool(np.abs(array.sum(axis=3, dtype=np.float32) - 1).max() < 0.02)


def _array(path: Path, voxels: int) -> NDArray[Any]:
    with zipfile.ZipFile(path) as archive:
        if _ARRAY not in archive.namelist():
            raise Unusable('has no array "probabilities", as nnU-Net 2 writes it.')
        with archive.open(_ARRAY) as file:  # the header first, before memory is spent
            old = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                file
            )
        if dtype.kind != "f" or len(shape) != 4 or math.prod(shape[1:]) != voxels:
            raise Unusable(
                f"holds {dtype} of the shape {shape}, not probabilities for the {voxels:,} voxels "
                "of the mask beside it."
            )
        check_size(shape)
        with archive.open(_ARRAY) as file:
            return npy.read_array(file, allow_pickle=False)
