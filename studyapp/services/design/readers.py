"""Adding, changing and removing readers."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from studyapp import audit
from studyapp.errors import Refused
from studyapp.models import Membership, Reader, Study, User
from studyapp.models.audit import Action
from studyapp.queries.accounts import accounts
from studyapp.queries.design.readers import active_readers, is_unblinded
from studyapp.services.accounts.accounts import retire_accounts
from studyapp.services.changes import DRAFT, RUNNING, lock, log, validate
from studyapp.services.design.exceptions import make_exception
from studyapp.services.running.invitations import end_mailed_links
from studyapp.services.studies.members import find_account
from studyapp.wording import counted, listed

MAX_READERS = 200
MAX_YEARS = 80
EDITABLE = ("name", "email", "specialty", "years", "site", "double_reads")


@dataclass(frozen=True)
class NewReader:
    name: str
    email: str = ""
    specialty: str = ""
    years: int | None = None
    site: str = ""
    double_reads: bool = True
    # The user name of someone who signs in as usual. Everyone else gets an invitation link.
    account: str = ""
    # The reason to let them read though they have looked. The report's methods state it.
    exception: str = ""
    # Such as "readers.csv, row 4", for messages.
    where: str = ""


@transaction.atomic
def add_readers(
    study: Study, people: Sequence[NewReader], *, by: User | None, reason: str = ""
) -> list[Reader]:
    """All of them or, with every problem named, none. They have no cases until assigned."""
    lock(study, DRAFT, RUNNING)
    if not people:
        raise Refused("There is no reader to add.")
    if study.readers.count() + len(people) > MAX_READERS:
        raise Refused(f"A study may have {MAX_READERS} readers.")
    readers, problems = [], []
    for person in people:
        try:
            readers.append(store_reader(study, person, by=by))
        except Refused as error:
            problems.append(f"{person.where}: {error}" if person.where else str(error))
    if problems:
        raise Refused("\n".join(problems))
    summary = f"{counted(len(readers), 'reader')} joined: {listed(readers)}."
    log(study, by, Action.READERS_ADDED, summary, reason)
    return readers


def store_reader(study: Study, person: NewReader, *, by: User | None) -> Reader:
    numbers = [int(p.removeprefix("R")) for p in study.readers.values_list("pseudonym", flat=True)]
    reader = Reader(study=study, pseudonym=f"R{max(numbers, default=0) + 1}")
    _describe(reader, {name: getattr(person, name) for name in EDITABLE})
    if account := person.account or _member_at(study, reader.email):
        reader.user = find_account(account)
        if study.readers.filter(user=reader.user).exists():
            raise Refused(f"{reader.user} is already a reader in this study.")
        if is_unblinded(study, reader.user) and not person.exception:
            raise Refused(
                f"{reader.user} has opened this study's outlines or its results, and so cannot "
                "rate blind. Choose another reader, or add this one with a reason for an exception."
            )
    else:
        reader.by_link = True
        reader.user = User.objects.create_user(
            f"reader-{secrets.token_hex(8)}", first_name=_greeting(reader)
        )
    reader.save()
    study.memberships.get_or_create(user=reader.user, role=Membership.Role.READER)
    if person.exception:
        make_exception(reader, person.exception, by=by)
    return reader


def _member_at(study: Study, email: str) -> str:
    """A member who read through a link would keep an account that shows them everything."""
    members = accounts.people().filter(accounts.called(email), memberships__study=study)
    return members.values_list("username", flat=True).first() or ""


@transaction.atomic
def update_reader(reader: Reader, *, by: User | None, **fields: Any) -> Reader:
    """`fields` are any of EDITABLE."""
    study = reader.study
    lock(study)
    if unknown := fields.keys() - EDITABLE:
        raise Refused(f"A reader has no field {listed(sorted(unknown))}.")
    reader.refresh_from_db()
    changed = {name: value for name, value in fields.items() if getattr(reader, name) != value}
    if "double_reads" in changed and reader.readings.exists():
        raise Refused("This reader's order is stored, so their double reads cannot change.")
    address = reader.email.casefold()
    _describe(reader, changed)
    links_ended = 0
    if reader.email.casefold() != address:
        reader.emailed_at, links_ended = None, end_mailed_links(reader)
    reader.save()
    if reader.by_link:
        User.objects.filter(pk=reader.user_id).update(first_name=_greeting(reader))
    if changed:
        details = {"fields": list(changed), "links_ended": links_ended or None}
        audit.record(study, by, Action.READER_CHANGED, reader=reader.pseudonym, **details)
    return reader


def _greeting(reader: Reader) -> str:
    return reader.name[:150]


def _describe(reader: Reader, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        setattr(reader, name, " ".join(value.split()) if isinstance(value, str) else value)
    validate(reader, "study", "user")
    if (reader.years or 0) > MAX_YEARS:
        raise Refused(f"Years of experience are 0 to {MAX_YEARS}, not {reader.years}.")
    for other in active_readers(reader.study).exclude(pk=reader.pk):
        if other.name.casefold() == reader.name.casefold():
            raise Refused(f"There is already a reader called {other.name}.")
        if reader.email and other.email.casefold() == reader.email.casefold():
            raise Refused(f"{reader.email} is already the address of {other.name}.")
        # "radiology" and "Radiology" must balance, and be reported, as one.
        for name in ("specialty", "site"):
            if (
                name in fields
                and getattr(other, name).casefold() == getattr(reader, name).casefold()
            ):
                setattr(reader, name, getattr(other, name))


@transaction.atomic
def remove_reader(reader: Reader, *, by: User | None) -> None:
    """Before launch. Afterwards a reader is withdrawn, which keeps the record."""
    study = reader.study
    lock(study, DRAFT)
    retire_accounts(study.readers.filter(pk=reader.pk))
    study.memberships.filter(user=reader.user, role=Membership.Role.READER).delete()
    reader.delete()
    audit.record(study, by, Action.READER_REMOVED, reader=reader.pseudonym)
