"""Inserting very many rows."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model


def insert_rows(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Rows of numbers, booleans and text for the named fields. Other fields get their default.

    `bulk_create` makes an object of each row and compiles each value, which takes several times as
    long. On SQLite no reader can save meanwhile.
    """
    fields = {field.name: field for field in model._meta.concrete_fields}
    given = [fields.pop(name) for name in names]
    others = [field for field in fields.values() if field.get_default() is not None]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    columns = [str(field.column) for field in (*given, *others)]
    table = connection.ops.quote_name(model._meta.db_table)
    listed = ", ".join(map(connection.ops.quote_name, columns))
    insert, whole = f"INSERT INTO {table} ({listed})", [(*row, *defaults) for row in rows]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"{insert} VALUES ({', '.join(['%s'] * len(columns))})", whole)
        else:
            # As one parameter, since PostgreSQL's driver converts each in Python.
            records = json.dumps([dict(zip(columns, row, strict=True)) for row in whole])
            source = f"json_populate_recordset(NULL::{table}, %s)"
            cursor.execute(f"{insert} SELECT {listed} FROM {source}", [records])
