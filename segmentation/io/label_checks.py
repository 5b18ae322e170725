"""Telling a wrong label from a structure that is absent, which takes all of a set's masks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from segmentation.io.errors import FileError, listed
from segmentation.io.masks import label_values
from segmentation.io.read import list_values
from segmentation.manifest import Finding, MaskEntry

Values = frozenset[int]
ValuesOf = Callable[[Path, int | None], list[int] | None]  # of a file and a channel


@dataclass(frozen=True)
class _File:
    mask: MaskEntry
    values: Values


def misplaced_labels(
    masks: Iterable[MaskEntry], values_of: ValuesOf = list_values
) -> list[Finding]:
    """One problem for each source and label that would give empty or partial masks by mistake.

    A file may lack a value because nothing was found. The label is wrong if no file has it, or if
    a stray value stands in for it, as when some predictions use 3 for 4. A value is no stray if
    it occurs beside the missing one in any file, or is the source's label for something else.
    """
    known: dict[tuple[Path, int | None], Values | None] = {}

    def read(mask: MaskEntry) -> Values | None:
        if (volume := (mask.path, mask.channel)) not in known:
            known[volume] = _values_in(mask, values_of)
        return known[volume]

    groups: dict[tuple[str, Values], list[MaskEntry]] = defaultdict(list)
    labels: dict[str, set[tuple[str, Values]]] = defaultdict(set)
    for mask in masks:
        if label := frozenset(label_values(mask.label) or ()):
            groups[mask.structure, label].append(mask)
            labels[mask.source].add((mask.structure, label))
    outlined = {name for (name, _), group in groups.items() if any(read(m) for m in group)}
    problems = []
    for (structure, label), group in groups.items():
        if structure in outlined and not any(read(mask) for mask in group):
            continue  # a source with a label of its own has found nothing
        files = [_File(mask, values) for mask in group if (values := read(mask)) is not None]
        beside = {v: _union(file.values for file in files if v in file.values) for v in label}
        # A file of named segments, or one that cannot be read, may well hold the structure.
        nowhere = len(files) == len(group) and not any(beside.values())
        for source in dict.fromkeys(file.mask.source for file in files):
            own = [file for file in files if file.mask.source == source]
            others = [other for name, other in labels[source] if name != structure]
            problems.append(
                _lacking(own, label) if nowhere else _strayed(own, label, others, beside)
            )
    return sorted(filter(None, problems))


def _values_in(mask: MaskEntry, values_of: ValuesOf) -> Values | None:
    try:
        values = values_of(mask.path, mask.channel)
    except FileError:
        return None  # reported where it is read
    return None if values is None else frozenset(values)


def _strayed(
    files: list[_File], label: Values, others: list[Values], beside: dict[int, Values]
) -> Finding | None:
    """For one source's files. `others` are its labels for other structures."""
    known, asked = label | _union(filter(label.isdisjoint, others)), label | _union(others)

    def strays(values: Values) -> Values:
        absent = label - values
        return values - known - _union(beside[v] for v in absent) if absent else absent

    if found := strays(_union(file.values for file in files)):
        return _lacking(files, label, found)
    # More strays than missing values are no renumbering, but another part of the body.
    odd = [file for file in files if 0 < len(strays(file.values)) <= len(asked - file.values)]
    return _renumbered(odd, label, _union(strays(file.values) for file in odd)) if odd else None


def _lacking(files: list[_File], label: Values, strays: Values = frozenset()) -> Finding:
    first, found = files[0].mask, _union(file.values for file in files)
    way_on = f", or add {listed(sorted(strays))} as the label of another structure"
    return Finding(
        first.row,
        f"No mask of {first.source} has label {listed(sorted(label - found))} (they have "
        f"{listed(sorted(found)) or 'only 0'}). Correct the label{way_on if strays else ''}.",
    )


def _renumbered(files: list[_File], label: Values, strays: Values) -> Finding:
    first = files[0].mask
    names = listed((file.mask.file or file.mask.path.name for file in files), most=4)
    absent = listed(sorted(_union(label - file.values for file in files)))
    others, both = listed(sorted(strays)), " ".join(map(str, sorted(label | strays)))
    return Finding(
        first.row,
        f"Some masks of {first.source} have {others} and no {absent}, unlike the rest: {names}. "
        f'If these values mean the same, give the label as "{both}". If not, add {others} as the '
        "label of another structure.",
    )


def _union(sets: Iterable[Values]) -> Values:
    return frozenset().union(*sets)
