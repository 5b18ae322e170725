"""Reading one name. It is an organ only if every word of it is accounted for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from itertools import permutations

from segmentation.anatomy.organs import LOBES, ORGANS, PLURALS
from segmentation.anatomy.vocabulary import (
    AMBIGUOUS,
    BOTH,
    FILLERS,
    GLANDS,
    HELPER_NAMES,
    HELPER_WORDS,
    MANUAL_WORDS,
    PRODUCT_WORDS,
    QUALIFIERS,
    SHORT_SIDES,
    SIDES,
    SYNONYMS,
)

Words = tuple[str, ...]

_TARGET = re.compile(r"(?i)(?<![a-z])(i?[gc]tv|[pi]tv)|(?-i:[GCPI]TV)")
_LETTERS = str.maketrans({"ß": "ss", "œ": "oe", "æ": "ae", "ø": "o", "Œ": "Oe", "Ø": "O"})
_SPELLINGS = {"tumour": "tumor", "oesophag": "esophag", "oedema": "edema", "haem": "hem"}
# A hyphen subtracts before a number or a target, or where words are parted in another way.
_MINUS = re.compile(
    r"-\s*([0-9]|[gcpi]tv)|[gcpi]tv\w*\s*-|^-|-$|[_\s].*-(?!\s*(l|r|lt|rt|left|right)$)"
)
_OPERATORS = {"minus", "not", "sub", "without", "wo", "ohne", "sans", "excl", "ex", "in", "to"}
_MOST_WORDS = 7
_LEAST_IN_LONG_WORD = 5


@dataclass(frozen=True)
class Organ:
    """`base` is its TG-263 name without the side, which is "L", "R" or ""."""

    base: str
    side: str = ""

    @property
    def name(self) -> str:
        return f"{self.base}_{self.side}" if self.side and self.is_paired else self.base

    @property
    def is_paired(self) -> bool:
        return f"{self.base}*" in ORGANS


def words_of(name: str) -> Words:
    """Parted at separators, capitals and numbers. Signs such as + and ~ are words."""
    decomposed = unicodedata.normalize("NFKD", name.translate(_LETTERS))
    plain = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    words = re.findall(r"[^\W\d_]+|[0-9]+|[+~&!%]", parted.lower())
    return tuple(word.lstrip("0") or "0" for word in words)


def spelling_key(name: str) -> str:
    """Equal for two spellings of any name. Signs and numbers count: PTV+3 is not PTV-3."""
    name = name.casefold()
    if not _MINUS.search(name):
        name = name.replace("-", " ")
    parts = re.findall(r"[^\W_]+(?:(?<=\d)[.,]\d+)*|[^\w\s.,()\[\]]", name)
    rest = [word for word in parts if word not in SIDES]
    if not any(character.isalpha() for word in rest for character in word):  # L 1 is a vertebra
        rest = parts
    key = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(rest))
    for british, american in _SPELLINGS.items():
        key = key.replace(british, american)
    return " ".join([key, *(SIDES[word] for word in parts if word not in rest)])


@lru_cache(maxsize=4096)
def organ_of(name: str) -> Organ | None:
    """Whatever the language, the order of the words or a product's usual mark."""
    if re.search(r"-\s*[0-9]+\s*[cm]m", name):
        return None
    return organ_in(words_of(name)) or organ_in(_unmarked(name))


def _unmarked(name: str) -> Words:
    """Its words, without those that say who drew it. Capitals part AIParotid, but not MVision."""
    marks = PRODUCT_WORDS | MANUAL_WORDS
    rest = re.sub(r"[^\W_]+", lambda word: "" if word[0].lower() in marks else word[0], name)
    return tuple(word for word in words_of(rest) if word not in marks)


def meaning_key(name: str) -> str:
    """Equal for two names of one structure."""
    return organ.name if (organ := organ_of(name)) else f" {spelling_key(name)}"


