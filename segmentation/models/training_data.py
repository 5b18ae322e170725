"""A first pass over the training data: check every case before any time goes into training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segmentation.errors import SegmentationError
from segmentation.geometry import cropped, to_ras
from segmentation.models.cases import Case, CaseData, naming
from segmentation.models.plan import Fingerprint
from segmentation.models.preprocessing import fingerprint, pick_sequences
from segmentation.models.recipes import Recipe
from segmentation.progress import Progress


@dataclass(frozen=True)
class TrainingData:
    sequences: list[str]
    fingerprints: list[Fingerprint]  # of the cases that train
    outlined: dict[str, list[bool]]  # by case, whether each structure was
    sha256: str  # of every case's name, split and voxels


def check_training_data(
    cases: Sequence[Case],
    recipe: Recipe,
    sequences: Sequence[str],
    structures: Sequence[str],
    progress: Progress,
) -> TrainingData:
    """With no `sequences` named, all are used, and every case must have the same ones."""
    chosen, fingerprints, content, outlined = list(sequences), [], hashlib.sha256(), {}
    for done, case in enumerate(cases):
        progress(done, len(cases), "Checking the cases")
        with naming(case):
            data = case.load()
            if not done:
                chosen = _ordered(chosen or list(data.images), recipe)
            images = pick_sequences(data.images, chosen)
            _check(data, chosen, exactly=not sequences)
            references = [data.references.get(name) for name in structures]
            if case.split == "train":
                fingerprints.append(fingerprint(images, references))
        outlined[case.name] = [reference is not None for reference in references]
        content.update(f"{case.name} {case.patient} {case.split} {outlined[case.name]}".encode())
        for volume in (*images, *(cropped(to_ras(m)) for m in (*references, data.brain) if m)):
            content.update(volume.affine.tobytes())
            content.update(volume.array.T.tobytes())
    voxels = np.sum([case.voxels.diagonal() for case in fingerprints], axis=0)
    if empty := [f'"{name}"' for name, count in zip(structures, voxels, strict=True) if not count]:
        raise SegmentationError(
            f"Every training mask is empty or absent for {', '.join(empty)}, so there is nothing "
            "to learn from."
        )
    return TrainingData(chosen, fingerprints, outlined, content.hexdigest())


def _ordered(sequences: list[str], recipe: Recipe) -> list[str]:
    if not sequences:
        raise SegmentationError("It has no image.")
    if recipe.preprocessing != "brain":
        return sequences
    ordered = sorted(sequences, key=lambda name: "flair" not in name.casefold())
    if "flair" not in ordered[0].casefold():
        raise SegmentationError(
            f"The recipe {recipe.name} registers to a FLAIR sequence, but the sequences are "
            f"{', '.join(sequences)}. Name one FLAIR, or use the default recipe."
        )
    return ordered


def _check(data: CaseData, sequences: Sequence[str], *, exactly: bool) -> None:
    if not data.references:
        raise SegmentationError("It has no mask to learn from.")
    if exactly and len(data.images) != len(sequences):
        raise SegmentationError(
            f"It has {', '.join(data.images)}, but other cases have only {', '.join(sequences)}. "
            "Name the sequences to train on."
        )
