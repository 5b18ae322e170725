"""Segment cases with a trained model. torch loads only when a Predictor is made."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.models.cases import Case, CaseData, naming
from segmentation.models.description import RETRAIN, read_description, read_weights
from segmentation.models.install import require_installed
from segmentation.models.preprocessing import Prepared, prepare
from segmentation.models.result import Prediction
from segmentation.volume import Grid


class Predictor:
    """Options left at `None` are the model's own, for which its predicted Dice was calibrated."""

    def __init__(
        self,
        folder: Path,
        *,
        samples: int | None = None,
        fusion: str | None = None,
        flag_below: float | None = None,
        device: str = "auto",
        full_precision: bool = False,
    ) -> None:
        require_installed()
        stored = read_description(folder)
        weights = read_weights(folder, stored)
        if samples is not None and stored.recipe.method != "dropout":
            raise SegmentationError("Only a dropout model can draw another number of samples.")
        recipe = stored.recipe.changed(samples=samples, fusion=fusion)
        qualities = {name: one.with_line(flag_below) for name, one in stored.qualities.items()}
        self.description = replace(stored, recipe=recipe, qualities=qualities)

        from segmentation.models.device import choose_device
        from segmentation.models.segmenter import Segmenter
        from segmentation.models.weights import unpack_networks

        self.device = choose_device(device, full_precision=full_precision)
        networks = unpack_networks(weights, stored.plan, recipe)
        self.segmenter = Segmenter(networks, stored.plan, recipe, stored.seed, self.device)

    def predict_case(
        self, case: Case, heartbeat: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[CaseData, Prediction]]:
        """A structure at a time. `heartbeat` follows each sample, and may raise to cancel."""
        with naming(case):
            data = case.load()
            prepared = prepare(data, self.description.plan)
            objection = self._objection(prepared, data.grid)
            for found in self.segmenter.segment(prepared, data.grid, heartbeat):
                measures, notes = self.description.qualities[found.structure].assess(found.measures)
                found.measures.update(measures, unfamiliar=bool(objection))
                found.notes.update(notes)
                if self.description.plan.place_in_crop:
                    found.notes["predicted_dice"] = RETRAIN
                if objection:
                    found.measures["flagged"], found.notes["flagged"] = True, objection
                yield data, found

    def _objection(self, prepared: Prepared, grid: Grid) -> str:
        plan, familiar = self.description.plan, self.description.familiar
        if plan.is_too_large(grid):
            return "the model learnt from crops around one lesion, and this is far larger"
        return familiar.objection(prepared.array, plan.sequences) if familiar else ""
