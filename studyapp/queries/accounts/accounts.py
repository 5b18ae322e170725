from allauth.mfa.models import Authenticator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower

from studyapp.errors import Refused
from studyapp.models import User


def people() -> QuerySet[User]:
    """Every account but those behind readers' links, which their coordinators manage."""
    second_factor = Exists(Authenticator.objects.filter(user=OuterRef("pk")))
    accounts = User.objects.filter(retired=False).exclude(readers__by_link=True)
    return accounts.annotate(second_factor=second_factor).order_by(Lower("username"))


def called(name: str) -> Q:
    """Either name signs in, in any case."""
    return Q(username__iexact=name) | (Q(email__iexact=name) & ~Q(email=""))


def person_called(name: str) -> User:
    if person := people().filter(called(name)).first():
        return person
    raise Refused(f"There is no account {name}. `segpanel user list` shows them all.")
