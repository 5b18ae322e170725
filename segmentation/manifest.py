"""A manifest lists the images and masks of each case, one to a row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from segmentation.errors import SegmentationError

COLUMNS = ("patient", "case", "split", "sequence", "source", "structure", "label", "file")
# Names a fold or sample, so that several rows make one mask and its uncertainty.
SAMPLE = "model_sample"
KNOWN_COLUMNS = (*COLUMNS, "threshold", "channel", SAMPLE)
MAX_NAME_LENGTH = 100
# The sequence of a row that gives its case's dose, in any format. Readers never see it.
DOSE = "RTDOSE"

SPLITS = {
    "": "",
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True, order=True)
class Finding:
    """A problem or a note about one row."""

    row: int
    text: str

    def __str__(self) -> str:
        return f"row {self.row}: {self.text}"


@dataclass(frozen=True)
class ImageEntry:
    row: int
    sequence: str
    path: Path
    file: str = ""  # as the manifest spells it; messages use this and keep server paths private
    channel: int | None = None


@dataclass(frozen=True)
class MaskEntry:
    row: int
    source: str
    structure: str
    label: str
    path: Path
    file: str = ""
    threshold: float | None = None
    channel: int | None = None
    measures: dict[str, float] = field(default_factory=dict, hash=False)  # the user's own
    # If it is made from a model's samples, an entry for each. The fields above are the first's.
    samples: list["MaskEntry"] = field(default_factory=list, hash=False)


@dataclass
class CaseEntry:
    name: str
    patient: str  # the case's name, if the manifest gives none
    split: str  # "train", "validation", "test" or ""
    attributes: dict[str, str] = field(default_factory=dict)
    images: list[ImageEntry] = field(default_factory=list)
    masks: list[MaskEntry] = field(default_factory=list)
    dose: ImageEntry | None = None


@dataclass(frozen=True)
class Manifest:
    """`cases` holds the rows that are sound, and `problems` says what is wrong with the others."""

    name: str
    cases: list[CaseEntry]
    problems: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)  # what became of the other columns


def is_image_row(cells: Mapping[str, str]) -> bool:
    return cells.get("sequence", "").upper() not in ("", DOSE)


class ManifestError(SegmentationError):
    def __init__(self, name: str, problems: Sequence[Finding]) -> None:
        super().__init__(name, problems)
        self.name = name
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(f"{self.name}, {problem}" for problem in self.problems)
