"""The base of the vendor's parameter structs."""

from __future__ import annotations

from functools import cache
from typing import Any

from msgspec import Struct, structs


class Structure(Struct):
    """No dataclass: declaring seventy of those would take a tenth of the start-up."""


@cache
def integer_fields(kind: type[Structure]) -> tuple[str, ...]:
    return tuple(field.name for field in structs.fields(kind) if field.type is int)


def fields_of(record: object) -> dict[Any, Any] | None:
    """Of a structure, a dictionary, or any object of the program's that has some."""
    if isinstance(record, Structure):
        return structs.asdict(record)
    fields = record if isinstance(record, dict) else getattr(record, "__dict__", None)
    return fields if isinstance(fields, dict) else None
