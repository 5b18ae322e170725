"""Everything that a reader's browser receives about a study, and nothing else.

No model object leaves this module for a page or a response: only plain values, each named here.
"""

from collections.abc import Sequence
from statistics import median
from typing import Any

from django.core.cache import caches
from django.db.models import Count, Q
from django.http import Http404
from django.shortcuts import get_object_or_404

from studyapp.credentials import digest_of
from studyapp.models import (
    Membership,
    Option,
    Protocol,
    Question,
    Reader,
    Reading,
    Stimulus,
    Study,
    Submission,
    User,
)
from studyapp.queries.reading import sittings
from studyapp.queries.reading.screens import Screen, Side, images_on_screen
from studyapp.queries.running.invitations import Ending

# How much of a sitting the browser is told at once, and how many cases its time estimate rests on.
BEHIND, AHEAD, TIMED = 20, 40, 15
PREVIEWED = 10


def reader_in(study_id: int, user: User) -> Reader:
    readers = Reader.objects.select_related("study__protocol").filter(
        study__memberships__user=user, study__memberships__role=Membership.Role.READER
    )
    return get_object_or_404(readers, study=study_id, user=user)


def own_reading(token: str, user: User) -> Reading:
    """Another reader's token is answered like one that does not exist."""
    readings = Reading.objects.select_related("reader__study__protocol").filter(
        reader__study__memberships__user=user,
        reader__study__memberships__role=Membership.Role.READER,
    )
    return get_object_or_404(readings, token=token, reader__user=user)


def open_reading(token: str, user: User) -> Reading:
    reading = own_reading(token, user)
    # A pause hides the images, but answers that are on their way are still stored.
    if reading.reader.study.paused_at or not sittings.is_open(reading):
        raise Http404
    return reading


def screen_for(reading: Reading, *, afresh: bool = False) -> Screen:
    """Kept from a reading's opening, for the many requests that follow it.

    By token, so that a repeat is no quicker than a first read. The right to see it is never kept.
    """
    kept = caches["displays"]
    screen: Screen | None = None if afresh else kept.get(reading.token)
    if screen is None:
        stimuli = Stimulus.objects.select_related(
            "other", "segmentation__structure", "segmentation__case"
        )
        stimulus, protocol = stimuli.get(pk=reading.stimulus_id), reading.reader.study.protocol
        screen = screen_of(stimulus, protocol, swapped=reading.swapped)
        kept.set(reading.token, screen)
    return screen


def screen_of(stimulus: Stimulus, protocol: Protocol, *, swapped: bool) -> Screen:
    shown = [each for each in (stimulus.segmentation, stimulus.other) if each]
    if swapped:
        shown.reverse()
    # A map on one side alone would tell the model from the person.
    maps = protocol.show_uncertainty and all(each.uncertainty_key for each in shown)
    return Screen(
        structure=stimulus.segmentation.structure.name,
        # A name that the protocol does not state may have come from a file's name or header.
        images=[
            (image.sequence if image.sequence in protocol.sequences else "", image.key)
            for image in images_on_screen(stimulus.segmentation.case, protocol)
        ],
        sides=[Side([each.key], each.uncertainty_key if maps else "") for each in shown],
        window=protocol.window,
    )


def protocol_of(study: Study) -> dict[str, Any]:
    protocol = study.protocol
    main, *further = map(_question, study.questions.prefetch_related("options"))
    return {
        "study": {"name": study.name, "synthetic": study.synthetic},
        "comparison": study.kind == Study.Kind.COMPARISON,
        "instructions": protocol.instructions,
        "rating": main,
        "further": further,
        "rules": {
            "planes": protocol.planes,
            "maps": protocol.show_uncertainty,
            "allow_revision": protocol.allow_revision,
            "require_all_slices": protocol.require_all_slices,
        },
    }


def state_of(reader: Reader) -> dict[str, Any]:
    """Where the reader stands, and the readings around that place."""
    study, state = reader.study, _state(owner=owner_of(reader))
    if reader.withdrawn_at:
        return {**state, "status": "closed", "reason": "withdrawn", "note": Ending.WITHDRAWN.label}
    if not sittings.may_read(reader):
        return {**state, "status": "closed", "reason": study.state}
    if study.paused_at:
        return {**state, "status": "closed", "reason": "paused", "note": study.pause_note}
    sitting = sittings.current_sitting(reader)
    state["previous"] = _previous_sitting(reader, sitting)
    if sitting is None:
        assigned = reader.readings.filter(~sittings.PRACTICE, cancelled=False).exists()
        return {**state, "status": "finished", "reason": None if assigned else "unassigned"}
    if not sitting.open:
        return {**state, "status": "waiting", "opens_at": sitting.opens_at}
    return {**state, **_describe_sitting(reader, sitting)}


