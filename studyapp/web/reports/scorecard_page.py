"""What the Scorecard tab shows for one measure and one group of cases."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from analysis.report.charts.drawing import Link, Selection
from analysis.report.html import fragment
from analysis.report.scorecard.compose import compose_measure
from analysis.scorecard.inputs import USUAL_MEASURES
from analysis.scorecard.results import Scorecard
from studyapp.models import Study
from studyapp.queries.reports.scorecard import stored_measures
from studyapp.services.reports.scorecards import study_scorecard
from studyapp.standalone.descriptions import describe

MOST_CASES_LISTED = 500


def page_context(study: Study, measure: str, cases: str) -> dict[str, Any]:
    """A choice that makes no sense, as from an old bookmark, gives way to the default."""
    stored = stored_measures(study)
    measures = [*USUAL_MEASURES, *[measure] * (measure in stored and measure not in USUAL_MEASURES)]
    card = study_scorecard(study, measures, detailed=False)
    groups = _groups(card)
    chosen = next((named for choices in groups.values() if (named := choices.get(cases))), None)
    if chosen:
        card = Scorecard(card.grid.of_cases(chosen[1]))
    shown = list(card.grid.measures)
    measure = measure if measure in shown else shown[0]
    return {
        "body": fragment(compose_measure(card, measure), _link(study, card)),
        "measure": measure,
        "usual": [(name, describe(name).label) for name in shown if name in USUAL_MEASURES],
        "measures": [(name, describe(name).label) for name in stored],
        "cases": cases if chosen else "",
        "groups": {
            heading: [(key, label) for key, (label, _) in choices.items()]
            for heading, choices in groups.items()
        },
    }


def _groups(card: Scorecard) -> dict[str, dict[str, tuple[str, list[str]]]]:
    """Under each heading of the menu, by their key: a label and its cases."""
    groups: dict[str, dict[str, tuple[str, list[str]]]] = defaultdict(dict)
    for attribute, value, cases in card.grid.by_attribute():
        groups[f"By {attribute}"][f"{attribute}={value}"] = f"{attribute}: {value}", cases
    if 1 < len(card.grid.cases) <= MOST_CASES_LISTED:
        groups["One case"] = {f"={case.name}": (case.name, [case.name]) for case in card.grid.cases}
    return groups


def _link(study: Study, card: Scorecard) -> Link:
    """A cell leads to its worst case among those on the page."""
    url = reverse("case-viewer", args=[study.pk])
    worst = {
        (one.structure, one.source, name): spread.worst_case
        for one in card.summaries
        for name, spread in one.measures.items()
        if spread and spread.worst_case
    }

    def link(selection: Selection) -> str:
        chosen = {key: values[0] for key, values in selection.items()}
        cell = chosen.get("structure"), chosen.get("source", ""), chosen.get("measure", "")
        return f"{url}?{urlencode(({'case': worst[cell]} if cell in worst else {}) | chosen)}"

    return link
