"""The folder that `predict` and `uncertainty` write: masks, maps, cases.csv and the report."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.report.html import page
from analysis.tables import csv_bytes
from segmentation.errors import SegmentationError
from segmentation.io.nifti import write_nifti
from segmentation.models.cases import Case, CaseData
from segmentation.models.evaluation import Evaluation, evaluations_to_json
from segmentation.models.result import Prediction
from studyapp.standalone.model_report import model_report

REPORT_FILE = "report.html"
EVALUATION_FILE = "evaluation.json"
CASES_FILE = "cases.csv"
RESULT_FILES = (CASES_FILE, EVALUATION_FILE, REPORT_FILE)
VOLUME_FOLDERS = ("masks", "uncertainty", "entropy")


@dataclass
class Row:
    """Of cases.csv."""

    cells: dict[str, Any]
    notes: dict[str, str]  # by column
    file_notes: Sequence[str]


class Results:
    """A case that fails costs no other: the rest are written, and the error comes last."""

    def __init__(
        self,
        output: Path,
        evaluations: dict[str, Evaluation],
        inputs: Iterable[Path],
        *,
        entropy: bool,
    ) -> None:
        """`evaluations` are by structure. No file among the `inputs` is ever written over."""
        _protect(inputs, output)
        self.output, self.evaluations, self.entropy = output, evaluations, entropy
        self.rows: list[Row] = []
        self._failures: list[str] = []
        self._tried = 0
        (output / "uncertainty").mkdir(parents=True, exist_ok=True)
        for name in RESULT_FILES:  # an earlier run's would mislead
            (output / name).unlink(missing_ok=True)

    def add(self, case: Case, found: Iterable[tuple[CaseData, Prediction]]) -> None:
        self._tried += 1
        for structure in self.evaluations:
            for path in self._paths(structure, case.name):
                path.unlink(missing_ok=True)
        try:
            for data, prediction in found:
                self._write(case, data, prediction)
        except SegmentationError as error:
            self._failures.append(str(error))

    def finish(self) -> pd.DataFrame:
        table = pd.DataFrame([row.cells | {"notes": _notes(row)} for row in self.rows])
        if self.rows:
            (self.output / CASES_FILE).write_bytes(csv_bytes(table))
        if scored := [one for one in self.evaluations.values() if one.rows]:
            (self.output / EVALUATION_FILE).write_text(evaluations_to_json(scored), "utf-8")
            write_report(scored, self.output / REPORT_FILE)
        if self._failures:
            done = self._tried - len(self._failures)
            summary = f"{done} of the {self._tried} cases were segmented. These were not:"
            raise SegmentationError("\n".join([summary, *self._failures]))
        return table

    def _write(self, case: Case, data: CaseData, found: Prediction) -> None:
        volumes = filter(
            None, [found.mask, found.uncertainty, found.entropy if self.entropy else None]
        )
        for path, volume in zip(self._paths(found.structure, case.name), volumes, strict=False):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_nifti(volume, path)
        evaluation = self.evaluations[found.structure]
        known = {"case": case.name, "patient": case.patient, "structure": found.structure}
        cells = known | {"role": evaluation.role_of(case)} | found.measures
        self.rows.append(Row(cells | evaluation.add(case, data, found), found.notes, data.notes))

    def _paths(self, structure: str, case: str) -> list[Path]:
        within = _file_name(structure) if len(self.evaluations) > 1 else ""
        return [self.output / one / within / f"{_file_name(case)}.nii.gz" for one in VOLUME_FOLDERS]


def write_report(evaluations: Sequence[Evaluation], path: Path) -> None:
    path.write_text(page(model_report(evaluations)), "utf-8")


def _notes(row: Row) -> str:
    return "; ".join([*row.file_notes, *(f"{name}: {why}" for name, why in row.notes.items())])


def _file_name(name: str) -> str:
    """A name is the user's text: it must neither leave the folder nor meet another's file."""
    return re.sub(r'[%/\\:*?"<>|]|^\.(?=\.?$)', lambda found: f"%{ord(found[0]):02X}", name)


def _protect(inputs: Iterable[Path], output: Path) -> None:
    """Users keep their own outlines in folders called masks, too, listed or not."""
    written = {(output / name).resolve() for name in (*VOLUME_FOLDERS, CASES_FILE)}
    at_risk = [path for path in inputs if written & {path.resolve(), *path.resolve().parents}]
    if not (output / "uncertainty").is_dir():  # so no earlier prediction wrote these
        patterns = ("masks/*.nii.gz", "masks/*/*.nii.gz", *RESULT_FILES)
        at_risk += [path for pattern in patterns for path in output.glob(pattern)]
    if at_risk:
        raise SegmentationError(
            f"Predictions in {output} could overwrite {at_risk[0]}. Choose another folder."
        )
