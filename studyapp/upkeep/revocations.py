"""Access that was ended after a backup was made, and that restoring it must not give back."""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction

from studyapp.models import ApiToken, AuditEvent, Invitation, User


@dataclass(frozen=True)
class Revocations:
    # By digest, when each link was revoked.
    links: dict[str, datetime | None]
    # Owner, name and time. A revoked token leaves only its audit event.
    tokens: list[tuple[str, str, datetime]]
    # User name and time of joining, which tells an account from its namesake on another site.
    accounts: list[tuple[str, datetime]]


def revocations() -> Revocations:
    links = Invitation.objects.exclude(revoked_at=None).values_list("digest", "revoked_at")
    events = AuditEvent.objects.filter(study=None, action="token.revoked")
    rows = events.values_list("user__username", "details", "created_at")
    tokens = [(owner, details["name"], at) for owner, details, at in rows]
    disabled = User.objects.filter(is_active=False).values_list("username", "date_joined")
    return Revocations(dict(links), tokens, list(disabled))


@transaction.atomic
def revoke_again(ended: Revocations) -> None:
    for digest, at in ended.links.items():
        Invitation.objects.filter(digest=digest, revoked_at=None).update(revoked_at=at)
    for owner, name, at in ended.tokens:
        ApiToken.objects.filter(user__username=owner, name=name, created_at__lt=at).delete()
    for username, joined in ended.accounts:
        # A link's account ends with its study, which may be what the restore is to bring back.
        accounts = User.objects.filter(username=username, date_joined=joined)
        accounts.exclude(readers__by_link=True).update(is_active=False)
