"""Revoked links and withdrawals, under keys that are the same in every backup of the site."""

from django.db.models import Count, QuerySet
from django.utils.crypto import salted_hmac

from studyapp.models import Invitation, Patient, Reader, Revocation, Study


def patient_key(patient: Patient) -> str:
    return _key(patient.study, "patient", patient.name)


def reader_key(reader: Reader) -> str:
    return _key(reader.study, "reader", reader.user.username)


def _key(study: Study, kind: str, name: str) -> str:
    """Not by ids, which a restore gives out again. Keyed, since it outlives a deleted study."""
    identity = f"{study.created_at.timestamp()} {name}"
    return salted_hmac(f"revoked {kind}", identity, algorithm="sha256").hexdigest()


def revocations_in(studies: QuerySet[Study]) -> list[Revocation]:
    """Not saved. An erased patient is a withdrawn one with no case left."""
    links = Invitation.objects.filter(reader__study__in=studies)
    readers = Reader.objects.filter(study__in=studies).select_related("study", "user")
    patients = Patient.objects.filter(study__in=studies).select_related("study")
    withdrawn = patients.exclude(withdrawn_at=None).annotate(kept=Count("cases"))
    rows = [
        *((link.digest, link.revoked_at, False) for link in links),
        *((reader_key(each), each.withdrawn_at, each.ratings_excluded) for each in readers),
        *((patient_key(each), each.withdrawn_at, not each.kept) for each in withdrawn),
    ]
    return [Revocation(key, at, with_data) for key, at, with_data in rows if at]
