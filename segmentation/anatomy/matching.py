"""Which names, among those that several sources use, mean one structure."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from segmentation.anatomy.names import (
    Organ,
    Words,
    is_helper,
    is_target,
    organ_in,
    organ_of,
    spelling_key,
    word_set,
    words_of,
)
from segmentation.anatomy.vocabulary import (
    DOUBTFUL_SIDES,
    HELPER_WORDS,
    PRODUCT_WORDS,
    QUALIFIERS,
    SIDES,
)

_MOST_WORDS_IN_AFFIX = 4
_LEAST_ORGANS = 3


@dataclass(frozen=True)
class Meaning:
    """Names of one structure have one `key`. `organ` is None if TG-263 has no name for it."""

    key: str
    organ: Organ | None
    is_helper: bool


def meanings_of(names_by_source: Mapping[str, Collection[str]]) -> dict[str, Meaning]:
    """A source's own habits, such as a prefix to all of its names, are learnt from those names."""
    meanings: dict[str, Meaning] = {}
    for source, names in names_by_source.items():
        affixes, lefts = _affixes(source, names), _doubtful_sides(names)
        for name in names:
            meaning = _meaning(name, affixes, lefts)
            if name not in meanings or (meaning.organ and not meanings[name].organ):
                meanings[name] = meaning
    first: dict[Words, str] = {}
    alike = {
        meaning.key: first.setdefault(words, meaning.key)
        for name, meaning in meanings.items()
        if not meaning.organ and (words := word_set(name))
    }
    meanings = {n: replace(one, key=alike.get(one.key, one.key)) for n, one in meanings.items()}
    # Beside a head and a tail, "body" is a part of the pancreas or the hippocampus.
    if any("tail" in words_of(name) for name in meanings):
        meanings |= {n: Meaning(" body", None, False) for n in meanings if n.lower() == "body"}
    return meanings


def product_mark(name: str) -> str:
    """The AI of Parotid_L_AI, as it is spelt; "" if the name has no such word."""
    words = re.findall(r"[^\W_]+", name)
    ends = [words[0], words[-1]] if len(words) > 1 else []
    return next((word for word in ends if word.lower() in PRODUCT_WORDS), "")


def _meaning(name: str, affixes: Collection[Words], sides: Mapping[Words, Words]) -> Meaning:
    words = words_of(name)
    bare = [words, *(_stripped(words, affix) for affix in affixes)]
    organs = (organ_in(sides.get(one, one)) for one in bare)
    if not is_target(name) and (organ := organ_of(name) or next(filter(None, organs), None)):
        return Meaning(organ.name, organ, False)
    # A number may be all that tells one target from another, so none is taken for an affix.
    marks = [affix for affix in affixes if affix[0].isalpha() and affix[0] not in SIDES]
    for affix in (*marks, words_of(product_mark(name))):
        pattern = r"[\W_]*0*".join(map(re.escape, affix))
        if affix and _stripped(words, affix) != words:
            name = re.sub(rf"(?i)^[\W_]*{pattern}[\W_]*|[\W_]*{pattern}[)\]]*$", "", name, count=1)
            words = words_of(name)
    level = re.fullmatch(r"([CTLS])0?([0-9]{1,2})", name.upper())
    vertebra = level and organ_of(f"vertebra {name}")
    # T1 alone may be no vertebra: it joins one, but does not earn the name.
    key = vertebra.name if vertebra else f" {spelling_key(name)}"
    return Meaning(key, None, is_helper(name))


def _stripped(words: Words, affix: Words) -> Words:
    if len(words) <= len(affix):
        return words
    if words[: len(affix)] == affix:
        return words[len(affix) :]
    return words[: -len(affix)] if words[-len(affix) :] == affix else words


def _affixes(source: str, names: Collection[str]) -> list[Words]:
    """The starts and ends of names without which most of the source's names are organs."""
    freed: dict[Words, set[str]] = defaultdict(set)
    uses: Counter[Words] = Counter()
    plain = 0
    for name in names:
        if organ_of(name):
            plain += 1
            continue
        words = words_of(name)
        sizes = range(1, min(len(words), _MOST_WORDS_IN_AFFIX + 1))
        for affix in {end for size in sizes for end in (words[:size], words[-size:])}:
            if _may_be_affix(affix) and (organ := organ_in(_stripped(words, affix))):
                freed[affix].add(organ.base)
                uses[affix] += 1
    own = set(words_of(source))
    learnt = [
        affix
        for affix, organs in freed.items()
        if own.issuperset(affix)
        or (uses[affix] > plain and len(organs) >= _LEAST_ORGANS)
        or (uses[affix] == len(names) > 1 and len("".join(affix)) <= 3)
    ]
    # The shortest first, or the L of Parotid_L_v2 would go with it.
    return sorted(learnt, key=lambda affix: (len(affix), affix))


def _may_be_affix(affix: Words) -> bool:
    sided = any(word in SIDES for word in affix) and affix != ("rt",)
    meaningful = (QUALIFIERS | HELPER_WORDS).intersection(affix) or organ_in(affix)
    return not (sided or meaningful or is_target(" ".join(affix))) and all(map(str.isalnum, affix))


def _doubtful_sides(names: Collection[str]) -> dict[Words, Words]:
    """Parotide_S and Parotide_D, with their sides written out."""
    every = {words_of(name) for name in names}
    written = {}
    for words in every:
        for n, letter in enumerate(words):
            other = (*words[:n], DOUBTFUL_SIDES.get(letter, ""), *words[n + 1 :])
            if other in every:
                written[words] = (*words[:n], "left", *words[n + 1 :])
                written[other] = (*words[:n], "right", *words[n + 1 :])
    return written
