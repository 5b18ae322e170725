"""One network with its optimisers: a step at a time.

Convolutions learn by Muon (Keller Jordan and others, 2024), which gets further than AdamW in the
few thousand steps that a CPU allows. The output layer and the normalisations learn by AdamW.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from segmentation.errors import SegmentationError
from segmentation.models.device import Device, is_out_of_memory
from segmentation.models.losses import LOSS_FUNCTIONS
from segmentation.models.network import new_network
from segmentation.models.patches import Example, draw_batch
from segmentation.models.plan import Plan, holds_crops
from segmentation.models.recipes import Recipe

MUON_RATE = 0.015
ADAM_RATE = 0.008
MOMENTUM = 0.9
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 20
COOL_DOWN_SHARE = 0.7
# Small batches normalise unlike the whole data, so the last part of training uses the fixed
# statistics that prediction will use, provided that they have had time to settle.
FIXED_NORMS_SHARE = 0.3
SETTLING_STEPS = 100


class Learner:
    def __init__(self, plan: Plan, recipe: Recipe, seed: int, device: Device) -> None:
        self.plan, self.recipe, self.seed, self.device = plan, recipe, seed, device
        self.network = new_network(plan, recipe, seed).to(device.place)
        self.early_network = deepcopy(self.network)  # as it was before the withheld cases joined
        hidden = [weight for weight in self.network.layers.parameters() if weight.ndim == 5]
        self._momenta = {weight: torch.zeros_like(weight) for weight in hidden}
        others = [weight for weight in self.network.parameters() if weight not in self._momenta]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0, fused=True)
        # Made now and not at the first step, so that a checkpoint can fill them.
        for weight in others:
            self._adam.state[weight] = {
                "step": weight.new_zeros(()),
                "exp_avg": torch.zeros_like(weight),
                "exp_avg_sq": torch.zeros_like(weight),
            }

    def state(self) -> dict[str, Tensor]:
        """Everything that a step changes. These are the tensors themselves, not copies."""
        tensors = {**self.network.state_dict(), **self.early_network.state_dict(prefix="early.")}
        for name, weight in self.network.named_parameters():
            parts = self._adam.state.get(weight) or {"momentum": self._momenta[weight]}
            tensors |= {f"{name}.{part}": value for part, value in parts.items()}
        return tensors

    def step(self, examples: Sequence[Example], number: int, spent: float) -> float:
        """Learn from one batch, with `spent` of the budget gone, and give its loss."""
        while True:
            try:
                value = self._backward(examples, number, spent)
                break
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.plan.batch == 1:
                    raise SegmentationError(
                        f"There is too little free memory to train ({self.device}), even on one "
                        "patch at a time. Close other programs and resume, or train on the CPU."
                    ) from error
            self.network.zero_grad()
            self.plan = replace(self.plan, batch=self.plan.batch // 2)
        if not math.isfinite(value):
            raise SegmentationError(
                f"Training stopped at step {number + 1}, because the loss became {value}. "
                "Look for extreme values in the images, or try another loss."
            )
        self._update(min((number + 1) / WARM_UP_STEPS, (1 - spent) / COOL_DOWN_SHARE, 1))
        return value

    def _backward(self, examples: Sequence[Example], number: int, spent: float) -> float:
        place, precision = self.device.place, self.device.precision
        # Chance depends on the seed and the step alone, so a resumed run repeats an unbroken one.
        random = np.random.default_rng([self.seed, number])
        images, target, outlined = draw_batch(examples, self.plan, self.recipe, random, place)
        masks = self.network.draw_masks(len(images), random)
        self.network.train(spent < 1 - FIXED_NORMS_SHARE or number < SETTLING_STEPS)
        with torch.autocast(place.type, precision, enabled=precision != torch.float32):
            logits = self.network(images, masks)
        losses = []
        for structure, patches in enumerate(outlined.T):
            if patches.any():
                pair = [one[:, structure][patches].float() for one in (logits, target)]
                if not holds_crops(self.plan, self.recipe):
                    # As one patch: one without the structure has Dice 0 whatever is drawn in it.
                    pair = [one.reshape(1, -1) for one in pair]
                losses.append(LOSS_FUNCTIONS[self.recipe.loss](*pair))
        loss = torch.stack(losses).mean()
        loss.backward()
        return loss.item()

    @torch.no_grad()
    def _update(self, lr_factor: float) -> None:
        self._adam.param_groups[0]["lr"] = ADAM_RATE * lr_factor
        self._adam.step()
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            direction = weight.grad.lerp_(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            change = _orthogonalised(_as_matrix(direction), self.device.precision)
            rate = MUON_RATE * lr_factor
            _as_matrix(weight).mul_(1 - rate * WEIGHT_DECAY).sub_(change, alpha=rate)
        self.network.zero_grad()


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of channels-last weights, with a row for each feature map."""
    return weight.permute(0, 2, 3, 4, 1).view(len(weight), -1)


def _orthogonalised(matrix: Tensor, precision: torch.dtype) -> Tensor:
    """Muon's Newton-Schulz iteration, which brings every singular value near to 1."""
    x: Tensor = (matrix / (matrix.norm() + 1e-12)).to(precision)
    for _ in range(4):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
