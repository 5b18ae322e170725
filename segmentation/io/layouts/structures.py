"""Mapping label values and names to a study's structures."""

from collections import Counter
from collections.abc import Mapping, Sequence

from segmentation.io.masks import label_values

Row = dict[str, str]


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
