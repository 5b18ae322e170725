"""Everything that a reader's browser receives about a study, and nothing else.

No model object leaves this module for a page or a response: only plain values, each named here
or in `blinded_sitting`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.core.cache import caches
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
    Segmentation,
    Stimulus,
    Study,
    User,
)
from studyapp.models.readings import UNFINISHED
from studyapp.queries.design.items import list_order
from studyapp.queries.reading import sittings
from studyapp.queries.reading.blinded_sitting import describe_sitting, listed_reading
from studyapp.queries.reading.corrections import grades_to_correct
from studyapp.queries.reading.screens import Screen, Shown, images_on_screen
from studyapp.queries.running.invitations import Ending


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


def open_screen(token: str, user: User, *, afresh: bool = False) -> Screen:
    """The screen of this token, if its reader may see it now. It opens where they stopped."""
    reading = own_reading(token, user)
    if reading.revision and reading.reader.study.protocol.structure_sets:
        unfinished = sittings.on_screen_with(reading).filter(UNFINISHED).first()
        if unfinished is not None:
            unfinished.reader = reading.reader
            reading = unfinished
    is_open = sittings.is_open(reading) or sittings.awaits_outline(reading)
    # A pause hides the images, but answers that are on their way are still stored.
    if reading.reader.study.paused_at or not is_open:
        raise Http404
    # Kept from a screen's opening, for the requests that follow it. By token, so that a repeat is
    # no quicker than a first read. The right to see it is never kept.
    kept = caches["displays"]
    screen: Screen | None = None if afresh else kept.get(token)
    if screen is None:
        readings = sittings.on_screen_with(reading).select_related(
            "stimulus__other", "stimulus__segmentation__structure"
        )
        shown = [(each.stimulus, each.swapped) for each in readings]
        screen = screen_of(shown, reading.reader.study.protocol)
        if reading.from_scratch:
            blank = [replace(each, masks=[[]]) for each in screen.structures]
            screen = replace(screen, structures=blank, maps=[""])
        kept.set(token, screen)
    return replace(screen, current=reading.index_on_screen)


def sides_of(stimulus: Stimulus, swapped: bool = False) -> list[Segmentation]:
    """From left to right."""
    sides = [each for each in (stimulus.segmentation, stimulus.other) if each]
    return sides[::-1] if swapped else sides


def screen_of(stimuli: Sequence[tuple[Stimulus, bool]], protocol: Protocol) -> Screen:
    """Of these stimuli, each with whether it is swapped."""
    first = sides_of(*stimuli[0])
    # A map on one side alone would tell the model from the person.
    maps = protocol.show_uncertainty and all(each.uncertainty_key for each in first)
    return Screen(
        structures=[
            Shown(
                structure.name,
                structure.colour,
                structure.window if protocol.structure_sets else "",
                [[side.key] for side in sides_of(stimulus, swapped)],
            )
            for stimulus, swapped in stimuli
            for structure in [stimulus.segmentation.structure]
        ],
        # A name that the protocol does not state may have come from a file's name or header.
        images=[
            (image.sequence if image.sequence in protocol.sequences else "", image.key)
            for image in images_on_screen(stimuli[0][0].segmentation.case, protocol)
        ],
        maps=[each.uncertainty_key if maps else "" for each in first],
        window=protocol.window,
    )


def protocol_of(study: Study) -> dict[str, Any]:
    protocol = study.protocol
    questions = study.questions.prefetch_related("options")
    main, *further = (_question(question, protocol) for question in questions)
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
            "sets": protocol.structure_sets,
            "smooth": protocol.smooth_outlines,
            "feedback": protocol.practice_feedback,
            "editor": protocol.uses_editor,
            "grades_to_correct": grades_to_correct(protocol),
            "structures": _expected_structures(study),
        },
    }


def _expected_structures(study: Study) -> list[str]:
    """Those that a reader can say are missing: one list for all screens, which so tells nothing."""
    if not study.protocol.structure_sets or study.kind == Study.Kind.COMPARISON:
        return []
    names = study.stimuli.order_by().values_list("segmentation__structure__name", flat=True)
    return sorted(names.distinct(), key=list_order)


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
    return {**state, **describe_sitting(reader, sitting)}


def preview_state(screens: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Of these screens, each given by its stimuli. Their ids stand in for tokens."""
    readings = [
        listed_reading(str(stimulus), str(screen[0]), number, index)
        for number, screen in enumerate(screens, 1)
        for index, stimulus in enumerate(screen)
    ]
    count = len(screens)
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
        "screen_answers": {},
        "previous": None,
        **fields,
    }


def _previous_sitting(reader: Reader, current: sittings.Sitting | None) -> dict[str, Any] | None:
    ended = sittings.correctable_sitting(reader) if reader.study.protocol.allow_revision else None
    if ended is None or (current is not None and ended.same_as(current)):
        return None
    return describe_sitting(reader, ended)


def _question(question: Question, protocol: Protocol) -> dict[str, Any]:
    options = list(question.options.all())
    return {
        "position": question.position,
        "kind": question.kind,
        "prompt": question.prompt,
        "required": question.required,
        "per_screen": question.per_screen and protocol.structure_sets,
        "minimum": question.minimum,
        "maximum": question.maximum,
        "range": question.range_in_words,
        "options": [
            {"value": option.value, "label": option.label, "shortcut": _shortcut(option, options)}
            for option in options
        ],
    }


def _shortcut(option: Option, options: list[Option]) -> str:
    """An option's own number is what to type for it, unless the scale has negative numbers."""
    return str(option.value if options[0].value >= 0 else options.index(option) + 1)
