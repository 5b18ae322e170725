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
from studyapp.models import Answer, Protocol, Question, Reading, Stimulus, Submission, User
from studyapp.models.audit import Action
from studyapp.queries.reading import blinded, sittings
from studyapp.queries.reading.corrections import correction_of, grades_to_correct
from studyapp.queries.reading.screens import mask_headers
from studyapp.services.reading.answers import AnswerInput, answers_to, require_answered

MOST_REVISIONS = 100


@dataclass(frozen=True)
class Mark:
    """Column, row and slice of the display file, and the side of the screen from the left."""

    voxel: Sequence[int]
    side: int = 0


@dataclass(frozen=True)
class ScreenInput:
    """What a reader says of a structure set as a whole. It replaces what they said before."""

    answers: Sequence[AnswerInput] = ()
    # Names, as the reader saw them: a structure may be renamed while a rating is on its way.
    missing: Sequence[str] = ()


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
    # The rating was given to all remaining structures of the screen at once.
    rest: bool = False
    answers: Sequence[AnswerInput] = ()
    screen: ScreenInput | None = None
    comment: str = ""
    marks: Sequence[Mark] = ()
    active_seconds: float = 0
    slices_seen: Mapping[str, Sequence[int]] = field(default_factory=dict)


def submit(token: str, sent: SubmissionInput, *, by: User) -> Submission:
    """The same key again returns the first submission, whatever has happened since."""
    reading = blinded.own_reading(token, by)
    study = reading.reader.study
    sets = study.protocol.structure_sets
    if not sets and (sent.rest or sent.screen):
        raise Refused("This study shows one outline at a time, and has no structure sets.")
    # Files and validation come first: on SQLite the transaction holds up every other reader.
    masks = rated_headers(reading)
    submission = Submission(
        reading=reading,
        revision=sent.revision + 1,
        key=sent.key,
        cannot_assess=sent.cannot_assess,
        rest=sent.rest,
        about_screen=sent.screen is not None,
        missing=list(dict.fromkeys(sent.screen.missing)) if sent.screen else [],
        comment=sent.comment.strip(),
        marks=[_placed(mark, masks) for mark in sent.marks],
        active_seconds=sent.active_seconds,
        **_coverage(sent, masks, study.protocol),
    )
    questions = list(study.questions.prefetch_related("options"))
    once = [question for question in questions if sets and question.per_screen]
    answers = _answers(sent, [question for question in questions if question not in once], once)
    asks_correction = sent.rating in grades_to_correct(study.protocol)
    return _store(submission, answers, once, sent, asks_correction, by)


def rated_headers(reading: Reading) -> list[Header]:
    """Of the rated masks. Nothing that uses them depends on their sides."""
    stimulus = Stimulus.objects.filter(pk=reading.stimulus_id)
    if not (keys := stimulus.values_list("segmentation__key", "other__key").first()):
        raise NotFound
    try:
        return mask_headers([key for key in keys if key])
    except FileNotFoundError:
        # An erasure removes the files first. After a failure the browser would resend for ever.
        if sittings.patient_withdrawn(reading):
            raise NotFound from None
        raise


@transaction.atomic
def _store(
    submission: Submission,
    answers: list[Answer],
    once: list[Question],
    sent: SubmissionInput,
    asks_correction: bool,
    by: User,
) -> Submission:
    reading = submission.reading
    study = reading.reader.study
    hold(reading)
    if first := reading.submissions.filter(key=submission.key).first():
        return first
    require_latest(reading, sent.revision, sent.previous_key)
    _require_open(reading)
    corrected = _corrected(reading, sent.rating)
    _require_screen_answered(submission, answers, once)
    submission.created_at = timezone.now()
    submission.save()
    for answer in answers:
        answer.submission = submission
    Answer.objects.bulk_create(answers)
    reading.revision = submission.revision
    reading.answered_at = reading.answered_at or submission.created_at
    reading.correction_due = asks_correction and not corrected
    reading.save(update_fields=["revision", "answered_at", "correction_due"])
    action = Action.RATING_SUBMITTED if submission.revision == 1 else Action.RATING_REVISED
    audit.record(study, by, action, position=reading.position, revision=submission.revision)
    return submission


def hold(reading: Reading) -> None:
    """Lock the reading until the transaction ends, and bring it up to date.

    The study's lock makes a rating in flight land before a close or a withdrawal, or be refused
    after it. It is a shared one, which Django cannot take, so that saves run side by side.
    """
    reader = reading.reader
    if connection.features.has_select_for_update:
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM studyapp_study WHERE id = %s FOR SHARE", [reader.study_id])
    fresh = Reading.objects.select_for_update(of=["self"], no_key=True).values_list(
        "revision",
        "answered_at",
        "cancelled",
        "correction_due",
        "reader__withdrawn_at",
        "reader__study__state",
    )
    if not (row := fresh.filter(pk=reading.pk).first()):  # Its patient has just been erased.
        raise NotFound
    reading.revision, reading.answered_at, reading.cancelled, reading.correction_due = row[:4]
    reader.withdrawn_at, reader.study.state = row[4:]


def require_latest(reading: Reading, revision: int, key: str) -> None:
    latest = reading.submissions.filter(revision=revision, key=key)
    if reading.revision != revision or (key and not latest.exists()):
        raise Conflict(
            "It has been rated in another window or on another computer, and that rating stands."
        )


def _require_open(reading: Reading) -> None:
    if not sittings.may_read(reading.reader):
        raise Refused("The study is no longer open to you.")
    if reading.from_scratch:
        raise Refused("It is to be outlined from scratch, and takes no rating.")
    if reading.revision >= MOST_REVISIONS or not sittings.is_open(reading):
        rated = reading.revision > 0
        raise Refused("Its rating can no longer be changed." if rated else "It is not open.")


def _corrected(reading: Reading, rating: int | None) -> bool:
    """The rating comes first: a reader who has seen what correcting takes would rate otherwise."""
    correction = correction_of(reading) if reading.revision else None
    first = Answer.objects.filter(question__position=0, submission__correction=correction)
    if correction and rating not in first.values_list("option__value", flat=True):
        raise Refused("Its outline has been corrected, so its rating can no longer be changed.")
    return correction is not None


def _require_screen_answered(
    submission: Submission, answers: list[Answer], questions: list[Question]
) -> None:
    """A screen's last rating does not go in without the answers that the screen needs."""
    unchanged = submission.revision > 1 and not submission.about_screen
    if not any(each.required for each in questions) or submission.cannot_assess or unchanged:
        return
    screen = sittings.on_screen_with(submission.reading)
    if screen.filter(revision=0).exclude(pk=submission.reading_id).exists():
        return
    if not submission.about_screen:
        earlier = Submission.objects.filter(reading__in=screen, about_screen=True).last()
        answers = list(earlier.answers.all()) if earlier else []
    require_answered(questions, answers)


def _answers(
    sent: SubmissionInput, questions: list[Question], once: list[Question]
) -> list[Answer]:
    """`questions` are those about the structure, and `once` those about the screen."""
    if sent.cannot_assess == (sent.rating is not None):
        raise Refused("Give either a rating or “cannot assess”.")
    main, *further = questions
    rating = AnswerInput(0, [] if sent.rating is None else [sent.rating])
    answers = answers_to([main], [rating]) + answers_to(further, sent.answers)
    if not (sent.cannot_assess or sent.rest):
        require_answered(further, answers)
    return answers + answers_to(once, sent.screen.answers if sent.screen else ())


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
