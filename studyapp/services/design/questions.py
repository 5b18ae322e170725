"""The scale and the further questions."""

import math
from collections.abc import Mapping, Sequence

from django.db import transaction

from analysis.statistics.scale import Scale
from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Option, Question, Study, User
from studyapp.models.audit import Action
from studyapp.presets import QUESTIONS, RatingScale
from studyapp.services.changes import DRAFT, lock, validate
from studyapp.wording import listed

Kind = Question.Kind
MAX_QUESTIONS = 20
MAX_OPTIONS = 30
FIXED_OPTIONS = (Kind.ORIGIN, Kind.TEXT, Kind.NUMBER)


@transaction.atomic
def set_scale(study: Study, scale: RatingScale, *, by: User | None) -> None:
    lock(study, DRAFT)
    if study.kind != Study.Kind.RATING:
        raise Refused("A comparison asks which side is better, and has no scale.")
    study.questions.filter(position=0).delete()
    store_scale(study, scale)
    audit.record(study, by, Action.SCALE_CHANGED, grades=list(scale.labels))


def store_scale(study: Study, scale: RatingScale) -> None:
    if scale.first_value not in (0, 1):
        raise Refused("Grades are numbered from 0 or from 1.")
    options = dict(enumerate(scale.labels, scale.first_value))
    # Built for its checks: a scale that the analysis would refuse must not reach readers.
    Scale(
        tuple(map(str, options)),
        last_is_best=scale.higher_is_better,
        acceptable_from=None if scale.acceptable_from is None else str(scale.acceptable_from),
    )
    question = Question(
        study=study,
        position=0,
        kind=Kind.SCALE,
        prompt=scale.prompt,
        higher_is_better=scale.higher_is_better,
        acceptable_from=scale.acceptable_from,
    )
    store_question(question, options)


@transaction.atomic
def add_question(
    study: Study,
    kind: str,
    *,
    by: User | None,
    prompt: str = "",
    options: Sequence[str] = (),
    required: bool | None = None,
    per_screen: bool | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
) -> Question:
    """What is left out is taken from the usual question of that kind. A number may be unbounded."""
    lock(study, DRAFT)
    if kind not in QUESTIONS:
        raise Refused(f'There is no kind of question "{kind}". The kinds are {listed(QUESTIONS)}.')
    usual, asked = QUESTIONS[kind], list(study.questions.all())
    prompt = prompt.strip() or usual.prompt
    if len(asked) > MAX_QUESTIONS:
        raise Refused(f"A study may have {MAX_QUESTIONS} further questions.")
    if any(q.prompt == prompt or q.kind == kind == Kind.ORIGIN for q in asked):
        raise Refused("The study already asks this question.")
    if kind == Kind.ORIGIN and study.kind == Study.Kind.COMPARISON:
        raise Refused("A comparison shows two outlines, so it cannot ask who drew the one.")
    if kind in FIXED_OPTIONS and options and list(options) != list(usual.options):
        raise Refused("This kind of question takes no options of your own.")
    labels = options or usual.options
    if usual.options and not (1 if kind == Kind.TAGS else 2) <= len(labels) <= MAX_OPTIONS:
        raise Refused(f"Give 2 to {MAX_OPTIONS} options, not {len(labels)}.")
    _check_range(kind, minimum, maximum)
    question = Question(
        study=study,
        position=asked[-1].position + 1,
        kind=kind,
        prompt=prompt,
        required=usual.required if required is None else required,
        per_screen=usual.per_screen if per_screen is None else per_screen,
        minimum=minimum,
        maximum=maximum,
    )
    store_question(question, dict(enumerate(labels, 0 if kind == Kind.ORIGIN else 1)))
    audit.record(study, by, Action.QUESTION_ADDED, prompt=prompt)
    return question


def _check_range(kind: str, minimum: float | None, maximum: float | None) -> None:
    bounds = [bound for bound in (minimum, maximum) if bound is not None]
    if bounds and kind != Kind.NUMBER:
        raise Refused("Only a number question has a minimum and a maximum.")
    if not all(map(math.isfinite, bounds)) or (len(bounds) == 2 and bounds[0] >= bounds[1]):
        raise Refused("The minimum and the maximum are numbers, and the minimum is the smaller.")


@transaction.atomic
def remove_question(question: Question, *, by: User | None) -> None:
    lock(question.study, DRAFT)
    if question.position == 0:
        raise Refused("The main question cannot be removed.")
    question.delete()
    audit.record(question.study, by, Action.QUESTION_REMOVED, prompt=question.prompt)


def store_question(question: Question, labels: Mapping[int, str]) -> None:
    options = [Option(value=value, label=label.strip()) for value, label in labels.items()]
    if len({option.label.casefold() for option in options}) < len(options):
        raise Refused("Two options have the same wording. Readers must be able to tell them apart.")
    validate(question, "study")
    question.save()
    for option in options:
        option.question = question
        validate(option, "question")
    Option.objects.bulk_create(options)
