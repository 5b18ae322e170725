"""Writes readings. They are only ever added, after those that a reader already has."""

from collections.abc import Mapping, Sequence

from django.db.models import Count, Max, Q

from analysis.design.schedule import Item, make_schedule
from analysis.design.seeds import stream
from studyapp.errors import Refused
from studyapp.models import Reader, Reading, Study
from studyapp.queries.design.case_sets import assigned_items, items_of, practice_stimuli
from studyapp.queries.design.readers import readers_no_longer_blind
from studyapp.queries.design.readiness import MAX_READINGS_EACH
from studyapp.wording import listed

Phase = Reading.Phase


def schedule_assigned(study: Study, readers: Sequence[Reader]) -> int:
    """After launch: give these readers whatever their case sets hold and they lack."""
    if exposed := readers_no_longer_blind(study).filter(pk__in=[each.pk for each in readers]):
        raise Refused(
            f"As a member of the study, {listed(each.name for each in exposed)} could see its "
            "outlines or results and is no longer blind. Give these cases to another reader."
        )
    assigned, practice = assigned_items(study), items_of(practice_stimuli(study))
    added = 0
    for reader in readers:
        have = set(reader.readings.values_list("stimulus", flat=True))
        new = [item for item in assigned[reader.pk] if item.id not in have]
        added += append_readings(study, reader, new, practice)
    return added


def append_readings(
    study: Study,
    reader: Reader,
    items: Sequence[Item],
    practice: Sequence[Item],
    phases: Mapping[int, str] | None = None,
) -> int:
    """Practice comes with a reader's first readings, and double reads with their first set.

    `phases` gives each item's phase, if these are no main readings.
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
    slots = make_schedule(
        items,
        stream(study.seed, "order", reader.pseudonym, so_far["position"]),
        practice=() if so_far["position"] else practice,
        repeats=min(protocol.repeat_count, len(items)) if repeats else 0,
        sitting_length=protocol.sitting_length,
        paired=study.kind == Study.Kind.COMPARISON,
    )
    if so_far["position"] + len(slots) > MAX_READINGS_EACH:
        raise Refused(f"{reader} would have more than {MAX_READINGS_EACH:,} readings, the limit.")
    readings = (
        Reading(
            reader=reader,
            stimulus_id=item,
            phase=Phase.PRACTICE if practised else (phases or {}).get(item, Phase.MAIN),
            repeat=repeat,
            sitting=so_far["sitting"] + nth,
            position=so_far["position"] + place,
            swapped=swapped,
        )
        for place, (item, practised, repeat, nth, swapped) in enumerate(slots, 1)
    )
    return len(Reading.objects.bulk_create(readings))
