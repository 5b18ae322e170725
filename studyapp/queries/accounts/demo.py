"""The demo's coordinator, who has no password and enters by a link that the command prints."""

from django.core import signing
from django.urls import reverse

from studyapp.models import User

# A user name that the account forms refuse, so that no real site has it.
COORDINATOR = "demo coordinator"
_SIGNER = signing.TimestampSigner(salt="demo", sep=".")
_LINK_SECONDS = 7 * 24 * 3600


def demo_coordinator() -> User | None:
    return User.objects.filter(username=COORDINATOR).first()


def coordinator_link(study_id: int) -> str:
    return reverse("demo", args=[_SIGNER.sign(str(study_id))])


def study_linked_by(secret: str) -> int | None:
    try:
        return int(_SIGNER.unsign(secret, max_age=_LINK_SECONDS))
    except signing.BadSignature:
        return None
