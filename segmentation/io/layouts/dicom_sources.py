"""Naming the source of each SEG and RTSTRUCT by what is the same across patients.

A file's place among its patient's files means nothing: one of them may be missing.
"""

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import Dataset, dcmread

from segmentation.anatomy.names import meaning_key
from segmentation.anatomy.vocabulary import PRODUCT_WORDS
from segmentation.io.dicom.files import items
from segmentation.io.dicom.headers import Header
from segmentation.io.errors import listed
from segmentation.io.formats import stem
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Draft, Mask, shared_start
from segmentation.io.layouts.habits import naming_habits
from segmentation.io.layouts.stored import Case
from segmentation.manifest import MAX_NAME_LENGTH

# What SegPanel's own SEG files give as their manufacturer. Their description is their source.
_OURS = "SegPanel"
_LABELS = ("StructureSetLabel", "StructureSetName", "SeriesDescription", "ContentLabel")
_MAKERS = ("Manufacturer", "ManufacturerModelName")
_DETAILS = ("ContentCreatorName", "SoftwareVersions")
_OTHERS = ("PatientName", "ApprovalStatus")
_SEQUENCES = ("SegmentSequence", "StructureSetROISequence", "RTROIObservationsSequence")
# Of the RT ROI Interpreted Types (PS3.3 C.8.8.8.1), those that are neither anatomy nor target.
_UNUSED_TYPES = (
    *("EXTERNAL", "SUPPORT", "FIXATION", "BOLUS", "MARKER", "REGISTRATION", "ISOCENTER"),
    *("CONTRAST_AGENT", "CONTROL", "DOSE_REGION", "TREATED_VOLUME", "IRRAD_VOLUME"),
)
# Words that any export has, with or without a running number.
_USUAL = re.compile(
    r"(rs|rt|rtss|rtst|rtstruct(ure)?s?|rtstructureset|ss|str|structs?|structureset|sets?|dicom|dcm"
    r"|im|i|series|se|st|study|patients?|copy|of|new|seg(mentation)?s?|masks?)?[0-9.]*"
    r"|(?=.*[0-9])[0-9a-f]{6,}"
)


@dataclass
class _File:
    mask: Mask
    patient: str
    # What its path, its labels and its maker call it; "" where they say nothing.
    place: list[str]
    labels: list[str]
    makers: list[str]
    details: list[str]
    automatic: bool
    manual: bool
    approved: bool
    name: str = ""

    @property
    def structures(self) -> set[str]:
        return set(map(meaning_key, self.mask.labels or [names.FOREGROUND]))


def add_masks(draft: Draft, masks: Sequence[tuple[Mask, Header]], images: Sequence[Header]) -> None:
    every = [*images, *(header for _, header in masks)]
    above = shared_start([draft.relative(header.path).parent.parts for header in every])
    homes = _homes(draft, images)
    files = [_file(draft, m, header, above, homes.get(m.case.name, set())) for m, header in masks]
    # The folder that was brought may be one source's own, but cannot name several.
    if any(names.source_words(names.words(draft.name))) and not (images and above):
        outlines = [(file.mask.case, one) for file in files for one in file.structures]
        for file in files if len(outlines) == len(set(outlines)) else ():
            file.place.insert(0, _telling(draft.name, set(names.words(file.patient))))
    ours = [file for file in files if file.makers[0] == _OURS and file.name]
    others = [file for file in files if not (file.makers[0] == _OURS and file.name)]
    _forget_what_varies(others)
    for file in others:
        telling = (one for one in file.labels if _names_a_source(one) or _names_a_product(one))
        told = " ".join(filter(None, file.place)) or next(telling, "")
        file.name = told or next(filter(None, [*file.makers, *file.labels]), "")
    ours, others = _without_copies(ours), _without_copies(others)
    _tell_apart(others)
    _tell_apart_by_habit(draft, others)
    imaged = {row["case"] for row in draft.rows}
    if not ours and _are_the_only_outlines(draft, others, imaged):
        for file in others:
            file.name = names.REFERENCE
    for file in others:
        file.name = file.name or ("automatic" if file.automatic else names.UNNAMED)
    draft.reference, draft.kinds = _reference(others), _kinds(others)
    # A study lists its sources, and their structures, in the order in which they come.
    others.sort(key=lambda file: (file.name != draft.reference, file.name.casefold()))
    for file in (*ours, *others):
        draft.add_mask(replace(file.mask, source=file.name[:MAX_NAME_LENGTH].strip()))


