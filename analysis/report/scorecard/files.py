"""The scorecard's downloads."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.report.document import Section
from analysis.report.html import page
from analysis.report.pdf import pdf_bytes
from analysis.report.scorecard import FILE_NAMES, tables
from analysis.report.scorecard.compose import compose
from analysis.report.workbook import workbook_bytes
from analysis.scorecard.results import Scorecard
from analysis.statistics.inputs import SYNTHETIC
from analysis.tables import csv_bytes


def _workbook(card: Scorecard) -> bytes:
    report = compose(card)
    every = Section("cases", "Cases", tables.cases(card))
    return workbook_bytes(replace(report, supplement=[*report.supplement, every]))


def _csv(card: Scorecard, rows: list[dict[str, object]]) -> bytes:
    marks = {"notice": SYNTHETIC} if card.data.synthetic else {}
    return csv_bytes(pd.DataFrame(rows, dtype=object).assign(**marks))


_BY_ENDING: dict[str, Callable[[Scorecard], bytes]] = {
    ".pdf": lambda card: pdf_bytes(compose(card)),
    ".xlsx": _workbook,
    ".html": lambda card: page(compose(card)).encode(),
    ".json": lambda card: json.dumps(card.as_json(), indent=1, allow_nan=False).encode(),
    "-cases.csv": lambda card: _csv(card, card.flat_rows()),
    "-summary.csv": lambda card: _csv(card, card.summary_rows()),
}
FILES = {name: _BY_ENDING[name.removeprefix("scorecard")] for name in FILE_NAMES}


def write_files(card: Scorecard, folder: Path) -> None:
    """Nothing is written until every file has been made."""
    made = {name: make(card) for name, make in FILES.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in made.items():
        (folder / name).write_bytes(content)