def preview_state(study: Study) -> dict[str, Any]:
    stimuli = study.stimuli.filter(
        case_sets__isnull=False, segmentation__case__patient__withdrawn_at=None
    ).distinct()
    # Storage keys are random. As stored, the sources take turns, which would give them away.
    shuffled = stimuli.order_by("segmentation__key").values_list("pk", flat=True)
    readings = [
        {"token": str(pk), "number": number, "revision": 0, "answer": None}
        for number, pk in enumerate(shuffled[:PREVIEWED], 1)
    ]
    count = len(readings)
    return _state(owner="preview", started=False, total=count, left=count, readings=readings)


def owner_of(reader: Reader) -> str:
    """Names the browser's store of unsent answers, which other readers there leave alone.

    It owes nothing to the secret key, so that a site restored from a backup still collects them.
    """
    return digest_of(f"{reader.study.created_at.timestamp()} {reader.pseudonym}")[:16]


def _state(**fields: Any) -> dict[str, Any]:
    return {
        "status": "open",
        "reason": None,
        "note": "",
        "opens_at": None,
        "started": True,
        "practice": False,
        "sitting": 1,
        "sittings": 1,
        "total": 0,
        "left": 0,
        "typical_seconds": None,
        "readings": [],
        "previous": None,
        **fields,
    }


def _previous_sitting(reader: Reader, current: sittings.Sitting | None) -> dict[str, Any] | None:
    ended = sittings.correctable_sitting(reader) if reader.study.protocol.allow_revision else None
    if ended is None or (current is not None and ended.same_as(current)):
        return None
    return _describe_sitting(reader, ended)


def _describe_sitting(reader: Reader, sitting: sittings.Sitting) -> dict[str, Any]:
    counted = ~sittings.PRACTICE & Q(cancelled=False)
    counts = reader.readings.aggregate(
        sittings=Count("sitting", distinct=True, filter=counted),
        earlier=Count("sitting", distinct=True, filter=counted & Q(sitting__lt=sitting.number)),
    )
    times = Submission.objects.filter(reading__reader=reader).order_by("-pk")
    seconds = list(times.values_list("active_seconds", flat=True)[:TIMED])
    in_order = reader.readings.filter(sitting.readings).order_by("position")
    rows = list(in_order.values_list("token", "revision", "stimulus"))
    answered = [at for at, (_, revision, _) in enumerate(rows) if revision]
    unanswered = [at for at, (_, revision, _) in enumerate(rows) if not revision]
    recent = answered[-BEHIND:] if reader.study.protocol.allow_revision else []
    # The browser holds cases that it has shown, and must not go back to a withdrawn patient's.
    withdrawn = sittings.withdrawn_stimuli().filter(pk__in=[rows[at][2] for at in recent])
    gone = set(withdrawn.values_list("pk", flat=True))
    behind = [at for at in recent if rows[at][2] not in gone]
    answers = _latest_answers([rows[at][0] for at in behind])
    return {
        "started": bool(seconds),
        "practice": sitting.practice,
        "sitting": counts["earlier"] + 1,
        "sittings": counts["sittings"],
        "total": len(rows),
        "left": len(unanswered),
        "typical_seconds": median(seconds) if seconds else None,
        "readings": [
            {
                "token": rows[at][0],
                "number": at + 1,
                "revision": rows[at][1],
                "answer": answers.get(rows[at][0]),
            }
            for at in sorted(behind + unanswered[:AHEAD])
        ],
    }


def _latest_answers(tokens: Sequence[str]) -> dict[str, dict[str, Any]]:
    submissions = (
        Submission.objects.filter(reading__token__in=tokens)
        .select_related("reading")
        .prefetch_related("answers__question", "answers__option")
        .order_by("revision")
    )
    return {each.reading.token: _answer(each) for each in submissions}


def _answer(submission: Submission) -> dict[str, Any]:
    given: dict[int, dict[str, Any]] = {}
    for answer in submission.answers.all():
        position = answer.question.position
        each = given.setdefault(position, {"question": position, "options": [], "text": ""})
        if answer.option:
            each["options"].append(answer.option.value)
        else:
            each["text"] = answer.text
    return {
        "rating": given.pop(0)["options"][0] if 0 in given else None,
        "cannot_assess": submission.cannot_assess,
        "answers": list(given.values()),
        "comment": submission.comment,
        "marks": [{"voxel": mark["voxel"], "side": mark["side"]} for mark in submission.marks],
        "active_seconds": submission.active_seconds,
        "slices_seen": {submission.slices_plane: submission.slices_seen},
    }


def _question(question: Question) -> dict[str, Any]:
    options = list(question.options.all())
    return {
        "position": question.position,
        "kind": question.kind,
        "prompt": question.prompt,
        "required": question.required,
        "options": [
            {"value": option.value, "label": option.label, "shortcut": _shortcut(option, options)}
            for option in options
        ],
    }


def _shortcut(option: Option, options: list[Option]) -> str:
    """An option's own number is what to type for it, unless the scale has negative numbers."""
    return str(option.value if options[0].value >= 0 else options.index(option) + 1)
