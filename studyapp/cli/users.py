import sys

import click

from studyapp.cli.site import site_command

PASSWORD_OPTION = click.option(
    "--password-stdin",
    is_flag=True,
    help="Read the password from standard input, instead of printing a link to choose one.",
)


@click.group()
def user() -> None:
    """Manage accounts, also when nobody can sign in."""


@user.command()
@click.argument("username")
@click.option("--name", default="", help="The person's full name.")
@click.option("--email", default="", help="Also signs in; single sign-on needs it.")
@click.option("--operator", is_flag=True, help="May manage accounts.")
@PASSWORD_OPTION
@site_command
def add(username: str, name: str, email: str, operator: bool, password_stdin: bool) -> None:
    """Add an account that can create studies."""
    from django.db import transaction

    from studyapp.services.accounts import accounts

    password = _read_password() if password_stdin else None
    with transaction.atomic():
        added = accounts.add_account(username, name=name, email=email, operator=operator, by=None)
        _give_password(added.username, password)


@user.command()
@click.argument("username")
@click.option("--name", help="The person's full name.")
@click.option("--email", help='The new address; "" for none.')
@site_command
def edit(username: str, name: str | None, email: str | None) -> None:
    """Correct an account's name or email address."""
    from studyapp.queries.accounts.accounts import person_called
    from studyapp.services.accounts.accounts import correct_account

    if name is None and email is None:
        raise click.UsageError("Give --name, --email or both.")
    person = person_called(username)
    correct_account(
        person,
        by=None,
        name=person.get_full_name() if name is None else name,
        email=person.email if email is None else email,
    )


@user.command()
@click.argument("username")
@PASSWORD_OPTION
@click.option("--remove-2fa", is_flag=True, help="Also turn off two-factor sign-in.")
@site_command
def password(username: str, password_stdin: bool, remove_2fa: bool) -> None:
    """Reset a lost password. The account's sessions and API tokens end."""
    from studyapp.queries.accounts.accounts import person_called
    from studyapp.services.accounts import accounts

    _give_password(username, _read_password() if password_stdin else None)
    if remove_2fa:
        accounts.remove_second_factor(person_called(username), by=None)


@user.command()
@click.argument("username")
@site_command
def disable(username: str) -> None:
    """End an account's sessions and API tokens, and stop its sign-ins. Its work stays."""
    _set_active(username, active=False)


@user.command()
@click.argument("username")
@site_command
def enable(username: str) -> None:
    """Let a disabled account sign in again."""
    _set_active(username, active=True)


@user.command()
@click.argument("username")
@click.argument("study")
@click.option("--role", type=click.Choice(["coordinator", "analyst"]), default="coordinator")
@site_command
def grant(username: str, study: str, role: str) -> None:
    """Give an account a role in a study, named or numbered."""
    from studyapp.queries.studies.studies import study_named
    from studyapp.services.studies.members import add_member

    add_member(study_named(study), username, role, by=None)


@user.command("list")
@site_command
def list_() -> None:
    """List the accounts. Readers who come by link are not among them."""
    from studyapp.queries.accounts.accounts import people

    for person in people():
        marks = {"operator": person.is_staff, "disabled": not person.is_active}
        notes = ", ".join(mark for mark, applies in marks.items() if applies)
        click.echo("\t".join([person.username, person.get_full_name(), person.email, notes]))


def _read_password() -> str:
    return sys.stdin.readline().rstrip("\r\n")


def _give_password(username: str, password: str | None) -> None:
    from django.conf import settings

    from studyapp.queries.accounts.accounts import person_called
    from studyapp.services.accounts import accounts

    person = person_called(username)
    if password is not None:
        accounts.set_password(person, password, by=None)
        return
    click.echo(f"{person} can choose a password here, once and within three days:", err=True)
    site = settings.PUBLIC_URL or "http://127.0.0.1:8000"
    click.echo(site + accounts.password_link(person, by=None))


def _set_active(username: str, *, active: bool) -> None:
    from studyapp.queries.accounts.accounts import person_called
    from studyapp.services.accounts.accounts import change_account

    person = person_called(username)
    rights = {"can_create_studies": person.can_create_studies, "operator": person.is_staff}
    change_account(person, by=None, active=active, **rights)
