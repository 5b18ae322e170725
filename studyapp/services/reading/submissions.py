"""Storing a reader's answer: once, whole, and before the response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from segmentation.outlines import outlined_slices
from segmentation.stacks import Header
from studyapp import audit
from studyapp.errors import Conflict, NotFound, Refused
from studyapp.models import Answer, Protocol, Question, Reading, Study, Submission, User
from studyapp.models.audit import Action
from studyapp.queries.reading import blinded, sittings

MOST_REVISIONS = 100


@dataclass(frozen=True)
class AnswerInput:
    """To the question at this position: the values of the chosen options, or a text."""

    question: int
    options: Sequence[int] = ()
    text: str = ""


@dataclass(frozen=True)
class Mark:
    """Column, row and slice of the display file, and the side of the screen from the left."""

    voxel: Sequence[int]
    side: int = 0


@dataclass(frozen=True)
class SubmissionInput:
    """A reader's answer as the screen showed it: a comparison's rating is about left and right."""

    key: str
    # The revision that this answer builds on: 0 for the first.
    revision: int = 0
    # The key of the answer that it corrects. An answer given offline may never get its revision.
    previous_key: str = ""
    rating: int | None = None
    cannot_assess: bool = False
    answers: Sequence[AnswerInput] = ()
    comment: str = ""
    marks: Sequence[Mark] = ()
    active_seconds: float = 0
    slices_seen: Mapping[str, Sequence[int]] = field(default_factory=dict)


def submit(token: str, sent: SubmissionInput, *, by: User) -> Submission:
    """The same key again returns the first submission, whatever has happened since."""
    reading = blinded.own_reading(token, by)
    study = reading.reader.study
    # Files and validation come first: on SQLite the transaction holds up every other reader.
    masks = _mask_headers(reading)
    submission = Submission(
        reading=reading,
        revision=sent.revision + 1,
        key=sent.key,
        cannot_assess=sent.cannot_assess,
        comment=sent.comment.strip(),
        marks=[_placed(mark, masks) for mark in sent.marks],
        active_seconds=sent.active_seconds,
        **_coverage(sent, masks, study.protocol),
    )
    return _store(submission, _answers(sent, study), sent.previous_key, by)


def _mask_headers(reading: Reading) -> list[Header]:
    try:
        return blinded.screen_for(reading).mask_headers()
    except FileNotFoundError:
        # An erasure removes the files first. After a failure the browser would resend for ever.
        if sittings.patient_withdrawn(reading):
            raise NotFound from None
        raise


@transaction.atomic
def _store(
    submission: Submission, answers: list[Answer], previous_key: str, by: User
) -> Submission:
    reading = submission.reading
    study = reading.reader.study
    _hold(reading)
    if first := reading.submissions.filter(key=submission.key).first():
        return first
    _require_latest(reading, submission.revision - 1, previous_key)
    _require_open(reading)
    submission.created_at = timezone.now()
    submission.save()
    for answer in answers:
        answer.submission = submission
    Answer.objects.bulk_create(answers)
    reading.revision = submission.revision
    reading.answered_at = reading.answered_at or submission.created_at
    reading.save(update_fields=["revision", "answered_at"])
    action = Action.RATING_SUBMITTED if submission.revision == 1 else Action.RATING_REVISED
    audit.record(study, by, action, position=reading.position, revision=submission.revision)
    return submission


def _hold(reading: Reading) -> None:
    """Lock the reading until the transaction ends, and bring it up to date.

    The study's lock makes a rating in flight land before a close or a withdrawal, or be refused
    after it. It is a shared one, which Django cannot take, so that saves run side by side.
    """
    reader = reading.reader
    if connection.features.has_select_for_update:
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM studyapp_study WHERE id = %s FOR SHARE", [reader.study_id])
    fresh = Reading.objects.select_for_update(of=["self"], no_key=True).values_list(
        "revision", "answered_at", "cancelled", "reader__withdrawn_at", "reader__study__state"
    )
    if not (row := fresh.filter(pk=reading.pk).first()):  # Its patient has just been erased.
        raise NotFound
    reading.revision, reading.answered_at, reading.cancelled = row[:3]
    reader.withdrawn_at, reader.study.state = row[3:]


def _require_latest(reading: Reading, revision: int, key: str) -> None:
    corrected = reading.submissions.filter(revision=revision, key=key)
    if reading.revision != revision or (key and not corrected.exists()):
        raise Conflict(
            "It has been rated in another window or on another computer, and that rating stands."
        )


def _require_open(reading: Reading) -> None:
    if not sittings.may_read(reading.reader):
        raise Refused("The study is no longer open to you.")
    if reading.revision >= MOST_REVISIONS or not sittings.is_open(reading):
        rated = reading.revision > 0
        raise Refused("Its rating can no longer be changed." if rated else "It is not open.")


def _answers(sent: SubmissionInput, study: Study) -> list[Answer]:
    if sent.cannot_assess == (sent.rating is not None):
        raise Refused("Give either a rating or “cannot assess”.")
    questions = {each.position: each for each in study.questions.prefetch_related("options")}
    inputs = {answer.question: answer for answer in sent.answers}
    if len(inputs) < len(sent.answers) or not inputs.keys() <= questions.keys() - {0}:
        raise Refused("Answer only the study's further questions, each once.")
    inputs[0] = AnswerInput(0, [] if sent.rating is None else [sent.rating])
    answers = []
    for position, question in questions.items():
        given = _answers_to(question, inputs.get(position, AnswerInput(position)))
        if question.required and not given and not sent.cannot_assess:
            raise Refused(f"“{question.prompt}” needs an answer.")
        answers += given
    return answers


def _answers_to(question: Question, answer: AnswerInput) -> list[Answer]:
    options = {option.value: option for option in question.options.all()}
    chosen, text = set(answer.options), answer.text.strip()
    if question.kind == Question.Kind.TEXT:
        if chosen:
            raise Refused(f"“{question.prompt}” takes a text.")
        return [Answer(question=question, text=text)] if text else []
    several = question.kind == Question.Kind.TAGS
    if text or not chosen <= options.keys() or (len(chosen) > 1 and not several):
        allowed = ", ".join(map(str, options))
        raise Refused(f"“{question.prompt}” takes {'any' if several else 'one'} of {allowed}.")
    return [Answer(question=question, option=options[value]) for value in sorted(chosen)]


def _placed(mark: Mark, masks: list[Header]) -> dict[str, Any]:
    grid = masks[0].grid
    inside = all(0 <= at < size for at, size in zip(mark.voxel, grid.shape, strict=True))
    if not inside or not 0 <= mark.side < len(masks):
        raise Refused("A mark lies outside the image.")
    ras_mm = (grid.affine @ [*mark.voxel, 1])[:3].round(3).tolist()
    return {"ras_mm": ras_mm, "voxel": list(mark.voxel), "side": mark.side}


def _coverage(sent: SubmissionInput, masks: list[Header], protocol: Protocol) -> dict[str, Any]:
    """Any one plane passes through every part of an outline, so the best covered one counts."""
    planes = []
    for plane in protocol.planes:
        outlined = outlined_slices([mask.areas for mask in masks], plane)
        seen = sorted(set(outlined) & set(sent.slices_seen.get(plane, ())))
        planes.append((plane, seen, len(outlined)))
    plane, seen, count = max(planes, key=lambda each: len(each[1]) / max(1, each[2]))
    if protocol.require_all_slices and len(seen) < count and not sent.cannot_assess:
        raise Refused(f"Look at every outlined slice first: {len(seen)} of {count} were seen.")
    return {"slices_plane": plane, "slices_seen": seen, "slices_outlined": count}
