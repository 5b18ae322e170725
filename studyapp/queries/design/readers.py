"""A study's readers."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from studyapp.models import AuditEvent, BlindingException, Membership, Reader, Reading, Study, User
from studyapp.models.audit import Action
from studyapp.models.readings import UNFINISHED


def active_readers(study: Study) -> QuerySet[Reader]:
    return study.readers.filter(withdrawn_at=None)


def unblindings(study: Study) -> QuerySet[AuditEvent]:
    """A user's first look is recorded, and so is their first after each exception."""
    return study.events.filter(action=Action.MEMBER_UNBLINDED)


def unblinded_users(study: Study) -> QuerySet[User]:
    """Those who have ever opened the study's results, or its outlines by source."""
    return User.objects.filter(pk__in=unblindings(study).values("user"))


def excepted_readers(study: Study) -> QuerySet[Reader]:
    """Those with an exception, who have not looked again since it was made."""
    later = unblindings(study).filter(
        user=OuterRef("reader__user"), created_at__gt=OuterRef("created_at")
    )
    standing = BlindingException.objects.filter(~Exists(later), reader__study=study)
    return study.readers.filter(pk__in=standing.values("reader"))


def exposed_readers(study: Study) -> QuerySet[Reader]:
    """The unblinded, and those whose other role opens the results when nothing is left to read."""
    others = study.memberships.exclude(role=Membership.Role.READER).values("user")
    exposed = Q(user__in=others) | Q(user__in=unblinded_users(study))
    return active_readers(study).filter(exposed).exclude(pk__in=excepted_readers(study))


def readers_no_longer_blind(study: Study) -> QuerySet[Reader]:
    """The unblinded, and members with nothing left to read once there is a rating to be seen."""
    rated = Reading.objects.filter(reader__study=study, revision__gt=0)
    unfinished = Reading.objects.filter(UNFINISHED, reader=OuterRef("pk"))
    could_look = Exists(rated) & ~Exists(unfinished)
    return exposed_readers(study).filter(could_look | Q(user__in=unblinded_users(study)))


def needs_exception(reader: Reader) -> bool:
    """Whether the reader gets no more cases, or keeps a closed study from being reopened."""
    study = reader.study
    closed = study.state == Study.State.CLOSED
    barred = exposed_readers(study) if closed else readers_no_longer_blind(study)
    return barred.filter(pk=reader.pk).exists()


def is_unblinded(study: Study, user: User) -> bool:
    """Whether a look of theirs is on record that no exception covers."""
    covering = BlindingException.objects.filter(
        reader__study=study, reader__user=user, created_at__gte=OuterRef("created_at")
    )
    return unblindings(study).filter(~Exists(covering), user=user).exists()


def link_only(reader: Reader) -> bool:
    """Whether the account is still nothing but this reader, so that a link may open it."""
    user = reader.user
    privileged = user.is_staff or user.is_superuser or user.can_create_studies
    roles = user.memberships.exclude(study=reader.study_id, role=Membership.Role.READER)
    return reader.by_link and not (privileged or user.has_usable_password() or roles.exists())
