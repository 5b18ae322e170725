from django.db import transaction
from django.utils import timezone

from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.items import items_of
from studyapp.queries.design.readiness import check_readiness
from studyapp.services.changes import DRAFT, RUNNING, lock
from studyapp.services.design.case_sets import store_stimuli
from studyapp.services.design.schedules import append_readings


@transaction.atomic
def launch_study(study: Study, *, by: User | None) -> int:
    """Freeze the protocol and store every reader's order. Returns the number of readings."""
    lock(study, DRAFT)
    readiness = check_readiness(study)
    if readiness.problems:
        raise Refused("\n".join(problem.text for problem in readiness.problems))
    practised = store_stimuli(study, [key for screen in readiness.practice for key in screen.keys])
    practice = items_of(study, study.stimuli.filter(pk__in=practised))
    readings = 0
    for work in readiness.workloads:
        reader = work.reader
        reader.double_reads_undrawn = reader.double_reads and not work.repeats
        reader.double_reads = bool(work.repeats)
        reader.save(update_fields=["double_reads", "double_reads_undrawn"])
        readings += append_readings(study, reader, work.items, practice)
    study.state, study.launched_at = RUNNING, timezone.now()
    study.save(update_fields=["state", "launched_at"])
    audit.record(
        study,
        by,
        Action.STUDY_LAUNCHED,
        readers=len(readiness.workloads),
        readings=readings,
        seed=study.seed,
        warnings=[warning.text for warning in readiness.warnings],
    )
    return readings
