"""Checking a reader's answers against the questions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from studyapp.errors import Refused
from studyapp.models import Answer, Question

Kind = Question.Kind


@dataclass(frozen=True)
class AnswerInput:
    """To the question at this position: the values of the chosen options, a text or a number."""

    question: int
    options: Sequence[int] = ()
    text: str = ""
    number: float | None = None


def answers_to(questions: Sequence[Question], sent: Sequence[AnswerInput]) -> list[Answer]:
    """Unsaved rows."""
    asked = {question.position: question for question in questions}
    inputs = {answer.question: answer for answer in sent}
    if len(inputs) < len(sent) or not inputs.keys() <= asked.keys():
        raise Refused("Answer only the study's further questions, each once and where it is asked.")
    return [row for position in sorted(inputs) for row in _rows(asked[position], inputs[position])]


def require_answered(questions: Sequence[Question], answers: Sequence[Answer]) -> None:
    answered = {answer.question_id for answer in answers}
    for question in questions:
        if question.required and question.pk not in answered:
            raise Refused(f"“{question.prompt}” needs an answer.")


def _rows(question: Question, answer: AnswerInput) -> list[Answer]:
    options = {option.value: option for option in question.options.all()}
    chosen, text, number = set(answer.options), answer.text.strip(), answer.number
    if question.kind == Kind.NUMBER:
        if chosen or text or (number is not None and not _within(question, number)):
            raise Refused(f"“{question.prompt}” takes {question.range_in_words}.")
        return [] if number is None else [Answer(question=question, number=number)]
    if question.kind == Kind.TEXT:
        if chosen or number is not None:
            raise Refused(f"“{question.prompt}” takes a text.")
        return [Answer(question=question, text=text)] if text else []
    several = question.kind == Kind.TAGS
    foreign = text or number is not None or not chosen <= options.keys()
    if foreign or (len(chosen) > 1 and not several):
        allowed = ", ".join(map(str, options))
        raise Refused(f"“{question.prompt}” takes {'any' if several else 'one'} of {allowed}.")
    return [Answer(question=question, option=options[value]) for value in sorted(chosen)]


def _within(question: Question, number: float) -> bool:
    low, high = question.minimum, question.maximum
    inside = (low is None or number >= low) and (high is None or number <= high)
    return inside and math.isfinite(number)
