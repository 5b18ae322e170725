"""Extra readings, which are marked so that they stay out of the primary agreement figures."""

from collections import Counter
from collections.abc import Mapping, Sequence

from django.db import transaction

from analysis.design.routing import fillers, route
from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.errors import Refused
from studyapp.models import Reader, Reading, Study, User
from studyapp.queries.case_sets import items_of, practice_stimuli, studied_stimuli
from studyapp.queries.readers import active_readers, exposed_readers
from studyapp.queries.routing import disputed_stimuli, flagged_stimuli
from studyapp.services.changes import RUNNING, lock, log
from studyapp.services.schedules import append_readings
from studyapp.wording import counted

EXTRA, FILLER = Reading.Phase.EXTRA.value, Reading.Phase.FILLER.value
RULES = {
    "flagged": (flagged_stimuli, "that the model flagged as uncertain"),
    "disputed": (disputed_stimuli, "on which readers disagreed"),
}


@transaction.atomic
def route_cases(study: Study, rule: str, *, by: User | None, readers: int = 2) -> int:
    """Bring each case that meets the rule up to `readers` extra readers.

    Returns the number of extra readings added, which leaves out their fillers.
    """
    lock(study, RUNNING)
    if rule not in RULES or readers < 1:
        raise Refused("Route the flagged or the disputed cases, to at least one more reader.")
    query, which = RULES[rule]
    hard = set(query(study).values_list("pk", flat=True))
    if not hard:
        raise Refused(f"There are no cases {which}.")
    rows = Reading.objects.filter(stimulus__in=query(study), cancelled=False)
    # A case that was drawn as a filler may have come to meet the rule since.
    promoted = rows.filter(phase=FILLER).update(phase=EXTRA)
    given = list(rows.values_list("reader", "stimulus", "phase"))
    items = items_of(studied_stimuli(study))
    extra = Counter(stimulus for _, stimulus, phase in given if phase == EXTRA)
    wanted = {i.id: readers - extra[i.id] for i in items if i.id in hard and extra[i.id] < readers}
    if not (wanted or promoted):
        raise Refused(f"All cases {which} already have {counted(readers, 'extra reader')}.")
    # A reader who also coordinates or analyses may have seen the ratings by now.
    blind = active_readers(study).exclude(pk__in=exposed_readers(study)).in_bulk()
    seen = {(reader, stimulus) for reader, stimulus, _ in given}
    routed = route(wanted, sorted(blind), seen, stream(study.seed, "routing", len(given)))
    if not (routed or promoted):
        raise Refused("Every reader already has these cases. Add a reader, with no case set.")
    filled = _append(study, {blind[pk]: set(ids) for pk, ids in routed.items()}, items, hard)
    added = promoted + sum(map(len, routed.values()))
    summary = (
        f"Routing of the {counted(len(hard), 'case')} {which} added "
        f"{counted(added, 'extra reading')}, mixed with {counted(filled, 'filler')}."
    )
    log(study, by, "cases.routed", summary)
    return added


def _append(
    study: Study, routed: Mapping[Reader, set[int]], items: Sequence[Item], hard: set[int]
) -> int:
    """A sitting of hard cases alone would tell its reader what to expect. Returns the fillers."""
    practice, filled = items_of(practice_stimuli(study)), 0
    for reader, ids in routed.items():
        have = set(reader.readings.values_list("stimulus", flat=True))
        theirs = [item for item in items if item.id in ids]
        padding = fillers(
            theirs,
            [item for item in items if item.id not in hard and item.id not in have],
            {item.case for item in items if item.id in have},
            stream(study.seed, "fillers", reader.pseudonym, len(have)),
        )
        phases = dict.fromkeys(ids, EXTRA) | {item.id: FILLER for item in padding}
        append_readings(study, reader, theirs + padding, practice, phases)
        filled += len(padding)
    return filled
