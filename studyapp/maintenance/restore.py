"""Load a backup into the configured database and store, of whichever kind they are."""

import hashlib
import json
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from segmentation.progress import Progress, no_progress
from studyapp import audit, storage
from studyapp.batches import each_file
from studyapp.errors import Refused
from studyapp.maintenance import schema, tables
from studyapp.maintenance.backup import (
    FORMAT,
    LEFT_OUT,
    MANIFEST,
    Manifest,
    safety_backup,
)
from studyapp.maintenance.revocations import end_again, what_has_ended
from studyapp.models import Report
from studyapp.models.audit import Action
from studyapp.queries.jobs import live_workers
from studyapp.queries.reports import reports

UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def verify(path: Path, progress: Progress = no_progress) -> Manifest:
    """Check every byte of the archive against its manifest."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            for done, (name, expected) in enumerate(manifest.sha256.items(), 1):
                if _digest(archive, name) != expected or not _is_plain(name):
                    raise zipfile.BadZipFile(f"{name} is not as it was saved")
                progress(done, len(manifest.sha256), "Checking the backup")
    except (*UNREADABLE, KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise Refused(
            f"{path} is damaged, or is not a SegPanel backup ({error}). Nothing was changed."
        ) from error
    return manifest


def _digest(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as entry:
        return str(hashlib.file_digest(entry, "sha256").hexdigest())  # type: ignore[call-overload]


def _manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    fields = json.loads(archive.read(MANIFEST).decode(errors="replace"))
    if fields["format"] != FORMAT:
        raise Refused(f"{path} was made by a newer release, {fields['version']}. Upgrade SegPanel.")
    manifest = Manifest(**fields)
    schema.refuse_newer(_migrations(manifest), schema.known(), str(path))
    for table in tables.models_at(_migrations(manifest)):
        if table not in LEFT_OUT and f"tables/{table}.jsonl" not in manifest.sha256:
            raise zipfile.BadZipFile(f"it lacks the table {table}")
    return manifest


def _migrations(manifest: Manifest) -> set[tables.Migration]:
    return {(app, name) for app, name in manifest.migrations}


def _is_plain(name: str) -> bool:
    return ".." not in PurePosixPath(name).parts and "//" not in name and "\\" not in name


def restore(path: Path, *, replace: bool, progress: Progress = no_progress) -> Path | None:
    """Returns the backup of what was replaced, if the site held anything."""
    manifest = verify(path, progress)
    with schema.alone(), zipfile.ZipFile(path) as archive:
        kept = _make_way(replace=replace, with_files=manifest.with_files)
        if kept:
            schema.migrate()  # It may be from an earlier release, and today's code is to read it.
        ended = what_has_ended() if kept else None
        earlier = {file.name for file in storage.site_files()}
        names = [n.removeprefix("files/") for n in manifest.sha256 if n.startswith("files/")]
        # Files first: until the rows are committed, an interrupted restore has lost nothing.
        _put_files(archive, names, progress)
        with _one_transaction(undo=set(names) - earlier):
            _load_rows(archive, _migrations(manifest))
            with tables.no_pending_checks():
                schema.migrate()
            if ended:
                end_again(ended)
            _forget_lost_reports()
            audit.record(None, None, Action.SITE_RESTORED, backup_of=manifest.created_at)
        if kept and manifest.with_files:
            for name in earlier.difference(names):
                default_storage.delete(name)
    return kept


@contextmanager
def _one_transaction(undo: Iterable[str]) -> Iterator[None]:
    """So that the site never holds the backup's rows without what has ended since.

    If it fails, the files in `undo` are removed again: they may be an erased patient's.
    """
    # SQLite alters tables inside a transaction only if its checks were turned off before it.
    with connection.constraint_checks_disabled(), transaction.atomic():
        try:
            yield
            connection.check_constraints()
        except BaseException as error:
            for name in undo:
                default_storage.delete(name)
            if isinstance(error, DataError | IntegrityError):
                raise Refused(f"The database refused the backup's rows: {error}") from error
            raise


def _put_files(archive: zipfile.ZipFile, names: list[str], progress: Progress) -> None:
    one_reader = threading.Lock()

    def put(name: str) -> None:
        with one_reader:
            content = archive.read(f"files/{name}")
        storage.put(name, content)

    sizes = {name: archive.getinfo(f"files/{name}").file_size for name in names}
    for done, _ in enumerate(each_file(put, sizes), 1):
        progress(done, len(names), "Restoring files")


def _forget_lost_reports() -> None:
    """One that was replaced while the backup ran has a row but no files. It is computed afresh."""
    for report in Report.objects.exclude(study=None):
        names = [reports.PAGE, reports.RESULTS, *([reports.BUNDLE] if report.has_bundle else [])]
        if not all(default_storage.exists(f"{report.key}/{name}") for name in names):
            report.delete()


def _make_way(*, replace: bool, with_files: bool) -> Path | None:
    applied = schema.applied()
    schema.refuse_newer(applied, schema.known(), "The database that would be replaced")
    models = tables.models_at(applied) if applied else {}
    holders = [models[name] for name in ("studyapp_user", "studyapp_study") if name in models]
    if "studyapp_worker" in models and live_workers().exists():
        raise Refused("This site is running. Stop its servers and workers, then restore.")
    if not any(model._base_manager.exists() for model in holders):
        return None
    if not replace:
        raise Refused(
            "This site already has accounts or studies. Restore into a new --data-dir, or add "
            "--replace to back these up and put the archive in their place."
        )
    return safety_backup("restore", with_files=with_files)


def _load_rows(archive: zipfile.ZipFile, migrations: set[tables.Migration]) -> None:
    if (applied := schema.applied()) != migrations:
        if applied:
            tables.drop([*tables.models_at(applied), "django_migrations"])
        executor = MigrationExecutor(connection)
        graph = executor.loader.graph
        steps = dict.fromkeys(s for last in sorted(migrations) for s in graph.forwards_plan(last))
        executor.migrate([], plan=[(graph.nodes[step], False) for step in steps])
        # On PostgreSQL this also defers the new foreign keys again, so rows load in any order.
        connection.check_constraints()
    models = tables.models_at(migrations)
    tables.empty(models)
    for table, model in models.items():
        if table not in LEFT_OUT:
            with archive.open(f"tables/{table}.jsonl") as lines:
                tables.load(model, lines)