def _homes(draft: Draft, images: Sequence[Header]) -> dict[str, set[str]]:
    """By case, the words in the folder of its images, or of every copy: they name no source."""
    folders: dict[str, set[Path]] = defaultdict(set)
    for image in images:
        folders[image.series].add(draft.relative(image.path).parent)
    series = {draft.relative(image.path).as_posix(): image.series for image in images}
    return {
        row["case"]: set.intersection(*(set(names.words(str(one))) for one in folders[uid]))
        for row in reversed(draft.rows)
        if (uid := series.get(row["file"])) is not None
    }


def _file(draft: Draft, mask: Mask, header: Header, above: Sequence[str], home: set[str]) -> _File:
    keywords = [*_LABELS, *_MAKERS, *_DETAILS, *_OTHERS]
    wanted = [*keywords, *_SEQUENCES]
    dataset = dcmread(mask.path, force=True, stop_before_pixels=True, specific_tags=wanted)
    text = {key: " ".join(str(dataset.get(key) or "").split()) for key in keywords}
    draft.unused |= _unused(dataset)
    algorithms = {one.get("SegmentAlgorithmType") for one in dataset.get("SegmentSequence") or []}
    algorithms |= {
        one.get("ROIGenerationAlgorithm") for one in dataset.get("StructureSetROISequence") or []
    }
    private = f"{header.patient} {text['PatientName']} {mask.case.name} {mask.case.patient}"
    # liver.dcm, which holds the liver alone, is named after its structure.
    segments = " ".join(mask.labels) if mask.labels and len(mask.labels) == 1 else ""
    unwanted = set(names.words(f"{private} {segments}"))
    unwanted |= {word for word in home if not names.names_the_reference([word])}
    folders = draft.relative(mask.path).parent.parts
    place = [*folders[len(above) :], stem(mask.path)]
    return _File(
        mask,
        mask.case.patient or mask.case.name,
        [_telling(name, unwanted) for name in place],
        [_telling(text[key], unwanted) for key in _LABELS],
        [text[key] for key in _MAKERS],
        [text[key] for key in _DETAILS],
        automatic=header.automatic,
        manual=algorithms == {"MANUAL"},
        approved=text["ApprovalStatus"] == "APPROVED",
        name=text["SeriesDescription"],
    )


def _unused(dataset: Dataset) -> set[str]:
    numbers = {
        one.get("ReferencedROINumber")
        for one in items(dataset, "RTROIObservationsSequence")
        if one.get("RTROIInterpretedType") in _UNUSED_TYPES
    }
    rois = items(dataset, "StructureSetROISequence")
    return {str(roi.get("ROIName")) for roi in rois if roi.get("ROINumber") in numbers}


def _kinds(files: Sequence[_File]) -> dict[str, str]:
    told: dict[str, set[str]] = defaultdict(set)
    for file in files:
        person = file.approved or (file.manual and not _names_a_model(file.name))
        told[file.name].add("model" if file.automatic else "person" if person else "")
    return {name: min(kinds) for name, kinds in told.items() if kinds in ({"model"}, {"person"})}


def _names_a_model(name: str) -> bool:
    words = names.words(name)
    return any(names.source_words(words)) and not names.names_a_person(words)


def _telling(name: str, unwanted: set[str]) -> str:
    """Without the words that name the patient, or that only say what kind of file it is."""
    words = names.words(name)
    kept = [
        word
        for word, of_source in zip(words, names.source_words(words), strict=True)
        if of_source
        or not (
            word in unwanted
            or _USUAL.fullmatch(word)
            or names.is_sequence_word(word)
            or names.is_sequence_word(word.rstrip("0123456789"))
            or names.is_container_word(word)
        )
    ]
    return name if kept == words else "_".join(kept)


def _names_a_source(name: str) -> bool:
    words = names.words(name)
    return any(names.source_words(words)) or names.names_the_reference(words)


def _names_a_product(name: str) -> bool:
    return not PRODUCT_WORDS.isdisjoint(names.words(name))


