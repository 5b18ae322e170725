"""The 3D U-Net. Tensors are (batch, channel, z, y, x), stored channels-last."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from segmentation.models.device import Device
from segmentation.models.plan import Plan
from segmentation.models.recipes import Recipe

Triple = tuple[int, int, int]
# For each block that drops, by its number, a (batch, channel) factor: 0, or 1 / (1 - rate).
Masks = Mapping[int, Tensor]


class Block(nn.Module):
    """Convolution, batch normalisation, ReLU, and dropout of whole feature maps."""

    def __init__(self, inputs: int, outputs: int, dropout: float, stride: Triple = (1, 1, 1)):
        super().__init__()
        self.convolution = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.norm: nn.BatchNorm3d | nn.Identity = nn.BatchNorm3d(outputs)
        self.dropout, self.number = dropout, 0

    def forward(self, x: Tensor, masks: Masks) -> Tensor:
        x = self.norm.forward(self.convolution(x))
        if self.number in masks:  # no factor is negative, so it may come before the ReLU
            x = x.mul_(masks[self.number].to(x)[:, :, None, None, None])
        return x.relu_()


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
        self.apart, self.within = plan.apart, plan.within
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
        self.blocks = [block for block in self.modules() if isinstance(block, Block)]
        for number, block in enumerate(self.blocks):
            block.number = number
        self.head = nn.Conv3d(plan.widths[0], len(plan.structures), 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3)  # most voxels are background

    def forward(self, x: Tensor, masks: Masks) -> Tensor:
        """Logits, with a channel for each structure, so that structures may overlap."""
        skips = []
        for level in self.down:
            skips.append(x := level(x, masks))
        skips.pop()
        for enlarge, level in zip(self.enlarge, self.up, strict=True):
            x = level(torch.cat([skips.pop(), enlarge(x)], dim=1), masks)
        return self.head.forward(x)

    def probabilities(self, x: Tensor, masks: Masks) -> Tensor:
        """In float32, and with the structures as far apart or as nested as they were drawn."""
        found = self.forward(x, masks).float().sigmoid_()
        for first, second in self.apart:
            total = (found[:, first] + found[:, second]).clamp_(min=1)
            found[:, first] /= total
            found[:, second] /= total
        for inner, outer in self.within:
            found[:, inner].clamp_(max=found[:, outer].clone())
        return found

    def draw_masks(self, batch: int, random: np.random.Generator) -> Masks:
        masks = {}
        for block in self.blocks:
            if block.dropout:
                kept = random.random((batch, block.convolution.out_channels)) >= block.dropout
                kept[~kept.any(axis=1)] = True
                factors = kept.astype(np.float32) / (1 - block.dropout)
                masks[block.number] = torch.from_numpy(factors)
        return masks

    def folded(self, device: Device) -> "UNet":
        """A copy for prediction on the device, with each normalisation inside its convolution."""
        network = deepcopy(self).eval()
        for block in network.blocks:
            assert isinstance(block.norm, nn.BatchNorm3d)
            block.convolution = fuse_conv_bn_eval(block.convolution, block.norm)
            block.norm = nn.Identity()
        return _channels_last(network.to(device.place, device.precision).requires_grad_(False))


def joined(masks: Sequence[Masks]) -> Masks:
    """Those of several samples, as one batch."""
    return {number: torch.cat([one[number] for one in masks]) for number in masks[0]}


def new_network(plan: Plan, recipe: Recipe, seed: int) -> UNet:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return _channels_last(UNet(plan, recipe))


def _channels_last(network: UNet) -> UNet:
    for weight in network.parameters():
        if weight.ndim == 5:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last_3d)
    return network
