"""The model report, in the document model and the charts of a study's report."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from analysis.report.charts.drawing import WIDTH, Drawing, shortened
from analysis.report.charts.plots import Boxes, Dots, Points, box_plots, line_plot, scatter
from analysis.report.document import Block, Cell, Figure, Report, Section, table
from analysis.report.wording import count, number
from analysis.statistics.jackknife import Floats
from segmentation.models.correlation import spearman
from segmentation.models.evaluation import (
    COMPARED_MEASURES,
    ROLES,
    Evaluation,
    comparison,
    flagging,
)
from segmentation.models.quality import PAPER_MEASURES
from segmentation.uncertainty import ERROR_REGIONS, MEASURES

_COMPARED = {
    "model": "Model",
    "structure": "Structure",
    "method": "Method",
    "loss": "Loss",
    "split": "Split",
    "cases": "Cases",
    "mean_dice": "Mean Dice",
    "median_dice": "Median Dice",
    **{f"rho_{name}": f"ρ: {MEASURES[name].label}" for name in COMPARED_MEASURES},
    "flag_sensitivity": "Flag sensitivity",
    "flag_specificity": "Flag specificity",
}
_SIZES = {
    "dice": "Dice",
    "reference_volume_ml": "Reference volume",
    "reference_surface_area_mm2": "Reference surface area",
}


def model_report(evaluations: Sequence[Evaluation], notices: Sequence[str] = ()) -> Report:
    """The models and their structures in one table, then a section on each."""
    rows = [{_COMPARED[k]: _cell(v) for k, v in row.items()} for row in comparison(evaluations)]
    caption = (
        "ρ is a measure's Spearman correlation with Dice. A dash marks what is undefined: a spread "
        "of one sample, a measure of an empty mask, a correlation of under three cases or of a "
        "constant, or a rate among no cases."
    )
    if len({frozenset(row["case"] for row in e.reported) for e in evaluations}) > 1:
        notices = [*notices, "These models were scored on different cases, so compare with care."]
    sections = [Section("scores", "Scores", table("Models", caption, rows))]
    several = len({one.structure for one in evaluations}) > 1
    sections += [
        Section(f"model-{n}", one.name + f": {one.structure}" * several, _blocks(one))
        for n, one in enumerate(evaluations, 1)
    ]
    return Report("Model report", sections, notices=notices)


def _blocks(evaluation: Evaluation) -> list[Block]:
    facts = [{"Setting": name, "Value": value} for name, value in evaluation.facts.items()]
    settings = table("Settings", "The model.", facts)
    if not (rows := evaluation.reported):
        return ["No case has a reference, so there is nothing to score.", *settings]
    columns = ["case", "dice", "predicted_dice", "flagged", *COMPARED_MEASURES[:3], *ERROR_REGIONS]
    cases = [{name: _cell(row[name]) for name in columns} for row in rows]
    return [
        *filter(None, [_summary(evaluation), evaluation.note]),
        *_charts(evaluation),
        *_regions(rows),
        *_correlations(rows),
        *_against_dice(rows),
        *_pictures(evaluation),
        *table("Cases", "Every case.", cases, detail=True),
        *settings,
    ]


def _summary(evaluation: Evaluation) -> str:
    rows, flags = evaluation.reported, flagging(evaluation)
    outside = not evaluation.splits  # so whom it learnt from is not known
    cases = "the cases that have a reference" if outside else ROLES[evaluation.role]
    text = f"Scored on {cases} (n = {len(rows)})."
    if _predicts(rows):
        found = spearman(rows, "predicted_dice", "dice", interval=True)
        text += (
            f" On them, the Spearman correlation of predicted with true Dice is {found}. The flag "
            f"is raised below a predicted Dice of {evaluation.flag_below:.3f}."
        )
    line = f"a Dice below {evaluation.acceptable_dice:g}"
    if flags.poor:
        text += f" The flag caught {flags.poor_flagged} of the {flags.poor} cases with {line}"
        others_passed = f", and passed {flags.good_passed} of the other {flags.good}."
        text += others_passed if flags.good else "."
    else:
        text += f" No case had {line}, and the flag passed {flags.good_passed} of the {flags.good}."
    if outside or evaluation.role == "validation":
        text += " The flag was calibrated on these cases, so expect a little less on new ones."
    if others := len(evaluation.rows) - len(rows):
        text += f" Cases used in making the model are left out (n = {others})."
    return text


def _predicts(rows: list[dict[str, Any]]) -> bool:
    return all(row["predicted_dice"] is not None for row in rows)


def _charts(evaluation: Evaluation) -> list[Figure]:
    rows = [row | {"rank": rank} for rank, row in enumerate(evaluation.reported, 1)]
    acceptable = evaluation.acceptable_dice
    ranked = scatter(
        _by_flag(rows, "rank", "dice"), ("Cases, worst first", "Dice"), y_line=acceptable
    )
    predicted = scatter(
        _by_flag(rows, "dice", "predicted_dice"),
        ("True Dice", "Predicted Dice"),
        x_line=acceptable,
        y_line=evaluation.flag_below,
    )
    regions = {label: Dots(_defined(rows, name), None) for name, label in ERROR_REGIONS.items()}
    curves = {
        label + f", network {n}" * (len(evaluation.curves) > 1): (
            [point["step"] for point in curve],
            [point[name] for point in curve],
        )
        for n, curve in enumerate(evaluation.curves, 1)
        for name, label in (("dice", "Validation Dice"), ("loss", "Training loss"))
    }
    figures = [Figure("dice", "Dice of each case. The line is the acceptable Dice.", ranked)]
    if _predicts(rows):
        caption = "Predicted against true Dice. The flag missed the upper left."
        figures.append(Figure("flag", caption, predicted))
    if curves:
        caption = "Training. The curve's Dice is of one pass over a few cases."
        figures.append(Figure("training", caption, line_plot(curves, ("Step", ""))))
    boxes = box_plots([Boxes("Mean uncertainty of a case", "", regions)])
    caption = "Uncertainty where the model is right and where it is wrong."
    return [*figures, Figure("uncertainty", caption, boxes)]


def _defined(rows: list[dict[str, Any]], name: str) -> Floats:
    return np.array([row[name] for row in rows if row.get(name) is not None], float)


def _regions(rows: list[dict[str, Any]]) -> list[Block]:
    labels = {"dice": "Dice", "u_labelled": "Uncertainty in the mask"}
    labels |= {name: f"Uncertainty in {label.lower()}" for name, label in ERROR_REGIONS.items()}
    found = [
        {
            "Of a case": label,
            "Mean": _cell(float(values.mean())),
            "SD": _cell(float(values.std(ddof=1)) if len(values) > 1 else None),
            "Median": _cell(float(np.median(values))),
            "Cases": count(len(values)),
        }
        for name, label in labels.items()
        if len(values := _defined(rows, name))
    ]
    return table("Uncertainty", "Dice, and mean uncertainty by kind of voxel.", found)


def _against_dice(rows: list[dict[str, Any]]) -> list[Figure]:
    """The paper's three measures."""
    return [
        Figure(
            name,
            f"{MEASURES[name].label} against Dice. Spearman correlation: "
            f"{spearman(rows, name, 'dice', interval=True)}.",
            scatter(_by_flag(rows, "dice", name), ("Dice", name)),
        )
        for name in PAPER_MEASURES
        if len(_defined(rows, name))
    ]


