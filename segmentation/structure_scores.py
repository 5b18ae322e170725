"""All that is measured of one structure in one case, by a study and by the scorecard alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from segmentation.box_mask import BoxMask
from segmentation.dose import DoseVolume, dose_scores, dose_volume
from segmentation.metrics.alignment import on_reference_slices
from segmentation.metrics.compare import Scores, compare
from segmentation.volume import Volume


@dataclass(frozen=True)
class StructureScorer:
    reference: BoxMask | None
    dose: Volume | None
    tolerance_mm: float
    reference_slices_only: bool = False
    names: Sequence[str] | None = None  # of the metrics; None for all

    def score(self, mask: BoxMask, *, is_reference: bool = False) -> tuple[Scores, Sequence[float]]:
        """Its metrics and doses, and its dose-volume curve.

        With no reference, or of the reference itself, there is only the dose.
        """
        reference = None if is_reference else self.reference
        scores = Scores({}, {})
        if reference:
            if self.reference_slices_only:
                mask = on_reference_slices(mask, reference)
            scores = compare(reference, mask, tolerance_mm=self.tolerance_mm, names=self.names)
        if self.dose is None:
            return scores, ()
        own = (is_reference and self._reference_dose) or dose_volume(self.dose, mask)
        doses = dose_scores(own, self._reference_dose if reference else None)
        return Scores(scores.values | doses.values, scores.notes | doses.notes), own.curve_gy

    @cached_property
    def _reference_dose(self) -> DoseVolume | None:
        return dose_volume(self.dose, self.reference) if self.dose and self.reference else None
