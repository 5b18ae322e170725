"""Which invitation links work, and why the others do not."""

from django.db.models import QuerySet, TextChoices
from django.utils import timezone

from studyapp.models import Invitation
from studyapp.queries.design.readers import link_only


class Ending(TextChoices):
    """Why a link no longer works, with what its reader is told."""

    EXPIRED = (
        "expired",
        "Your link has expired. The ratings that were saved are kept. "
        "To go on, open a newer link or ask the study's coordinator for one.",
    )
    REVOKED = (
        "revoked",
        "Your link has been revoked. The ratings that were saved are kept. "
        "To go on, open a newer link or ask the study's coordinator for one.",
    )
    WITHDRAWN = (
        "withdrawn",
        "You have been withdrawn from this study, so no further rating can be saved. "
        "If you did not expect this, ask the study's coordinator.",
    )
    DELETED = "deleted", "This study has been deleted, together with its ratings."


def live_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(revoked_at=None, expires_at__gt=timezone.now())


def invitation_by(digest: str) -> Invitation | None:
    return Invitation.objects.select_related("reader").filter(digest=digest).first()


def ending_of(invitation: Invitation) -> Ending | None:
    """None while the link lasts."""
    if invitation.reader.withdrawn_at:
        return Ending.WITHDRAWN
    if invitation.revoked_at:
        return Ending.REVOKED
    return Ending.EXPIRED if invitation.expires_at <= timezone.now() else None


def why_not_opened(invitation: Invitation) -> Ending | None:
    """As `ending_of`, but a link also never opens an account that has become more than a reader."""
    reader = invitation.reader
    plain = reader.user.is_active and link_only(reader)
    return ending_of(invitation) or (None if plain else Ending.REVOKED)
