"""Writes readings. They are only ever added, after those that a reader already has."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import Count, Max, Q

from analysis.design.schedule import Item, make_schedule
from analysis.design.seeds import stream
from studyapp.bulk import insert_rows
from studyapp.errors import Refused
from studyapp.models import CaseSet, Reader, Reading, Study
from studyapp.models.readings import new_token
from studyapp.queries.design.case_sets import practice_stimuli
from studyapp.queries.design.correcting import scratch_items
from studyapp.queries.design.items import items_of, turned_stimuli
from studyapp.queries.design.readers import readers_no_longer_blind
from studyapp.queries.design.readiness import MAX_READINGS_EACH
from studyapp.queries.design.shares import further_items
from studyapp.wording import listed

Phase = Reading.Phase
_FIELDS = (
    *("reader", "stimulus", "phase", "repeat", "sitting"),
    *("position", "index_on_screen", "swapped", "token"),
)


def schedule_assigned(
    study: Study,
    readers: Sequence[Reader],
    joined: Mapping[Reader, Collection[CaseSet]] | None = None,
) -> int:
    """After launch: give these readers what their case sets hold for them and they lack.

    `joined` gives the sets that are new to a reader.
    """
    if exposed := readers_no_longer_blind(study).filter(pk__in=[each.pk for each in readers]):
        raise Refused(
            f"As a member of the study, {listed(each.name for each in exposed)} could see its "
            "outlines or results and is no longer blind. Give these cases to another reader."
        )
    practice = items_of(study, practice_stimuli(study))
    further = further_items(study, readers, joined or {})
    return sum(append_readings(study, reader, further[reader], practice) for reader in readers)


def append_readings(
    study: Study,
    reader: Reader,
    items: Sequence[Item],
    practice: Sequence[Item],
    phases: Mapping[int, str] | None = None,
) -> int:
    """Practice comes with a reader's first readings, and double reads with their first set.

    `phases` gives each stimulus's phase, if these are no main readings.
    """
    if not items:
        return 0
    so_far = reader.readings.aggregate(
        position=Max("position", default=0),
        sitting=Max("sitting", default=0),
        main=Count("id", filter=Q(phase=Phase.MAIN)),
    )
    protocol = study.protocol
    repeats = not phases and reader.double_reads and not so_far["main"]
    scratch = [] if phases else scratch_items(study, items, reader)
    slots = make_schedule(
        items,
        stream(study.seed, "order", reader.pseudonym, so_far["position"]),
        practice=() if so_far["position"] else practice,
        scratch=scratch,
        repeats=min(protocol.repeat_count, len(items)) if repeats else 0,
        sitting_length=protocol.sitting_length,
        paired=study.kind == Study.Kind.COMPARISON,
    )
    rated = {item.id: item.rated for item in (*practice, *items, *scratch)}
    turned, phases = turned_stimuli(study), phases or {}
    shown = [(slot, *each) for slot in slots for each in enumerate(rated[slot.item])]
    if so_far["position"] + len(shown) > MAX_READINGS_EACH:
        raise Refused(f"{reader} would have more than {MAX_READINGS_EACH:,} readings, the limit.")
    main, practised = Phase.MAIN.value, Phase.PRACTICE.value
    drawn = {item.id: Phase.SCRATCH.value for item in scratch}
    rows = (
        (
            reader.pk,
            stimulus,
            practised if slot.practice else drawn.get(slot.item) or phases.get(stimulus, main),
            slot.repeat,
            so_far["sitting"] + slot.sitting,
            position,
            index,
            slot.swapped != (stimulus in turned),
            new_token(),
        )
        for position, (slot, index, stimulus) in enumerate(shown, so_far["position"] + 1)
    )
    insert_rows(Reading, _FIELDS, rows)
    return len(shown)