def word_set(name: str) -> Words:
    """Equal for names whose words differ only in order or language; () if the order may count."""
    words = words_of(name)
    if is_target(name) or "-" in name or not "".join(words).isalpha() or _OPERATORS & set(words):
        return ()
    return tuple(sorted(SIDES.get(word) or SYNONYMS.get(word, word) for word in words))


def side_of(name: str) -> str:
    """The side that a name states: "L", "R" or ""."""
    if organ := organ_of(name):
        return organ.side
    sides = spelling_key(name).split(" ")[1:]
    stated = [side for side in sides if side in ("L", "R")]
    return stated[0] if len(stated) == 1 else ""


def is_target(name: str) -> bool:
    return bool(_TARGET.search(name))


def is_helper(name: str) -> bool:
    """Whether it is the body, the couch, or a volume that a planner derives from others."""
    if organ_of(name):
        return False
    words = _unmarked(name)
    if "".join(word for word in words if word.isalpha()) in HELPER_NAMES:
        return True
    if not {"enhancing", "enhancement", "waldeyer", "nerve", "tract"}.isdisjoint(words):
        return False
    # TG-263 starts the names that are not for evaluation with z or _.
    if re.match(r"_|[zZ]{2}|[zx][_\s.A-Z]|[ZX][_\s.]|NS_|(?i:dose)[_\s]*[0-9]", name):
        return True
    if HELPER_WORDS.intersection(words):
        return True
    # An organ with a margin, or less another volume.
    start, *rest = re.split(r"\s*[-+](?=[^-+]*$)\s*|[_\s]+(?=[0-9.]+\s*[cm]m$)", name)
    whole = organ_of(start) or "".join(words_of(start)) in HELPER_NAMES
    return bool(
        whole and rest and (_TARGET.match(rest[0]) or re.match(r"[0-9.]+\s*[cm]m", rest[0]))
    )


@lru_cache(maxsize=16384)
def organ_in(words: Words) -> Organ | None:
    if not 0 < len(words) <= _MOST_WORDS:
        return None
    for reading in (words, tuple(map(_corrected, words))):
        if base := _look_up(reading):
            sides = [side for (side, _), lobe in LOBES.items() if lobe == base]
            return Organ(base, *sides)
        for side, rest in _without_side(reading):
            if organ := _on_side(rest, side):
                return organ
        if BOTH.intersection(reading):
            base = _look_up(tuple(word for word in reading if word not in BOTH))
            if base := PLURALS.get(base, "" if Organ(base).is_paired else base):
                return Organ(base)
    return None


def _on_side(words: Words, side: str) -> Organ | None:
    base = _look_up(words)
    base = next((one for one, several in PLURALS.items() if several == base), base)
    if Organ(base).is_paired:
        return Organ(base, side)
    if base == "A_LAD" and side == "L":
        return Organ(base)
    level = {SYNONYMS.get(word, word) for word in words}
    if len(level - {"lung", "lobe"}) == 1 and "lobe" in level:
        lobe = LOBES.get((side, min(level - {"lung", "lobe"})))
        return Organ(lobe, side) if lobe and "lung" in level else None
    return None


def _without_side(words: Words) -> Iterator[tuple[str, Words]]:
    for n, word in enumerate(words):
        if side := SIDES.get(word) or SHORT_SIDES.get(word):
            yield side, (*words[:n], *words[n + 1 :])
    for word, side in SIDES.items():
        if words[0].startswith(word) and words[0] not in _known_words():
            yield side, (words[0].removeprefix(word), *words[1:])
        # "cochlear" is not the right cochlea, nor "orbital" the left orbit.
        if words[-1].endswith(word) and not (len(word) == 1 and words[-1][-2:-1] == "a"):
            yield side, (*words[:-1], words[-1].removesuffix(word))