def _by_flag(rows: list[dict[str, Any]], x: str, y: str) -> dict[str, Points]:
    groups = {}
    for label, flagged in (("Passed", False), ("Flagged", True)):
        chosen = [row for row in rows if row["flagged"] == flagged and row[y] is not None]
        xs, ys = (np.array([row[axis] for row in chosen], float) for axis in (x, y))
        groups[label] = Points([row["case"] for row in chosen], xs, ys)
    return groups


def _correlations(rows: list[dict[str, Any]]) -> list[Block]:
    found = [
        {"Measure": measure.label, "Column": measure.name}
        | {title: _cell(spearman(rows, measure.name, size).rho) for size, title in _SIZES.items()}
        | {"Cases": count(spearman(rows, measure.name, "dice").n)}
        for measure in MEASURES.values()
        if measure.name not in ("flagged", "unfamiliar") and measure.name in rows[0]
    ]
    return table("Correlations", "Spearman correlations.", found)


def _pictures(evaluation: Evaluation) -> list[Figure]:
    if not (rows := [row for row in evaluation.reported if row["case"] in evaluation.pictures]):
        return []
    width = WIDTH / 2 - 6
    step = width / 3 + 26
    sheet = Drawing(WIDTH, step * ((len(rows) + 1) // 2))
    for index, row in enumerate(rows):
        x, y = index % 2 * (width + 12), index // 2 * step
        sheet.text(x, y + 10, shortened(f"{row['case']}: Dice {row['dice']:.2f}", width))
        png = f"data:image/png;base64,{escape(evaluation.pictures[row['case']])}"
        sheet.add("image", href=png, x=x, y=y + 20, width=width, height=width / 3)
    caption = (
        "The worst cases: the slice with most errors, the errors, and the uncertainty (brighter is "
        "less certain). True positives are green, false positives orange and false negatives blue."
    )
    return [Figure("worst-cases", caption, sheet)]


def _cell(value: Any) -> Cell | str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return count(value) if isinstance(value, int) else number(value, "{:z.3f}".format)
