"""One sample as a network of bare convolutions.

With its dropout masks fixed, a sample needs neither dropout nor batch normalisation: both fold
into the weights, and dropped feature maps need not be computed at all. Each enlargement also
folds into the convolution that follows it, so that nothing is concatenated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from segmentation.metrics.boxes import EMPTY, Box, Mask, bounding_box
from segmentation.models.device import Device
from segmentation.models.network import Block, Masks, UNet

BAR = (24, 32)  # voxels along z and y; thinner bars fit closer, but have more border to compute
_ONES = [1, 1, 1]


@dataclass(frozen=True)
class Convolution:
    weight: Tensor
    bias: Tensor
    stride: list[int]

    def __call__(self, x: Tensor, added: Tensor | None = None, padding: int = 1) -> Tensor:
        """ReLU of the convolution plus `added`."""
        x = functional.conv3d(x, self.weight, self.bias, self.stride, padding)
        return (x if added is None else x.add_(added)).relu_()


@dataclass(frozen=True)
class DecoderLevel:
    """A level of the decoder."""

    from_below: Tensor
    stride: tuple[int, ...]
    from_skip: Convolution
    second: Convolution

    def __call__(self, below: Tensor, skip: Tensor) -> Tensor:
        x = functional.conv_transpose3d(below, self.from_below, None, self.stride, padding=1)
        return self.second(self.from_skip(skip, x))

    def within(self, box: Box, below: Tensor, skip: Tensor) -> Tensor:
        """The same values, computed only in a box that lies on whole strides."""
        below = _window(below, box, self.stride)
        x = functional.conv_transpose3d(below, self.from_below, None, self.stride, padding=2)
        x = self.from_skip(_window(skip, box, _ONES), x, padding=0)
        for axis, side in enumerate(box, 2):  # beyond the volume, the next layer must see zeros
            if side.start == 0:
                x.select(axis, 0).zero_()
            if side.stop == skip.shape[axis]:
                x.select(axis, -1).zero_()
        return self.second(x, padding=0)


@dataclass(frozen=True)
class Maps:
    """The feature maps that a layer computes, and the dropout factor that each still awaits."""

    kept: Tensor
    factor: Tensor

    def applied(self, weight: Tensor) -> Tensor:
        """The next layer's weights for them."""
        return weight[:, self.kept] * self.factor.to(weight).view(-1, 1, 1, 1)


class FoldedNetwork:
    """Computes what `network(x, masks)` does in evaluation mode.

    `prune` leaves dropped feature maps out. Each new shape of weights costs the libraries some
    preparation, so that pays only on large volumes.
    """

    @torch.no_grad()
    def __init__(self, network: UNet, masks: Masks, device: Device, *, prune: bool) -> None:
        self._masks, self._device = masks, device
        channels = network.down[0].first.convolution.in_channels
        maps = Maps(torch.arange(channels), torch.ones(channels))
        # No mask touches this one, so all the samples of a network can share its result.
        self.opening, maps = self._convolution(network.down[0].first, maps, prune=False)
        self._down: list[list[Convolution]] = []
        skips: list[Maps] = []
        for level in network.down:
            self._down.append([])
            for block in (level.first, level.second) if skips else (level.second,):
                convolution, maps = self._convolution(block, maps, prune)
                self._down[-1].append(convolution)
            skips.append(maps)
        skips.pop()
        self._up: list[DecoderLevel] = []
        for enlarge, level in zip(network.enlarge, network.up, strict=True):
            enlarged = maps.applied(enlarge.weight.transpose(0, 1)).transpose(0, 1)
            from_skip, maps = self._convolution(level.first, skips.pop(), prune)
            weight = _normalised(level.first)[0][maps.kept, enlarge.out_channels :]
            merged = functional.conv_transpose3d(enlarged, weight.flip(2, 3, 4).transpose(0, 1))
            second, maps = self._convolution(level.second, maps, prune)
            self._up.append(DecoderLevel(self._placed(merged), enlarge.stride, from_skip, second))
        assert network.head.bias is not None
        self._head = self._placed(maps.applied(network.head.weight).flatten())
        self._head_bias = float(network.head.bias)

    def boxes_around(self, wanted: Mask) -> list[Box]:
        """Bars along x that together hold every wanted voxel, and little else."""
        boxes = []
        for z, y in product(*map(range, (0, 0), wanted.shape, BAR)):
            tight = bounding_box(wanted[z : z + BAR[0], y : y + BAR[1]])
            if tight != EMPTY:
                boxes.append(tuple(map(_on_strides, tight, (z, y, 0), self._up[-1].stride)))
        return boxes

    def __call__(self, opened: Tensor, boxes: Sequence[Box] | None = None) -> Tensor:
        """Logits (z, y, x) in float32, from what `opening` makes of (1, channel, z, y, x).

        Given `boxes`, as `boxes_around` makes them, they are minus infinity elsewhere.
        """
        x, skips = opened, []
        for level in self._down:
            for convolution in level:
                x = convolution(x)
            skips.append(x)
        skips.pop()
        *coarser, finest = self._up
        for up in coarser:
            x = up(x, skips.pop())
        if boxes is None:
            return self._logits(finest(x, skips[0]))
        logits = opened.new_full(opened.shape[2:], -torch.inf, dtype=torch.float32)
        for box in boxes:
            logits[box] = self._logits(finest.within(box, x, skips[0]))
        return logits

    def _logits(self, x: Tensor) -> Tensor:
        return (x[0].permute(1, 2, 3, 0) @ self._head).float().add_(self._head_bias)

    def _convolution(self, block: Block, inputs: Maps, prune: bool) -> tuple[Convolution, Maps]:
        weight, bias = _normalised(block)
        factor = self._masks.get(block, torch.ones(1, len(bias)))[0]
        kept = factor.nonzero()[:, 0] if prune else torch.arange(len(bias))
        weight, bias = self._placed(inputs.applied(weight[kept])), self._placed(bias[kept])
        return Convolution(weight, bias, list(block.convolution.stride)), Maps(kept, factor[kept])

    def _placed(self, weight: Tensor) -> Tensor:
        layout = torch.channels_last_3d if weight.ndim == 5 else torch.contiguous_format
        return weight.to(self._device.place, self._device.precision).contiguous(
            memory_format=layout
        )


def _normalised(block: Block) -> tuple[Tensor, Tensor]:
    """The weights and biases that do the block's convolution and normalisation at once."""
    norm = block.norm
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    weight = block.convolution.weight * scale.view(-1, 1, 1, 1, 1)
    return weight, norm.bias - norm.running_mean * scale


def _on_strides(side: slice, offset: int, stride: int) -> slice:
    start, stop = side.start + offset, side.stop + offset
    return slice(start - start % stride, stop + -stop % stride)


def _window(x: Tensor, box: Box, strides: Sequence[int]) -> Tensor:
    """A copy of the box and of the two voxels around it, which are zero beyond the volume."""
    inside, padding = [slice(None)] * 2, list[int]()
    for side, stride, size in zip(box, strides, x.shape[2:], strict=True):
        start, stop = (side.start - 2) // stride, (side.stop + 2) // stride
        inside.append(slice(max(start, 0), stop))
        padding = [max(-start, 0), max(stop - size, 0), *padding]
    return functional.pad(x[tuple(inside)], padding).contiguous(
        memory_format=torch.channels_last_3d
    )
