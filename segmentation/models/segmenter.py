"""Networks at work on one case: its mask, maps and measures."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from segmentation import uncertainty
from segmentation.fusion import staple
from segmentation.geometry import image_on_grid, mask_on_grid, same_lattice
from segmentation.metrics.boxes import Mask
from segmentation.models.cases import CaseData
from segmentation.models.device import Device
from segmentation.models.network import UNet
from segmentation.models.plan import Plan
from segmentation.models.preprocessing import Prepared, prepare
from segmentation.models.recipes import Recipe
from segmentation.models.result import Prediction
from segmentation.models.sampling import Sampler, draw_samples
from segmentation.volume import Grid, Volume


class Segmenter:
    def __init__(
        self, networks: Sequence[UNet], plan: Plan, recipe: Recipe, seed: int, device: Device
    ) -> None:
        self.plan, self.fusion = plan, recipe.fusion
        samples = draw_samples(networks, recipe, seed, lesion_crops=plan.lesion_crops)
        self.sampler = Sampler(samples, device)

    def segment(self, data: CaseData, heartbeat: Callable[[], None]) -> Prediction:
        """`heartbeat` is called after each sample, and may raise to cancel."""
        prepared, grid = prepare(data, self.plan), data.grid
        tally = self._tally(prepared, heartbeat)
        mean, doubt, entropy = tally.finish()
        if self.fusion == "staple":
            mask = _stapled(tally.masks(), prepared.grid, grid)
        elif same_lattice(prepared.grid, grid):
            mask = mask_on_grid(Volume(mean.T >= 0.5, prepared.grid.affine), grid)
        else:
            mask = Volume(_restored(mean, prepared.grid, grid).array >= 0.5, grid.affine)
        maps = [_restored(values, prepared.grid, grid) for values in (doubt, entropy)]
        seen = mask_on_grid(mask, prepared.grid).array.T  # as the network sees it
        measures: dict[str, Any] = {
            "u_labelled": uncertainty.mean_over(maps[0].array, mask.array),
            "entropy_labelled": uncertainty.mean_over(maps[1].array, mask.array),
            **tally.spread(),
            "expected_dice": uncertainty.expected_dice(mean, seen),
            "mean_probability": uncertainty.mean_over(mean, seen),
            **uncertainty.appearance(prepared.array[0], seen),
        }
        return Prediction(mask, maps[0], maps[1], measures)

    def _tally(self, prepared: Prepared, heartbeat: Callable[[], None]) -> uncertainty.Tally:
        tally = uncertainty.Tally(prepared.array.shape[1:])
        wanted = None if prepared.outside is None else ~prepared.outside
        for probability in self.sampler.probabilities(prepared.array, wanted):
            tally.add(probability)
            heartbeat()
        return tally


def _stapled(masks: Iterable[Mask], source: Grid, grid: Grid) -> Volume:
    """On the whole image, because STAPLE's prior counts the background."""
    whole = [mask_on_grid(Volume(mask.T, source.affine), grid).array for mask in masks]
    return Volume(staple(whole), grid.affine)


def _restored(values: uncertainty.Map, source: Grid, grid: Grid) -> Volume:
    return image_on_grid(Volume(values.T, source.affine), grid)
