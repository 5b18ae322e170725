"""What the words in a file's name say about it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

REFERENCE = "reference"
UNNAMED = "unnamed"
# Starts the name of a source that cannot be told from another. No import accepts it.
UNDECIDED = "? "
FOREGROUND = "foreground"

_SEQUENCES = {
    word: name
    for name, spellings in {
        "FLAIR": "flair t2f t2flair",
        "T1c": "t1c t1ce t1gd t1post t1wce",
        "T1": "t1 t1w t1n mprage",
        "T2": "t2 t2w",
        "ADC": "adc",
        "DWI": "dwi",
        "CT": "ct",
        "PET": "pet pt suv",
        "MR": "mr mri",
        "image": "image images img imgs imaging volume volumes vol scan scans",
    }.items()
    for word in spellings.split()
}
_CONTRAST = {"c", "ce", "gd", "gad", "post", "contrast"}
_MASK = re.compile(r"(seg(mentation)?|mask|label|annotation)s?(tr|ts)?")
_REFERENCE = re.compile(r"ref(erence)?s?|manual|gt|ground|(ground)?truth|labels(tr|ts)")
_SOURCE = re.compile(
    r"(model|pred(ict(ion|ed))?|auto(matic)?|ai|(nn)?unet|output|rater|read(er|ing)|observer"
    r"|expert|annotator)s?[0-9]*"
)
# These name a source too, but say less of whether a file is a mask: a vendor also makes scanners.
_MAKER = re.compile(r"(vendor|product|algo(rithm)?|method|tool|fold|net(work)?)[a-z0-9]?")
_PERSON = re.compile(
    r"(dr|doctor|obs|clinic(al|ian)|physician|resident|consultant|student|oncologist|radiologist"
    r"|radiographer|dosimetrist|junior|senior|consensus|staple)s?[0-9]*"
)
_TAG = re.compile(r"[a-z]|v?[0-9]+(\.[0-9]+)*|one|two|three|four|five|six|seven|eight|nine|ten")
_CONTAINER = re.compile(r"anat|nifti|nrrd|data(set)?|(result|export|contour|structure|roi|file)s?")
_VERTEBRA = re.compile(r"vert(ebra[els]?)?|dis[ck]s?|ivd|c[1-7]|t([3-9]|1[0-2])|l[1-5]")
_NUMBERED = {"model", "rater", "reader", "reading", "observer", "expert", "annotator", "vendor"}
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainingdata"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validationdata"), "validation"),
    **dict.fromkeys(("test", "testing", "testingdata"), "test"),
}


def words(name: str) -> list[str]:
    """A plus sign and a decimal point count: PTV+3 is not PTV-3."""
    return re.findall(r"[^\W_]+(?:(?<=\d)\.\d+)*|\+", name.lower())


def without(name: Sequence[str], known: Iterable[str]) -> list[str]:
    """The words that are left when each known word is taken out once."""
    left = list(name)
    for word in known:
        if word in left:
            left.remove(word)
    return left


def is_sequence_word(word: str) -> bool:
    return word in _SEQUENCES


def source_numbers(name: Sequence[str]) -> list[bool]:
    """For each word, whether it numbers a source, as the 2 of 1_rater_2 does."""
    return [before in _NUMBERED for before in ["", *name][:-1]]


def sequence_of(name: Sequence[str]) -> str:
    """A standard name for the sequence, or "" if the words name none."""
    named = {_SEQUENCES[word] for word in name if word in _SEQUENCES}
    best = next((sequence for sequence in _SEQUENCES.values() if sequence in named), "")
    return "T1c" if best == "T1" and _CONTRAST & set(name) else best


def names_a_mask(name: Sequence[str]) -> bool:
    return any(is_mask_word(word) or _SOURCE.fullmatch(word) for word in name)


def is_mask_word(word: str) -> bool:
    return bool(_MASK.fullmatch(word) or _REFERENCE.fullmatch(word))


def is_container_word(word: str) -> bool:
    return bool(_CONTAINER.fullmatch(word))


def names_the_reference(name: Sequence[str]) -> bool:
    return any(map(_REFERENCE.fullmatch, name))


def names_a_person(name: Sequence[str]) -> bool:
    return any(map(_PERSON.fullmatch, name))


def names_a_vertebra(name: Sequence[str]) -> bool:
    """By any word but T1 and T2, which are sequences too."""
    return any(map(_VERTEBRA.fullmatch, name))


def source_words(name: Sequence[str]) -> list[bool]:
    """For each word, whether it is part of a source's name: the first two of model_a_liver."""
    return [_is_role(word) or is_tag(before, word) for before, word in pairwise(["", *name])]


def is_tag(before: str, word: str) -> bool:
    """Whether the word says which model or reader the one before it means."""
    return _is_role(before) and not _is_role(word) and bool(before == "dr" or _TAG.fullmatch(word))


def _is_role(word: str) -> bool:
    return any(kind.fullmatch(word) for kind in (_SOURCE, _MAKER, _PERSON))


def source_name(name: Sequence[str], spelt: str = "") -> str:
    """model-a, however a file spells it. A less usual name stays as it is `spelt`."""
    usual = all(_SOURCE.fullmatch(word) or re.fullmatch(r"[a-z]|v?[0-9]+", word) for word in name)
    return "-".join(name) if usual and any(source_words(name)) else spelt or "_".join(name)


def split_of(relative: Path) -> str:
    """The split that a folder on the way names, if any does."""
    last_words = (word for part in relative.parts for word in words(part)[-1:])
    return next((_SPLITS[word] for word in last_words if word in _SPLITS), "")


def sequence_rank(sequence: str) -> int:
    """Puts first the sequence that a reader most likely wants first."""
    return [*_SEQUENCES.values(), ""].index(sequence)


def names_a_visit(name: str) -> bool:
    pattern = r"(ses(sion)?|visit|week|time(point)?|tp|scan|study)[\W_]?\w+|baseline|follow.?up.*"
    return bool(re.fullmatch(rf"{pattern}|[0-9]{{4}}-?[0-9]{{2}}-?[0-9]{{2}}", name.lower()))


def cut(name: str, word: str) -> str:
    """The name without one of its words and the separator beside it."""
    return re.sub(rf"(?i)(^|[\W_]+){word}(?![^\W_])", "", name, count=1).strip("_-. ")
