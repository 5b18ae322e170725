"""What it cost readers to mend outlines, against outlining from scratch, and what foretells it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import exp

import numpy as np
import pandas as pd

from analysis.statistics.concordance import Sample, concordances
from analysis.statistics.inputs import Dataset
from analysis.statistics.intervals import UNBOUNDED, Limits, of_share
from analysis.statistics.jackknife import (
    FEW_PATIENTS,
    MIN_PATIENTS,
    Estimate,
    Floats,
    Ints,
    patient_groups,
    undefined,
)
from analysis.statistics.quartiles import Quartiles, quartiles
from analysis.statistics.random_readers import Design
from analysis.statistics.ranking import usual_metrics

CORRECTED, ACCEPTED, SCRATCH = "corrected", "accepted", "from scratch"
_CHANGES = {"added_path_length_mm": "Added path length", "surface_dice": "Surface Dice"}


@dataclass(frozen=True)
class Cost:
    """A structure or a source of None stands for all of them.

    Outlines that were accepted as they were count in `seconds` and `seconds_saved`, at no time.
    The changes and the agreement are of the corrected ones alone.
    """

    structure: str | None
    source: str | None
    outlines: int
    corrected: int
    seconds: Estimate
    seconds_saved: Estimate
    added_path_length_mm: Estimate
    surface_dice: Estimate
    dice_between_readers: Quartiles | None


@dataclass(frozen=True)
class Predictor:
    label: str
    tau: Estimate


@dataclass(frozen=True)
class CorrectionResults:
    costs: list[Cost]
    seconds_from_scratch: dict[str, Estimate]  # by structure
    seconds_by_grade: dict[str, Estimate]  # of the corrected outlines, worst grade first
    predictors: list[Predictor]  # of a corrected outline's time, strongest first
    owed: int


def correction_results(data: Dataset) -> CorrectionResults | None:
    if data.corrections is None or data.corrections.table.empty:
        return None
    table = data.corrections.table
    scratch, given = table[table["outcome"] == SCRATCH], table[table["outcome"] != SCRATCH]
    corrected = given[given["outcome"] == CORRECTED]
    graded = (corrected[corrected["rating"] == grade] for grade in _grades(data))
    return CorrectionResults(
        [_cost(*part, scratch) for part in _parts(given, data.facts.sources_hidden)],
        {str(name): _mean(rows, "seconds") for name, rows in scratch.groupby("structure")},
        {rows["rating"].iloc[0]: _mean(rows, "seconds") for rows in graded if len(rows)},
        _predictors(corrected, data),
        data.corrections.owed,
    )


def _grades(data: Dataset) -> list[str]:
    return list(data.scale.worst_first) if data.scale else []


def _parts(
    given: pd.DataFrame, sources_hidden: bool
) -> Iterator[tuple[str | None, str | None, pd.DataFrame]]:
    for source, rows in (given.assign(source="") if sources_hidden else given).groupby("source"):
        if rows["structure"].nunique() > 1:
            yield None, str(source) or None, rows
        for structure, part in rows.groupby("structure"):
            yield str(structure), str(source) or None, part


def _cost(
    structure: str | None, source: str | None, rows: pd.DataFrame, scratch: pd.DataFrame
) -> Cost:
    corrected = rows[rows["outcome"] == CORRECTED]
    return Cost(
        structure,
        source,
        len(rows),
        len(corrected),
        _mean(rows, "seconds"),
        _saved(rows, scratch),
        _mean(corrected, "added_path_length_mm"),
        _mean(corrected, "surface_dice", of_share),
        quartiles(corrected["dice_with_others"].dropna().to_numpy(float)),
    )


def _codes(column: "pd.Series[str]") -> Ints:
    return np.asarray(pd.factorize(column, sort=True)[0], np.int64)


def _design(rows: pd.DataFrame, weights: Floats | None = None) -> Design:
    return Design(_codes(rows["reader"]), _codes(rows["patient"]), weights)


def _skewed(value: float, reach: float) -> tuple[float, float]:
    """Symmetric on the log scale: a few outlines take far longer than the rest."""
    factor = exp(min(reach / value, 50)) if value > 0 else 1
    return value / factor, value * factor


def _mean(rows: pd.DataFrame, column: str, limits: Limits = _skewed) -> Estimate:
    rows = rows[np.isfinite(rows[column])]
    if rows.empty:
        return undefined("no outline was corrected")
    return _design(rows).mean(rows[column].to_numpy(float)).estimate(limits)


def _saved(given: pd.DataFrame, scratch: pd.DataFrame) -> Estimate:
    """The mean time from scratch less the mean time to mend, averaged over the structures.

    The two are of different cases. Each row is replaced by its pull on that difference, whose mean
    then has the difference's variance over readers and patients.
    """
    rows = pd.concat([scratch.assign(sign=1.0), given.assign(sign=-1.0)], ignore_index=True)
    rows = rows[rows.groupby("structure")["sign"].transform("nunique") == 2]
    if rows.empty:
        return undefined("nothing of this was outlined from scratch")
    arms = rows.groupby(["structure", "sign"])["seconds"]
    means, sizes = arms.transform("mean"), arms.transform("size")
    saved = float((rows["sign"] * means / sizes).sum() / rows["structure"].nunique())
    if sizes.min() < 2 or rows.groupby("sign")["patient"].nunique().min() < MIN_PATIENTS:
        return Estimate(saved, n=len(rows), note=FEW_PATIENTS)
    pulls = 2 * rows["sign"] * (rows["seconds"] - means) * np.sqrt(sizes / (sizes - 1))
    mean = _design(rows, 1 / sizes.to_numpy(float)).mean(saved + pulls.to_numpy(float))
    # The smaller arm's patients are all that the spread of its times is known from.
    most = int(rows.groupby("sign")["patient"].nunique().min()) - 1
    capped = [replace(e, freedom=min(e.freedom, most)) for e in (mean.fixed, *mean.random)]
    return replace(mean, fixed=capped[0], random=tuple(capped[1:])).estimate(UNBOUNDED)


def _predictors(corrected: pd.DataFrame, data: Dataset) -> list[Predictor]:
    """Within structures, since a large organ takes long however good its outline is."""
    if corrected.empty:
        return []
    levels = {grade: float(level) for level, grade in enumerate(_grades(data))}
    columns: dict[str, Floats] = {}
    columns["The reader's grade"] = np.asarray(corrected["rating"].map(levels), np.float64)
    for name, label in _CHANGES.items():
        columns[f"{label}, against the correction"] = np.asarray(corrected[name], np.float64)
    if len(data.metrics) and not data.facts.metrics_would_unblind:
        values = data.metrics.set_index("item").reindex(corrected["item"])
        metrics = {str(name): column.to_numpy(float) for name, column in values.items()}
        columns |= {data.describe(n).label: v for n, v in usual_metrics(data, metrics).items()}
    groups, structures = (
        patient_groups(_codes(corrected["patient"])),
        _codes(corrected["structure"]),
    )
    seconds = np.asarray(corrected["seconds"], np.float64)
    samples = [Sample(column, seconds, groups, structures) for column in columns.values()]
    counted = zip(columns, concordances(samples, int(groups.max()) + 1), strict=True)
    found = [Predictor(label, pairs.tau(label, "the time")) for label, pairs in counted]
    defined = (predictor for predictor in found if predictor.tau.value is not None)
    return sorted(defined, key=lambda predictor: -abs(predictor.tau.value or 0))
