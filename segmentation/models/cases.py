"""Cases as models take them, from a manifest or from a study, and their splits by patient."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from segmentation.errors import SegmentationError
from segmentation.volume import Grid, Volume

HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class CaseData:
    images: Mapping[str, Volume]  # by sequence
    # By structure. One that is absent was not outlined, and is neither learnt nor scored here.
    references: Mapping[str, Volume] = field(default_factory=dict)
    brain: Volume | None = None  # the user's own brain mask
    notes: Sequence[str] = ()  # what reading the files had to assume or adjust

    @property
    def grid(self) -> Grid:
        """The first image's, on which predictions are returned."""
        return next(iter(self.images.values())).grid


@dataclass(frozen=True)
class Case:
    """`load` is called whenever the voxels are needed, so only one case is in memory at a time."""

    name: str
    patient: str
    split: str  # "train", "validation", "test", or "" to have one chosen
    load: Callable[[], CaseData]


@contextmanager
def naming(case: Case) -> Iterator[None]:
    try:
        yield
    except SegmentationError as error:
        raise SegmentationError(f'Case "{case.name}": {error}') from error


def split_patients(cases: Sequence[Case], seed: int = 0) -> dict[str, str]:
    """Each patient's split. Given splits stand, and the order of the cases does not matter.

    With none given, 15% of the patients go to validation and 15% to test. Otherwise patients
    without one train, and validation patients, if there are none, come from those that train.
    """
    splits: dict[str, str] = {}
    for case in cases:
        if case.split and splits.setdefault(case.patient, case.split) != case.split:
            raise SegmentationError(
                f'Patient "{case.patient}" is in both the {splits[case.patient]} and the '
                f"{case.split} split. All of a patient's cases must share one split."
            )
    patients = {case.patient for case in cases}
    open_to_choice = patients - splits.keys()
    wanted = [] if "validation" in splits.values() else ["validation"]
    if not splits and len(patients) > 2:
        wanted.append("test")
    splits |= dict.fromkeys(open_to_choice, "train")
    training = sorted(
        (patient for patient, split in splits.items() if split == "train"),
        key=lambda p: (p in open_to_choice, hashlib.sha256(f"{seed} {p}".encode()).digest()),
    )
    if len(training) <= len(wanted):
        raise SegmentationError(
            "Training needs at least one patient to learn from and another to validate on, but "
            f"the train split has {len(training)} of the {len(patients)} patients. "
            "Add patients, or ask to resplit, which makes the splits afresh."
        )
    count = max(1, round(HELD_OUT_SHARE * len(training)))
    for split in wanted:
        splits |= {training.pop(): split for _ in range(count)}
    return dict(sorted(splits.items()))
