"""The rows that a layout has found so far."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from segmentation.io.errors import FileError, listed
from segmentation.io.layouts.names import FOREGROUND
from segmentation.io.masks import label_values
from segmentation.io.read import list_labels
from segmentation.manifest import COLUMNS
from segmentation.progress import Progress

Row = dict[str, str]


@dataclass(frozen=True)
class Case:
    name: str
    patient: str = ""
    split: str = ""


@dataclass(frozen=True)
class _Mask:
    case: Case
    path: Path
    source: str
    structure: str
    declared: Mapping[str, str]


@dataclass
class Draft:
    folder: Path
    progress: Progress | None = None
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _unopened: list[_Mask] = field(default_factory=list)
    _skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def relative(self, path: Path) -> Path:
        return path.relative_to(self.folder)

    def add(self, case: Case, path: Path, **cells: str) -> None:
        known = {"patient": case.patient, "case": case.name, "split": case.split}
        file = self.relative(path).as_posix()
        self.rows.append(dict.fromkeys(COLUMNS, "") | known | cells | {"file": file})

    def add_mask(
        self,
        case: Case,
        path: Path,
        source: str,
        structure: str = "",
        declared: Mapping[str, str] | None = None,
    ) -> None:
        """A mask whose rows depend on what is in it. `declared` gives structures' labels."""
        self._unopened.append(_Mask(case, path, source, structure, declared or {}))

    def skip(self, path: Path, reason: str) -> None:
        self._skipped[reason].append(self.relative(path).as_posix())

    def finish(self) -> None:
        contents = [self._labels(done, mask.path) for done, mask in enumerate(self._unopened)]
        # Over all of a source's masks: a value that one of them lacks was looked for, and is empty.
        values: dict[tuple[str, str], set[int]] = defaultdict(set)
        with_3_and_4 = set()
        for mask, labels in zip(self._unopened, contents, strict=True):
            values[mask.source, mask.structure].update(label_values(" ".join(labels)) or ())
            if {"3", "4"} <= set(labels):
                with_3_and_4.add(mask.source)
        anywhere = set().union(*values.values())
        unseen = set()
        for mask, labels in zip(self._unopened, contents, strict=True):
            if labels and not label_values(" ".join(labels)):
                structures = {name: name for name in labels}
            else:
                found = sorted(values[mask.source, mask.structure])
                brats = self._in_brats(mask.path) and mask.source not in with_3_and_4
                structures = dict(mask.declared) or _structures(mask.structure, found, brats)
            for name, label in structures.items():
                if (
                    name in mask.declared
                    and anywhere
                    and anywhere.isdisjoint(label_values(label) or anywhere)
                ):
                    unseen.add(name)
                else:
                    self.add(mask.case, mask.path, source=mask.source, structure=name, label=label)
        if unseen:
            self.notes.append(f"Left out {listed(sorted(unseen))}: in no mask of the folder.")
        self.notes += [
            f"Left out {listed(files, most=4)}: {reason}" for reason, files in self._skipped.items()
        ]

    def _in_brats(self, path: Path) -> bool:
        return "brats" in f"{self.folder.resolve().name}/{self.relative(path)}".lower()

    def _labels(self, done: int, path: Path) -> list[str]:
        if self.progress:
            self.progress(done, len(self._unopened), "Looking into masks")
        try:
            return list_labels(path)
        except FileError:
            return []  # it keeps a row, so that the check says what is wrong with it


def _structures(name: str, values: Sequence[int], brats: bool) -> dict[str, str]:
    """Each structure's label, for a source whose masks hold these values."""
    if len(values) <= 1:
        return {name or ("whole tumour" if brats else FOREGROUND): ""}
    # Enhancing tumour was 4 until 2022 and is 3 since. A file with both has other meanings.
    if brats and not name and list(values) in ([1, 2, 3], [1, 2, 4], [1, 2, 3, 4]):
        enhancing = " ".join(map(str, values[2:]))
        return {"whole tumour": "", "tumour core": f"1 {enhancing}", "enhancing": enhancing}
    return {name or FOREGROUND: ""} | {f"{name} label {v}".strip(): str(v) for v in values}
