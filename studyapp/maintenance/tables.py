"""A database's rows as JSON lines, the same from SQLite and PostgreSQL.

Models are rebuilt from the migrations that the rows were written under, not taken from this
release, so that a database can be saved before an upgrade and an old backup can be loaded.
"""

import json
import sqlite3
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, connections
from django.db.migrations.loader import MigrationLoader
from django.db.models import (
    BooleanField,
    CharField,
    FloatField,
    ForeignKey,
    IntegerField,
    Model,
    TextField,
)

from studyapp.batches import in_groups
from studyapp.config.temporary import SNAPSHOT_PREFIX

Migration = tuple[str, str]
SNAPSHOT = "snapshot"
BATCH = 2000
# Their values go from JSON to the database as they are.
AS_IN_JSON = (BooleanField, CharField, FloatField, ForeignKey, IntegerField, TextField)


def models_at(migrations: Collection[Migration]) -> dict[str, type[Model]]:
    state = MigrationLoader(None).project_state(sorted(migrations))
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models}


@contextmanager
def snapshot() -> Iterator[None]:
    """Open the database as it is at this moment, as `SNAPSHOT`, while others go on writing."""
    frozen = connections[SNAPSHOT] = connections["default"].copy(SNAPSHOT)
    with tempfile.TemporaryDirectory(prefix=SNAPSHOT_PREFIX, dir=settings.TEMP_DIR) as folder:
        try:
            if frozen.vendor == "sqlite":
                # A copy, since a long read of the file itself would hold up every rating.
                frozen.settings_dict["NAME"] = str(Path(folder) / "snapshot.sqlite3")
                connection.ensure_connection()
                with closing(sqlite3.connect(frozen.settings_dict["NAME"])) as copy:
                    connection.connection.backup(copy, sleep=0.01)
            else:
                frozen.set_autocommit(False)
                with frozen.cursor() as cursor:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
        finally:
            frozen.close()
            del connections[SNAPSHOT]


def dump(model: type[Model]) -> Iterator[bytes]:
    """The names of the columns, then one line for each row of the snapshot."""
    names = [field.attname for field in model._meta.concrete_fields]
    rows = model._base_manager.using(SNAPSHOT).order_by("pk").values_list(*names).iterator(BATCH)
    encode = json.JSONEncoder(default=str).encode
    yield f"{encode(names)}\n".encode()
    for batch in in_groups(rows, BATCH):
        yield "".join(f"{encode(row)}\n" for row in batch).encode()


def load(model: type[Model], lines: Iterable[bytes]) -> None:
    """In plain SQL, because the ORM would stamp rows with the time of the restore."""
    rows = map(json.loads, lines)
    by_name: dict[str, Any] = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in next(rows)]
    database = connections["default"]
    quote = database.ops.quote_name
    columns = ", ".join(quote(field.column) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})"

    unlike = [(at, field) for at, field in enumerate(fields) if not isinstance(field, AS_IN_JSON)]

    def prepared(row: list[Any]) -> list[Any]:
        for at, field in unlike:
            row[at] = field.get_db_prep_save(field.to_python(row[at]), database)
        return row

    with database.cursor() as cursor:
        for batch in in_groups(map(prepared, rows), BATCH):
            cursor.executemany(insert, batch)
        for statement in database.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


@contextmanager
def no_pending_checks() -> Iterator[None]:
    """PostgreSQL alters no table while a transaction still has its foreign keys to check."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")


def empty(tables: Collection[str]) -> None:
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(tables)))


def drop(tables: Collection[str]) -> None:
    with connection.schema_editor() as editor:
        for table in tables:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
