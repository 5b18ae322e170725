"""Train one network to the end of its budget, from its checkpoint if it has one."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from segmentation.metrics.overlap import Confusion, dice
from segmentation.models.description import History
from segmentation.models.patches import Example, mask_in
from segmentation.models.recipes import Budget
from segmentation.models.sampling import Sample, Sampler
from segmentation.models.steps import Learner
from segmentation.models.weights import load_checkpoint, save_checkpoint
from segmentation.uncertainty import groups

CHECKPOINT_SECONDS = 30.0
CURVE_POINTS = 10
CURVE_TIME_SHARE = 0.03
WITHHELD_UNTIL = 0.5  # of the budget


def fit(
    learner: Learner,
    examples: Sequence[Example],
    withheld: Sequence[Example],
    watched: Sequence[Example],
    budget: Budget,
    checkpoint: Path,
    progress: Callable[[float, History], None],
) -> History:
    """`withheld` joins halfway, and the learner keeps its network of that moment.

    `watched` gives the validation curve. `progress` hears the share spent, and may raise.
    """
    history = History(**load_checkpoint(checkpoint, learner)) if checkpoint.exists() else History()
    saved_at = time.monotonic()
    began, watching_seconds = saved_at - history.seconds, 0.0
    spent = budget.spent(history.steps, history.seconds)
    everything = [*examples, *withheld]
    while spent < 1:
        if withheld and not history.joined_at and spent >= WITHHELD_UNTIL:
            learner.early_network.load_state_dict(learner.network.state_dict())
            history.joined_at = history.steps
        taught = everything if history.joined_at else examples
        history.record_step(learner.step(taught, history.steps, spent))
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


def _mean_dice(learner: Learner, watched: Sequence[Example]) -> float:
    """Of a single pass without dropout, on the network's grid: quick, and near the final score."""
    sampler, scores = Sampler([Sample(learner.network, {})], learner.device), []
    for example in watched:
        images = example.images()
        for structures in groups(np.flatnonzero(example.outlined).tolist(), images.shape[1:]):
            found = next(sampler.probabilities(images, structures))
            for structure, probability in zip(structures, found, strict=True):
                kinds = 2 * mask_in(example.labels(), structure) + (probability >= 0.5)
                tn, fp, fn, tp = np.bincount(kinds.ravel(), minlength=4).tolist()
                scores.append(dice(Confusion(tp, fp, fn, tn)))
    return float(np.mean(scores))
