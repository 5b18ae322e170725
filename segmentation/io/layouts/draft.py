"""The rows that a layout has found so far."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from segmentation.io.errors import listed
from segmentation.io.layouts.stored import Case, Stored
from segmentation.manifest import COLUMNS
from segmentation.progress import Progress

Row = dict[str, str]


@dataclass(frozen=True)
class Mask:
    """A file whose rows depend on what is in it."""

    case: Case
    path: Path
    source: str
    structure: str = ""
    # Each structure's label, where the layout gives them.
    declared: Mapping[str, str] = field(default_factory=dict)
    # Its segments, where the layout has already looked.
    labels: Sequence[str] | None = None
    # Whether its path names its source.
    said: bool = True


@dataclass
class Draft:
    folder: Path
    stored: Stored
    progress: Progress | None = None
    # Whether masks with no image at all may make cases of their own.
    masks_alone: bool = False
    rows: list[Row] = field(default_factory=list)
    masks: list[Mask] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # A source that is the reference by its headers, whatever its name.
    reference: str = ""
    # "person" or "model", for the sources whose headers tell.
    kinds: dict[str, str] = field(default_factory=dict)
    # Structures that their files mark as the body, the couch or the like.
    unused: set[str] = field(default_factory=set)
    _skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def name(self) -> str:
        return self.folder.resolve().name

    def relative(self, path: Path) -> Path:
        return path.relative_to(self.folder)

    def add(self, case: Case, path: Path, **cells: str) -> None:
        known = {"patient": case.patient, "case": case.name, "split": case.split}
        file = self.relative(path).as_posix()
        self.rows.append(dict.fromkeys(COLUMNS, "") | known | cells | {"file": file})

    def add_mask(self, mask: Mask) -> None:
        self.masks.append(mask)

    def skip(self, path: Path, reason: str) -> None:
        self._skipped[reason].append(self.relative(path).as_posix())

    def note_skipped(self) -> None:
        self.notes += [
            f"Left out {listed(files, most=4)}: {reason}" for reason, files in self._skipped.items()
        ]


def shared_start(paths: Sequence[Sequence[str]]) -> list[str]:
    levels = map(set, zip(*paths, strict=False))
    return [level.pop() for level in takewhile(lambda level: len(level) == 1, levels)]
