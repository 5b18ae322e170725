"""Accounts. Nobody signs up, and nobody but its owner ever needs to know a password."""

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from studyapp import addresses, audit
from studyapp.errors import Conflict, Refused
from studyapp.models import Membership, Reader, Study, User
from studyapp.models.audit import Action
from studyapp.queries.accounts.accounts import called
from studyapp.services.changes import validate

PASSWORD_ADVICE = "At least 12 characters. A few unrelated words make a good one."
SETUP_LINK_SECONDS = 24 * 3600


class PasswordTokens:
    """Django's tokens for password links, under a key that changes when `end_access` is called."""

    def make_token(self, user: User) -> str:
        return self._generator(user).make_token(user)

    def check_token(self, user: User, token: str | None) -> bool:
        return self._generator(user).check_token(user, token)

    def _generator(self, user: User) -> PasswordResetTokenGenerator:
        generator = PasswordResetTokenGenerator()
        generator.secret = user.get_session_auth_hash()
        return generator


def needs_setup() -> bool:
    return not User.objects.filter(is_staff=True).exists()


def setup_link() -> str:
    """The path of the page that makes the first operator. It dies when there is one."""
    return addresses.first_run(signing.dumps("", salt="first-run").replace(":", "."))


def opens_setup(token: str) -> bool:
    try:
        signing.loads(token.replace(".", ":"), salt="first-run", max_age=SETUP_LINK_SECONDS)
    except signing.BadSignature:
        return False
    return needs_setup()


@transaction.atomic
def set_up(username: str, *, password: str, name: str = "", email: str = "") -> User:
    if not needs_setup():
        raise Conflict("This site has already been set up.")
    user = add_account(username, name=name, email=email, operator=True, by=None)
    set_password(user, password, by=user)
    # Studies that were imported from the command line before anyone had an account.
    for study in Study.objects.filter(memberships=None):
        study.memberships.create(user=user, role=Membership.Role.COORDINATOR)
        audit.record(study, user, Action.STUDY_ADOPTED, summary="Taken over by the first account")
    return user


@transaction.atomic
def add_account(
    username: str,
    *,
    by: User | None,
    name: str = "",
    email: str = "",
    can_create_studies: bool = True,
    operator: bool = False,
) -> User:
    """The account has no password until one is set, or chosen through `password_link`."""
    user = User(username=User.normalize_username(username), first_name=name, email=email.lower())
    user.can_create_studies, user.is_staff = can_create_studies, operator
    user.set_unusable_password()
    _require_valid(user)
    user.save()
    _register_address(user)
    audit.record(None, by, Action.ACCOUNT_ADDED, account=user.username, operator=operator)
    return user


def _require_valid(user: User) -> None:
    validate(user)
    for taken in (user.username, user.email):
        if User.objects.filter(called(taken)).exclude(pk=user.pk).exists():
            raise Refused(f"There is already an account {taken}.")


def _register_address(user: User) -> None:
    EmailAddress.objects.filter(user=user).delete()
    if user.email:
        # The operator vouches for it, which lets single sign-on find this account.
        EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)


@transaction.atomic
def correct_account(user: User, *, by: User | None, name: str, email: str) -> None:
    """The old address no longer signs in, and a password link that was sent to it is void."""
    renamed, moved = name != user.get_full_name(), email.lower() != user.email
    if not (renamed or moved):
        return
    user.first_name, user.last_name, user.email = name, "", email.lower()
    _require_valid(user)
    user.save(update_fields=["first_name", "last_name", "email"])
    if moved:
        _register_address(user)
        # Whoever owns the old address may have come in through single sign-on.
        if SocialAccount.objects.filter(user=user).delete()[0]:
            end_access(user)
    fields = ["name"] * renamed + ["email"] * moved
    audit.record(None, by, Action.ACCOUNT_CORRECTED, account=user.username, fields=fields)


@transaction.atomic
def change_account(
    user: User, *, by: User | None, can_create_studies: bool, operator: bool, active: bool
) -> None:
    if user == by and not (operator and active):
        raise Refused("You would lock yourself out. Ask another operator to make this change.")
    if not (active and user.is_active):
        end_access(user)
    user.can_create_studies, user.is_staff, user.is_active = can_create_studies, operator, active
    user.save(update_fields=["can_create_studies", "is_staff", "is_active"])
    rights = {"can_create_studies": can_create_studies, "operator": operator, "active": active}
    audit.record(None, by, Action.ACCOUNT_CHANGED, account=user.username, **rights)


@transaction.atomic
def set_password(user: User, password: str, *, by: User | None) -> None:
    """Ends the account's sessions and API tokens, and any link to choose a password."""
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    user.set_password(password)
    user.save(update_fields=["password"])
    end_access(user)
    audit.record(None, by, Action.ACCOUNT_PASSWORD_SET, account=user.username)


@transaction.atomic
def password_link(user: User, *, by: User | None) -> str:
    """The path of a page on which to choose a password, once and within three days.

    The account's sessions, API tokens and earlier links end at once.
    """
    end_access(user)
    audit.record(None, by, Action.ACCOUNT_LINK_MADE, account=user.username)
    identity = urlsafe_base64_encode(str(user.pk).encode())
    return addresses.choose_password(identity, PasswordTokens().make_token(user))


def end_access(user: User) -> None:
    """End the account's sessions, API tokens and password links for good."""
    user.access_ended_at = timezone.now()
    user.save(update_fields=["access_ended_at"])
    user.api_tokens.all().delete()


def retire_accounts(readers: QuerySet[Reader]) -> None:
    """Accounts made for a link lose their name and their sign-in. The log may still cite them."""
    users = User.objects.filter(pk__in=readers.filter(by_link=True).values("user"))
    users.update(is_active=False, retired=True, first_name="")


@transaction.atomic
def remove_second_factor(user: User, *, by: User | None) -> None:
    Authenticator.objects.filter(user=user).delete()
    audit.record(None, by, Action.ACCOUNT_SECOND_FACTOR_REMOVED, account=user.username)
