"""The steps from an empty study to its launch."""

from dataclasses import dataclass

from studyapp.models import Study
from studyapp.models.audit import Action
from studyapp.queries.access import Access
from studyapp.queries.design.case_sets import studied_cases
from studyapp.queries.design.readers import is_unblinded
from studyapp.wording import counted

_PROTOCOL_ACTIONS = [Action.PROTOCOL_CHANGED, Action.SCALE_CHANGED, Action.QUESTION_ADDED]


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    # The name of the page on which it is done.
    page: str
    done: bool
    # The name of an address that does it outright, where there is nothing to ask first.
    action: str = ""


def steps_of(study: Study) -> dict[str, Step]:
    cases, sets, readers = study.cases.count(), study.case_sets.count(), study.readers.count()
    unassigned = study.readers.filter(case_sets=None).count()
    protocol = study.protocol
    # Balancing would undo an assignment by hand, unless there is only one set to give.
    balanced = 0 < sets <= readers and (sets == 1 or unassigned == readers)
    return {
        "cases": Step(
            "Import cases",
            f"{counted(cases, 'case')}." if cases else "Images, and the outlines to be judged.",
            "cases" if cases or study.imports.exclude(upload=None).exists() else "import",
            cases > 0,
        ),
        "protocol": Step(
            "Check the protocol",
            f"The questions, what readers see, {counted(protocol.practice_count, 'practice case')} "
            f"and {counted(protocol.repeat_count, 'double read')}.",
            "protocol",
            sets > 0 or study.events.filter(action__in=_PROTOCOL_ACTIONS).exists(),
        ),
        "sets": Step(
            "Make case sets",
            f"{counted(studied_cases(study).count(), 'case')} in {counted(sets, 'set')}."
            if sets
            else "Draw cases at random, or choose them by a filter or by hand.",
            "case-sets" if sets else "case-sets-draw",
            sets > 0,
        ),
        "readers": Step(
            "Add readers",
            f"{counted(readers, 'reader')}." if readers else "One by one, or from a table.",
            "readers",
            readers > 0,
        ),
        "assignment": Step(
            "Assign the sets",
            f"No set yet for {counted(unassigned, 'reader')}."
            if unassigned
            else "Balanced on specialty, experience and site, or by hand.",
            "assignment",
            readers > 0 and not unassigned,
            "balance" if balanced else "",
        ),
        "launch": Step(
            "Review and launch",
            "See what each reader will get, and whether anything stands in the way.",
            "launch",
            False,
        ),
    }


def next_step(access: Access, after: str) -> Step | None:
    """Where a draft's page leads on to: the first step left, unless that is the page's own."""
    if access.study.state != Study.State.DRAFT or not access.curate:
        return None
    steps = steps_of(access.study)
    if after != "cases":
        # Looking at the protocol is all that its step asks, and later pages come after that.
        del steps["protocol"]
    name = next(name for name, step in steps.items() if not step.done)
    return None if name == after else steps[name]


def may_still_read(access: Access) -> bool:
    """Whether a coordinator has yet to choose between rating and looking at the outlines."""
    draft = access.study.state == Study.State.DRAFT
    return draft and access.inspect and not is_unblinded(access.study, access.user)
