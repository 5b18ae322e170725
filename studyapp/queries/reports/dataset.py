"""A study as the tidy tables that the analysis takes, with pseudonyms for all names."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Count, QuerySet
from django.db.models.expressions import Combinable

from analysis.statistics.inputs import ANSWER_COLUMNS, ATTRIBUTE_COLUMNS, SAID_MISSING, Dataset
from studyapp.batches import in_groups
from studyapp.models import Answer, CaseSet, MetricValue, Question, Reading, Study, Submission
from studyapp.queries.reading.sittings import screen_through
from studyapp.queries.reports.absences import Absence, absences
from studyapp.queries.reports.attributes import grouped_attributes
from studyapp.queries.reports.facts import facts_of
from studyapp.queries.reports.pseudonyms import case_pseudonym, item_pseudonym, patient_pseudonym
from studyapp.queries.reports.ratings import (
    counted_readers,
    counted_stimuli,
    latest_submissions,
    scale_of,
)
from studyapp.queries.reports.scorecard import published_measurements
from studyapp.queries.reports.screens import with_screens
from studyapp.standalone.descriptions import DESCRIPTIONS

_KINDS = {"practice": "practice", "main": "main", "extra": "routed", "filler": "filler"}
# On SQLite a read holds up every reader's save, so the large tables are read in pieces.
_ROWS_A_READ, _METRICS_EACH = 2500, 50
_CHOICES = {-1: "left", 0: "tie", 1: "right"}
_GUESSES = {0: "person", 1: "model"}
_SCREEN = screen_through("reading__")


def dataset_of(study: Study, *, with_metrics: bool = True) -> Dataset:
    questions = list(study.questions.prefetch_related("options"))
    # Before the answers, so that theirs are among them.
    about_screens = _about_screens(study)
    readings, answers = _readings(study)
    answers = answers.merge(_options(questions), how="left", on="option")
    if study.protocol.structure_sets:
        readings, answers = with_screens(readings, answers, about_screens, questions)
    else:
        readings = readings.drop(columns=["screen", "rest"])
    shared: dict[str, Any] = {
        "answers": _further(questions, readings, answers),
        "descriptions": DESCRIPTIONS,
        "facts": facts_of(study),
        "absent": _with_pseudonyms(pd.DataFrame(absences(study), columns=Absence._fields)),
        "attributes": _with_pseudonyms(
            pd.DataFrame(grouped_attributes(study), columns=list(ATTRIBUTE_COLUMNS))
        ),
    }
    if with_metrics and study.reference and not shared["facts"].sources_hidden:
        shared["measurements"] = published_measurements(study)
    chosen = _chosen(questions[0], readings, answers)
    if study.kind == Study.Kind.COMPARISON:
        comparisons = readings.assign(
            left=readings["other"].where(readings["swapped"], readings["source"]),
            right=readings["source"].where(readings["swapped"], readings["other"]),
            choice=chosen.map(_CHOICES),
        )
        return Dataset(comparisons=comparisons, **shared)
    scale = scale_of(questions[0])
    ratings = readings.assign(rating=chosen.map({int(value): value for value in scale.values}))
    for question in questions:
        if question.kind == Question.Kind.ORIGIN:
            ratings["guess"] = _chosen(question, readings, answers).map(_GUESSES)
    return Dataset(scale, ratings, _metrics(study) if with_metrics else pd.DataFrame(), **shared)


def _frame(reads: Iterable[QuerySet[Any]], **columns: str | Combinable) -> pd.DataFrame:
    rows = [row for read in reads for row in read.values_list(*columns.values())]
    return pd.DataFrame(rows, columns=list(columns))


def _about_screens(study: Study) -> pd.DataFrame:
    given = Submission.objects.filter(about_screen=True, reading__reader__study=study)
    return _frame(
        [given] * study.protocol.structure_sets,
        submission="id",
        reader_id="reading__reader",
        screen=_SCREEN,
        missing="missing",
    )


def _readings(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each counted reading at its latest revision, and the answers of those revisions."""
    batches = _batches(study)
    readings = _frame(
        [latest_submissions().filter(reading__reader__in=readers) for readers in batches],
        submission="id",
        reader_id="reading__reader",
        stimulus="reading__stimulus",
        phase="reading__phase",
        repeat="reading__repeat",
        sitting="reading__sitting",
        swapped="reading__swapped",
        screen=_SCREEN,
        rest="rest",
        cannot_assess="cannot_assess",
        revision="revision",
        seconds="active_seconds",
        submitted_at="reading__answered_at",
        comment="comment",
    )
    # Of every revision, so that a revision that lands between the two reads loses nothing.
    answers = _frame(
        [Answer.objects.filter(submission__reading__reader__in=readers) for readers in batches],
        submission="submission",
        question="question",
        option="option",
        text="text",
        number="number",
    )
    readers = _frame(
        [study.readers.all()], reader_id="id", reader="pseudonym", specialty="specialty"
    )
    readings = readings.merge(readers, on="reader_id").merge(_items(study), on="stimulus")
    readings["kind"] = readings["phase"].map(_KINDS).mask(readings["repeat"].astype(bool), "repeat")
    main = readings[readings["phase"] == Reading.Phase.MAIN]
    readings["case_set"] = readings["submission"].map(_case_sets(study, main)).astype(object)
    return readings.astype({"swapped": bool}), answers.astype({"option": float, "number": float})


