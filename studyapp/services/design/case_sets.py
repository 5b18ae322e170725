"""Case sets by hand, by filter and by random draw. A new set changes nobody's schedule."""

import secrets
from collections.abc import Collection, Sequence
from itertools import chain, count, islice

from django.db import transaction

from analysis.design.draws import draw_sets, spare_patients
from analysis.design.seeds import stream
from studyapp.errors import Refused
from studyapp.models import CaseSet, Stimulus, Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.case_sets import (
    CaseSetStimulus,
    cases_to_add,
    keys_of,
    studied_stimuli,
    usable_cases,
)
from studyapp.queries.design.readers import readers_no_longer_blind
from studyapp.queries.design.readiness import display_problems
from studyapp.queries.design.selection import Candidate, Selection, StimulusKey, label_of, strata
from studyapp.services.changes import DRAFT, RUNNING, lock, log, validate
from studyapp.services.design.schedules import schedule_assigned
from studyapp.wording import counted, listed

MAX_SETS = 100


@transaction.atomic
def add_case_set(study: Study, selection: Selection, *, by: User | None, name: str = "") -> CaseSet:
    """Every case that the selection names or lets through."""
    lock(study, DRAFT, RUNNING)
    cases = usable_cases(study, selection)
    method = f"One set held {counted(len(cases), 'case')} ({_described(selection)})."
    case_set = _create(study, name.strip() or _free_names(study, 1)[0], cases, method)
    summary = f"A case set of {counted(len(cases), 'case')} was made."
    log(study, by, Action.CASE_SET_ADDED, summary, case_set=case_set.name, case_ids=_ids(cases))
    return case_set


@transaction.atomic
def draw_case_sets(
    study: Study,
    selection: Selection,
    *,
    by: User | None,
    sets: int = 2,
    size: int = 30,
    anchors: int = 0,
    stratify_by: str = "",
) -> list[CaseSet]:
    """Sets of `size` cases each, plus `anchors` that all share, from cases in no set yet."""
    lock(study, DRAFT, RUNNING)
    if not (1 <= sets <= MAX_SETS and size >= 1 and anchors >= 0):
        raise Refused(f"Draw 1 to {MAX_SETS} sets of at least one case each.")
    taken = keys_of(studied_stimuli(study))
    pool = [case for case in usable_cases(study, selection) if taken.isdisjoint(case.keys)]
    needed = sets * size + anchors
    if needed > len(pool):
        raise Refused(
            f"This draw needs {counted(needed, 'case')}, but {len(pool):,} can be drawn from. "
            "Draw fewer, widen the filter, or remove a case set that holds them."
        )
    rng = stream(study.seed, "draw", study.case_sets.count())
    practice = study.protocol.practice_count if study.state == DRAFT else 0
    spared = spare_patients([c.patient for c in pool], wanted=practice, needed=needed, rng=rng)
    pool = [case for case in pool if case.patient not in spared]
    draw = draw_sets(
        strata(study, pool, stratify_by), sets=sets, size=size, anchors=anchors, rng=rng
    )

    taken_from = f"{counted(needed, 'case')} from {len(pool):,}"
    if needed == len(pool):
        taken_from = f"all of {counted(needed, 'case')}"
    method = f"A random draw took {taken_from} ({_described(selection)})"
    if stratify_by:
        method += f", stratified by {label_of(stratify_by)}"
    if sets > 1:
        method += f", and split them into {sets} sets of {size:,}"
    if sets > 1 and anchors:
        method += f" and {counted(anchors, 'anchor case')} that all sets share"
    if spared:
        method += f", after setting aside {counted(len(spared), 'random patient')} for practice"
    made = [
        _create(study, name, [pool[index] for index in own + draw.anchors], f"{method}.")
        for name, own in zip(_free_names(study, sets), draw.sets, strict=True)
    ]
    summary = f"A random draw of {counted(needed, 'case')} made {counted(sets, 'case set')}."
    drawn = _ids([pool[index] for index in sorted(chain(draw.anchors, *draw.sets))])
    log(
        study, by, Action.CASE_SETS_DRAWN, summary, case_sets=[s.name for s in made], case_ids=drawn
    )
    return made


