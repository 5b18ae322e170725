"""Bright balls in noise: cases that a network learns in a few dozen steps."""

import numpy as np

from segmentation.models.cases import Case, CaseData
from segmentation.models.plan import Intensity, Plan
from segmentation.models.recipes import Budget, recipe_named
from segmentation.volume import Volume

SHAPE = (20, 18, 10)


def blob(seed, shape=SHAPE):
    random = np.random.default_rng(seed)
    centre = random.uniform(0.3, 0.7, 3) * shape
    mask = random.uniform(3, 4.5) > np.linalg.norm(np.indices(shape).T - centre, axis=-1).T
    image = 100 + 60 * mask + random.normal(0, 10, shape)
    affine = np.diag([1.0, 1.0, 1.5, 1.0])
    return CaseData(
        {"FLAIR": Volume(image.astype(np.float32), affine)}, {"ball": Volume(mask, affine)}
    )


def case_of(data, name="new", split=""):
    return Case(name, f"patient-{name}", split, lambda: data)


def blob_cases(train=6, validation=2):
    splits = ["train"] * train + ["validation"] * validation
    return [case_of(blob(seed), str(seed), split) for seed, split in enumerate(splits)]


def small_plan(**changes):
    fields = {
        "sequences": ["FLAIR"],
        "intensities": [Intensity()],
        "spacing_mm": [1, 1, 1.5],
        "background": "keep",
        "lesion_crops": False,
        "patch": [16, 16, 8],
        "batch": 4,
        "strides": [[2, 2, 1], [2, 2, 2]],
        "widths": [8, 12, 16],
        "structures": ["ball"],
    }
    return Plan(**fields | changes)


def trained(folder, cases=None, steps=6, progress=lambda *_: None, device="cpu", **changes):
    from segmentation.models.training import train

    cases = cases or blob_cases()
    recipe = recipe_named(**{"width": 8, "samples": 4} | changes)
    return train(
        cases,
        folder,
        recipe,
        Budget(steps=steps),
        structures=list(cases[0].load().references),
        source="truth",
        progress=progress,
        device=device,
    )
