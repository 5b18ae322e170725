"""A study's readers."""

from django.db.models import Exists, OuterRef, QuerySet

from studyapp.models import Membership, Reader, Reading, Study, User

MEMBER_UNBLINDED = "member.unblinded"


def active_readers(study: Study) -> QuerySet[Reader]:
    return study.readers.filter(withdrawn_at=None)


def readers_with_other_roles(study: Study) -> QuerySet[Reader]:
    """They may see results whenever they have nothing left to read."""
    others = study.memberships.exclude(role=Membership.Role.READER)
    return active_readers(study).filter(user__in=others.values("user"))


def readers_no_longer_blind(study: Study) -> QuerySet[Reader]:
    """Those with another role and nothing left to read, once there is a rating to be seen."""
    rated = Reading.objects.filter(reader__study=study, revision__gt=0)
    unanswered = Reading.objects.filter(reader=OuterRef("pk"), revision=0, cancelled=False)
    return readers_with_other_roles(study).filter(Exists(rated), ~Exists(unanswered))


def is_unblinded(study: Study, user: User) -> bool:
    """Whether they have ever opened the study's results, or its outlines by source."""
    return study.events.filter(user=user, action=MEMBER_UNBLINDED).exists()


def link_only(reader: Reader) -> bool:
    """Whether the account is still nothing but this reader, so that a link may open it."""
    user = reader.user
    privileged = user.is_staff or user.is_superuser or user.can_create_studies
    roles = user.memberships.exclude(study=reader.study_id, role=Membership.Role.READER)
    return reader.by_link and not (privileged or user.has_usable_password() or roles.exists())
