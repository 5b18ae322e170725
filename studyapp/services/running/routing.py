"""Extra readings, which are marked so that they stay out of the primary agreement figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from analysis.design.routing import fillers, route
from analysis.design.schedule import Item
from analysis.design.seeds import stream
from studyapp.errors import Refused
from studyapp.models import Reader, Reading, Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.case_sets import practice_stimuli, studied_stimuli
from studyapp.queries.design.items import items_of, narrowed
from studyapp.queries.design.readers import active_readers, exposed_readers
from studyapp.queries.reports.ratings import counted_readings, counted_stimuli
from studyapp.queries.running.routing import disputed_stimuli, flagged_stimuli
from studyapp.services.changes import RUNNING, lock, log
from studyapp.services.design.schedules import append_readings
from studyapp.wording import counted

EXTRA, FILLER = Reading.Phase.EXTRA.value, Reading.Phase.FILLER.value
RULES = {
    "flagged": (flagged_stimuli, "that the model flagged as uncertain"),
    "disputed": (disputed_stimuli, "on which readers disagreed"),
}


@dataclass(frozen=True)
class RoutingResult:
    # The extra readings added, without their fillers.
    readings: int
    # The cases that still have fewer extra readers than were asked for, and how many they lack.
    cases_short: int
    readings_short: int

    @property
    def shortfall(self) -> str:
        if not self.cases_short:
            return ""
        return (
            f"There were too few readers for {counted(self.cases_short, 'case')}, so "
            f"{counted(self.readings_short, 'extra reading')} could not be given out."
        )


@transaction.atomic
def route_cases(study: Study, rule: str, *, by: User | None, readers: int = 2) -> RoutingResult:
    """Bring each case that meets the rule up to `readers` extra readers, as far as possible."""
    lock(study, RUNNING)
    if rule not in RULES or readers < 1:
        raise Refused("Route the flagged or the disputed cases, to at least one more reader.")
    query, which = RULES[rule]
    hard = dict(query(study).values_list("pk", "segmentation__case"))
    if not hard:
        raise Refused(f"There are no cases {which}.")
    rows = counted_readings(study).filter(stimulus__in=query(study))
    # A case that was drawn as a filler may have come to meet the rule since.
    promoted = list(rows.filter(phase=FILLER).values_list("stimulus", flat=True))
    rows.filter(phase=FILLER).update(phase=EXTRA)
    given = list(rows.values_list("reader", "stimulus", "phase"))
    items = items_of(study, studied_stimuli(study))
    # A screen is routed whole. Its other structures are fillers, which hide the hard ones.
    hard_on = {item.id: ids for item in items if (ids := [pk for pk in item.rated if pk in hard])}
    screen_of = {stimulus: item.id for item in items for stimulus in item.rated}
    extra = Counter(stimulus for _, stimulus, phase in given if phase == EXTRA)
    fewest = {screen: min(extra[pk] for pk in ids) for screen, ids in hard_on.items()}
    wanted = {screen: readers - count for screen, count in fewest.items() if count < readers}
    if not (wanted or promoted):
        raise Refused(f"All cases {which} already have {counted(readers, 'extra reader')}.")
    # A reader who also coordinates or analyses may have seen the ratings by now.
    blind = active_readers(study).exclude(pk__in=exposed_readers(study)).in_bulk()
    seen = {(reader, screen_of[stimulus]) for reader, stimulus, _ in given}
    routed = route(wanted, sorted(blind), seen, stream(study.seed, "routing", len(given)))
    if not (routed or promoted):
        raise Refused("Every reader already has these cases. Add a reader, with no case set.")
    filled = _append(study, {blind[pk]: set(ids) for pk, ids in routed.items()}, items, set(hard))
    found = Counter(screen for ids in routed.values() for screen in ids)
    added = [*promoted, *(pk for screen in found.elements() for pk in hard_on[screen])]
    short = Counter(wanted) - found
    result = RoutingResult(len(added), len(short), short.total())
    summary = (
        f"Routing of the {counted(len(hard_on), 'case')} {which}, to "
        f"{counted(readers, 'extra reader')} each, added "
        f"{counted(result.readings, 'extra reading')}, mixed with {counted(filled, 'filler')}. "
        f"{result.shortfall}"
    )
    cases = sorted({hard[stimulus] for stimulus in added})
    log(study, by, Action.CASES_ROUTED, summary.strip(), case_ids=cases)
    return result


def pass_on_routed(dropout: Reader, newcomer: Reader) -> int:
    """Give the newcomer the dropout's routed cases, among the same fillers. Returns how many."""
    study = dropout.study
    theirs = dropout.readings.filter(
        phase__in=[EXTRA, FILLER], stimulus__in=counted_stimuli(study)
    ).exclude(stimulus__in=newcomer.readings.values("stimulus"))
    phases = dict(theirs.values_list("stimulus", "phase"))
    if not (routed := Counter(phases.values())[EXTRA]):
        return 0
    if exposed_readers(study).filter(pk=newcomer.pk).exists():
        raise Refused(
            f"{dropout.name} has routed cases. {newcomer.name} is a member of the study and gets "
            "none, since members may see the results. Choose someone who only reads."
        )
    items = items_of(study, study.stimuli.filter(pk__in=theirs.values("stimulus")))
    append_readings(study, newcomer, items, items_of(study, practice_stimuli(study)), phases)
    return routed


def _append(
    study: Study, routed: Mapping[Reader, set[int]], items: Sequence[Item], hard: set[int]
) -> int:
    """A sitting of hard cases alone would tell its reader what to expect. Returns the fillers."""
    practice, filled = items_of(study, practice_stimuli(study)), 0
    for reader, ids in routed.items():
        have = set(reader.readings.values_list("stimulus", flat=True))
        lacked = {stimulus for item in items for stimulus in item.rated} - have
        theirs = narrowed((item for item in items if item.id in ids), lacked.__contains__)
        padding = fillers(
            theirs,
            [
                item
                for item in items
                if lacked.issuperset(item.rated) and hard.isdisjoint(item.rated)
            ],
            {item.case for item in items if not have.isdisjoint(item.rated)},
            stream(study.seed, "fillers", reader.pseudonym, len(have)),
        )
        stimuli = [stimulus for item in theirs + padding for stimulus in item.rated]
        phases = {stimulus: EXTRA if stimulus in hard else FILLER for stimulus in stimuli}
        append_readings(study, reader, theirs + padding, practice, phases)
        filled += Counter(phases.values())[FILLER]
    return filled
