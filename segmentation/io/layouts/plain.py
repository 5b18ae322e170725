"""Folders that follow no standard: one for each case, one for each kind of file, or just one."""

import filecmp
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from segmentation.io.errors import FileError
from segmentation.io.formats import stem
from segmentation.io.layouts import names
from segmentation.io.layouts.case_names import CaseNames
from segmentation.io.layouts.draft import Draft
from segmentation.io.layouts.mask_names import Level, MaskPath, add_masks
from segmentation.io.layouts.masks_alone import cases_of
from segmentation.io.layouts.stored import Case
from segmentation.io.masks import label_values
from segmentation.io.read import list_labels
from segmentation.manifest import DOSE

_FEW_VALUES = 32
_CONTAINERS = ("anat", "nifti")

Words = tuple[str, ...]


def add_files(draft: Draft, files: Sequence[Path], dicom_cases: Mapping[Path, Case]) -> str:
    """Add NIfTI, NRRD and MetaImage files, and name their layout.

    `dicom_cases` gives the folders that hold the DICOM images of exactly one case.
    """
    seen: dict[Words, bool] = {}
    spines = {path.parent for path in files if names.names_a_vertebra(names.words(stem(path))[-1:])}
    images: dict[Path, list[Path]] = defaultdict(list)
    masks: list[Path] = []
    for path in files:
        is_mask = _is_mask(draft, path, seen, path.parent in spines)
        (masks if is_mask else images[path.parent]).append(path)
    shared = {folder for folder, paths in images.items() if _is_shared(draft, folder, paths, masks)}
    named = _add_named_cases(draft, [path for f in sorted(shared) for path in images[f]])
    homes = _add_folder_cases(draft, {f: p for f, p in images.items() if f not in shared})
    if draft.masks_alone and not draft.rows:
        add_masks(draft, _place_masks(draft, masks, cases_of(draft, masks), {}, {}))
        return "masks alone"
    add_masks(draft, _place_masks(draft, masks, named, homes, dicom_cases))
    if not (images or dicom_cases):
        return "masks for the study's cases"
    return "files named after their cases" if shared else "a folder for each case"


def _place_masks(
    draft: Draft,
    masks: Sequence[Path],
    named: Sequence[Case],
    homes: Mapping[Path, Case],
    dicom_cases: Mapping[Path, Case],
) -> list[MaskPath]:
    """By the name of an image, else by the folder of one, else by the name of any other case."""
    copied = {case for case, count in Counter(homes.values()).items() if count > 1}
    by_observer = {home.parent for home, case in homes.items() if case in copied}
    homes = {**dicom_cases, **homes}
    by_image = CaseNames(draft, named)
    by_other = CaseNames(draft, [*draft.stored.cases, *homes.values()], strict=True)
    placed = []
    for path in masks:
        mask = by_image.place(path)
        home = next((folder for folder in path.parents if folder in homes), None)
        if not mask and home and not by_other.names_another(path.relative_to(home), homes[home]):
            mask = _below(draft, path, home, homes[home], home.parent in by_observer)
        if mask := mask or by_other.place(path):
            placed.append(mask)
        else:
            draft.skip(path, "no image was found for it.")
    return placed


def _below(draft: Draft, path: Path, home: Path, case: Case, by_observer: bool) -> MaskPath:
    above = draft.relative(home).parent.name
    outside = by_observer or names.names_a_person(names.words(above))
    folders = [*[above] * outside, *path.parent.relative_to(home).parts]
    file = Level.of(stem(path), _file_words(draft, path, home))
    levels = tuple(Level.of(folder, names.words(folder)) for folder in folders)
    return MaskPath(case, path, levels, file, outside)


def _own_words(draft: Draft, path: Path, case_folder: Path) -> list[str]:
    """The words below a case's folder, without those that repeat the folders' names."""
    below = names.without(names.words(str(path.parent.relative_to(case_folder))), _CONTAINERS)
    return below + _file_words(draft, path, case_folder)


def _file_words(draft: Draft, path: Path, case_folder: Path) -> list[str]:
    above = names.words(f"{draft.name} {draft.relative(case_folder)}")
    above = [w for w in above if not names.is_sequence_word(w) and not names.names_a_mask([w])]
    own = names.words(stem(path))
    # In 1/rater_1, the second 1 is not the case's.
    sources = [
        word if is_so else "" for word, is_so in zip(own, names.source_words(own), strict=True)
    ]
    spare = Counter(own) - Counter(sources)
    return names.without(own, (Counter(above) & spare).elements())


def _is_mask(draft: Draft, path: Path, seen: dict[Words, bool], in_spine: bool) -> bool:
    """By its name or its folder's; failing both, by what the first file of that name holds."""
    own = _own_words(draft, path, path.parent)
    folder = names.words(draft.relative(path.parent).name)
    if ".seg." in path.name.lower() or names.names_a_mask(own):
        return True
    among_masks = len(folder) <= 2 and names.names_a_mask(folder[:1])
    if among_masks and not names.sequence_of(own):
        return True
    may_be_vertebra = own in (["t1"], ["t2"]) and (among_masks or in_spine)
    if all(map(names.is_sequence_word, own or folder)) and (own or folder) and not may_be_vertebra:
        return False
    key = tuple(word for word in own if not word.isdecimal())
    key = key if _identity(own) == () else (str(path.parent), *key)
    if key not in seen:
        try:
            labels = list_labels(path)
            seen[key] = len(labels) <= _FEW_VALUES or not label_values(" ".join(labels))
        except FileError:
            return False
    return seen[key]


