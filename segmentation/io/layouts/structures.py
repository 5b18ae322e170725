"""Mapping label values and differently spelt names to a study's structures."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from segmentation.io.masks import label_values

Row = dict[str, str]

_SIDES = {"l": "left", "lt": "left", "left": "left", "r": "right", "rt": "right", "right": "right"}
_SPELLINGS = {"tumour": "tumor", "oesophag": "esophag", "oedema": "edema", "haem": "hem"}
# A hyphen subtracts before a number or a target, or where words are parted in another way.
_MINUS = re.compile(
    r"-\s*([0-9]|[gcpi]tv)|[gcpi]tv\w*\s*-|^-|-$|[_\s].*-(?!\s*(l|r|lt|rt|left|right)$)"
)


def map_structures(rows: Sequence[Row], names: Mapping[str, str]) -> list[Row]:
    """Rename structures; "" leaves one out. Labels of one file that get one name are united."""
    mapped: list[Row] = []
    masks: dict[tuple[str, ...], Row] = {}
    for row in map(dict, rows):
        if row.get("structure"):
            row["structure"] = names.get(row["structure"], row["structure"]).strip()
            if not row["structure"]:
                continue
            key = tuple(row.get(column, "") for column in ("case", "source", "structure", "file"))
            if (first := masks.setdefault(key, row)) is not row:
                first["label"] = _united(first.get("label", ""), row.get("label", ""))
                continue
        mapped.append(row)
    return mapped


def common_spellings(rows: Sequence[Row], reference: str) -> dict[str, str]:
    """For other spellings of a structure, the reference's or most common: Lung_L for "left lung".

    Spellings that one source uses side by side in a case are different structures.
    """
    counts = Counter(row["structure"] for row in rows if row["structure"])
    used: dict[tuple[str, str, str], str] = {}
    distinct = set()
    for row in rows:
        key = spelling_key(row["structure"])
        if used.setdefault((row["case"], row["source"], key), row["structure"]) != row["structure"]:
            distinct.add(key)
    usual: dict[str, str] = {}
    preferred = {row["structure"] for row in rows if row["source"] == reference}
    for name in sorted(counts, key=lambda name: (name not in preferred, -counts[name])):
        usual.setdefault(spelling_key(name), name)
    keys = {name: spelling_key(name) for name in counts}
    return {n: usual[key] for n, key in keys.items() if usual[key] != n and key not in distinct}


def spelling_key(name: str) -> str:
    """Equal for two spellings of one name. Signs and numbers count: PTV+3 is not PTV-3."""
    name = name.casefold()
    if not _MINUS.search(name):
        name = name.replace("-", " ")
    parts = re.findall(r"[^\W_]+(?:(?<=\d)[.,]\d+)*|[^\w\s.,()\[\]]", name)
    rest = [word for word in parts if word not in _SIDES]
    if not any(character.isalpha() for word in rest for character in word):  # L 1 is a vertebra
        rest = parts
    key = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(rest))
    for british, american in _SPELLINGS.items():
        key = key.replace(british, american)
    return " ".join([key, *(_SIDES[word] for word in parts if word not in rest)])


def structures_of(values: Sequence[int], known: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The label of each known structure that a label map with these values can only mean."""
    if len(known) == 1 and (len(values) <= 1 or not any(known.values())):
        return dict.fromkeys(known, "")
    fitting = {
        name: [label for label in labels if set(label_values(label) or ()) <= set(values)]
        for name, labels in known.items()
    }
    uses = Counter(label for labels in fitting.values() for label in labels)
    return {
        name: labels[0]
        for name, labels in fitting.items()
        if len(labels) == 1 and uses[labels[0]] == 1
    }


def _united(a: str, b: str) -> str:
    if not a or not b:
        return ""
    if (first := label_values(a)) and (second := label_values(b)):
        return " ".join(map(str, sorted({*first, *second})))
    return f"{a}|{b}"