def _batches(study: Study) -> list[list[int]]:
    """The counted readers, in groups that have few readings between them."""
    readers = counted_readers(study).annotate(count=Count("readings")).order_by("id")
    counts = dict(readers.values_list("id", "count"))
    return list(in_groups(counts, _ROWS_A_READ // max([1, *counts.values()])))


def _case_sets(study: Study, readings: pd.DataFrame) -> "pd.Series[Any]":
    """By submission, the first of its reader's sets that holds its stimulus."""
    held = _frame(
        [CaseSet.stimuli.through.objects.filter(caseset__study=study)],
        set_id="caseset",
        stimulus="stimulus",
        case_set="caseset__name",
    )
    given = _frame([study.case_sets.exclude(readers=None)], set_id="id", reader_id="readers")
    found = readings[["submission", "reader_id", "stimulus"]].merge(held).merge(given)
    return (
        found.sort_values("set_id").drop_duplicates("submission").set_index("submission").case_set
    )


def _items(study: Study) -> pd.DataFrame:
    items = _frame(
        [counted_stimuli(study)],
        stimulus="id",
        case="segmentation__case",
        patient="segmentation__case__patient",
        structure="segmentation__structure__name",
        source="segmentation__source__name",
        other="other__source__name",
    )
    return _with_pseudonyms(items.assign(item=items["stimulus"]))


def _with_pseudonyms(table: pd.DataFrame) -> pd.DataFrame:
    names = {"item": item_pseudonym, "case": case_pseudonym, "patient": patient_pseudonym}
    return table.assign(
        **{key: table[key].map(name) for key, name in names.items() if key in table}
    )


def _options(questions: list[Question]) -> pd.DataFrame:
    rows = [(o.pk, o.value, o.label) for question in questions for o in question.options.all()]
    return pd.DataFrame(rows, columns=["option", "value", "label"]).astype({"option": float})


def _chosen(question: Question, readings: pd.DataFrame, answers: pd.DataFrame) -> "pd.Series[Any]":
    """For each reading, the value of the one option chosen; NaN for none."""
    values = answers[answers["question"] == question.pk].set_index("submission")["value"]
    return readings["submission"].map(values)


def _further(
    questions: list[Question], readings: pd.DataFrame, answers: pd.DataFrame
) -> pd.DataFrame:
    prompts = {question.pk: question.prompt for question in questions[1:]}
    given = answers[answers["question"].isin(prompts)].merge(readings, on="submission")
    typed = given["number"].map("{:g}".format).where(given["number"].notna(), given["text"])
    given = given.assign(
        question=given["question"].map(prompts),
        answer=given["label"].where(given["option"].notna(), typed),
        free_text=given["option"].isna(),
        per_screen=given["question"].isin([each.pk for each in questions if each.per_screen]),
    )
    comments = readings[readings["comment"] != ""]
    comments = comments.assign(question="Comment", answer=comments["comment"], free_text=True)
    frames = [given, comments.assign(per_screen=False)]
    if sets := "screen" in readings:
        missed = readings.explode("missing").dropna(subset="missing")
        missed = missed.assign(question=SAID_MISSING, answer=missed["missing"])
        frames.append(missed.assign(free_text=False, per_screen=True))
    used = {"per_screen": sets, "number": any(q.kind == Question.Kind.NUMBER for q in questions)}
    columns = [name for name in ANSWER_COLUMNS if used.get(name, True)]
    return pd.concat([frame.reindex(columns=columns) for frame in frames])


def _metrics(study: Study) -> pd.DataFrame:
    items = dict(counted_stimuli(study).values_list("segmentation", "id"))
    groups = in_groups(items, _ROWS_A_READ // _METRICS_EACH)
    long = _frame(
        [MetricValue.objects.filter(segmentation__in=group) for group in groups],
        item="segmentation",
        name="name",
        value="value",
    )
    wide = long.astype({"value": np.float64}).pivot(index="item", columns="name", values="value")
    wide = wide.rename(index=items).sort_index()
    return wide.rename(index=item_pseudonym).rename_axis(columns=None).reset_index()
