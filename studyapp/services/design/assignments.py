"""Which reader reads which case sets."""

from collections.abc import Collection, Mapping

from django.db import transaction

from analysis.design.balance import Profile, balanced_groups
from analysis.design.seeds import stream
from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import CaseSet, Reader, Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.readers import active_readers
from studyapp.services.changes import DRAFT, RUNNING, lock, log
from studyapp.services.design.case_sets import MAX_SETS
from studyapp.services.design.schedules import schedule_assigned
from studyapp.wording import counted, listed


@transaction.atomic
def assign(
    study: Study,
    sets: Mapping[Reader, Collection[CaseSet]],
    *,
    by: User | None,
    reason: str = "",
) -> list[Reader]:
    """Give each of these readers exactly these sets. After launch, a set can only be added.

    Returns the readers whose sets have changed.
    """
    lock(study, DRAFT, RUNNING)
    readers = {
        r: set(r.case_sets.all()) for r in active_readers(study).prefetch_related("case_sets")
    }
    if not readers.keys() >= sets.keys():
        raise Refused("Only this study's readers can be assigned, and none who has been withdrawn.")
    if not set(study.case_sets.all()).issuperset(s for own in sets.values() for s in own):
        raise Refused("Only this study's case sets can be assigned.")
    changed = [r for r in readers if r in sets and readers[r] != set(sets[r])]
    for reader in changed:
        if study.state == RUNNING and (dropped := readers[reader].difference(sets[reader])):
            raise Refused(
                f"{reader} has been given {listed(dropped)}, which cannot be taken back after "
                "launch. Withdraw the reader instead."
            )
        reader.case_sets.set(sets[reader])
    if not changed:
        return []
    summary = f"Case sets were assigned by hand to {listed(changed)}"
    if study.state == RUNNING:
        joined = {reader: set(sets[reader]) - readers[reader] for reader in changed}
        added = schedule_assigned(study, changed, joined)
        summary += f", which added {counted(added, 'reading')}"
    log(study, by, Action.READERS_ASSIGNED, f"{summary}.", reason, assigned=_sets_of(changed))
    return changed


@transaction.atomic
def balance_readers(study: Study, *, by: User | None) -> None:
    """One set each, in groups alike in specialty, experience and site."""
    lock(study, DRAFT)
    readers, sets = list(study.readers.all()), list(study.case_sets.all())
    if not sets:
        raise Refused("Make the case sets first.")
    if len(readers) < len(sets):
        raise Refused(
            f"{counted(len(readers), 'reader')} cannot cover {counted(len(sets), 'case set')} "
            "with one set each. Add readers, or assign by hand."
        )
    profiles = [Profile(reader.specialty, reader.years, reader.site) for reader in readers]
    groups = balanced_groups(profiles, len(sets), stream(study.seed, "balance"))
    for reader, group in zip(readers, groups, strict=True):
        reader.case_sets.set([sets[group]])
    summary = "Readers were assigned at random, balanced on specialty, experience and site."
    audit.record(study, by, Action.READERS_BALANCED, summary=summary, assigned=_sets_of(readers))


def _sets_of(readers: list[Reader]) -> list[str]:
    return [f"{r} reads {listed(r.case_sets.all(), MAX_SETS) or 'no set'}." for r in readers]
