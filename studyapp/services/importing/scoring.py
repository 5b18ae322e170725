"""The metrics and dose figures of one mask, with all that they rest on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from segmentation.box_mask import BoxMask
from segmentation.metrics.compare import Scores, describe
from segmentation.structure_scores import StructureScorer
from segmentation.volume import Volume
from studyapp.models import Structure


class Rule(NamedTuple):
    """How a structure is scored. The names are its fields'."""

    tolerance_mm: float = Structure().tolerance_mm
    reference_slices_only: bool = False


@dataclass(frozen=True)
class Scored:
    """`against` and `dose_digest` are the reference's and the dose's digests, or "" for none."""

    against: str
    tolerance_mm: float
    values: dict[str, float | None]
    notes: dict[str, str]
    reference_slices_only: bool = False
    dose_digest: str = ""
    dose_curve: list[float] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, object]:
        """What the segmentation's own row keeps of it."""
        return {
            "scored_against": self.against,
            "scored_with_dose": self.dose_digest,
            "scored_at_mm": self.tolerance_mm,
            "scored_on_reference_slices": self.reference_slices_only,
            "dose_curve": self.dose_curve,
        }


@dataclass(frozen=True)
class Scorer:
    """Scores the masks of one structure in one case."""

    rule: Rule
    reference: BoxMask | None = None
    reference_digest: str = ""
    dose: Volume | None = None
    dose_digest: str = ""

    def score(self, mask: BoxMask, *, is_reference: bool = False) -> Scored:
        """With no reference, or of the reference itself, only shape and dose are measured."""
        reference = None if is_reference else self.reference
        scores, curve = self._scorer.score(mask, is_reference=is_reference)
        shape = describe(mask) if reference is None else Scores({}, {})
        values, notes = shape.values | scores.values, shape.notes | scores.notes
        against = self.reference_digest if reference else ""
        tolerance_mm, slices_only = self.rule
        return Scored(against, tolerance_mm, values, notes, slices_only, self.dose_digest, [*curve])

    @cached_property
    def _scorer(self) -> StructureScorer:
        return StructureScorer(self.reference, self.dose, *self.rule)
