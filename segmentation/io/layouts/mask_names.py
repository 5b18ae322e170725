"""The source and the structure that a mask's path names.

A name may be either, as in alice.nii.gz and liver.nii.gz. What the other paths say decides, and
then holds for every case alike, so that a missing file never changes the meaning of another.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

from segmentation.anatomy.names import spelling_key
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Draft, Mask
from segmentation.io.layouts.stored import Case

Words = tuple[str, ...]


@dataclass(frozen=True)
class Level:
    """A folder's or a file's name without the words that name its case."""

    words: Words
    spelt: str = ""

    @classmethod
    def of(cls, name: str, words: Sequence[str]) -> "Level":
        return cls(tuple(words), name if list(words) == names.words(name) else "")


@dataclass(frozen=True)
class MaskPath:
    """`outside` is whether the first folder lies above whatever names the case."""

    case: Case
    path: Path
    folders: tuple[Level, ...]
    file: Level
    outside: bool = False

    @property
    def words(self) -> Words:
        return tuple(word for level in (*self.folders, self.file) for word in level.words)


@dataclass
class _Name:
    mask: MaskPath
    source: list[str] = field(default_factory=list)
    # Folders of no known meaning, and the words that are left of the file's name.
    unknown: list[Level] = field(default_factory=list)
    rest: Words = ()

    @property
    def structure(self) -> Words:
        return (*(word for level in self.unknown for word in level.words), *self.rest)

    @property
    def marks(self) -> Words:
        return tuple(filter(names.is_mask_word, self.mask.words))

    @property
    def is_reference(self) -> bool:
        return not self.source and names.names_the_reference(self.marks)


def add_masks(draft: Draft, masks: Sequence[MaskPath]) -> None:
    vertebrae = {
        _around_levels(m.file.words) for m in masks if names.names_a_vertebra(m.file.words)
    }
    scans = {(row["case"], row["sequence"]) for row in draft.rows if row["sequence"]}
    # Only where masks are named after their scans: alone, "ct" may mean the tumour's core.
    by_scan = {m.case for m in masks if (m.case.name, names.sequence_of(m.words)) in scans}
    imaged = {case for case, _ in scans}
    top = Level.of(draft.name, names.words(draft.name))
    is_source = any(names.source_words(top.words))
    found = []
    for mask in masks:
        # A source's own folder, brought alone, reads as it would within another.
        loose = top.words == tuple(names.words(mask.path.name))
        if is_source and not (mask.case.name in imaged or mask.outside or loose):
            mask = replace(mask, folders=(top, *mask.folders), outside=True)
        vertebra = _around_levels(mask.file.words) in vertebrae
        scan = "" if vertebra else names.sequence_of(mask.words)
        if (
            mask.case in by_scan
            and scan not in ("", "image")
            and (mask.case.name, scan) not in scans
        ):
            draft.skip(mask.path, "its case has no image of the sequence in its name.")
        else:
            found.append(_read(mask, vertebra))
    _settle_folders(found, {spelling_key(name) for name in draft.stored.structures})
    _settle_beside_reference(found)
    _keep_apart(found)
    marked = any(name.marks and not name.source for name in found)
    lone = not any(name.source for name in found)
    for name in found:
        if name.source:
            source = " ".join(name.source)
        elif name.mask.case.name not in imaged and not name.is_reference:
            source = _source_alone(draft, name.mask)
        else:
            source = names.REFERENCE if marked or lone else names.UNNAMED
        structure = " ".join(name.structure)
        draft.add_mask(
            Mask(name.mask.case, name.mask.path, source, structure, said=bool(name.source))
        )


def _around_levels(words: Words) -> Words:
    """What vertebrae_T1 shares with vertebrae_T3, and T1 with L5."""
    if not any(word in ("t1", "t2") or names.names_a_vertebra([word]) for word in words):
        return ("",)
    return tuple(word for word in words if not word[1:].isdecimal())


def _read(mask: MaskPath, vertebra: bool) -> _Name:
    name = _Name(mask)
    for folder in mask.folders:
        words = [w for w in _telling(folder.words) if not names.is_container_word(w)]
        if words:
            name.unknown.append(Level.of(folder.spelt, words))
    words = _telling(mask.file.words, vertebra)
    # In readings/p07_2, the number belongs to the folder's word.
    if name.unknown and words and names.is_tag(name.unknown[-1].words[-1], words[0]):
        name.unknown[-1] = Level((*name.unknown[-1].words, words.pop(0)))
    of_source = names.source_words(words)
    name.rest = tuple(word for word, is_so in zip(words, of_source, strict=True) if not is_so)
    if source := list(compress(words, of_source)):
        name.source.append(names.source_name(source, Level.of(mask.file.spelt, source).spelt))
    return name


def _telling(words: Words, vertebra: bool = False) -> list[str]:
    return [
        word
        for word in words
        if not names.is_mask_word(word)
        and (not names.is_sequence_word(word) or (vertebra and word in ("t1", "t2")))
    ]


def _settle_folders(found: Sequence[_Name], stored: set[str]) -> None:
    """Move each folder that names a source from the structure to the source."""
    folders_of: dict[Words, set[tuple[Level, ...]]] = defaultdict(set)
    sources_of: dict[Words, set[Words]] = defaultdict(set)
    for name in found:
        folders_of[name.rest].add(tuple(name.unknown))
        for level in name.unknown:
            source, rest = _parted(level)
            sources_of[rest].add(source)
    # alice/liver beside bob/liver, but not kidney/left beside lung/left.
    rivals = {
        folders[0]
        for rest, every in folders_of.items()
        if len(every) > 1
        and len(spelling_key(" ".join(rest)).split(" ")[0]) > 1
        and not set(rest) <= {"left", "right", "lt", "rt"}
        for folders in every
        if folders
    }
    structures = stored | {spelling_key(" ".join(name.rest)) for name in found}
    for name in found:
        sources, unknown = [], []
        named = name.source or any(any(names.source_words(one.words)) for one in name.unknown)
        for level in name.unknown:
            source, rest = _parted(level)
            known = bool(rest) and spelling_key(" ".join(rest)) in structures
            # A folder of masks with an unknown name is more often a model than an organ.
            first = name.mask.outside and set(level.words) <= set(name.mask.folders[0].words)
            first = first and not (named or names.names_the_reference(name.marks))
            first = first and not any(map(names.is_mask_word, name.mask.folders[0].words))
            if source and rest and not name.rest and (known or len(sources_of[rest]) > 1):
                sources.append(names.source_name(source))
                unknown.append(Level(rest))
            elif source or (not known and (first or level in rivals)):
                sources.append(names.source_name(level.words, level.spelt))
            else:
                unknown.append(level)
        name.source, name.unknown = [*sources, *name.source], unknown


def _parted(level: Level) -> tuple[Words, Words]:
    source = tuple(compress(level.words, names.source_words(level.words)))
    return source, tuple(names.without(level.words, source))


def _settle_beside_reference(found: Sequence[_Name]) -> None:
    """Beside gt and liver_gt, the last word of alice and liver_alice names a source."""
    outlined = {name.structure for name in found if name.is_reference}
    for name in found:
        plain = not any(map(names.is_mask_word, name.mask.file.words)) and not name.is_reference
        within = [one for one in outlined if set(one) < set(name.structure)]
        if plain and within and name.structure not in outlined:
            structure = max(within, key=lambda one: (len(one), one))
            source = names.without(name.structure, structure)
            if (
                name.source
                and len(_telling(name.mask.file.words)) > len(name.rest)
                and not structure
            ):
                name.source[-1] = "_".join(_telling(name.mask.file.words))
            else:
                spelt = Level.of(name.mask.file.spelt, source).spelt
                name.source.append(names.source_name(source, spelt))
            name.unknown, name.rest = [], structure


def _keep_apart(found: Sequence[_Name]) -> None:
    """Files of one case that would share a name get back the words in which they differ."""
    for names_of in _clashes(found):
        if len({names.sequence_of(name.mask.words) for name in names_of}) > 1:
            for name in names_of:
                name.rest += tuple(filter(names.is_sequence_word, name.mask.words))
    for names_of in _clashes(found):
        if len({name.marks for name in names_of}) > 1:
            references = {name.marks for name in names_of if name.is_reference}
            for name in names_of:
                if name.marks and references != {name.marks}:
                    name.source.append("_".join(name.marks))


def _clashes(found: Sequence[_Name]) -> list[list[_Name]]:
    """All the files, in any case, of each name that some case has twice."""
    alike: dict[tuple[Words, Words], list[_Name]] = defaultdict(list)
    for name in found:
        alike[tuple(name.source), name.structure].append(name)
    return [same for same in alike.values() if len({name.mask.case for name in same}) < len(same)]


def _source_alone(draft: Draft, mask: MaskPath) -> str:
    """For a stored case, whose reference this is not unless it says so: the folder's name."""
    # Loose files arrive in a folder that is named after the file, or "3 files".
    words = names.without(
        names.words(draft.name), names.words(f"{mask.case.name} {mask.path.name}")
    )
    loose = all(word.isdecimal() or names.is_container_word(word) for word in words)
    top = Level.of(draft.name, () if loose else words)
    level = next((level for level in (top, *mask.folders) if _telling(level.words)), None)
    level = level or next((level for level in (*mask.folders, top) if level.words), None)
    if level is None:
        return names.UNNAMED
    if names.names_the_reference(level.words):
        return names.REFERENCE
    return names.source_name(level.words, level.spelt)
