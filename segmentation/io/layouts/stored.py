"""What a proposal must know of the study that it adds to."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from segmentation.io.dicom.headers import Header
    from segmentation.io.dicom.series import Series


@dataclass(frozen=True)
class Case:
    name: str
    patient: str = ""
    split: str = ""


@dataclass
class Stored:
    """An empty study, as it stands. `structures` gives the labels that each was imported from."""

    cases: Sequence[Case] = ()
    sources: Collection[str] = ()
    structures: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def patient_of(self, series: Sequence[Series], folders: Collection[str]) -> str:
        """Whose images these are, or "". An earlier import may have named them after a folder."""
        return ""

    def is_name_taken(self, name: str) -> bool:
        """Whether a patient who was not recognised is known to differ from the one of this name."""
        return False

    def images_of(self, series: Series) -> dict[Case, str]:
        """Its sequence in each case that holds it, first in those whose first image it is."""
        return {}

    def cases_under(self, mask: Header, *, cited: bool = False) -> list[Case]:
        """The cases whose images a mask cites or else, unless `cited`, shares a frame with."""
        return []
