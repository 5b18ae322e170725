"""The cases of a folder that holds masks and no image to name them."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from segmentation.errors import SegmentationError
from segmentation.io.errors import listed
from segmentation.io.formats import stem
from segmentation.io.layouts import names
from segmentation.io.layouts.draft import Draft
from segmentation.io.layouts.stored import Case

# Numbered, and yet no case.
_STRUCTURE = re.compile(r"[gcpi]tv\w*|ribs?|level|ln|segment|channel")
_MOST = 0.9  # of the files; a stray one must not undo the layout


def cases_of(draft: Draft, masks: Sequence[Path]) -> list[Case]:
    """They are named at the one level of the paths whose names are numbered, as in p07/liver.

    With no such level they are the folders that name no source, or else there is one case.
    """
    paths = [(*draft.relative(path.parent).parts, stem(path)) for path in masks]
    depth = max(map(len, paths))
    levels = [
        [_case_name(parts[at]) if -len(parts) <= at < len(parts) else "" for parts in paths]
        for at in (*range(depth), *range(-depth, 0))
    ]
    numbered = [one for one in levels if sum(map(bool, one)) >= _MOST * len(one)]
    found = max(numbered, key=lambda one: len(set(one) - {""})) if numbered else _unnumbered(paths)
    cases = {tuple(names.words(name)): Case(name) for name in found if name}
    return list(cases.values()) or [Case(draft.name)]


def _case_name(name: str) -> str:
    """Up to its last number, without the words of a source or a mask; "" if that has no number."""
    words = names.words(name)
    words = list(takewhile(lambda word: not _names_a_structure(word), words))
    spans = list(re.finditer(r"[^\W_]+(?:(?<=\d)\.\d+)*|\+", name))
    own = [
        n
        for n, (word, of_source) in enumerate(zip(words, names.source_words(words), strict=True))
        if not (of_source or names.is_mask_word(word))
    ]
    numbered = [n for n in own if re.search(r"\d", words[n]) and not _is_sequence(words[n])]
    if not numbered:
        return ""
    first = last = numbered[-1]
    while first - 1 in own:
        first -= 1
    return name[spans[first].start() : spans[last].end()]


def _names_a_structure(word: str) -> bool:
    return names.names_a_vertebra([word]) or bool(_STRUCTURE.fullmatch(word))


def _is_sequence(word: str) -> bool:
    return names.is_sequence_word(word) or word in ("2d", "3d")


def _unnumbered(paths: Sequence[Sequence[str]]) -> list[str]:
    """A name of a source tells the level of the sources, and so which other one is the cases'."""
    levels = [set(level) for level in zip(*(parts[:-1] for parts in paths), strict=False)]
    of_sources = [level for level in levels if any(map(_names_a_source, level))]
    others = [level for level in levels if len(level) > 1 and level not in of_sources]
    in_files = any(_names_a_source(parts[-1]) for parts in paths)
    if len(others) > 1 or (others and not (of_sources or in_files) and len(levels) > 1):
        raise SegmentationError(
            "The folder holds masks alone, and their paths do not tell which names are cases: "
            f"{listed(sorted(others[0]), 4)} may be cases or sources. List the files in a manifest."
        )
    return sorted(others[0]) if others and (of_sources or in_files) else []


def _names_a_source(name: str) -> bool:
    words = names.words(name)
    return names.names_the_reference(words) or any(names.source_words(words))
