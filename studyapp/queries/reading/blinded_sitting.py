"""What a reader's browser is told of a sitting: its screens, and their own answers on them."""

from collections.abc import Iterable
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

from django.db.models import Count, Max, Q, Sum

from studyapp.models import Answer, Correction, Reader, Reading, Stimulus, Study, Submission
from studyapp.queries.reading import sittings
from studyapp.queries.reports.ratings import latest_submissions

# The browser is told of whole screens with about this many readings, and of at least a few.
BEHIND, AHEAD, FEWEST_SCREENS = 20, 40, 4
# The screens on which its estimate of the time left rests.
TIMED = 15


class _Row(NamedTuple):
    screen: int
    token: str
    revision: int
    stimulus: int
    swapped: bool
    phase: str
    correction_due: bool

    @property
    def finished(self) -> bool:
        return bool(self.revision) and not self.correction_due


def describe_sitting(reader: Reader, sitting: sittings.Sitting) -> dict[str, Any]:
    counted = ~sittings.PRACTICE & Q(cancelled=False)
    counts = reader.readings.aggregate(
        sittings=Count("sitting", distinct=True, filter=counted),
        earlier=Count("sitting", distinct=True, filter=counted & Q(sitting__lt=sitting.number)),
    )
    in_order = reader.readings.filter(sitting.readings).order_by("position")
    rows = map(_Row._make, in_order.values_list(sittings.screen_through(), *_Row._fields[1:]))
    screens = dict(enumerate((list(own) for _, own in groupby(rows, lambda row: row.screen)), 1))
    left = [number for number, own in screens.items() if not all(row.finished for row in own)]
    done = sorted(screens.keys() - left, reverse=True) * reader.study.protocol.allow_revision
    near = {n: screens[n] for n in _first(done, screens, BEHIND) + _first(left, screens, AHEAD)}
    # The browser holds cases that it has shown, and must not go back to a withdrawn patient's.
    withdrawn = sittings.withdrawn_stimuli().filter(pk__in=[s[0].stimulus for s in near.values()])
    gone = set(withdrawn.values_list("pk", flat=True))
    listed = {n: near[n] for n in sorted(near) if near[n][0].stimulus not in gone}
    timed = _seconds_per_screen(reader)
    unfinished = {screens[number][0].screen for number in left}
    seconds = [spent for screen, spent in timed.items() if screen not in unfinished]
    return {
        "started": bool(timed),
        "practice": sitting.practice,
        "sitting": counts["earlier"] + 1,
        "sittings": counts["sittings"],
        "total": len(screens),
        "left": len(left),
        "typical_seconds": median(seconds) if seconds else None,
        **_listed(reader.study, listed, sitting.practice),
    }


def listed_reading(
    token: str, screen: str, number: int, structure: int, **given: Any
) -> dict[str, Any]:
    place = {"token": token, "screen": screen, "number": number, "structure": structure}
    editing = dict.fromkeys(["from_scratch", "correction_due", "corrected"], False)
    return {**place, "revision": 0, "answer": None, "feedback": None, **editing, **given}


def feedback_on(reading: Reading) -> dict[str, Any] | None:
    """The coordinator's grade, for a practice reading that has been answered."""
    asked = reading.reader.study.protocol.practice_feedback
    if not (asked and reading.phase == Reading.Phase.PRACTICE and reading.revision):
        return None
    return _feedback(reading.stimulus, reading.swapped)


def _feedback(stimulus: Stimulus, swapped: bool) -> dict[str, Any] | None:
    if (grade := stimulus.practice_grade) is None:
        return None
    return {"rating": -grade if swapped else grade, "note": stimulus.practice_note}


def _first(numbers: list[int], screens: dict[int, list[_Row]], readings: int) -> list[int]:
    for at, number in enumerate(numbers):
        if readings <= 0 and at >= FEWEST_SCREENS:
            return numbers[:at]
        readings -= len(screens[number])
    return numbers


def _seconds_per_screen(reader: Reader) -> dict[int, float]:
    given = latest_submissions().filter(reading__reader=reader)
    screens = given.values_list(sittings.screen_through("reading__"))
    spent = Sum("active_seconds") + Sum("correction__active_seconds", default=0)
    timed = screens.annotate(last=Max("pk"), seconds=spent).order_by("-last")
    return {screen: seconds for screen, _, seconds in timed[:TIMED]}


def _listed(study: Study, screens: dict[int, list[_Row]], practice: bool) -> dict[str, Any]:
    answered = [row for own in screens.values() for row in own if row.revision]
    submissions = list(
        Submission.objects.filter(reading__token__in=[row.token for row in answered])
        .select_related("reading")
        .prefetch_related("answers__question", "answers__option")
        .order_by("pk")
    )
    corrections = Correction.objects.filter(submission__in=submissions)
    edited = corrections.values_list("submission__reading__token", flat=True)
    corrected = set(edited) if study.protocol.uses_editor else set()
    sets = study.protocol.structure_sets
    answers = {each.reading.token: _answer(each, sets) for each in submissions}
    about = {each.reading.screen: each for each in submissions if each.about_screen}
    graded = answered if practice and study.protocol.practice_feedback else []
    stimuli = Stimulus.objects.in_bulk([row.stimulus for row in graded])
    feedback = {row.token: _feedback(stimuli[row.stimulus], row.swapped) for row in graded}
    return {
        "readings": [
            listed_reading(
                row.token,
                own[0].token,
                number,
                index,
                revision=row.revision,
                answer=answers.get(row.token),
                feedback=feedback.get(row.token),
                from_scratch=row.phase == Reading.Phase.SCRATCH,
                correction_due=row.correction_due,
                corrected=row.token in corrected,
            )
            for number, own in screens.items()
            for index, row in enumerate(own)
        ],
        "screen_answers": {
            own[0].token: _screen_answer(about[own[0].screen])
            for own in screens.values()
            if own[0].screen in about
        },
    }


def _screen_answer(submission: Submission) -> dict[str, Any]:
    given = _by_question(each for each in submission.answers.all() if each.question.per_screen)
    return {"answers": list(given.values()), "missing": submission.missing}


def _answer(submission: Submission, sets: bool) -> dict[str, Any]:
    answers = submission.answers.all()
    given = _by_question(each for each in answers if not (sets and each.question.per_screen))
    return {
        "rating": given.pop(0)["options"][0] if 0 in given else None,
        "cannot_assess": submission.cannot_assess,
        "rest": submission.rest,
        "answers": list(given.values()),
        "comment": submission.comment,
        "marks": [{"voxel": mark["voxel"], "side": mark["side"]} for mark in submission.marks],
        "active_seconds": submission.active_seconds,
        "slices_seen": {submission.slices_plane: submission.slices_seen},
    }


def _by_question(answers: Iterable[Answer]) -> dict[int, dict[str, Any]]:
    given: dict[int, dict[str, Any]] = {}
    for answer in answers:
        position = answer.question.position
        each = given.setdefault(
            position,
            {"question": position, "options": [], "text": answer.text, "number": answer.number},
        )
        if answer.option:
            each["options"].append(answer.option.value)
    return given
