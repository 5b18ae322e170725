"""Coordinators and analysts."""

from django.db import transaction

from studyapp import audit
from studyapp.errors import Conflict, Refused
from studyapp.models import Membership, Study, User
from studyapp.models.audit import Action
from studyapp.queries.access import Access, Permission
from studyapp.queries.accounts.accounts import called, people
from studyapp.queries.design.readers import active_readers, is_unblinded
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
    _require_member_role(role)
    user = find_account(account)
    if user.email and active_readers(study).filter(by_link=True, email__iexact=user.email):
        raise Refused(
            f"{user} reads this study by a link, and this account would show them everything. "
            "Remove or withdraw that reader first, and add them again with their account."
        )
    membership, new = study.memberships.get_or_create(user=user, role=role)
    if not new:
        raise Refused(f"{user} already has this role.")
    audit.record(study, by, Action.MEMBER_ADDED, account=user.username, role=role)
    return membership


@transaction.atomic
def change_role(membership: Membership, role: str, *, by: User | None) -> Membership:
    """Returns the membership that has the role, which is another if the member had both."""
    study, before = membership.study, _current_role(membership)
    _require_member_role(role)
    if role == before:
        return membership
    _require_other_coordinator(membership)
    if held := study.memberships.filter(user=membership.user, role=role).first():
        membership.delete()
    else:
        membership.role = role
        membership.save(update_fields=["role"])
    account = membership.user.username
    audit.record(study, by, Action.MEMBER_ROLE_CHANGED, account=account, before=before, role=role)
    return held or membership


@transaction.atomic
def remove_member(membership: Membership, *, by: User | None) -> None:
    study, role = membership.study, _current_role(membership)
    _require_other_coordinator(membership)
    membership.delete()
    audit.record(study, by, Action.MEMBER_REMOVED, account=membership.user.username, role=role)


def _current_role(membership: Membership) -> str:
    """Locks the study, and brings `membership` up to date."""
    lock(membership.study)
    try:
        membership.refresh_from_db(fields=["role"])
    except Membership.DoesNotExist:
        raise Conflict(f"{membership.user} has been removed in the meantime.") from None
    if membership.role == Role.READER:
        raise Refused("Readers are removed or withdrawn as readers.")
    return membership.role


def _require_member_role(role: str) -> None:
    if role not in (Role.COORDINATOR, Role.ANALYST):
        raise Refused("A member is a coordinator or an analyst. Readers are added as readers.")


def _require_other_coordinator(leaving: Membership) -> None:
    able = leaving.study.memberships.filter(role=Role.COORDINATOR, user__is_active=True)
    if leaving.role == Role.COORDINATOR and not able.exclude(pk=leaving.pk).exists():
        raise Refused("A study needs a coordinator who can sign in. Add another one first.")


def record_unblinding(access: Access, permission: Permission) -> None:
    """Every page and endpoint that has granted a need calls this, before it shows anything."""
    study, user = access.study, access.user
    revealing = permission is Permission.INSPECT or (
        permission is Permission.RESULTS and study.state != DRAFT
    )
    if revealing and not is_unblinded(study, user):
        summary = "Opened the outlines or the results, and so cannot become a reader."
        audit.record(study, user, Action.MEMBER_UNBLINDED, summary=summary)
