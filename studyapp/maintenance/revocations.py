"""What was ended or erased after a backup was made, and what restoring it must not give back."""

from contextlib import suppress
from dataclasses import dataclass

from studyapp.errors import Refused
from studyapp.models import (
    DigestKey,
    EmailFailure,
    Invitation,
    Patient,
    Reader,
    Revocation,
    Study,
    User,
)
from studyapp.queries.accounts.revocations import patient_key, reader_key, revocations_in
from studyapp.services.accounts.accounts import correct_account
from studyapp.services.design.readers import remove_reader
from studyapp.services.importing.erasure import erase_rows
from studyapp.services.running.withdrawals import withdraw_patient, withdraw_reader

REASON = "Applied again after a backup was restored."


@dataclass(frozen=True)
class Ended:
    """Rows of the site that is being replaced. Their ids mean nothing in the restored one."""

    revocations: dict[str, Revocation]
    accounts: list[User]
    withdrawn_patients: list[Patient]
    digest_key: DigestKey | None


def what_has_ended() -> Ended:
    revocations = [*Revocation.objects.all(), *revocations_in(Study.objects.all())]
    return Ended(
        {revocation.key: revocation for revocation in revocations},
        list(User.objects.filter(retired=False).prefetch_related("api_tokens")),
        list(Patient.objects.exclude(withdrawn_at=None).select_related("study")),
        DigestKey.objects.first(),
    )


def end_again(ended: Ended) -> None:
    """Call it in the transaction that loads the backup's rows."""
    for account in ended.accounts:
        _carry_over_account(account)
    if ended.digest_key and not DigestKey.objects.exists():
        ended.digest_key.save()
    for patient in ended.withdrawn_patients:
        _carry_over_patient(patient)
    waiting = dict(ended.revocations)
    for link in Invitation.objects.all():
        if (revocation := waiting.pop(link.digest, None)) and not link.revoked_at:
            _revoke_link(link, revocation)
    for reader in Reader.objects.select_related("study", "user"):
        if revocation := waiting.pop(reader_key(reader), None):
            _withdraw_reader(reader, revocation)
    for patient in Patient.objects.select_related("study"):
        if revocation := waiting.pop(patient_key(patient), None):
            _withdraw_patient(patient, revocation)
    # This backup lacks their rows, but the next one to be restored may have them.
    for revocation in waiting.values():
        revocation.save()


def _carry_over_account(present: User) -> None:
    # The time of joining tells an account from its namesake on another site.
    user = User.objects.filter(username=present.username, date_joined=present.date_joined).first()
    if user is None:
        return
    user.api_tokens.exclude(digest__in=[t.digest for t in present.api_tokens.all()]).delete()
    user.is_active &= present.is_active
    if present.access_ended_at:
        user.access_ended_at, user.password = present.access_ended_at, present.password
    user.save()
    with suppress(Refused):  # In the backup, another account has that address.
        correct_account(user, by=None, name=user.get_full_name(), email=present.email)


def _carry_over_patient(present: Patient) -> None:
    """Their id and digests keep later imports from bringing them back."""
    study = Study.objects.filter(created_at=present.study.created_at).first()
    if study is None:
        return
    kept = {"assumed": present.assumed, "split": present.split}
    patient, _ = study.patients.get_or_create(name=present.name, defaults=kept)
    patient.digests = list(dict.fromkeys(patient.digests + present.digests))
    patient.save(update_fields=["digests"])


def _revoke_link(link: Invitation, revocation: Revocation) -> None:
    link.revoked_at = revocation.revoked_at
    link.save(update_fields=["revoked_at"])
    # No reminder may follow, with a fresh link, to what may be the wrong address.
    Reader.objects.filter(pk=link.reader_id).update(emailed_at=None)
    EmailFailure.objects.filter(reader=link.reader_id).delete()


def _withdraw_reader(reader: Reader, revocation: Revocation) -> None:
    if reader.study.state == Study.State.DRAFT:
        remove_reader(reader, by=None)
        revocation.save()
    elif not reader.withdrawn_at or (revocation.with_data and not reader.ratings_excluded):
        withdraw_reader(reader, by=None, reason=REASON, exclude_ratings=revocation.with_data)
        Reader.objects.filter(pk=reader.pk).update(withdrawn_at=revocation.revoked_at)


def _withdraw_patient(patient: Patient, revocation: Revocation) -> None:
    if not patient.withdrawn_at:
        withdraw_patient(patient, by=None, reason=REASON)
        Patient.objects.filter(pk=patient.pk).update(withdrawn_at=revocation.revoked_at)
    if revocation.with_data and patient.cases.exists():
        erase_rows(patient, by=None, reason=REASON)
