"""Networks at work on one case: each structure's mask, maps and measures."""

from collections.abc import Callable, Iterator, Sequence

from segmentation.models.device import Device
from segmentation.models.network import UNet
from segmentation.models.plan import Plan
from segmentation.models.preprocessing import Prepared
from segmentation.models.recipes import Recipe
from segmentation.models.result import Prediction, prediction_from
from segmentation.models.sampling import Sampler, draw_samples
from segmentation.uncertainty import Tally, groups
from segmentation.volume import Grid


class Segmenter:
    def __init__(
        self, networks: Sequence[UNet], plan: Plan, recipe: Recipe, seed: int, device: Device
    ) -> None:
        self.plan, self.fusion = plan, recipe.fusion
        samples = draw_samples(networks, recipe, seed, lesion_crops=plan.lesion_crops)
        self.sampler = Sampler(samples, device)

    def segment(
        self, prepared: Prepared, grid: Grid, heartbeat: Callable[[], None]
    ) -> Iterator[Prediction]:
        """One structure at a time, on `grid`. `heartbeat` follows each sample, and may raise."""
        array, names = prepared.array, self.plan.structures
        for structures in groups(list(range(len(names))), array.shape[1:]):
            tallies = [Tally(array.shape[1:]) for _ in structures]
            for sample in self.sampler.probabilities(array, structures):
                if prepared.outside is not None:
                    sample *= ~prepared.outside
                for tally, probability in zip(tallies, sample, strict=True):
                    tally.add(probability)
                heartbeat()
            for index in structures:
                yield prediction_from(
                    names[index], tallies.pop(0), prepared.grid, grid, array[0], self.fusion
                )