def _look_up(words: Words) -> str:
    index, plain = _index(), _plain(words)
    # The L of L1 stays before its number. Any other is a side, and must not come to stand there.
    parts = re.sub(r"\b([a-z]) (?=[0-9])", r"\1", " ".join(plain)).split()
    orders = [words, *(permutations(parts) if len(parts) < 5 and "l" not in parts else [parts])]
    base = next(filter(None, (index.get(_joined(order)) for order in orders)), "")
    if sum(map(str.isdecimal, words)) > 1:  # Rib_1_1 is not the eleventh
        return ""
    return base if all(re.fullmatch(FILLERS.get(word, ".*"), base) for word in words) else ""


def _joined(words: Sequence[str]) -> str:
    """The S of Constrictor_S stays apart, for it is no plural."""
    return "".join(words[:-1]) + "_s" if words and words[-1] == "s" else "".join(words)


def _plain(words: Sequence[str]) -> Words:
    kept = [SYNONYMS.get(word, word) for word in words if word and word not in FILLERS]
    return tuple(word for n, word in enumerate(kept) if word != "ln" or "ln" not in kept[:n])


def _phrases() -> Iterator[tuple[str, Words]]:
    for starred in (*ORGANS, *LOBES.values()):
        for phrase in (base := starred.rstrip("*"), *ORGANS.get(starred, ())):
            yield base, words_of(phrase)


@cache
def _index() -> dict[str, str]:
    """Words are run together, as many names have them."""
    index = {}
    for base, words in _phrases():
        index[_joined(words)] = base
        if (joined := _joined(plain := _plain(words))) not in AMBIGUOUS:
            index[joined] = base
        if re.fullmatch(GLANDS, base):
            index[f"{joined}gland"] = base
        if len(plain) == 2 and all(len(word) > 2 for word in plain):
            for first in _spellings(plain[0]):
                for second in _spellings(plain[1]):
                    index.setdefault(first + second, base)
                    index.setdefault(second + first, base)
    return index


def _spellings(meaning: str) -> list[str]:
    return [meaning, *(word for word, same in SYNONYMS.items() if same == meaning)]


@cache
def _known_words() -> frozenset[str]:
    return frozenset({word for _, words in _phrases() for word in words} | {*SYNONYMS, *FILLERS})


@cache
def _english_words() -> frozenset[str]:
    """The start of a German compound, such as Thoraxwand, is a word of its own."""
    first = (phrase for name, others in ORGANS.items() for phrase in (name, *others[:1]))
    return frozenset({word for phrase in first for word in words_of(phrase)} | {*SYNONYMS.values()})


@lru_cache(maxsize=16384)
def _corrected(word: str) -> str:
    """The one known word of which a long one is a slip or a start, as 16 characters force."""
    known = _known_words()
    plain = re.sub("([aou])e", r"\1", word)  # Rueckenmark
    if word in known or plain in known:
        return word if word in known else plain
    if len(word) < _LEAST_IN_LONG_WORD or word in QUALIFIERS | HELPER_WORDS:
        return word
    # The ends must agree, since there a letter may be a side or a plural.
    alike = [one for one in known if (one[0], one[-1]) == (word[0], word[-1])]
    alike = [one for one in alike if min(len(one), len(word)) > _LEAST_IN_LONG_WORD]
    close = [one for one in get_close_matches(word, alike, 3, 0.8) if _one_slip(word, one)]
    if not close and word[:-1] not in known:  # "brains" does not start "brainstem"
        close = [one for one in _english_words() if one.startswith(word) and one != f"{word}s"]
    close = [one for one in close if one[:-1] not in close]  # not its plural too
    meanings = {_index().get(one, one) for one in _plain(close)}
    return min(close) if len(meanings) == 1 else word


def _one_slip(word: str, known: str) -> bool:
    """A letter too many or too few, a wrong vowel, or two letters swapped."""
    if len(word) == len(known):
        return re.sub("[aeiouy]", "a", word) == re.sub("[aeiouy]", "a", known) or any(
            word == known[:n] + known[n + 1] + known[n] + known[n + 2 :]
            for n in range(len(known) - 1)
        )
    short, long = sorted((word, known), key=len)
    return any(short == long[:n] + long[n + 1 :] for n in range(len(long)))
