"""The pixels behind one screen, in the form that static/viewer/scan.js loads."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from segmentation.outlines import opening_voxel
from segmentation.stacks import CT_WINDOWS, Header, Stack, framed
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Case, Image, Protocol

# This bounds what one request holds in memory.
MOST_SLICES = 32


@dataclass(frozen=True)
class Shown:
    """One structure of a screen."""

    name: str
    colour: str
    # A key of CT_WINDOWS, or empty. It holds only on CT, and only if the screen has no window.
    window: str
    # For each side, storage keys: the rated mask, and any that is drawn beside it.
    masks: list[list[str]]

    @property
    def keys(self) -> list[str]:
        return [key for side in self.masks for key in side]

    def numbered(self, first: int) -> list[list[int]]:
        numbers = count(first)
        return [[next(numbers) for _ in side] for side in self.masks]


@dataclass(frozen=True)
class Screen:
    structures: list[Shown]
    # Label and storage key.
    images: list[tuple[str, str]]
    # For each side, the storage key of its uncertainty map, or "".
    maps: list[str]
    # A key of CT_WINDOWS, or empty for each image's own window.
    window: str
    # The structure that it opens on.
    current: int = 0

    def opening(self) -> bytes:
        """All that the first frame needs: the facts, one structure and one slice of each layer."""
        shown = self.structures[self.current]
        headers, bits = _masks(shown)
        with _opened(self._layers) as layers:
            layer_headers = [layer.header for layer in layers]
            start = _start(headers, layer_headers[0])
            facts = {**self._facts(layer_headers), "outlines": _outlines(headers), "start": start}
            return framed([_json(facts), *bits, *(layer.part(start[2]) for layer in layers)])

    def outlines(self) -> bytes:
        """Every structure's outlines, and the voxel on which each opens."""
        structures: list[dict[str, Any]] = []
        outlines: list[dict[str, Any]] = []
        parts: list[bytes] = []
        with _opened(self._layers[:1]) as [image]:
            for shown in self.structures:
                headers, bits = _masks(shown)
                start = _start(headers, image.header)
                structures.append({"start": start, "sides": shown.numbered(len(parts))})
                outlines += _outlines(headers)
                parts += bits
        return framed([_json({"structures": structures, "outlines": outlines}), *parts])

    def slices(self, wanted: Sequence[str]) -> bytes:
        """For each wanted axial slice, each layer."""
        with _opened(self._layers) as layers:
            depth = layers[0].header.shape[2]
            indices = {str(index): index for index in range(depth)}
            if not (0 < len(wanted) <= MOST_SLICES and indices.keys() >= set(wanted)):
                raise Refused(f"Ask for 1 to {MOST_SLICES} slices, numbered 0 to {depth - 1}.")
            return framed(layer.part(indices[at]) for at in wanted for layer in layers)

    @property
    def _layers(self) -> list[str]:
        return [key for _, key in self.images] + [key for key in self.maps if key]

    def _facts(self, layers: list[Header]) -> dict[str, Any]:
        """Each field is named, so that nothing added to a header reaches a reader unawares."""
        grid, shown = layers[0].grid, self.structures[self.current]
        cosines = np.abs(np.diag(grid.affine)[:3]) / grid.spacing_mm
        map_layers = count(len(self.images))
        return {
            "structure": shown.name,
            "structures": [
                {"name": each.name, "colour": each.colour, "window": self._window_of(each)}
                for each in self.structures
            ],
            "current": self.current,
            "shape": grid.shape,
            "spacing_mm": grid.spacing_mm.round(6).tolist(),
            "oblique_degrees": round(math.degrees(math.acos(min(1, cosines.min())))),
            "oriented": all(image.oriented for image in layers[: len(self.images)]),
            "slice_bytes": sum(layer.offsets[-1] for layer in layers) // grid.shape[2],
            "images": list(self._described_images(layers[: len(self.images)])),
            "sides": [
                {"outlines": outlines, "map": next(map_layers) if key else None}
                for outlines, key in zip(shown.numbered(0), self.maps, strict=True)
            ],
        }

    def _window_of(self, shown: Shown) -> tuple[int, int] | None:
        return None if self.window else CT_WINDOWS.get(shown.window)

    def _described_images(self, images: list[Header]) -> Iterator[dict[str, Any]]:
        ct = [image.hounsfield for image in images]
        # A crop without air is not recognised as CT, but a protocol with a CT window says it is.
        ct[0] |= bool(self.window) and not any(ct)
        for (label, _), image, hounsfield in zip(self.images, images, ct, strict=True):
            yield {
                "label": label,
                "intercept": image.intercept,
                "slope": image.slope,
                "window": CT_WINDOWS[self.window] if self.window and hounsfield else image.window,
                "hounsfield": hounsfield,
            }


def images_on_screen(case: Case, protocol: Protocol) -> list[Image]:
    images = {image.sequence: image for image in case.images.all()}
    chosen = [images[name] for name in protocol.sequences if name in images]
    return chosen or list(images.values())[:1]


def mask_headers(keys: list[str]) -> list[Header]:
    with _opened(keys) as masks:
        return [mask.header for mask in masks]


def _masks(shown: Shown) -> tuple[list[Header], list[bytes]]:
    with _opened(shown.keys) as masks:
        return [mask.header for mask in masks], [mask.part(0) for mask in masks]


def _start(masks: list[Header], image: Header) -> list[int]:
    if not masks:
        return [size // 2 for size in image.shape]
    return opening_voxel([mask.areas for mask in masks])


def _outlines(masks: list[Header]) -> list[dict[str, Any]]:
    return [{"box": mask.box, "areas": mask.areas} for mask in masks]


def _json(facts: dict[str, Any]) -> bytes:
    return json.dumps(facts, separators=(",", ":")).encode()


@contextmanager
def _opened(keys: list[str]) -> Iterator[list[Stack]]:
    with ExitStack() as files:
        yield [Stack(files.enter_context(storage.open_stack(key))) for key in keys]
