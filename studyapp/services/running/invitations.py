"""Links by which readers sign in. Only a digest is kept, so a link is shown once."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from studyapp import addresses, audit
from studyapp.credentials import digest_of, new_secret
from studyapp.errors import Refused
from studyapp.models import EmailFailure, Invitation, Reader, Study, User
from studyapp.models.audit import Action
from studyapp.queries.design.readers import active_readers, link_only
from studyapp.queries.running.invitations import live_invitations
from studyapp.services.accounts.accounts import end_access
from studyapp.services.changes import RUNNING, lock

DAYS = 60
MAX_DAYS = 400


@dataclass(frozen=True)
class Link:
    """For a reader with an account of their own, just the way to their cases: it never expires."""

    reader: Reader
    # From the site's root, as in "/invitation/SECRET/".
    path: str
    invitation: Invitation | None = None

    @property
    def expires_at(self) -> datetime | None:
        return self.invitation.expires_at if self.invitation else None


@transaction.atomic
def invite(
    study: Study, readers: Iterable[Reader] | None = None, *, by: User | None, days: int = DAYS
) -> list[Link]:
    """A new link for these readers, or for all. Their earlier links go on working."""
    lock(study, RUNNING)
    check_days(days)
    active = list(active_readers(study).select_related("user"))
    chosen = set(active if readers is None else readers)
    if not chosen.issubset(active):
        raise Refused("A reader who has been withdrawn cannot be invited.")
    links = [make_link(reader, days) for reader in active if reader in chosen]
    audit.record(
        study, by, Action.INVITATION_MADE, readers=[str(x.reader) for x in links], days=days
    )
    return links


def check_days(days: int) -> None:
    if not 1 <= days <= MAX_DAYS:
        raise Refused(f"An invitation lasts 1 to {MAX_DAYS} days, not {days}.")


def make_link(reader: Reader, days: int, *, mailed: bool = False) -> Link:
    """The caller holds the study's lock, and logs what became of the link."""
    if not link_only(reader):
        return Link(reader, addresses.reading_page(reader.study_id))
    secret, expires_at = new_secret(), timezone.now() + timedelta(days=days)
    made = reader.invitations.create(digest=digest_of(secret), expires_at=expires_at, mailed=mailed)
    return Link(reader, addresses.invitation(secret), made)


def accept_invitation(invitation: Invitation) -> None:
    """The link is not used up: it must work again on another computer."""
    reader = invitation.reader
    audit.record(reader.study, reader.user, Action.INVITATION_USED, reader=reader.pseudonym)


@transaction.atomic
def revoke_invitations(reader: Reader, *, by: User | None) -> None:
    """Every link of the reader stops working, and every computer that used one is signed out."""
    lock(reader.study)
    end_invitations(reader)
    audit.record(reader.study, by, Action.INVITATION_REVOKED, reader=reader.pseudonym)


def end_invitations(reader: Reader) -> None:
    reader.invitations.filter(revoked_at=None).update(revoked_at=timezone.now())
    # No reminder may follow, with a fresh link, to what may be the wrong hands.
    EmailFailure.objects.filter(reader=reader).delete()
    reader.emailed_at = None
    reader.save(update_fields=["emailed_at"])
    if reader.by_link:
        end_access(reader.user)


def end_mailed_links(reader: Reader) -> int:
    """For a corrected address: whoever got mail at the old one is locked out. Returns how many."""
    EmailFailure.objects.filter(reader=reader).delete()
    mailed = live_invitations().filter(reader=reader, mailed=True)
    return mailed.update(revoked_at=timezone.now())
