"""Segment cases with a trained model. torch loads only when a Predictor is made."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.models.cases import Case, CaseData, naming
from segmentation.models.description import read_description, read_weights
from segmentation.models.install import require_installed
from segmentation.models.result import Prediction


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
        if flag_below is not None and not 0 <= flag_below <= 1:
            raise SegmentationError(f"The flag's line must be from 0 to 1, not {flag_below}.")
        recipe = stored.recipe.changed(samples=samples, fusion=fusion)
        line = stored.quality.flag_below if flag_below is None else flag_below
        quality = replace(stored.quality, flag_below=line)
        self.description = replace(stored, recipe=recipe, quality=quality)

        from segmentation.models.device import choose_device
        from segmentation.models.segmenter import Segmenter
        from segmentation.models.weights import unpack_networks

        self.device = choose_device(device, full_precision=full_precision)
        networks = unpack_networks(weights, stored.plan, recipe)
        self.segmenter = Segmenter(networks, stored.plan, recipe, stored.seed, self.device)

    def predict_case(
        self, case: Case, heartbeat: Callable[[], None] = lambda: None
    ) -> tuple[CaseData, Prediction]:
        """`heartbeat` is called after each sample, and may raise to cancel."""
        with naming(case):
            data = case.load()
            prediction = self.segmenter.segment(data, heartbeat)
        prediction.measures.update(self.description.quality.assess(prediction.measures))
        if self.description.plan.is_too_large(data.grid):
            prediction.measures["flagged"] = True
            objection = "the model learnt from crops around one lesion, and this is far larger"
            prediction = replace(prediction, objection=objection)
        return data, prediction
