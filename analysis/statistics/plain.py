"""Results as the plain values of JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from math import isinf
from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return str(value) if isinf(value) else float(value)
    if value is None or isinstance(value, str | int):
        return value
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    return [plain(part) for part in value]
