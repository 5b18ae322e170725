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
from segmentation.models.device import Device, is_out_of_memory
from segmentation.models.network import Masks, UNet, joined
from segmentation.models.patches import cut
from segmentation.models.recipes import Recipe

BATCH_VOXELS = 2**19  # samples of a small volume go through together, up to so many
OVERLAP = 24  # voxels of context on each side of a tile, which are computed and not kept
# Opposites alternate, so that a few samples already see each axis both ways.
_MIRRORS = [(), (0, 1, 2), (2,), (0, 1), (1,), (0, 2), (0,), (1, 2)]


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
    def __init__(self, samples: Sequence[Sample], device: Device, tile_voxels: int = 0) -> None:
        self.samples, self.device = samples, device
        self.tile_voxels = tile_voxels or device.tile_voxels
        self._folded = {one: one.folded(device) for one in {sample.network for sample in samples}}

    def probabilities(
        self, array: NDArray[Any], structures: Sequence[int]
    ) -> Iterator[NDArray[np.float32]]:
        """From (channel, z, y, x), each sample's (structure, z, y, x) in turn."""
        done = 0
        while done < len(self.samples):
            network = self.samples[done].network
            tiles = tile_spans(array.shape[1:], network, self.tile_voxels)
            voxels = math.prod(span.size for span in tiles[0])
            count = max(min(BATCH_VOXELS, self.tile_voxels) // voxels, 1)
            batch = [one for one in self.samples[done : done + count] if one.network is network]
            try:
                found = np.empty((len(batch), len(structures), *array.shape[1:]), np.float32)
                for tile in tiles:
                    kept = (slice(None), slice(None), *(span.kept for span in tile))
                    torch.from_numpy(found)[kept] = self._tile(batch, array, tile)[:, structures]
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                self.tile_voxels = len(batch) * voxels // 2
                smaller = tile_spans(array.shape[1:], network, self.tile_voxels)
                if len(batch) == 1 and smaller == tiles:
                    raise SegmentationError(
                        f"There is too little free memory ({self.device}), even for the smallest "
                        "tiles."
                    ) from error
            else:
                done += len(batch)
                yield from found

    @torch.no_grad()
    def _tile(
        self, batch: Sequence[Sample], array: NDArray[Any], tile: tuple[Span, ...]
    ) -> torch.Tensor:
        box = cut(array, [span.start for span in tile], [span.size for span in tile])
        x = torch.from_numpy(box).to(self.device.place, self.device.precision)
        x = torch.stack([_mirrored(x, sample.mirror) for sample in batch])
        found = self._folded[batch[0].network].probabilities(
            x.contiguous(memory_format=torch.channels_last_3d),
            joined([sample.masks for sample in batch]),
        )
        found = torch.stack([_mirrored(p, s.mirror) for p, s in zip(found, batch, strict=True)])
        return found[(slice(None), slice(None), *(span.kept_within for span in tile))]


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
