"""Train one network to the end of its budget, from its checkpoint if it has one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from segmentation.errors import SegmentationError
from segmentation.metrics.overlap import Confusion, dice
from segmentation.models.description import History
from segmentation.models.device import is_out_of_memory
from segmentation.models.patches import Example
from segmentation.models.recipes import Budget
from segmentation.models.sampling import Sample, Sampler
from segmentation.models.steps import Learner
from segmentation.models.weights import load_checkpoint, save_checkpoint

CHECKPOINT_SECONDS = 30.0
CURVE_POINTS = 10
CURVE_TIME_SHARE = 0.1


def fit(
    learner: Learner,
    examples: Sequence[Example],
    watched: Sequence[Example],
    budget: Budget,
    checkpoint: Path,
    progress: Callable[[float, History], None],
) -> History:
    """`watched` gives the validation curve. `progress` hears the share spent, and may raise."""
    history = History(**load_checkpoint(checkpoint, learner)) if checkpoint.exists() else History()
    saved_at = time.monotonic()
    began, watching_seconds = saved_at - history.seconds, 0.0
    spent = budget.spent(history.steps, history.seconds)
    while spent < 1:
        history.record_step(_step(learner, examples, history.steps, spent))
        history.seconds = time.monotonic() - began
        before, spent = spent, budget.spent(history.steps, history.seconds)
        due = int(spent * CURVE_POINTS) > int(before * CURVE_POINTS)
        if spent >= 1 or (due and watching_seconds <= CURVE_TIME_SHARE * history.seconds):
            history.record_point(_mean_dice(learner, watched))
            watching_seconds += time.monotonic() - began - history.seconds
        if spent >= 1 or time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            save_checkpoint(checkpoint, learner, asdict(history))
            saved_at = time.monotonic()
        try:
            progress(min(spent, 1), history)
        except BaseException:  # cancelled between two steps, so nothing need be lost
            save_checkpoint(checkpoint, learner, asdict(history))
            raise
    return history


def _step(learner: Learner, examples: Sequence[Example], number: int, spent: float) -> float:
    try:
        return learner.step(examples, number, spent)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise SegmentationError(
            f"There is too little free memory to train ({learner.device}). Close other programs "
            "and resume, or train on the CPU."
        ) from error


def _mean_dice(learner: Learner, watched: Sequence[Example]) -> float:
    """Of a single pass without dropout, on the network's grid: quick, and near the final score."""
    sampler, scores = Sampler([Sample(learner.network, {})], learner.device), []
    for example in watched:
        array = example.open()
        mask = next(sampler.probabilities(array[:-1])) >= 0.5
        tn, fp, fn, tp = np.bincount((2 * (array[-1] > 0.5) + mask).ravel(), minlength=4).tolist()
        scores.append(dice(Confusion(tp, fp, fn, tn)))
    return float(np.mean(scores))
