"""What a model, ours or another, makes of one structure in one case. Needs no torch."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from segmentation import uncertainty
from segmentation.fusion import staple
from segmentation.geometry import image_on_grid, mask_on_grid, same_lattice
from segmentation.metrics.boxes import Mask
from segmentation.volume import Grid, Volume


@dataclass(frozen=True)
class Prediction:
    """The volumes are on the grid of the case's first image."""

    structure: str
    mask: Volume
    uncertainty: Volume
    entropy: Volume | None  # a study does not keep it
    measures: dict[str, Any]  # by the names in uncertainty.MEASURES; None where undefined
    notes: dict[str, str] = field(default_factory=dict)  # why one is undefined, or it is flagged


def prediction_from(
    structure: str,
    tally: uncertainty.Tally,
    source: Grid,
    grid: Grid,
    image: uncertainty.Map | None = None,
    fusion: str = "mean",
) -> Prediction:
    """The samples and the standardised `image` are (z, y, x) on `source`."""
    mean, doubt, entropy = tally.finish()
    if fusion == "staple":
        mask = _stapled(tally.masks(), source, grid)
    elif same_lattice(source, grid):
        mask = mask_on_grid(Volume(mean.T >= 0.5, source.affine), grid)
    else:
        mask = Volume(_restored(mean, source, grid).array >= 0.5, grid.affine)
    maps = [_restored(values, source, grid) for values in (doubt, entropy)]
    seen, spread = mask_on_grid(mask, source).array.T, tally.spread()
    measures: dict[str, Any] = {
        "u_labelled": uncertainty.mean_over(maps[0].array, mask.array),
        "entropy_labelled": uncertainty.mean_over(maps[1].array, mask.array),
        **spread,
        "expected_dice": uncertainty.expected_dice(mean, seen),
        "mean_probability": uncertainty.mean_over(mean, seen),
        **({} if image is None else uncertainty.appearance(image, seen)),
    }
    notes = {
        name: "there is only one sample" if name in spread else "the mask is empty"
        for name, value in measures.items()
        if value is None
    }
    return Prediction(structure, mask, maps[0], maps[1], measures, notes)


def _stapled(masks: Iterable[Mask], source: Grid, grid: Grid) -> Volume:
    """On the whole image, because STAPLE's prior counts the background."""
    whole = [mask_on_grid(Volume(mask.T, source.affine), grid).array for mask in masks]
    return Volume(staple(whole), grid.affine)


def _restored(values: uncertainty.Map, source: Grid, grid: Grid) -> Volume:
    return image_on_grid(Volume(values.T, source.affine), grid)
