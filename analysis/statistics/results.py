"""What an analysis gives, and the same as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from analysis.scorecard.results import Scorecard
from analysis.statistics.breakdowns import Breakdowns
from analysis.statistics.conduct import AnswerCount, Conduct
from analysis.statistics.corrections import CorrectionResults
from analysis.statistics.cutoffs import Cutoff
from analysis.statistics.guesses import Guesses
from analysis.statistics.inputs import Dataset
from analysis.statistics.jackknife import Estimate, Floats, undefined
from analysis.statistics.panel import Panel
from analysis.statistics.paper import PaperResults
from analysis.statistics.plain import plain
from analysis.statistics.preferences import Preferences
from analysis.statistics.ranking import Ranking
from analysis.statistics.repeats import Repeats, Routed
from analysis.statistics.sources import SourceDifference, SourceLevel
from analysis.statistics.structures import StructureMetrics
from analysis.statistics.summaries import Level, Stratum
from analysis.statistics.thresholds import Thresholds
from analysis.statistics.triage import Triage

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RatingResults:
    paper: PaperResults
    strata: list[Stratum]
    readers: dict[str, Level]
    thresholds: Thresholds | None
    thresholds_note: str  # why there are none
    ranking: Ranking
    tolerance_sweep: Ranking
    cutoffs: list[Cutoff]
    triage: Triage | None
    sources: list[SourceLevel]
    source_differences: list[SourceDifference]
    guesses: Guesses | None
    routed: Routed | None
    structures: list[StructureMetrics]
    all_sources: list[SourceLevel]  # taken together, if `sources` is empty


@dataclass(frozen=True, eq=False)
class ItemValues:
    """What figures are drawn from: the first reads, and arrays over their items."""

    panel: Panel
    metrics: Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Results:
    data: Dataset  # checked, and in order
    conduct: Conduct
    ratings: RatingResults | None  # None if no first read has a grade
    preferences: Preferences | None
    answers: list[AnswerCount]
    items: ItemValues | None
    breakdowns: Breakdowns
    scorecard: Scorecard | None = None
    corrections: CorrectionResults | None = None

    @property
    def alpha(self) -> Estimate:
        return self.ratings.paper.overall.alpha if self.ratings else undefined("no ratings")

    @property
    def ac2(self) -> Estimate:
        return self.ratings.paper.overall.ac2 if self.ratings else undefined("no ratings")

    @property
    def repeats(self) -> Repeats | None:
        if self.ratings:
            return self.ratings.paper.repeats
        return self.preferences.repeats if self.preferences else None

    def as_json(self) -> dict[str, Any]:
        """Plain values. Infinity is "inf", and what is undefined is None, with a note beside it."""
        facts = self.data.facts
        found = plain(self.ratings) or {}
        parts = {
            "alpha": self.alpha,
            "ac2": self.ac2,
            "format_version": FORMAT_VERSION,
            "title": facts.title,
            "software": facts.software,
            "synthetic": facts.synthetic,
            "finished": facts.finished,
            "sources_hidden": facts.sources_hidden,
            "reference": None if facts.sources_hidden else facts.reference,
            "tables": facts.tables,
            "scale": self.data.scale,
            "conduct": self.conduct,
            "preferences": self.preferences,
            "answers": self.answers,
            "breakdowns": self.breakdowns,
            "corrections": self.corrections,
            "scorecard": self.scorecard and self.scorecard.as_json(),
        }
        return {**plain(parts), **found.pop("paper", {}), **found}
