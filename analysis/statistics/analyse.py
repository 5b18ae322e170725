"""The whole analysis: a dataset in, results out."""

from collections.abc import Callable
from contextlib import suppress

from analysis.scorecard.grid import NothingToScore
from analysis.scorecard.results import Scorecard, scorecard_of
from analysis.statistics.breakdowns import breakdowns
from analysis.statistics.checks import checked
from analysis.statistics.conduct import answer_counts, conduct_of
from analysis.statistics.corrections import correction_results
from analysis.statistics.cutoffs import cutoffs
from analysis.statistics.failures import expected_ratings
from analysis.statistics.guesses import guesses
from analysis.statistics.inputs import Dataset
from analysis.statistics.metric_info import UNCERTAINTY
from analysis.statistics.panel import metric_values, panel_of
from analysis.statistics.paper import CORRELATED, featured, paper_results
from analysis.statistics.preferences import preferences
from analysis.statistics.ranking import rank_metrics, tolerance_mm, usual_metrics
from analysis.statistics.repeats import routed_readings
from analysis.statistics.results import ItemValues, RatingResults, Results
from analysis.statistics.sources import source_differences, source_levels
from analysis.statistics.structures import common_tolerance, structure_metrics
from analysis.statistics.summaries import reader_levels, strata
from analysis.statistics.thresholds import reader_thresholds
from analysis.statistics.triage import triage

Progress = Callable[[int, int, str], None]


def no_progress(done: int, total: int, message: str) -> None:
    """For callers that show none."""


def analyse(data: Dataset, progress: Progress = no_progress) -> Results:
    progress(0, 5, "Checking the tables")
    data = checked(data)
    ratings, items = _analyse_ratings(data, progress)
    compared = len(data.comparisons) > len(data.ratings)
    results = Results(
        data,
        conduct_of(data.comparisons, "choice") if compared else conduct_of(data.ratings, "rating"),
        ratings,
        preferences(data.comparisons, data.facts.sources_hidden),
        answer_counts(data),
        items,
        breakdowns(data, items.panel if items else None),
        _scorecard(data),
        correction_results(data),
    )
    progress(5, 5, "Analysed")
    return results


def _scorecard(data: Dataset) -> Scorecard | None:
    """A study in which no source meets the reference has none."""
    if data.measurements and not data.facts.sources_hidden:
        with suppress(NothingToScore):
            return scorecard_of(data.measurements)
    return None


def _analyse_ratings(
    data: Dataset, progress: Progress
) -> tuple[RatingResults, ItemValues] | tuple[None, None]:
    if data.scale is None:
        return None, None
    everything = panel_of(data, data.scale)
    first = everything.where("kind", "main")
    if not len(first.item):
        return None, None
    progress(1, 5, "Measuring agreement")
    metrics = metric_values(data, first)
    paper = paper_results(data, first, everything.where("kind", "repeat"), metrics)
    progress(2, 5, "Fitting readers' thresholds")
    model = reader_thresholds(first)
    progress(3, 5, "Ranking metrics")
    sweep = {n: v for n, v in metrics.items() if tolerance_mm(n) is not None}
    measures = {n: v for n, v in metrics.items() if data.describe(n).group == UNCERTAINTY}
    ranked = {n: v for n, v in metrics.items() if n not in sweep and n not in measures}
    usual, verdict = usual_metrics(data, ranked), first.verdict
    ranking = rank_metrics(first, usual, {n: v for n, v in ranked.items() if n not in usual})
    structures = structure_metrics(first, usual, sweep)
    by_rank = {one.metric: ranked[one.metric] for one in ranking.metrics}
    if data.facts.metrics_would_unblind:
        by_rank, measures = {}, {}
    progress(4, 5, "Comparing sources")
    expected, by_source = expected_ratings(data, data.scale), "source" in first.factors
    levels = source_levels(expected, by_source=by_source)
    results = RatingResults(
        paper,
        strata(first, featured(data, metrics, CORRELATED)),
        reader_levels(first),
        None if isinstance(model, str) else model,
        model if isinstance(model, str) else "",
        ranking,
        common_tolerance(rank_metrics(first, sweep), structures),
        cutoffs(data, first, by_rank),
        triage(data, first, verdict, measures) if measures and verdict is not None else None,
        levels if by_source else [],
        source_differences(expected, data.facts) if by_source else [],
        guesses(first, data.facts.origins),
        routed_readings(first, everything.where("kind", "routed")),
        structures,
        [] if by_source else levels,
    )
    return results, ItemValues(first, metrics)
