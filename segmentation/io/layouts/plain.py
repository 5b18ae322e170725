"""Folders that follow no standard: one for each case, one for each kind of file, or just one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from segmentation.io.errors import FileError
from segmentation.io.formats import stem
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Case, Draft
from segmentation.io.masks import label_values
from segmentation.io.read import list_labels

_FEW_VALUES = 32
_CONTAINERS = ("anat", "nifti")

Words = tuple[str, ...]


def add_files(draft: Draft, files: Sequence[Path], dicom_cases: Mapping[Path, Case]) -> str:
    """Add NIfTI, NRRD and MetaImage files, and name their layout.

    `dicom_cases` gives the folders that hold the DICOM images of exactly one case.
    """
    seen: dict[Words, bool] = {}
    images: dict[Path, list[Path]] = defaultdict(list)
    masks: list[Path] = []
    for path in files:
        (masks if _is_mask(draft, path, seen) else images[path.parent]).append(path)
    shared = {folder for folder, paths in images.items() if _is_shared(draft, folder, paths, masks)}
    by_name = _add_named_cases(draft, [path for f in sorted(shared) for path in images[f]])
    by_folder = _add_folder_cases(draft, {f: p for f, p in images.items() if f not in shared})
    by_folder = {**dicom_cases, **by_folder}
    _add_by_folder(draft, [p for p in masks if not _add_by_name(draft, p, by_name)], by_folder)
    return "files named after their cases" if shared else "a folder for each case"


def _own_words(draft: Draft, path: Path, case_folder: Path) -> list[str]:
    """The words below a case's folder, without those that repeat the folders' names."""
    above = names.words(f"{draft.folder.resolve().name} {draft.relative(case_folder)}")
    above = [w for w in above if not names.is_sequence_word(w) and not names.names_a_mask([w])]
    below = names.without(names.words(str(path.parent.relative_to(case_folder))), _CONTAINERS)
    return below + names.without(names.words(stem(path)), above)


def _is_mask(draft: Draft, path: Path, seen: dict[Words, bool]) -> bool:
    """By its name or its folder's; failing both, by what the first file of that name holds."""
    own = _own_words(draft, path, path.parent)
    folder = names.words(draft.relative(path.parent).name)
    if ".seg." in path.name.lower() or names.names_a_mask(own):
        return True
    if len(folder) <= 2 and names.names_a_mask(folder[:1]) and not names.sequence_of(own):
        return True
    if all(map(names.is_sequence_word, own or folder)) and (own or folder):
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


def _add_named_cases(draft: Draft, images: Sequence[Path]) -> dict[tuple[str, Words], Case]:
    cases: dict[tuple[str, Words], Case] = {}
    for path in images:
        name, split = _case_name(path), names.split_of(draft.relative(path.parent))
        case = cases.setdefault((split, tuple(names.words(name))), Case(name, split=split))
        sequence = names.sequence_of(
            names.words(f"{draft.relative(path.parent).name} {stem(path)}")
        )
        draft.add(case, path, sequence=sequence or "image")
    return cases


def _add_folder_cases(draft: Draft, images: Mapping[Path, list[Path]]) -> dict[Path, Case]:
    homes = {folder: _case_folder(draft, folder) for folder in images}
    uses = Counter(home.name for home in set(homes.values()))
    own = {path: _own_words(draft, path, homes[f]) for f in images for path in images[f]}
    recurring = Counter(map(tuple, own.values()))
    cases: dict[Path, Case] = {}
    for folder, home in homes.items():
        relative = draft.relative(home)
        case = Case(relative.name or draft.folder.resolve().name, split=names.split_of(relative))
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
            draft.add(case, path, sequence=sequence or "image")
    return cases


def _case_folder(draft: Draft, folder: Path) -> Path:
    """Above folders such as case/anat or case/images."""
    name = names.words(draft.relative(folder).name)
    generic = name and all(names.is_sequence_word(w) or w in _CONTAINERS for w in name)
    return _case_folder(draft, folder.parent) if generic else folder


def _add_by_name(draft: Draft, path: Path, cases: Mapping[tuple[str, Words], Case]) -> bool:
    """Give the mask to the case whose name is the longest run of words in its path."""
    folder = draft.relative(path.parent)
    split = names.split_of(folder)
    above = [part for part in folder.parts if not names.split_of(Path(part))]
    levels = [names.words(level) for level in (*above, stem(path))]
    parts = [word for level in levels for word in level]
    unlikely = [flag for level in levels for flag in names.source_numbers(level)]
    for length in range(len(parts), 0, -1):
        for start in sorted(range(len(parts) - length, -1, -1), key=lambda n: unlikely[n]):
            run = tuple(parts[start : start + length])
            if case := cases.get((split, run)) or cases.get(("", run)):
                source, structure = names.source_and_structure(
                    parts[:start] + parts[start + length :]
                )
                # A folder of masks with an unknown name is more often a model than an organ.
                if above and names.words(above[0]) == structure.split():
                    source, structure = above[0], ""
                draft.add_mask(case, path, source, structure)
                return True
    return False


def _add_by_folder(draft: Draft, masks: Sequence[Path], cases: Mapping[Path, Case]) -> None:
    owned: dict[Case, dict[Path, list[str]]] = defaultdict(dict)
    for path in masks:
        if home := next((folder for folder in path.parents if folder in cases), None):
            owned[cases[home]][path] = _own_words(draft, path, home)
        else:
            draft.skip(path, "no image was found for it.")
    sequences = {(row["case"], row["sequence"]) for row in draft.rows if row["sequence"]}
    for case, own_words in owned.items():
        scans = {path: names.sequence_of(own) for path, own in own_words.items()}
        # Only where masks are named after their scans: alone, "ct" may mean the tumour's core.
        by_scan = any((case.name, scan) in sequences for scan in scans.values())
        for path, own in own_words.items():
            if (
                by_scan
                and scans[path] not in ("", "image")
                and (case.name, scans[path]) not in sequences
            ):
                draft.skip(path, "its case has no image of the sequence in its name.")
            else:
                draft.add_mask(case, path, *names.source_and_structure(own))
