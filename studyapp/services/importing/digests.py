"""Keyed digests of DICOM identifiers. A study stores these, and never the identifiers."""

import hmac
from collections.abc import Iterable
from functools import cached_property

from studyapp.models import DigestKey, Image, Patient

_BY_ID, BY_VOXELS = "id:", "voxels:"


class Digests:
    @cached_property
    def _key(self) -> bytes:
        return DigestKey.objects.get_or_create(pk=1)[0].value.encode()

    def _of(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()

    def of_patient(self, identity: str) -> str:
        return _BY_ID + self._of(f"patient {identity}")

    def of_voxels(self, digest: str) -> str:
        return BY_VOXELS + self._of(f"voxels {digest}")

    def of_uids(self, uids: Iterable[str]) -> set[str]:
        # Short, since an image has hundreds, and they are compared only within one patient.
        return {self._of(f"uid {uid}")[:12] for uid in uids if uid}


def has_id(patient: Patient) -> bool:
    return any(digest.startswith(_BY_ID) for digest in patient.digests)


def remember_images(patient: Patient) -> None:
    """Before they are erased, if nothing else would recognise the patient."""
    if not has_id(patient):
        images = Image.objects.filter(case__patient=patient, case__from_dicom=True)
        found = map(Digests().of_voxels, images.values_list("digest", flat=True))
        patient.digests = sorted({*patient.digests, *found})
        patient.save(update_fields=["digests"])
