"""Score a newly trained model, to fit its predicted Dice.

Validation cases are few, and a good model seldom fails on them. So the fit also learns from
degraded copies of them, and from training cases as a network segmented them before it saw them.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from segmentation.models.cases import Case, naming
from segmentation.models.description import digest
from segmentation.models.evaluation import scored_row
from segmentation.models.preprocessing import Prepared, prepare
from segmentation.models.quality import MIN_CASES
from segmentation.models.recipes import Recipe
from segmentation.models.segmenter import Segmenter
from segmentation.progress import Progress

FURTHER_VOXELS = 2**24  # of cases beyond the validation ones: about a minute of two cores
WITHHELD_SHARE = 1 / 3
LEAST_PATIENTS_TO_WITHHOLD, MOST_WITHHELD = 24, 200
MOST_BLUR_VOXELS, MOST_NOISE, MOST_FADING = 1.5, 0.5, 0.5

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    kind: str  # "validation", "degraded" or "withheld"
    case: Case
    segmenter: Segmenter


def withheld_cases(cases: Sequence[Case], recipe: Recipe) -> list[Case]:
    """The training cases, of whole patients, that the first half of training goes without."""
    training = [case for case in _shuffled(cases) if case.split == "train"]
    patients = list(dict.fromkeys(case.patient for case in training))
    if not _learns_more(cases, recipe) or len(patients) < LEAST_PATIENTS_TO_WITHHOLD:
        return []
    chosen = set(patients[: min(int(WITHHELD_SHARE * len(patients)), MOST_WITHHELD)])
    return [case for case in training if case.patient in chosen]


def score_cases(
    cases: Sequence[Case],
    recipe: Recipe,
    final: Segmenter,
    early: Segmenter | None,
    deadline: float,
    progress: Progress,
) -> dict[str, Rows]:
    """By kind of trial. Past the `deadline`, on the monotonic clock, only the fewest will do."""
    trials = [Trial("validation", c, final) for c in _shuffled(cases) if c.split == "validation"]
    if _learns_more(cases, recipe):
        degraded = [replace(trial, kind="degraded") for trial in trials]
        withheld = [Trial("withheld", c, early) for c in withheld_cases(cases, recipe) if early]
        trials += filter(None, chain(*zip_longest(degraded, withheld)))
    rows: dict[str, Rows] = defaultdict(list)
    further_voxels, unscored = 0, set(final.plan.structures)
    for done, trial in enumerate(trials):
        enough = done >= MIN_CASES and not (unscored and trial.kind == "validation")
        if further_voxels > FURTHER_VOXELS or (enough and time.monotonic() > deadline):
            break
        heartbeat = partial(progress, done, len(trials), "Calibrating predicted Dice")
        with naming(trial.case):
            data = trial.case.load()
            prepared = prepare(data, final.plan)
            if trial.kind == "degraded":
                prepared = degrade(prepared, np.random.default_rng(done))
            for found in trial.segmenter.segment(prepared, data.grid, heartbeat):
                if reference := data.references.get(found.structure):
                    rows[trial.kind].append(scored_row(trial.case, reference, found))
                    unscored.discard(found.structure)
        further_voxels += (trial.kind != "validation") * prepared.array[0].size
    return rows


def degrade(prepared: Prepared, random: np.random.Generator) -> Prepared:
    """A poorer scan of the same anatomy: blurred, faded and noisy, each by a random amount."""
    array = prepared.array
    blur, noise, fading = random.uniform(0, (MOST_BLUR_VOXELS, MOST_NOISE, MOST_FADING)).tolist()
    worse = gaussian_filter(array, (0, blur / 2, blur, blur)) * (1 - fading)
    worse += noise * random.standard_normal(array.shape, dtype=np.float32)
    return replace(prepared, array=worse * (array != 0))


def _learns_more(cases: Sequence[Case], recipe: Recipe) -> bool:
    validation = sum(case.split == "validation" for case in cases)
    return recipe.quality == "calibrated" and validation >= MIN_CASES


def _shuffled(cases: Sequence[Case]) -> list[Case]:
    """In no order of name, which may follow site or date."""
    return sorted(cases, key=lambda case: digest([case.patient, case.name]))
