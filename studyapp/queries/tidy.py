"""A study as the tidy tables that the analysis takes, with pseudonyms for all names."""

from typing import Any

import numpy as np
import pandas as pd
from django.db.models import F, QuerySet

from analysis.statistics.inputs import ANSWER_COLUMNS, Dataset
from analysis.statistics.scale import Scale
from studyapp.models import Answer, CaseSet, MetricValue, Question, Reader, Reading, Stimulus, Study
from studyapp.queries.facts import facts_of
from studyapp.queries.pseudonyms import case_pseudonym, item_pseudonym, patient_pseudonym
from studyapp.queries.ratings import counted_readers, counted_stimuli, latest_submissions
from studyapp.standalone.agreement import DESCRIPTIONS

_KINDS = {"practice": "practice", "main": "main", "extra": "routed", "filler": "filler"}
_CHOICES = {-1: "left", 0: "tie", 1: "right"}
_GUESSES = {0: "person", 1: "model"}


def dataset_of(study: Study, *, with_metrics: bool = True) -> Dataset:
    questions = list(study.questions.prefetch_related("options"))
    readings, answers = _readings(study)
    answers = answers.merge(_options(questions), how="left", on="option")
    shared: dict[str, Any] = {
        "answers": _further(questions, readings, answers),
        "descriptions": DESCRIPTIONS,
        "facts": facts_of(study),
    }
    chosen = _chosen(questions[0], readings, answers)
    if study.kind == Study.Kind.COMPARISON:
        comparisons = readings.assign(
            left=readings["other"].where(readings["swapped"], readings["source"]),
            right=readings["source"].where(readings["swapped"], readings["other"]),
            choice=chosen.map(_CHOICES),
        )
        return Dataset(comparisons=comparisons, **shared)
    scale = _scale(questions[0])
    ratings = readings.assign(rating=chosen.map({int(value): value for value in scale.values}))
    for question in questions:
        if question.kind == Question.Kind.ORIGIN:
            ratings["guess"] = _chosen(question, readings, answers).map(_GUESSES)
    return Dataset(scale, ratings, _metrics(study) if with_metrics else pd.DataFrame(), **shared)


def _frame(rows: QuerySet[Any], **columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values_list(*columns.values())), columns=list(columns))


def _readings(study: Study) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each counted reading at its latest revision, and the answers of those revisions."""
    members = _frame(
        CaseSet.stimuli.through.objects.filter(caseset__study=study).order_by("caseset"),
        stimulus="stimulus",
        case_set="caseset__name",
    )
    # Reader by reader, because on SQLite one long read would hold up every save.
    parts = [_by_reader(reader, members) for reader in counted_readers(study)]
    parts = [part for part in parts if len(part[0])] or [_by_reader(Reader(pk=0), members)]
    readings, answers = (
        pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True)
    )
    readings = readings.merge(_items(counted_stimuli(study)), on="stimulus")
    readings["kind"] = readings["phase"].map(_KINDS).mask(readings["repeat"].astype(bool), "repeat")
    readings["case_set"] = readings["case_set"].where(readings["phase"] == Reading.Phase.MAIN)
    return readings.astype({"swapped": bool}), answers


def _by_reader(reader: Reader, members: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    readings = _frame(
        latest_submissions().filter(reading__reader=reader.pk),
        submission="id",
        stimulus="reading__stimulus",
        phase="reading__phase",
        repeat="reading__repeat",
        sitting="reading__sitting",
        swapped="reading__swapped",
        revision="revision",
        seconds="active_seconds",
        submitted_at="reading__answered_at",
        comment="comment",
    )
    # Of every revision, so that a correction that lands between the two queries loses nothing.
    answers = _frame(
        Answer.objects.filter(submission__reading__reader=reader.pk),
        submission="submission",
        question="question",
        option="option",
        text="text",
    )
    own = members[members["case_set"].isin([each.name for each in reader.case_sets.all()])]
    sets = own.drop_duplicates("stimulus").set_index("stimulus")["case_set"]
    readings["case_set"] = readings["stimulus"].map(sets).astype(object)
    answers = answers.astype({"option": float})
    return readings.assign(reader=reader.pseudonym, specialty=reader.specialty), answers


def _items(stimuli: QuerySet[Stimulus]) -> pd.DataFrame:
    items = _frame(
        stimuli,
        stimulus="id",
        case="segmentation__case",
        patient="segmentation__case__patient",
        structure="segmentation__structure__name",
        source="segmentation__source__name",
        other="other__source__name",
    )
    return items.assign(
        item=items["stimulus"].map(item_pseudonym),
        case=items["case"].map(case_pseudonym),
        patient=items["patient"].map(patient_pseudonym),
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
    given = given.assign(
        question=given["question"].map(prompts),
        answer=given["label"].where(given["option"].notna(), given["text"]),
        free_text=given["option"].isna(),
    )
    comments = readings[readings["comment"] != ""]
    comments = comments.assign(question="Comment", answer=comments["comment"], free_text=True)
    return pd.concat([frame[list(ANSWER_COLUMNS)] for frame in (given, comments)])


def _scale(question: Question) -> Scale:
    options, line = question.options.all(), question.acceptable_from
    return Scale(
        values=tuple(str(option.value) for option in options),
        labels=tuple(option.label for option in options),
        last_is_best=question.higher_is_better,
        acceptable_from=None if line is None else str(line),
    )


def _metrics(study: Study) -> pd.DataFrame:
    values = MetricValue.objects.annotate(item=F("segmentation__stimuli"))
    long = _frame(
        values.filter(item__in=counted_stimuli(study)), item="item", name="name", value="value"
    )
    wide = long.astype({"value": np.float64}).pivot(index="item", columns="name", values="value")
    return wide.rename(index=item_pseudonym).rename_axis(columns=None).reset_index()
