"""Inserting very many rows."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

from studyapp.batches import in_groups

# What every release of SQLite takes in one statement.
_MOST_PARAMETERS = 999


def insert_rows(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Rows of numbers, booleans and text for the named fields. Other fields get their default.

    `bulk_create` makes an object of each row and compiles each value, which takes several times as
    long. On SQLite no reader can save meanwhile.
    """
    fields = {field.name: field for field in model._meta.concrete_fields if not field.primary_key}
    given = [fields.pop(name) for name in names]
    defaults = [
        field.get_db_prep_save(field.get_default(), connection) for field in fields.values()
    ]
    quote = connection.ops.quote_name
    columns = [quote(field.column) for field in (*given, *fields.values())]
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES "
    placeholders = f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for group in in_groups(rows, _MOST_PARAMETERS // len(columns)):
            values = [value for row in group for value in (*row, *defaults)]
            cursor.execute(insert + ", ".join([placeholders] * len(group)), values)
