"""The 3D U-Net. Tensors are (batch, channel, z, y, x), stored channels-last."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from segmentation.models.losses import BACKGROUND_WEIGHT, FOREGROUND_WEIGHT
from segmentation.models.plan import Plan
from segmentation.models.recipes import Recipe

Triple = tuple[int, int, int]


class Block(nn.Module):
    """Convolution, batch normalisation, ReLU, and dropout of whole feature maps."""

    def __init__(self, inputs: int, outputs: int, dropout: float, stride: Triple = (1, 1, 1)):
        super().__init__()
        self.convolution = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.norm = nn.BatchNorm3d(outputs)
        self.dropout = dropout

    def forward(self, x: Tensor, masks: "Masks") -> Tensor:
        x = self.norm.forward(self.convolution(x)).relu_()
        if self in masks:
            x = x * masks[self].to(x)[:, :, None, None, None]
        return x


# For each block that drops, a (batch, channel) factor: 0, or 1 / (1 - rate).
Masks = Mapping[Block, Tensor]


class Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: float, stride: Triple = (1, 1, 1)):
        super().__init__()
        self.first = Block(inputs, outputs, dropout, stride)
        self.second = Block(outputs, outputs, dropout)

    def forward(self, x: Tensor, masks: Masks) -> Tensor:
        return self.second.forward(self.first.forward(x, masks), masks)


class UNet(nn.Module):
    """Dropout masks are an argument, so that one sample is one network on every tile."""

    def __init__(self, plan: Plan, recipe: Recipe) -> None:
        super().__init__()
        strides: list[Triple] = [(1, 1, 1), *((z, y, x) for x, y, z in plan.strides)]
        self.total_stride = tuple(np.prod(strides, axis=0).tolist())
        self.patch = tuple(plan.patch[::-1])
        rates = [
            recipe.dropout_rate * (level >= recipe.dropout_from_level)
            for level in range(len(plan.widths))
        ]
        self.down = [
            Level(inputs, outputs, rates[level], strides[level])
            for level, (inputs, outputs) in enumerate(pairwise([plan.channels, *plan.widths]))
        ]
        self.enlarge, self.up = list[nn.ConvTranspose3d](), list[Level]()
        for level in reversed(range(len(plan.strides))):
            width, below, stride = plan.widths[level], plan.widths[level + 1], strides[level + 1]
            self.enlarge.append(nn.ConvTranspose3d(below, width, stride, stride, bias=False))
            self.up.append(Level(2 * width, width, rates[level]))
        # The lists above keep their types; this registers their weights.
        self.layers = nn.ModuleList([*self.down, *self.enlarge, *self.up])
        self.head = nn.Conv3d(plan.widths[0], 1, 1)
        assert self.head.bias is not None
        # Most voxels are background, but the weighted loss multiplies the odds of the others.
        # The bias moves too slowly to find that out for itself.
        odds = FOREGROUND_WEIGHT / BACKGROUND_WEIGHT if recipe.loss == "weighted-ce" else 1
        nn.init.constant_(self.head.bias, math.log(odds) - 3)

    def forward(self, x: Tensor, masks: Masks) -> Tensor:
        """Logits of the foreground."""
        skips = []
        for level in self.down:
            skips.append(x := level(x, masks))
        skips.pop()
        for enlarge, level in zip(self.enlarge, self.up, strict=True):
            x = level(torch.cat([skips.pop(), enlarge(x)], dim=1), masks)
        return self.head.forward(x)

    def draw_masks(self, batch: int, random: np.random.Generator) -> Masks:
        masks = {}
        for block in self.modules():
            if isinstance(block, Block) and block.dropout:
                kept = random.random((batch, block.norm.num_features)) >= block.dropout
                kept[~kept.any(axis=1)] = True
                masks[block] = torch.from_numpy(kept.astype(np.float32) / (1 - block.dropout))
        return masks


def new_network(plan: Plan, recipe: Recipe, seed: int) -> UNet:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = UNet(plan, recipe)
    for weight in network.parameters():
        if weight.ndim == 5:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last_3d)
    return network
