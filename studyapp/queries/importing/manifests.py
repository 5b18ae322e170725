"""What an import's manifest holds, read from its rows alone."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from analysis.tables import csv_bytes
from segmentation.manifest import COLUMNS, SPLITS

Cells = dict[str, str]
Rows = Sequence[tuple[int, Cells]]

NAMED = ("structure", "source", "sequence")


def columns_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys([*COLUMNS, *(column for _, cells in rows for column in cells)]))


def manifest_csv(rows: Rows) -> bytes:
    import pandas as pd

    return csv_bytes(pd.DataFrame([cells for _, cells in rows], columns=columns_of(rows)))


def names_in(rows: Rows, column: str) -> Counter[str]:
    return Counter(cells[column] for _, cells in rows if cells.get(column))


def labels_in(rows: Rows) -> Counter[tuple[str, str, str]]:
    """Rows by source, structure and label."""
    return Counter(label_key(cells) for _, cells in rows if cells.get("structure"))


def label_key(cells: Cells) -> tuple[str, str, str]:
    return cells.get("source", ""), cells.get("structure", ""), cells.get("label", "")


def cases_with_problems(rows: Rows, report: Mapping[str, Any]) -> list[str]:
    faulty = {problem["row"] for problem in report.get("problems", [])}
    return list(dict.fromkeys(cells.get("case", "") for number, cells in rows if number in faulty))


def cases_by_split(rows: Rows) -> Counter[str]:
    return Counter(min(splits) for splits in _splits_by_case(rows).values())


def in_splits(rows: Rows, wanted: Collection[str] | None) -> Rows:
    """A patient whose split is misspelt or contradictory stays in, for the check to report."""
    if wanted is None:
        return rows
    splits, unwanted = _splits_by_case(rows), set(SPLITS.values()) - set(wanted)
    return [row for row in rows if splits[row[1].get("case", "")] - unwanted]


def _splits_by_case(rows: Rows) -> dict[str, set[str]]:
    patients: dict[str, str] = {}
    for _, cells in rows:
        case = cells.get("case", "")
        patients[case] = patients.get(case) or cells.get("patient", "")
    splits: dict[str, set[str]] = defaultdict(set)
    for _, cells in rows:
        if split := cells.get("split", "").lower():
            case = cells.get("case", "")
            splits[patients[case] or case].add(SPLITS.get(split, split))
    return {case: splits[patient or case] or {""} for case, patient in patients.items()}