@transaction.atomic
def add_cases(
    case_set: CaseSet,
    selection: Selection,
    *,
    by: User | None,
    from_other_sets: bool = False,
    reason: str = "",
) -> int:
    """After launch, the set's readers get the new cases after all that they already have."""
    study = case_set.study
    lock(study, DRAFT, RUNNING)
    cases = cases_to_add(case_set, selection, from_other_sets)
    _fill(case_set, cases)
    added = counted(len(cases), "case")
    case_set.method += f" One set was later extended by {added} ({_described(selection)})."
    case_set.save(update_fields=["method"])
    summary = f"A case set was extended by {added}."
    if study.state == RUNNING:
        exposed = list(readers_no_longer_blind(study).filter(case_sets=case_set))
        readers = case_set.readers.filter(withdrawn_at=None)
        schedule_assigned(study, [reader for reader in readers if reader not in exposed])
        if exposed:
            summary += f" None went to {listed(exposed)}, who could already see the results."
    log(
        study, by, Action.CASES_ADDED, summary, reason, case_set=case_set.name, case_ids=_ids(cases)
    )
    return len(cases)


@transaction.atomic
def remove_case_set(case_set: CaseSet, *, by: User | None) -> None:
    study = case_set.study
    lock(study, DRAFT, RUNNING)
    if study.state == RUNNING and case_set.readers.exists():
        raise Refused(f"{case_set} has been given to readers, so it stays.")
    case_set.delete()
    # They would keep their segmentations from being deleted.
    study.stimuli.filter(case_sets=None, readings=None).delete()
    summary = "A case set that nobody had read was removed."
    log(study, by, Action.CASE_SET_REMOVED, summary, case_set=case_set.name)


def _described(selection: Selection) -> str:
    """For the methods paragraph, which must name no source before unblinding."""
    terms = [f"{name} {value}" for name, value in selection.attributes.items()]
    for bound, value in (("at least", selection.at_least), ("at most", selection.at_most)):
        if value is not None:
            terms.append(f"{label_of(selection.metric)} {bound} {value:g}")
    if selection.cases:
        return "chosen by hand"
    pool = f"the {selection.split} split" if selection.split else "all eligible cases"
    return f"{pool}, with {listed(terms)}" if terms else pool


def _free_names(study: Study, wanted: int) -> list[str]:
    used = set(study.case_sets.values_list("name", flat=True))
    names = (f"Set {chr(ord('A') + n) if n < 26 else n + 1}" for n in count())
    return list(islice((name for name in names if name not in used), wanted))


def _create(study: Study, name: str, cases: Sequence[Candidate], method: str) -> CaseSet:
    case_set = CaseSet(study=study, name=name, method=method)
    validate(case_set, "study")
    if study.case_sets.filter(name=name).exists():
        raise Refused(f'There is already a case set called "{name}".')
    if study.case_sets.count() >= MAX_SETS:
        raise Refused(f"A study may have {MAX_SETS} case sets.")
    case_set.save()
    _fill(case_set, cases)
    return case_set


def _fill(case_set: CaseSet, cases: Sequence[Candidate]) -> None:
    stimuli = store_stimuli(case_set.study, [key for case in cases for key in case.keys])
    links = [CaseSetStimulus(caseset_id=case_set.pk, stimulus_id=pk) for pk in stimuli]
    CaseSetStimulus.objects.bulk_create(links, ignore_conflicts=True)
    if case_set.study.state == RUNNING and (problems := display_problems(case_set.study)):
        raise Refused("\n".join(problem.text for problem in problems))


def _ids(cases: Sequence[Candidate]) -> list[int]:
    return [case.id for case in cases]


def store_stimuli(study: Study, keys: Collection[StimulusKey]) -> list[int]:
    """The id of each stimulus, which is made if it is new."""
    rows = study.stimuli.values_list("segmentation", "other", "id")
    ids = {StimulusKey(one, other): pk for one, other, pk in rows}
    new = [key for key in keys if key not in ids]
    # Reports print a stimulus's id before unblinding, so ids must not run in the sources' order.
    secrets.SystemRandom().shuffle(new)
    made = Stimulus.objects.bulk_create(
        Stimulus(study_id=study.pk, segmentation_id=one, other_id=other) for one, other in new
    )
    ids.update(zip(new, (stimulus.pk for stimulus in made), strict=True))
    return [ids[key] for key in keys]
