"""Matching the structures that a manifest's sources name, each in its own way."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from segmentation.anatomy.matching import Meaning, meanings_of, product_mark
from segmentation.anatomy.names import is_target, meaning_key
from segmentation.io.errors import listed
from segmentation.manifest import MAX_NAME_LENGTH

Row = dict[str, str]

# Ends the name of an outline whose source has a better claim to the organ in the same case.
EXTRA = " (extra)"
_LEAST_IN_A_SET = 3


@dataclass(frozen=True)
class Match:
    """The names of one structure: the reference's first, and those with a product's mark last."""

    key: str
    found: list[str]
    standard: str  # in TG-263, or ""
    is_helper: bool

    @property
    def is_apart(self) -> bool:
        """Whether a source has another spelling of it as another structure."""
        return "\n" in self.key


def match_structures(
    rows: Sequence[Row], reference: str, unused: Collection[str] = ()
) -> list[Match]:
    """`unused` are the names that their files mark as the body, the couch or the like."""
    masks = [row for row in rows if row.get("structure")]
    meanings = _meanings(masks)
    # Spellings that one source uses side by side in a case are different structures.
    distinct = {meanings[same[0]].key for same in _side_by_side(masks, meanings).values()}
    counts = Counter(row["structure"] for row in masks)
    preferred = {row["structure"] for row in masks if row.get("source") == reference}
    groups: dict[str, list[str]] = defaultdict(list)
    for name in sorted(
        counts, key=lambda n: (n not in preferred, bool(product_mark(n)), -counts[n])
    ):
        key = meanings[name].key
        groups[f"{key}\n{name.casefold()}" if key in distinct else key].append(name)
    matches = []
    for key, found in groups.items():
        standard = key if any(meanings[n].organ and meanings[n].key == key for n in found) else ""
        marked = not (standard or is_target(found[0])) and found[0] in unused
        helper = marked or all(meanings[name].is_helper for name in found)
        matches.append(Match(key, found, standard, helper))
    if all(match.is_helper for match in matches):
        return [Match(match.key, match.found, "", False) for match in matches]
    return matches


def names_by_reference(matches: Sequence[Match]) -> dict[str, str]:
    """For each name, the one that its structure goes by; "" for a helper."""
    return {n: "" if match.is_helper else match.found[0] for match in matches for n in match.found}


def names_by_standard(matches: Sequence[Match], *, always: bool = False) -> dict[str, str]:
    """A study of an organ or two, which all of its sources call alike, keeps its own names."""
    always = always or sum(bool(match.standard) for match in matches) >= _LEAST_IN_A_SET
    standard = {
        name: match.standard if always or len(match.found) > 1 else ""
        for match in matches
        for name in match.found
    }
    return {old: standard[old] or new for old, new in names_by_reference(matches).items()}


def describe_names(names: Mapping[str, str]) -> list[str]:
    renamed = (f'"{old}" as "{new}"' for old, new in names.items() if new and new != old)
    left_out = (f'"{old}"' for old, new in names.items() if not new)
    parts = {"Matched": listed(renamed, 200), "Left out": listed(left_out, 50)}
    return [f"{fate} {text}." for fate, text in parts.items() if text]


def split_products(rows: Sequence[Row]) -> tuple[set[str], list[str]]:
    """A file with Parotid_L and Parotid_L_AI holds two sources. Gives the new ones, and notes."""
    marked: dict[tuple[str, str], list[Row]] = defaultdict(list)
    marks: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for row in (row for row in rows if row["structure"] and row["label"]):
        mark = product_mark(row["structure"]).upper()
        marked[row["source"], mark].append(row)
        marks[row["source"], row["file"], meaning_key(row["structure"])].add(mark)
    twice: dict[tuple[str, str], set[str]] = defaultdict(set)
    for (source, _, key), every in marks.items():
        for mark in every - {""} if len(every) > 1 else ():
            twice[source, mark].add(key)
    new, notes = set(), []
    for source, mark in sorted(pair for pair, organs in twice.items() if len(organs) > 1):
        name = product_mark(marked[source, mark][0]["structure"])
        name = f"{source} {name}" if any(row["source"] == name for row in rows) else name
        for row in marked[source, mark]:
            row["source"] = name
        new.add(name)
        notes.append(f'The files of "{source}" hold another source, "{name}", by their names.')
    return new, notes


def set_extras_apart(rows: Sequence[Row]) -> list[str]:
    """Of a source's Cord and SpinalCord in one case, the name nearer to TG-263's is the organ."""
    masks = [row for row in rows if row["structure"]]
    meanings = _meanings(masks)
    extras = set()
    for (case, source, key), same in _side_by_side(masks, meanings).items():
        if any(meanings[name].organ for name in same):
            best = max(same, key=lambda name: SequenceMatcher(None, name, key).ratio())
            extras |= {(case, source, name) for name in same if name != best}
    for row in masks:
        if (row["case"], row["source"], row["structure"]) in extras:
            row["structure"] = row["structure"][: MAX_NAME_LENGTH - len(EXTRA)] + EXTRA
    names = listed(sorted({f'"{name}" by {source}' for _, source, name in extras}))
    note = f"Kept apart, since the same source has another outline of that organ: {names}."
    return [note] if extras else []


def _meanings(masks: Sequence[Row]) -> dict[str, Meaning]:
    names: dict[str, list[str]] = defaultdict(list)
    extras = {}
    for source, name in dict.fromkeys((row.get("source", ""), row["structure"]) for row in masks):
        if name.endswith(EXTRA):
            extras[name] = Meaning(f" {name}", None, False)
        else:
            names[source].append(name)
    return meanings_of(names) | extras


def _side_by_side(
    masks: Sequence[Row], meanings: dict[str, Meaning]
) -> dict[tuple[str, str, str], list[str]]:
    names: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for row in masks:
        key = meanings[row["structure"]].key
        names[row.get("case", ""), row.get("source", ""), key].add(row["structure"])
    return {place: sorted(same) for place, same in names.items() if len(same) > 1}
