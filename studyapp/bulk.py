"""Inserting very many rows."""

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
    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in (*given, *others)]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) "
            f"VALUES ({', '.join(['%s'] * len(columns))})",
            [(*row, *defaults) for row in rows],
        )
