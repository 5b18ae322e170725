"""What a scorecard takes. A study and a folder of files both arrive as `Measurements`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from analysis.attributes import in_groups_of
from analysis.statistics.metric_info import MetricInfo

# The measures that a scorecard opens with. The last two need a dose.
USUAL_MEASURES = (
    *("dice", "surface_dice", "hd95_mm", "added_path_length_mm"),
    *("mean_dose_change_gy", "near_max_dose_change_gy"),
)
VOLUME = "prediction_volume_ml"


@dataclass(frozen=True)
class MeasuredCase:
    name: str
    patient: str
    split: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)


def with_grouped_attributes(
    cases: Sequence[MeasuredCase], fewest_patients: int
) -> list[MeasuredCase]:
    """With their attributes, of which the split is one, in groups of so many patients or more."""
    given = [(one.name, one.patient, {"split": one.split, **one.attributes}) for one in cases]
    grouped: dict[str, dict[str, str]] = {case.name: {} for case in cases}
    for case, attribute, value in in_groups_of(fewest_patients, given):
        grouped[case][attribute] = value
    return [replace(case, attributes=grouped[case.name]) for case in cases]


@dataclass(frozen=True)
class Measured:
    """A segmentation. `notes` says why a value is None."""

    case: str
    structure: str
    source: str
    values: Mapping[str, float | None]
    notes: Mapping[str, str] = field(default_factory=dict)
    curve_gy: Sequence[float] = ()  # the dose that 0%, 1% and so on to 100% of it reaches

    @property
    def is_empty(self) -> bool:
        return self.values.get(VOLUME) == 0


@dataclass(frozen=True)
class Measurements:
    """`segmentations` includes the reference's, which tell what there was to outline."""

    cases: Sequence[MeasuredCase]
    segmentations: Sequence[Measured]
    reference: str
    sources: Sequence[str]  # the others
    measures: Mapping[str, MetricInfo]  # those to compare the sources on, the first foremost
    people: Collection[str] = ()  # the sources that are people, the reference too if it is
    consensus: bool = False  # the reference was made from other sources
    tolerances_mm: Mapping[str, float] = field(default_factory=dict)  # by structure
    reference_slices_only: Collection[str] = ()  # structures
    # Structures that a product is not meant to outline, unless one does: a plan's target volumes.
    targets: Collection[str] = ()
    title: str = "Scorecard"
    software: str = "SegPanel"
    synthetic: bool = False

    @cached_property
    def outlines(self) -> dict[tuple[str, str, str], Measured]:
        """The segmentations that are not empty, by case, structure and source."""
        return {(s.case, s.structure, s.source): s for s in self.segmentations if not s.is_empty}
