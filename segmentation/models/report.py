"""The model report: one HTML page that needs no other file and runs no script."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from statistics import fmean, median
from typing import Any

from segmentation.models import charts
from segmentation.models.evaluation import ROLES, Evaluation, flagging, spearman
from segmentation.models.pictures import COLOURS
from segmentation.uncertainty import ERROR_REGIONS, MEASURES

COMPARED_MEASURES = ("u_labelled", "volume_dispersion", "pairwise_dice", "predicted_dice")
_SIZES = {
    "dice": "Dice",
    "reference_volume_ml": "Reference volume",
    "reference_surface_area_mm2": "Reference surface area",
}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 76rem;
  margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #ccc }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .5rem; font-size: 14px; border-bottom: 1px solid #ddd; text-align: left }
figure { margin: 0 } figcaption { color: #444 } img { width: 100% }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
  gap: 1.5rem }
.wide { overflow-x: auto } .note { background: #fff4d6; padding: .5rem 1rem }
"""


def comparison(evaluations: Sequence[Evaluation]) -> list[dict[str, Any]]:
    """A row for each model. An undefined figure is None."""
    table = []
    for evaluation in evaluations:
        rows, flags = evaluation.reported, flagging(evaluation)
        dices = [row["dice"] for row in rows]
        table.append(
            {
                "model": evaluation.name,
                "method": evaluation.facts["Method"],
                "loss": evaluation.facts["Loss"],
                "split": evaluation.role,
                "cases": len(rows),
                "mean_dice": fmean(dices) if dices else None,
                "median_dice": median(dices) if dices else None,
                **{f"rho_{name}": spearman(rows, name, "dice").rho for name in COMPARED_MEASURES},
                "flag_sensitivity": flags.sensitivity,
                "flag_specificity": flags.specificity,
            }
        )
    return table


def report_html(evaluations: Sequence[Evaluation], *, back_url: str = "") -> str:
    """The models in one table, then a section on each."""
    back = f'<nav><a href="{escape(back_url)}">Back to the models</a></nav>' if back_url else ""
    headings = ["Model", "Method", "Loss", "Split", "Cases", "Mean Dice", "Median Dice"]
    headings += [f"ρ: {MEASURES[name].label}" for name in COMPARED_MEASURES]
    headings += ["Flag sensitivity", "Flag specificity"]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Model report</title><style>{_STYLE}</style>{back}<main><h1>Model report</h1>",
        _table(headings, (row.values() for row in comparison(evaluations))),
        "<p>ρ is a measure's Spearman correlation with Dice. "
        "A dash marks what is undefined: a spread of one "
        "sample, a measure of an empty mask, a correlation of under three cases or of a constant, "
        "or a rate among no cases.</p>",
    ]
    if len({frozenset(row["case"] for row in e.reported) for e in evaluations}) > 1:
        parts.append(_note("These models were scored on different cases, so compare with care."))
    return "\n".join([*parts, *map(_section, evaluations), "</main></html>"])


def _section(evaluation: Evaluation) -> str:
    parts = [f"<h2>{escape(evaluation.name)}</h2>"]
    if rows := evaluation.reported:
        parts += [
            f"<p>{_summary(evaluation)}</p>",
            _note(evaluation.note),
            _charts(evaluation),
            "<h3>Spearman correlations</h3>",
            _correlations(rows),
            _pictures(evaluation),
            "<details><summary>Every case</summary>",
            _cases(rows),
            "</details>",
        ]
    else:
        parts.append("<p>No case has a reference, so there is nothing to score.</p>")
    parts += ["<h3>The model</h3>", _table(["Setting", "Value"], evaluation.facts.items())]
    return "\n".join(parts)


def _summary(evaluation: Evaluation) -> str:
    rows, flags = evaluation.reported, flagging(evaluation)
    text = (
        f"Scored on {ROLES[evaluation.role]} (n = {len(rows)}). The flag is raised below a "
        f"predicted Dice of {evaluation.flag_below:.3f}."
    )
    line = f"a Dice below {evaluation.acceptable_dice:g}"
    if flags.poor:
        text += f" It caught {flags.poor_flagged} of the {flags.poor} cases with {line}"
        others_passed = f", and passed {flags.good_passed} of the other {flags.good}."
        text += others_passed if flags.good else "."
    else:
        text += f" No case had {line}, and it passed {flags.good_passed} of the {flags.good}."
    if evaluation.role == "validation":
        text += " The flag was calibrated on these cases, so expect a little less on new ones."
    if others := len(evaluation.rows) - len(rows):
        text += f" Cases used in making the model are left out (n = {others})."
    return text


def _charts(evaluation: Evaluation) -> str:
    figures = (
        (charts.dice_per_case, "Dice of each case. The line is the acceptable Dice."),
        (
            charts.predicted_against_true,
            "Predicted against true Dice. The flag missed the upper left.",
        ),
        (
            charts.uncertainty_by_region,
            "Uncertainty where the model is right and where it is wrong.",
        ),
        (charts.training_curves, "Training. The curve's Dice is of one pass over a few cases."),
    )
    return _grid(
        _figure("svg+xml", base64.b64encode(charts.chart(draw, evaluation)).decode(), caption)
        for draw, caption in figures
    )


def _correlations(rows: list[dict[str, Any]]) -> str:
    table = []
    for measure in MEASURES.values():
        if measure.name != "flagged":
            found = [spearman(rows, measure.name, size) for size in _SIZES]
            table.append([measure.label, measure.name, *(c.rho for c in found), found[0].n])
    return _table(["Measure", "Column", *_SIZES.values(), "Cases"], table)


def _pictures(evaluation: Evaluation) -> str:
    figures = [
        _figure("png", evaluation.pictures[row["case"]], f"{row['case']}: Dice {row['dice']:.2f}")
        for row in evaluation.reported
        if row["case"] in evaluation.pictures
    ]
    key = " ".join(
        f'<span style="color: rgb{colour}">■</span> {label}'
        for colour, label in zip(COLOURS, ERROR_REGIONS.values(), strict=True)
    )
    if not figures:
        return ""
    return (
        "<h3>The worst cases</h3><p>The slice with most errors, the errors, and the uncertainty "
        f"(brighter is less certain). {key}</p>{_grid(figures)}"
    )


def _cases(rows: list[dict[str, Any]]) -> str:
    names = ["case", "dice", "predicted_dice", "flagged", *COMPARED_MEASURES[:3], *ERROR_REGIONS]
    return _table(names, ([row[name] for name in names] for row in rows))


def _table(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td>{_cell(v)}</td>' for v in row)}</tr>" for row in rows)
    return f'<div class="wide" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'


def _cell(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3f}" if isinstance(value, float) else escape(str(value))


def _figure(kind: str, content: str, caption: str) -> str:
    image = f'<img src="data:image/{kind};base64,{escape(content)}" alt="{escape(caption)}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"


def _grid(figures: Iterable[str]) -> str:
    return f'<div class="grid">{"".join(figures)}</div>'


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>' if text else ""
