"""Coordinators and analysts."""

from django.db import transaction

from studyapp.errors import Refused
from studyapp.models import Membership, Study, User
from studyapp.queries.access import Access, Need
from studyapp.queries.accounts import called, people
from studyapp.queries.readers import MEMBER_UNBLINDED, active_readers, is_unblinded
from studyapp.services import audit
from studyapp.services.changes import DRAFT, lock

Role = Membership.Role


def find_account(account: str) -> User:
    """By user name or email address. An account that is entered by a link takes no other role."""
    account = account.strip()
    found = list(people().filter(called(account), is_active=True)[:2])
    if not found:
        raise Refused(f'There is no account "{account}". The site\'s operator can make one.')
    if len(found) > 1:
        raise Refused(f'Several accounts match "{account}". Give the user name.')
    return found[0]


@transaction.atomic
def add_member(study: Study, account: str, role: str, *, by: User | None) -> Membership:
    lock(study)
    if role not in (Role.COORDINATOR, Role.ANALYST):
        raise Refused("A member is a coordinator or an analyst. Readers are added as readers.")
    user = find_account(account)
    if user.email and active_readers(study).filter(by_link=True, email__iexact=user.email):
        raise Refused(
            f"{user} reads this study by a link, and this account would show them everything. "
            "Remove or withdraw that reader first, and add them again with their account."
        )
    membership, new = study.memberships.get_or_create(user=user, role=role)
    if not new:
        raise Refused(f"{user} already has this role.")
    audit.record(study, by, "member.added", account=user.username, role=role)
    return membership


@transaction.atomic
def remove_member(membership: Membership, *, by: User | None) -> None:
    study, role = membership.study, membership.role
    lock(study)
    if role == Role.READER:
        raise Refused("Readers are removed or withdrawn as readers.")
    if role == Role.COORDINATOR and study.memberships.filter(role=role).count() == 1:
        raise Refused("A study needs a coordinator. Add another one first.")
    membership.delete()
    audit.record(study, by, "member.removed", account=membership.user.username, role=role)


def note_sight(access: Access, need: Need) -> None:
    """Every page and endpoint that has granted a need calls this, before it shows anything."""
    study, user = access.study, access.user
    revealing = need is Need.INSPECT or (need is Need.RESULTS and study.state != DRAFT)
    if revealing and not is_unblinded(study, user):
        summary = "Opened the outlines or the results, and so cannot become a reader."
        audit.record(study, user, MEMBER_UNBLINDED, summary=summary)
