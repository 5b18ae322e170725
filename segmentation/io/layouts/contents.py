"""A row for each structure that a mask file holds: a segment, a label value or a channel."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from segmentation.io.errors import FileError, listed
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Draft, Mask
from segmentation.io.layouts.structures import structures_of
from segmentation.io.masks import label_values
from segmentation.io.read import channel_count, label_names, list_labels


@dataclass
class _Content:
    mask: Mask
    source: str
    values: set[int] = field(default_factory=set)
    segments: list[str] = field(default_factory=list)
    # A NIfTI header's names, of which the file may hold only some.
    table: Mapping[int, str] = field(default_factory=dict)
    channels: int = 1

    @property
    def group(self) -> tuple[str, str]:
        return self.source, self.mask.structure


def add_contents(draft: Draft) -> None:
    contents = _contents(draft)
    _name_rivals(contents)
    # Over all of a source's masks: a value that one of them lacks was looked for, and is empty.
    values: dict[tuple[str, str], set[int]] = defaultdict(set)
    for one in contents:
        values[one.group] |= one.values
    anywhere = set().union(*values.values())
    with_3_and_4 = {one.source for one in contents if {3, 4} <= one.values}
    imaged = {row["case"] for row in draft.rows}
    named = {name for one in contents for name in one.segments} | draft.stored.structures.keys()
    unseen = set()
    for one in contents:
        mask, found = one.mask, sorted(values[one.group])
        if one.channels > 1:
            for channel in map(str, range(one.channels)):
                name = f"{mask.structure} channel {channel}".strip()
                draft.add(mask.case, mask.path, source=one.source, structure=name, channel=channel)
            continue
        if one.table and not mask.declared:
            # A name in its header that it has no voxel of was looked for, and is empty.
            structures = {name: name for name in one.table.values() if name in named}
            structures |= _numbered(mask.structure, [v for v in found if v not in one.table])
        elif one.segments and not one.table:
            structures = {name: name for name in one.segments}
        elif mask.declared:
            structures = {
                name: label
                for name, label in mask.declared.items()
                if not anywhere or not anywhere.isdisjoint(label_values(label) or anywhere)
            }
            unseen |= mask.declared.keys() - structures.keys()
        else:
            brats = _in_brats(draft, mask) and one.source not in with_3_and_4
            joins = mask.case.name not in imaged and not mask.structure
            structures = _as_stored(draft, found) if joins else {}
            structures = structures or _by_value(mask.structure, found, brats)
        for name, label in structures.items():
            draft.add(mask.case, mask.path, source=one.source, structure=name, label=label)
    if unseen:
        draft.notes.append(f"Left out {listed(sorted(unseen))}: in no mask of the folder.")


def _contents(draft: Draft) -> list[_Content]:
    """Where masks alone come as a file for each structure, a source's first stands for the rest.

    Looking into each would double the time that they take to score.
    """
    files = Counter((mask.case, mask.source) for mask in draft.masks if mask.structure)
    binary: dict[str, bool] = {}
    contents = []
    for done, mask in enumerate(draft.masks):
        one_of_many = mask.structure and not draft.rows and files[mask.case, mask.source] > 2
        alike = draft.masks_alone and one_of_many and ".seg." not in mask.path.name.lower()
        if alike and binary.get(mask.source):
            contents.append(_Content(mask, mask.source))
            continue
        contents.append(one := _content(draft, done, mask))
        if alike and (one.values or one.segments):
            binary.setdefault(mask.source, len(one.values) == 1 and not (one.segments or one.table))
    return contents


def _content(draft: Draft, done: int, mask: Mask) -> _Content:
    if draft.progress:
        draft.progress(done, len(draft.masks), "Looking into masks")
    content = _Content(mask, mask.source)
    if mask.labels is not None:
        content.segments = list(mask.labels)
        return content
    try:
        labels, content.table = list_labels(mask.path), label_names(mask.path)
    except FileError:
        # Else it keeps one row, so that the check says what is wrong with it.
        with suppress(FileError):
            content.channels = channel_count(mask.path)
        return content
    if content.table:
        content.segments = [label for label in labels if label in content.table.values()]
        content.values = {value for value, name in content.table.items() if name in labels}
        labels = [label for label in labels if label not in content.segments]
    if values := label_values(" ".join(labels)):
        content.values.update(values)
    else:
        content.segments += labels
    return content


def _name_rivals(contents: Sequence[_Content]) -> None:
    """Where two files of a case hold the same segment, their names are those of sources."""
    uses = Counter((one.mask.case, one.source, name) for one in contents for name in one.segments)
    rivals = {
        one.group
        for one in contents
        if any(uses[one.mask.case, one.source, name] > 1 for name in one.segments)
    }
    for one in contents:
        if one.group in rivals and one.mask.structure:
            one.source = f"{one.source if one.mask.said else ''} {one.mask.structure}".strip()
            one.mask = replace(one.mask, structure="")


def _in_brats(draft: Draft, mask: Mask) -> bool:
    return "brats" in f"{draft.name}/{draft.relative(mask.path)}".lower()


def _as_stored(draft: Draft, values: Sequence[int]) -> dict[str, str]:
    """The study's structures by the labels that they came from, and then any other values."""
    structures = structures_of(values, draft.stored.structures)
    if not structures or "" in structures.values():
        return structures
    taken = label_values(" ".join(structures.values())) or ()
    return structures | _numbered("", [value for value in values if value not in taken])


def _by_value(name: str, values: Sequence[int], brats: bool) -> dict[str, str]:
    """Each structure's label, for a source whose masks hold these values."""
    if len(values) <= 1:
        return {name or ("whole tumour" if brats else names.FOREGROUND): ""}
    # Enhancing tumour was 4 until 2022 and is 3 since. A file with both has other meanings.
    if brats and not name and list(values) in ([1, 2, 3], [1, 2, 4], [1, 2, 3, 4]):
        enhancing = " ".join(map(str, values[2:]))
        return {"whole tumour": "", "tumour core": f"1 {enhancing}", "enhancing": enhancing}
    return {name or names.FOREGROUND: ""} | _numbered(name, values)


def _numbered(name: str, values: Sequence[int]) -> dict[str, str]:
    return {f"{name} label {value}".strip(): str(value) for value in values}