def _identity(own: Sequence[str]) -> Words:
    """The words that could name a case: those that name no sequence, if one has a digit."""
    left = tuple(word for word in own if not names.is_sequence_word(word))
    return left if any(character.isdigit() for word in left for character in word) else ()


def _is_shared(draft: Draft, folder: Path, images: Sequence[Path], masks: Sequence[Path]) -> bool:
    """Whether the folder's images are of several cases."""
    name = names.words(draft.relative(folder).name)
    identities = {_identity(_own_words(draft, path, folder)) for path in images}
    if name and all(map(names.is_sequence_word, name)):
        return () not in identities or (len(images) > 1 and names.sequence_of(name) == "image")
    if name and not names.split_of(Path(folder.name)):
        return False
    cases = {_case_name(path) for path in images}
    starts = {name[:end] for name in map(stem, masks) for end in range(len(name) + 1)}
    return len(cases) > 1 and (cases <= starts or () not in identities)


def _case_name(path: Path) -> str:
    """The file's name as it is spelt, without the words for its sequence."""
    name = stem(path)
    for word in filter(names.is_sequence_word, names.words(name)):
        name = names.cut(name, word)
    return name or stem(path)


def _add_named_cases(draft: Draft, images: Sequence[Path]) -> list[Case]:
    cases: dict[tuple[str, Words], Case] = {}
    for path in images:
        name, split = _case_name(path), names.split_of(draft.relative(path.parent))
        case = cases.setdefault((split, tuple(names.words(name))), Case(name, split=split))
        sequence = names.sequence_of(
            names.words(f"{draft.relative(path.parent).name} {stem(path)}")
        )
        draft.add(case, path, sequence=sequence or "image")
    return list(cases.values())


def _add_folder_cases(draft: Draft, images: Mapping[Path, list[Path]]) -> dict[Path, Case]:
    homes = {folder: _case_folder(draft, folder) for folder in images}
    copies = _copies(homes, images)
    homes = {folder: home for folder, home in homes.items() if home not in copies}
    uses = Counter(home.name for home in set(homes.values()))
    own = {path: _own_words(draft, path, homes[f]) for f in homes for path in images[f]}
    recurring = Counter(map(tuple, own.values()))
    cases: dict[Path, Case] = {}
    for folder, home in homes.items():
        relative = draft.relative(home)
        case = Case(relative.name or draft.name, split=names.split_of(relative))
        if uses[home.name] > 1 or (len(relative.parts) > 1 and names.names_a_visit(home.name)):
            # In train/001 and test/001, the folder above is no patient.
            patient = "" if names.split_of(Path(home.parent.name)) else home.parent.name
            case = Case(f"{home.parent.name}_{home.name}", patient, case.split)
        cases[home] = case
        standard = {path: names.sequence_of(own[path]) for path in images[folder]}
        for path in sorted(standard, key=lambda path: names.sequence_rank(standard[path])):
            unique = list(standard.values()).count(standard[path]) == 1
            sequence = standard[path]
            # Readers see this name. Words that only one file has might be a patient's.
            if not (unique and sequence) and recurring[tuple(own[path])] > 1:
                sequence = " ".join(own[path])
            if len(standard) > 1 and own[path] in (["dose"], ["rtdose"]):
                sequence = DOSE
            draft.add(case, path, sequence=sequence or "image")
    return cases | {copy: cases[first] for copy, first in copies.items()}


def _copies(homes: Mapping[Path, Path], images: Mapping[Path, list[Path]]) -> dict[Path, Path]:
    """bob/p1 is the case of alice/p1 if it holds the very same images."""
    held: dict[Path, list[Path]] = defaultdict(list)
    for folder, home in homes.items():
        held[home] += images[folder]
    firsts: dict[tuple[str, str], Path] = {}
    copies = {}
    for home, files in held.items():
        first = firsts.setdefault((names.split_of(Path(home.parent.name)), home.name), home)
        if first != home and not names.names_a_visit(home.name) and _same(held[first], files):
            copies[home] = first
    return copies


def _same(files: Sequence[Path], others: Sequence[Path]) -> bool:
    return len(files) == len(others) and all(
        filecmp.cmp(one, other, shallow=False) for one, other in zip(files, others, strict=True)
    )


def _case_folder(draft: Draft, folder: Path) -> Path:
    """Above folders such as case/anat or case/images."""
    name = names.words(draft.relative(folder).name)
    generic = name and all(names.is_sequence_word(w) or w in _CONTAINERS for w in name)
    return _case_folder(draft, folder.parent) if generic else folder
