"""Bring a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from studyapp import __version__
from studyapp.errors import Refused
from studyapp.maintenance.tables import Migration

# Any number will do that nothing else in the database uses.
ADVISORY_LOCK = 0x5E69A9E1


def applied() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known() -> set[Migration]:
    return set(MigrationLoader(None).disk_migrations)


def refuse_newer(migrations: set[Migration], ours: set[Migration], what: str) -> None:
    if unknown := sorted(migrations - ours):
        raise Refused(
            f"{what} comes from a newer release than this SegPanel {__version__} (it has the "
            f"migration {'.'.join(unknown[0])}). Nothing was changed. Upgrade SegPanel to open it."
        )


def upgrade() -> Path | None:
    """Returns the backup of the rows that was made first, unless the database was new."""
    ours = known()
    if applied() == ours:
        return None
    from studyapp.maintenance.backup import safety_backup

    with alone():
        before = applied()
        refuse_newer(before, ours, "The site's database")
        outdated = before != ours and any(app == "studyapp" for app, _ in before)
        backup = safety_backup("upgrade", with_files=False) if outdated else None
        migrate()
    return backup


def migrate() -> None:
    call_command("createcachetable", verbosity=0)
    call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def alone() -> Iterator[None]:
    """Servers and workers that start together must not all migrate."""
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(settings.DATA_DIR / "upgrade.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
