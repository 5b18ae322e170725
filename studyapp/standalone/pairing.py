"""Which reference goes with which prediction, when the user gives two folders."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.folders import image_files
from segmentation.io.formats import Format, format_of, stem, visible
from segmentation.io.read import Readable, is_path

# What tools append to a case's name; "0000" is nnU-Net's first channel, and "trans" MONAI's.
_ROLE = re.compile(
    r"([_\-. ](seg|segmentation|mask|labels?|gt|ref|reference|pred|prediction|image|0000|trans))+$"
)
_LAST_WORD = re.compile(r"[_\-. ][^\W\d_]+$")


@dataclass(frozen=True)
class CaseFiles:
    case: str
    reference: Readable
    prediction: Readable | None
    image: Readable | None


def pair_files(
    reference: Readable, prediction: Readable, image: Readable | None, note: Callable[[str], None]
) -> tuple[list[CaseFiles], list[Path]]:
    """A case for each reference, and the predictions that match none."""
    if reference is None or prediction is None:
        raise SegmentationError("Give both a reference and a prediction.")
    reference, prediction, image = (
        Path(one) if is_path(one) else one for one in (reference, prediction, image)
    )
    for path in filter(is_path, (reference, prediction, image)):
        if not Path(path).exists():
            raise SegmentationError(f"{path} does not exist.")
    folders = [one for one in (reference, prediction) if isinstance(one, Path) and one.is_dir()]
    if not folders:
        case = stem(prediction) if isinstance(prediction, Path) else "prediction"
        return [CaseFiles(case, reference, prediction, image)], []
    if len(folders) == 1:
        raise SegmentationError(
            f"Of the two, only one is a folder: {folders[0]}. Give two masks or two folders."
        )
    if not (image is None or (isinstance(image, Path) and image.is_dir())):
        raise SegmentationError("With folders, the image must be a folder with one for each case.")
    return _pair_folders(folders[0], folders[1], image, note)


def _pair_folders(
    reference: Path, prediction: Path, image: Path | None, note: Callable[[str], None]
) -> tuple[list[CaseFiles], list[Path]]:
    references, predictions = files_by_case(reference), files_by_case(prediction)
    partners = match_cases(references, predictions)
    if not partners and all(format_of(f) is Format.PICTURE for f in references.values()):
        references, predictions = (
            _without_shared_words(references),
            _without_shared_words(predictions),
        )
        if partners := match_cases(references, predictions):
            note("Matched the pictures without the words that all names of a folder share.")
    endings = {match[0] if (match := _LAST_WORD.search(name)) else "" for name in predictions}
    if not partners and len(endings) == 1 and (ending := endings.pop()):
        partners = match_cases(
            references, {n.removesuffix(ending): p for n, p in predictions.items()}
        )
        if partners:
            note(f'Matched the predictions without "{ending}", which ends all of their names.')
    if not partners:
        raise SegmentationError(
            f"No case name is in both {reference} ({listed(references, 3)}) and {prediction} "
            f"({listed(predictions, 3)}). Give a case's two masks the same name."
        )
    found = files_by_case(image, series=True) if image else {}
    images = match_cases(references, found) or match_cases(references, _without_shared_words(found))
    if image and (lacking := [case for case in partners if case not in images]):
        raise SegmentationError(f"{image} has no image named {listed(lacking)}.")
    cases = [
        CaseFiles(case, path, partners.get(case), images.get(case))
        for case, path in references.items()
    ]
    return cases, sorted(set(predictions.values()) - set(partners.values()))


def _without_shared_words(files: dict[str, Path]) -> dict[str, Path]:
    """01_manual1 and 02_manual1 become 01 and 02."""
    words = [re.split(r"[_\-. ]", name) for name in files]
    shared = {w for w in (words or [[]])[0] if not w.isdecimal() and all(w in own for own in words)}
    short = ["_".join(word for word in own if word not in shared) for own in words]
    distinct = all(short) and len(set(short)) == len(short)
    return dict(zip(short, files.values(), strict=True)) if distinct else files


def files_by_case(folder: Path, *, series: bool = False) -> dict[str, Path]:
    """The folder's files or, if it has none, its subfolders. With `series`, both.

    Pictures count only where there is nothing else: beside volumes they are screenshots and plots.
    """
    kinds = {path: kind for path in visible(folder) if (kind := format_of(path))}
    others = [path for path, kind in kinds.items() if kind is not Format.PICTURE]
    pictures = not any(path.is_file() or image_files(path) for path in others)
    entries = list(kinds) if pictures else others
    files = [path for path in entries if not path.is_dir()]
    found: dict[str, Path] = {}
    for path in entries if series or not files else files:
        for case, file in (
            _within(path, strict=not files, pictures=pictures)
            if path.is_dir()
            else [(stem(path), path)]
        ):
            if (first := found.setdefault(case, file)) != file:
                names = (one.relative_to(folder) for one in (first, file))
                raise SegmentationError(
                    f"{folder} holds one case twice, as {listed(names)}. Remove one."
                )
    if not found:
        raise SegmentationError(f"{folder} holds no image or mask in a format that can be read.")
    return found


def _within(folder: Path, *, strict: bool, pictures: bool) -> list[tuple[str, Path]]:
    """A folder named after its case holds one file or a DICOM series. Others hold such folders."""
    files = image_files(folder, pictures=pictures)
    own = {path: kind for path, kind in files.items() if path.parent == folder}
    if len(files) == 1:
        [file] = files
        return [
            (file.parent.name if stem(file).startswith(file.parent.name) else folder.name, file)
        ]
    if set(own.values()) == {Format.DICOM}:
        return [(folder.name, folder)]
    if own and strict:
        raise SegmentationError(
            f"{folder} holds several files ({listed((path.name for path in own), 4)}), so it is "
            "not clear which one is meant. Give a folder with one file for each case."
        )
    below = sorted({folder / path.relative_to(folder).parts[0] for path in files} - set(own))
    return [case for path in below for case in _within(path, strict=strict, pictures=pictures)]


def match_cases(cases: dict[str, Path], others: dict[str, Path]) -> dict[str, Path]:
    """By name; then, where that is unambiguous, without letter case and a suffix such as _seg."""
    matched = {case: others[case] for case in cases if case in others}
    left, right = (_loosely([n for n in names if n not in matched]) for names in (cases, others))
    for key, names in left.items():
        if len(names) == len(right.get(key, [])) == 1:
            matched[names[0]] = others[right[key][0]]
    return matched


def _loosely(names: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(_ROLE.sub("", name.casefold()), []).append(name)
    return groups
