"""Losses of logits against a target in 0..1, both (batch, ...) in float32."""

import math
from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

FOREGROUND_WEIGHT = 3.0
BACKGROUND_WEIGHT = 0.1


def soft_dice(logits: Tensor, target: Tensor) -> Tensor:
    """Each patch counts alike, so that small lesions weigh as much as large ones."""
    probability, target = logits.sigmoid().flatten(1), target.flatten(1)
    overlap = (probability * target).sum(1)
    return 1 - (2 * overlap / (probability.sum(1) + target.sum(1) + 1)).mean()


def weighted_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """The 2020 paper's weights; the mean over voxels, where the paper prints their sum.

    The weights ask for odds that are 30 times too high. The loss supplies that factor itself, so
    the network's own logits are the paper's less log 30, and its probabilities are true ones.
    """
    ratio = FOREGROUND_WEIGHT / BACKGROUND_WEIGHT
    loss = functional.binary_cross_entropy_with_logits(
        logits + math.log(ratio), target, pos_weight=logits.new_tensor(ratio)
    )
    return BACKGROUND_WEIGHT * loss


def dice_plus_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return soft_dice(logits, target) + functional.binary_cross_entropy_with_logits(logits, target)


LOSS_FUNCTIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "dice": soft_dice,
    "weighted-ce": weighted_cross_entropy,
    "dice-ce": dice_plus_cross_entropy,
}
