"""What an analysis takes. A study and a user's file both arrive as a `Dataset`.

An *item* is what one rating is about: one segmentation, or two in a comparison. Ids are text, and
are printed as they are, so they must be pseudonyms and must not name the source.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.scorecard.inputs import Measurements
from analysis.statistics.metric_info import MetricInfo
from analysis.statistics.scale import Scale

KINDS = ("main", "repeat", "practice", "routed", "filler")
SYNTHETIC = "Synthetic images and ratings."
UNFINISHED = "Unfinished study."

# These descriptions are also the bundle's data dictionary. Other columns are not exported.
READING_COLUMNS = {
    "item": "What was rated. Required.",
    "reader": "The reader's pseudonym. Required.",
    "case": "The visit or lesion. The item, if not given.",
    "patient": "The patient's pseudonym; intervals leave out patients. The case, if not given.",
    "structure": "The anatomical structure.",
    "case_set": "The case set through which this reader got the item.",
    "specialty": "The reader's specialty.",
    "kind": "main (a first read; the default), repeat, practice, routed (an extra reading of a "
    "doubtful item) or filler (an extra reading that hid which items were routed).",
    "sitting": "The number of the reader's sitting.",
    "screen": "Structures that a reader saw together share this.",
    "rest": "True if the reader gave this answer to all remaining structures of a screen at once.",
    "revision": "The number of the submission that stands, from 1.",
    "seconds": "Time spent on the reading, in seconds.",
    "submitted_at": "When the reading was first submitted, in UTC.",
}
RATING_COLUMNS = READING_COLUMNS | {
    "source": "Who or what drew the segmentation.",
    "rating": "A grade of the scale. Empty if the reader could not assess the item. Required.",
    "guess": "Who the reader thought drew the segmentation: person or model. If it was asked once "
    "for a screen, it stands with one of the screen's ratings.",
}
COMPARISON_COLUMNS = READING_COLUMNS | {
    "left": "The source shown on the left. Required.",
    "right": "The source shown on the right. Required.",
    "choice": "left, right or tie. Empty if the reader could not assess the item. Required.",
}
ANSWER_COLUMNS = {
    "item": "What was rated.",
    "reader": "The reader's pseudonym.",
    "kind": "The kind of reading, as in the ratings.",
    "question": "A further question's prompt.",
    "answer": "The option chosen (one row for each option), or the text typed.",
    "free_text": "True for typed text, which is exported and not counted.",
    "number": "The answer to a question that takes a number.",
    "per_screen": "True if the answer is about the item's whole screen.",
}
OPTIONAL_ANSWER_COLUMNS = ("number", "per_screen")
# The question under which `answers` lists the structures that a reader missed on a screen.
SAID_MISSING = "Said to be missing:"
ABSENT_COLUMNS = {
    "case": "The visit or lesion.",
    "patient": "The patient's pseudonym.",
    "structure": "The anatomical structure.",
    "source": "The source that has no segmentation of it.",
    "by_design": "True if the source was not meant to draw it. Otherwise it is a failure.",
}
ATTRIBUTE_COLUMNS = {
    "case": "The visit or lesion.",
    "attribute": "Something known about the case, such as its scanner.",
    "value": "The case's value, or the range that holds it.",
}
CORRECTION_COLUMNS = {
    "item": "What was rated, as in the ratings. Empty if it was in no case set.",
    "reader": "The reader's pseudonym. Those of imported corrections start with E.",
    "case": "The visit or lesion.",
    "patient": "The patient's pseudonym.",
    "structure": "The anatomical structure.",
    "source": "Who or what drew the original. Empty for an outline from scratch.",
    "rating": "The grade that the reader gave before correcting.",
    "outcome": "corrected, accepted (its grade asked for no correction) or from scratch.",
    "seconds": "Active editing time. 0 for an accepted outline.",
    "added_path_length_mm": "The length of the correction's contour that the original lacks.",
    "surface_dice": "Between the original and the correction, at the structure's tolerance.",
    "dice_with_others": "The mean Dice with other readers' corrections of the same outline.",
}


@dataclass(frozen=True, eq=False)
class Corrections:
    table: pd.DataFrame  # CORRECTION_COLUMNS
    owed: int = 0  # first reads whose grade asks for a correction that has not been saved
    # By structure and source: how many corrections, and their mean map of changes, in three views.
    maps: Mapping[tuple[str, str | None], tuple[int, NDArray[np.float64]]] = field(
        default_factory=dict
    )


@dataclass(frozen=True)
class ColumnRecord:
    place: str  # as a spreadsheet shows it: "B", or "C to J"
    heading: str
    use: str  # "Case", "One reader each", "Not used: other data"


@dataclass(frozen=True)
class TableRecord:
    """How a table from a user was read. It is published with the report."""

    content: str  # "ratings" or "metrics"
    sentences: tuple[str, ...]
    columns: tuple[ColumnRecord, ...]


@dataclass(frozen=True)
class Facts:
    """What the tables cannot tell. The report states only what is given here."""

    title: str = "Rating study"
    software: str = "SegPanel"  # with its version
    synthetic: bool = False  # images and ratings are simulated; every page and file says so
    finished: bool = True
    patients_known: bool = True  # False if each case merely stands for a patient
    readings_planned: int | None = None
    sources_hidden: bool = False  # before unblinding: nothing by source is computed or exported
    one_source: bool = False  # of all items, rated or not; then there is nothing to give away
    reference: str | None = None  # the source against which metrics were computed
    origins: Mapping[str, Literal["person", "model"]] = field(default_factory=dict)  # by source
    margin: float | None = None  # for non-inferiority, as a share of acceptable ratings
    seed: int | None = None
    washout_days: float | None = None  # as planned
    question: str = ""  # the prompt above the scale
    sampling: str = ""  # sentences: how cases were chosen
    procedure: str = ""  # sentences: what readers saw, blinding, order
    reader_details: Mapping[str, str] = field(default_factory=dict)  # "12 years, site A"
    exclusions: tuple[str, ...] = ()  # sentences: withdrawn readers and patients
    amendments: tuple[str, ...] = ()  # sentences, each with its date
    caveats: tuple[str, ...] = ()  # sentences for the first page
    tables: tuple[TableRecord, ...] = ()  # empty for a study
    guessed_per_screen: bool = False  # "person or model?" was asked once for a structure set
    absent_by_design: bool = False  # of a table: no segmentation that it lacks is a failure

    @property
    def metrics_would_unblind(self) -> bool:
        """Only a model has an uncertainty, and the reference has no Dice.

        So an item's metrics tell its source, and so does a count of acceptable items with a metric.
        """
        return self.sources_hidden and not self.one_source

    @property
    def stamp(self) -> str:
        """What every page, sheet, figure and data file must say."""
        return f"{SYNTHETIC * self.synthetic} {UNFINISHED * (not self.finished)}".strip()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tidy tables, with one row for each submitted reading at its latest revision.

    `metrics` has an `item` column and a column of numbers for each metric or uncertainty measure:
    NaN where there is no value, and infinity as it is. Any table may be empty.

    `absent` lists the segmentations that do not exist; one that is neither listed nor rated has not
    been read yet. If it is None, absences are inferred from the ratings.
    """

    scale: Scale | None = None  # None in a study of comparisons alone
    ratings: pd.DataFrame = field(default_factory=pd.DataFrame)  # RATING_COLUMNS
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # COMPARISON_COLUMNS
    answers: pd.DataFrame = field(default_factory=pd.DataFrame)  # ANSWER_COLUMNS
    descriptions: Mapping[str, MetricInfo] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    absent: pd.DataFrame | None = None  # ABSENT_COLUMNS
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)  # ATTRIBUTE_COLUMNS
    measurements: Measurements | None = None  # for a scorecard, of rated outlines or not
    corrections: Corrections | None = None

    def describe(self, metric: str) -> MetricInfo:
        return self.descriptions.get(metric) or MetricInfo(metric)
