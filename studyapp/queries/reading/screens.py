"""The pixels behind one screen, in the form that static/viewer/scan.js loads."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from segmentation.outlines import opening_voxel
from segmentation.stacks import CT_WINDOWS, Header, Stack, framed
from studyapp import storage
from studyapp.errors import Refused
from studyapp.models import Case, Image, Protocol

# This bounds what one request holds in memory.
MOST_SLICES = 16


@dataclass(frozen=True)
class Side:
    """Storage keys of what is drawn over one side's images. The first mask is the rated one."""

    masks: list[str]
    map: str = ""


@dataclass(frozen=True)
class Screen:
    structure: str
    # Label and storage key.
    images: list[tuple[str, str]]
    sides: list[Side]
    # A key of CT_WINDOWS, or empty for each image's own window.
    window: str

    def opening(self) -> bytes:
        """All that the first frame needs: the facts, the outlines and one slice of each layer."""
        with _opened(self._layers) as layers, _opened(self._masks) as masks:
            start = opening_voxel([mask.header.areas for mask in masks])
            facts = self._facts([layer.header for layer in layers], [mask.header for mask in masks])
            return framed(
                [
                    json.dumps({**facts, "start": start}, separators=(",", ":")).encode(),
                    *(mask.part(0) for mask in masks),
                    *(layer.part(start[2]) for layer in layers),
                ]
            )

    def slices(self, wanted: Sequence[str]) -> bytes:
        """For each wanted axial slice, each layer."""
        with _opened(self._layers) as layers:
            depth = layers[0].header.shape[2]
            indices = {str(index): index for index in range(depth)}
            if not (0 < len(wanted) <= MOST_SLICES and indices.keys() >= set(wanted)):
                raise Refused(f"Ask for 1 to {MOST_SLICES} slices, numbered 0 to {depth - 1}.")
            return framed(layer.part(indices[at]) for at in wanted for layer in layers)

    def mask_headers(self) -> list[Header]:
        with _opened(self._masks) as masks:
            return [mask.header for mask in masks]

    @property
    def _layers(self) -> list[str]:
        return [key for _, key in self.images] + [side.map for side in self.sides if side.map]

    @property
    def _masks(self) -> list[str]:
        return [key for side in self.sides for key in side.masks]

    def _facts(self, layers: list[Header], masks: list[Header]) -> dict[str, Any]:
        """Each field is named, so that nothing added to a header reaches a reader unawares."""
        grid = layers[0].grid
        cosines = np.abs(np.diag(grid.affine)[:3]) / grid.spacing_mm
        return {
            "structure": self.structure,
            "shape": grid.shape,
            "spacing_mm": grid.spacing_mm.round(6).tolist(),
            "oblique_degrees": round(math.degrees(math.acos(min(1, cosines.min())))),
            "oriented": all(image.oriented for image in layers[: len(self.images)]),
            "slice_bytes": sum(layer.offsets[-1] for layer in layers) // grid.shape[2],
            "images": list(self._described_images(layers[: len(self.images)])),
            "outlines": [{"box": mask.box, "areas": mask.areas} for mask in masks],
            "sides": list(self._numbered_sides()),
        }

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

    def _numbered_sides(self) -> Iterator[dict[str, Any]]:
        mask, layer = 0, len(self.images)
        for side in self.sides:
            outlines = list(range(mask, mask + len(side.masks)))
            yield {"outlines": outlines, "map": layer if side.map else None}
            mask += len(side.masks)
            layer += bool(side.map)


def images_on_screen(case: Case, protocol: Protocol) -> list[Image]:
    images = {image.sequence: image for image in case.images.all()}
    chosen = [images[name] for name in protocol.sequences if name in images]
    return chosen or list(images.values())[:1]


@contextmanager
def _opened(keys: list[str]) -> Iterator[list[Stack]]:
    with ExitStack() as files:
        yield [Stack(files.enter_context(storage.open_stack(key))) for key in keys]
