"""Training's cases, prepared once and kept on disk, so that memory does not limit their number."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmentation.models.cases import Case, naming
from segmentation.models.files import atomic_file
from segmentation.models.patches import Example, example_of
from segmentation.models.plan import Plan
from segmentation.models.preprocessing import labels_of, prepare
from segmentation.progress import Progress

IN_MEMORY_BYTES = 2**30
WATCHED_CASES, WATCHED_VOXELS = 30, 2**20


def prepare_examples(
    cases: Sequence[Case],
    plan: Plan,
    outlined: Mapping[str, Sequence[bool]],
    work: Path,
    progress: Progress,
) -> tuple[dict[str, Example], list[Example]]:
    """The training cases by name, and a few validation cases to watch."""
    training: dict[str, Example] = {}
    watched: list[Example] = []
    size, watched_voxels = 0, 0
    for done, case in enumerate(cases):
        progress(done, len(cases), "Preparing the images")
        watched_enough = len(watched) >= WATCHED_CASES or watched_voxels >= WATCHED_VOXELS
        if case.split == "validation" and watched_enough:
            continue
        paths = [work / f"{kind}-{done}.npy" for kind in ("images", "labels")]
        if not all(path.exists() for path in paths):
            _write(case, plan, paths)
        size += sum(path.stat().st_size for path in paths)
        images, labels = (_opener(path, in_memory=size <= IN_MEMORY_BYTES) for path in paths)
        example = example_of(images, labels, outlined[case.name])
        if case.split == "train":
            training[case.name] = example
        else:
            watched.append(example)
            watched_voxels += images()[0].size
    return training, watched


def _write(case: Case, plan: Plan, paths: Sequence[Path]) -> None:
    with naming(case):
        data = case.load()
        prepared = prepare(data, plan)
        arrays: list[NDArray[Any]] = [
            prepared.array,
            labels_of(data, plan.structures, prepared.grid),
        ]
    for path, array in zip(paths, arrays, strict=True):
        with atomic_file(path) as file:
            np.save(file, array)


def _opener(path: Path, *, in_memory: bool) -> Callable[[], NDArray[Any]]:
    return partial(np.asarray, np.load(path)) if in_memory else partial(np.load, path, "r")
