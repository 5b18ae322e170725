"""A study's readers."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from studyapp.models import Membership, Reader, Reading, Study, User
from studyapp.models.audit import Action


def active_readers(study: Study) -> QuerySet[Reader]:
    return study.readers.filter(withdrawn_at=None)


def unblinded_users(study: Study) -> QuerySet[User]:
    """Those who have ever opened the study's results, or its outlines by source."""
    return User.objects.filter(
        pk__in=study.events.filter(action=Action.MEMBER_UNBLINDED).values("user")
    )


def exposed_readers(study: Study) -> QuerySet[Reader]:
    """The unblinded, and those whose other role opens the results when nothing is left to read."""
    others = study.memberships.exclude(role=Membership.Role.READER).values("user")
    return active_readers(study).filter(Q(user__in=others) | Q(user__in=unblinded_users(study)))


def readers_no_longer_blind(study: Study) -> QuerySet[Reader]:
    """The unblinded, and members with nothing left to read once there is a rating to be seen."""
    rated = Reading.objects.filter(reader__study=study, revision__gt=0)
    unanswered = Reading.objects.filter(reader=OuterRef("pk"), revision=0, cancelled=False)
    could_look = Exists(rated) & ~Exists(unanswered)
    return exposed_readers(study).filter(could_look | Q(user__in=unblinded_users(study)))


def is_unblinded(study: Study, user: User) -> bool:
    return study.events.filter(user=user, action=Action.MEMBER_UNBLINDED).exists()


def link_only(reader: Reader) -> bool:
    """Whether the account is still nothing but this reader, so that a link may open it."""
    user = reader.user
    privileged = user.is_staff or user.is_superuser or user.can_create_studies
    roles = user.memberships.exclude(study=reader.study_id, role=Membership.Role.READER)
    return reader.by_link and not (privileged or user.has_usable_password() or roles.exists())
