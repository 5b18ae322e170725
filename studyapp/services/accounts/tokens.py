from django.db import transaction

from studyapp import audit
from studyapp.credentials import digest_of, new_secret
from studyapp.errors import Refused
from studyapp.models import ApiToken, User
from studyapp.models.audit import Action
from studyapp.services.changes import validate


@transaction.atomic
def create_token(user: User, name: str) -> str:
    """The secret, which cannot be shown again."""
    if user.readers.filter(by_link=True).exists():
        raise Refused("A token would outlast your invitation, so readers have none.")
    secret = new_secret()
    token = ApiToken(user=user, name=name, digest=digest_of(secret))
    validate(token)
    token.save()
    audit.record(None, user, Action.TOKEN_CREATED, name=name)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    token.delete()
    audit.record(None, token.user, Action.TOKEN_REVOKED, name=token.name)