def _forget_what_varies(files: Sequence[_File]) -> None:
    """Text that only one patient has may be their name or a date. It names no source."""
    patients: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for word in names.words(" ".join([*file.place, *file.labels])):
            patients[word].add(file.patient)
    # With one patient nothing can recur, and only several files need telling apart.
    alone = len({file.patient for file in files}) == 1 and len({f.mask.case for f in files}) < len(
        files
    )
    rare = {word for word, having in patients.items() if len(having) == 1 and not alone}
    rare -= {word for word in rare if names.names_the_reference([word])}
    for file in files:
        file.place = [_telling(name, rare) for name in file.place]
        file.labels = [_telling(name, rare) for name in file.labels]


def _without_copies(files: Sequence[_File]) -> list[_File]:
    """A file that one source has twice counts once."""
    kept: dict[tuple[Case, str], list[_File]] = defaultdict(list)
    for file in files:
        same = kept[file.mask.case, file.name]
        if not any(filecmp.cmp(one.mask.path, file.mask.path, shallow=False) for one in same):
            same.append(file)
    return sorted((file for same in kept.values() for file in same), key=lambda f: f.mask.path)


def _tell_apart(files: Sequence[_File]) -> None:
    """Lengthen a name that covers two outlines of one structure, or a person and a model."""
    alike: dict[str, list[_File]] = defaultdict(list)
    for file in files:
        alike[file.name.casefold()].append(file)
    for same in alike.values():
        choices = [
            [*one.makers, *one.labels, *one.details, _how(one), "approved" * one.approved]
            for one in same
        ]
        for endings in zip(*choices, strict=True):
            if _confusion(same, endings) < _confusion(same, [""] * len(same)):
                for file, ending in zip(same, endings, strict=True):
                    file.name = f"{file.name} {ending}".strip() if ending != file.name else ending


def _tell_apart_by_habit(draft: Draft, files: Sequence[_File]) -> None:
    """A planning system may put its own headers on every product's file, but keeps their names."""
    for name in sorted({file.name for file in files}):
        same = [file for file in files if file.name == name]
        if not _confusion(same, [""] * len(same)):
            continue
        marks = naming_habits([(file.mask.case.name, file.mask.labels or ()) for file in same])
        if marks and not _confusion(same, marks):
            for file, mark in zip(same, marks, strict=True):
                file.name = f"{name} ({mark})".strip()
            told = listed(sorted({f'"{file.name}"' for file in same}))
            draft.notes.append(f"Only their names for the organs tell apart {told}. Name them.")


def _how(file: _File) -> str:
    return "automatic" if file.automatic else ""


def _confusion(files: Sequence[_File], endings: Sequence[str]) -> int:
    """How many outlines, and kinds of source, would share a name."""
    named = [((file.name, ending), file) for file, ending in zip(files, endings, strict=True)]
    outlines = Counter((name, f.mask.case, one) for name, f in named for one in f.structures)
    models = {name for name, file in named if file.automatic and not any(file.place)}
    people = {name for name, file in named if file.manual or file.approved}
    return outlines.total() - len(outlines) + len(models & people)


def _are_the_only_outlines(draft: Draft, files: Sequence[_File], imaged: set[str]) -> bool:
    """Whether the scans come with one set of outlines, which nothing says is anyone else's."""
    return (
        len({file.name for file in files}) == 1
        and (not draft.stored.sources or names.REFERENCE in draft.stored.sources)
        and all(
            file.mask.case.name in imaged
            and not (file.automatic or any(file.place) or _names_a_source(file.name))
            and (file.manual or file.approved or not file.name)
            for file in files
        )
    )


def _reference(files: Sequence[_File]) -> str:
    """The only source that is called the reference or, else, that is approved or drawn by hand."""
    every = {file.name for file in files}
    called = {name for name in every if names.names_the_reference(names.words(name))}
    if called:
        return called.pop() if len(called) == 1 else ""
    people = {file.name for file in files if not file.automatic}
    people -= {n for n in people if _names_a_source(n) and not names.names_a_person(names.words(n))}
    approved = {file.name for file in files if file.approved} & people
    by_hand = {file.name for file in files if file.manual} & people
    among_models = all(file.automatic for file in files if file.name not in by_hand)
    chosen = approved or (by_hand if among_models and every - by_hand else set())
    return chosen.pop() if len(chosen) == 1 else ""
