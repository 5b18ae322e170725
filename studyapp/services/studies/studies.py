"""A study's life, apart from its launch."""

from django.db import transaction
from django.utils import timezone

from studyapp import audit, presets
from studyapp.errors import Conflict, Refused
from studyapp.models import Membership, Protocol, Question, Reading, Study, User
from studyapp.models.audit import Action
from studyapp.models.readings import UNFINISHED
from studyapp.models.studies import MAX_SEED
from studyapp.queries.design.readers import exposed_readers
from studyapp.services.changes import CLOSED, DRAFT, RUNNING, lock, log, validate
from studyapp.services.design.questions import add_question, store_question, store_scale
from studyapp.wording import listed


@transaction.atomic
def create_study(
    name: str,
    *,
    by: User | None,
    kind: str = Study.Kind.RATING,
    preset: str = "hoebel-2024",
    seed: int | None = None,
    synthetic: bool = False,
) -> Study:
    """`by` becomes its coordinator."""
    if by is not None and not by.can_create_studies:
        raise Refused("Your account may not create studies. Ask the site's operator.")
    if preset not in presets.PRESETS:
        known = listed(filter(None, presets.PRESETS))
        raise Refused(f'There is no preset "{preset}". Choose {known}, or leave it empty.')
    study = Study(kind=kind, synthetic=synthetic)
    _describe(study, name, seed)
    chosen = presets.PRESETS[preset]
    protocol = Protocol(study=study, preset=preset, **chosen.protocol)
    protocol.instructions = presets.instructions_for(kind, protocol.structure_sets)
    protocol.save()
    if kind == Study.Kind.RATING:
        store_scale(study, presets.SCALES[chosen.scale])
    else:
        question = Question(
            study=study, position=0, kind=Question.Kind.PREFERENCE, prompt=presets.PREFERENCE_PROMPT
        )
        store_question(question, presets.PREFERENCES)
    if by is not None:
        study.memberships.create(user=by, role=Membership.Role.COORDINATOR)
    audit.record(study, by, Action.STUDY_CREATED, name=study.name, preset=preset)
    # The usual further questions are about one source's work, and a comparison shows two.
    for further in chosen.questions if kind == Study.Kind.RATING else ():
        add_question(study, further, by=by, minimum=0 if further == Question.Kind.NUMBER else None)
    return study


@transaction.atomic
def update_study(
    study: Study, *, by: User | None, name: str | None = None, seed: int | None = None
) -> None:
    lock(study)
    if seed not in (None, study.seed):
        lock(study, DRAFT)
        if study.case_sets.exists():
            raise Refused("The seed must be chosen before case sets are made. Remove them first.")
    _describe(study, study.name if name is None else name, seed)
    audit.record(study, by, Action.STUDY_CHANGED, name=study.name, seed=study.seed)


def _describe(study: Study, name: str, seed: int | None) -> None:
    if seed is not None:
        if not 0 <= seed <= MAX_SEED:
            raise Refused(f"The seed is a whole number from 0 to {MAX_SEED:,}, not {seed}.")
        study.seed = seed
    study.name = " ".join(name.split())
    validate(study)
    study.save()


@transaction.atomic
def pause_study(study: Study, *, by: User | None, note: str = "", reason: str = "") -> None:
    """Readers get no further case, and see `note`. Answers that are under way are still stored."""
    lock(study, RUNNING)
    if study.paused_at:
        raise Conflict("This study is already paused.")
    study.paused_at, study.pause_note = timezone.now(), note.strip()
    validate(study)
    study.save(update_fields=["paused_at", "pause_note"])
    log(study, by, Action.STUDY_PAUSED, "The study was paused.", reason, note=study.pause_note)


@transaction.atomic
def resume_study(study: Study, *, by: User | None, reason: str = "") -> None:
    lock(study, RUNNING)
    if not study.paused_at:
        raise Conflict("This study is not paused.")
    study.paused_at, study.pause_note = None, ""
    study.save(update_fields=["paused_at", "pause_note"])
    log(study, by, Action.STUDY_RESUMED, "The study was resumed.", reason)


@transaction.atomic
def close_study(study: Study, *, by: User | None) -> None:
    # Locked so that a rating in flight lands before the close or is refused after it.
    lock(study, RUNNING)
    study.state, study.closed_at = CLOSED, timezone.now()
    study.paused_at, study.pause_note = None, ""
    study.save(update_fields=["state", "closed_at", "paused_at", "pause_note"])
    audit.record(study, by, Action.STUDY_CLOSED)


@transaction.atomic
def reopen_study(study: Study, *, by: User | None, reason: str = "") -> None:
    lock(study)
    if study.state != CLOSED:
        raise Conflict("This study is not closed.")
    unfinished = Reading.objects.filter(UNFINISHED, reader__study=study).values("reader")
    if exposed := exposed_readers(study).filter(pk__in=unfinished):
        raise Refused(
            f"{listed(exposed)} could see the results while the study was closed, and is no "
            "longer blind. Withdraw that reader before you reopen it."
        )
    study.state, study.closed_at = RUNNING, None
    study.save(update_fields=["state", "closed_at"])
    log(
        study, by, Action.STUDY_REOPENED, "The study was reopened after it had been closed.", reason
    )


@transaction.atomic
def unblind_study(study: Study, *, by: User | None, reason: str = "") -> None:
    """Show results by source from now on. Readers stay blind."""
    lock(study, RUNNING, CLOSED)
    if study.unblinded_at:
        raise Conflict("This study has already been unblinded.")
    study.unblinded_at = timezone.now()
    study.save(update_fields=["unblinded_at"])
    audit.record(study, by, Action.STUDY_UNBLINDED, reason=reason)
    if study.state == RUNNING:
        log(
            study,
            by,
            Action.EARLY_UNBLINDING,
            "Sources were unblinded before the study was closed.",
        )
