"""Probability maps of a whole volume, one for each sample, in bounded memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from segmentation.errors import SegmentationError
from segmentation.metrics.boxes import Box, Mask
from segmentation.models.device import Device, is_out_of_memory
from segmentation.models.folding import FoldedNetwork
from segmentation.models.network import Masks, UNet
from segmentation.models.patches import cut
from segmentation.models.recipes import Recipe

TILE_VOXELS = 2**23
SPARE_ABOVE_VOXELS = 2**19  # in smaller volumes, leaving work out costs more than it saves
OVERLAP = 24  # voxels of context on each side of a tile, which are computed and not kept
# Opposites alternate, so that a few samples already see each axis both ways.
_MIRRORS = [(), (0, 1, 2), (2,), (0, 1), (1,), (0, 2), (0,), (1, 2)]
# The last tile's first layer and boxes, for the next sample if that reads the same.
_Shared = dict[object, tuple[torch.Tensor, list[Box] | None]]


@dataclass(frozen=True)
class Sample:
    network: UNet
    masks: Masks
    mirror: tuple[int, ...] = ()


@dataclass(frozen=True)
class Span:
    """Along one axis, a tile reads `size` voxels from `start`, and supplies those in `kept`."""

    start: int
    size: int
    kept: slice

    @property
    def kept_within(self) -> slice:
        return slice(self.kept.start - self.start, self.kept.stop - self.start)


def draw_samples(
    networks: Sequence[UNet], recipe: Recipe, seed: int, *, lesion_crops: bool = False
) -> list[Sample]:
    """The same samples serve every case, so a result never depends on the cases before it."""
    samples = []
    for index in range(recipe.sample_count):
        network = networks[index % len(networks)]
        masks = network.draw_masks(1, np.random.default_rng([seed, index, 1]))
        mirrored = lesion_crops and recipe.mirrored_samples and recipe.sample_count > 1
        samples.append(Sample(network, masks, _MIRRORS[index % 8] if mirrored else ()))
    return samples


class Sampler:
    def __init__(
        self, samples: Sequence[Sample], device: Device, tile_voxels: int = TILE_VOXELS
    ) -> None:
        self.samples, self.device, self.tile_voxels = samples, device, tile_voxels
        self._folded: dict[tuple[int, bool], FoldedNetwork] = {}

    def probabilities(
        self, array: NDArray[Any], wanted: Mask | None = None
    ) -> Iterator[NDArray[np.float32]]:
        """From (channel, z, y, x), each sample's (z, y, x) in turn; zero where not `wanted`."""
        shared: _Shared = {}
        for index in range(len(self.samples)):
            while (probability := self._attempt(index, array, wanted, shared)) is None:
                shared.clear()
            if wanted is not None:
                probability *= wanted
            yield probability

    def _attempt(
        self, index: int, array: NDArray[Any], wanted: Mask | None, shared: _Shared
    ) -> NDArray[np.float32] | None:
        """None if memory ran out; the tiles are then smaller."""
        network = self.samples[index].network
        tiles = tile_spans(array.shape[1:], network, self.tile_voxels)
        try:
            probability = np.empty(array.shape[1:], np.float32)
            for tile in tiles:
                logits = self._logits(index, array, wanted, tile, shared)
                kept = logits.sigmoid_()[tuple(span.kept_within for span in tile)]
                torch.from_numpy(probability)[tuple(span.kept for span in tile)] = kept
            return probability
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            self.tile_voxels = math.prod(span.size for span in tiles[0]) // 2
            if tile_spans(array.shape[1:], network, self.tile_voxels) == tiles:
                raise SegmentationError(
                    f"There is too little free memory ({self.device}), even for the smallest tiles."
                ) from error
            return None

    @torch.no_grad()
    def _logits(
        self,
        index: int,
        array: NDArray[Any],
        wanted: Mask | None,
        tile: tuple[Span, ...],
        shared: _Shared,
    ) -> torch.Tensor:
        sample, device = self.samples[index], self.device
        # A GPU gains nothing from odd numbers of feature maps, or from many small boxes.
        sparing = array[0].size > SPARE_ABOVE_VOXELS and not device.is_gpu
        if (index, sparing) not in self._folded:
            folded = FoldedNetwork(sample.network, sample.masks, device, prune=sparing)
            self._folded[index, sparing] = folded
        folded = self._folded[index, sparing]
        start, size = [span.start for span in tile], [span.size for span in tile]
        if (key := (*start, sample.network, sample.mirror)) not in shared:
            shared.clear()
            x = cut(array, start, size)[None]
            x = x.to(device.place, device.precision, memory_format=torch.channels_last_3d)
            boxes = None
            if sparing and wanted is not None:
                within = cut(wanted[None], start, size)[0].numpy() > 0
                boxes = folded.boxes_around(np.flip(within, sample.mirror))
            shared[key] = folded.opening(_mirrored(x, sample.mirror)), boxes
        return _mirrored(folded(*shared[key]), sample.mirror)


def _mirrored(x: torch.Tensor, axes: tuple[int, ...]) -> torch.Tensor:
    return x.flip([axis - 3 for axis in axes]) if axes else x


def tile_spans(shape: Sequence[int], network: UNet, most_voxels: int) -> list[tuple[Span, ...]]:
    """The fewest cuts that make tiles of at most `most_voxels`, as far as the overlap allows."""
    counts = [1, 1, 1]
    while True:
        axes = list(map(_spans, shape, counts, network.total_stride, network.patch))
        sizes = [max(span.size for span in spans) for spans in axes]
        if math.prod(sizes) <= most_voxels or max(sizes) <= 4 * OVERLAP:
            return list(product(*axes))
        counts[int(np.argmax(sizes))] += 1


def _spans(length: int, count: int, stride: int, patch: int) -> list[Span]:
    # As in training, a volume thinner than the patch lies within one of full size.
    padded = math.ceil(max(length, patch) / stride) * stride
    first = -((padded - length) // 2)
    # Tiles start on whole strides, so that they and the uncut volume are halved alike.
    step = math.ceil(padded / count / stride) * stride
    spans = []
    for core in range(first, length, step):
        start, stop = max(core - OVERLAP, first), min(core + step + OVERLAP, first + padded)
        if core + step > 0:
            spans.append(Span(start, stop - start, slice(max(core, 0), min(core + step, length))))
    return spans
