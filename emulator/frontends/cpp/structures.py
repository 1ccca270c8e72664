"""Matches the headers' parameter structs with the library's, by their names."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from emulator.library.forms.declaring import Form
from emulator.library.refusals import Unsupported
from emulator.library.structure import Structure

_WITHOUT_EFFECT = {"blockNumber", "sid", "rsv", "srcGap", "dstGap", "config"}
"""Fields that a `Structure` may lack: reserved ones, and second names for one field."""


Structures = frozenset[tuple[str, type[Structure]]]
"""Each with its name in C++, in lower case."""


def structures_of(form: Form) -> Structures:
    """Those that it takes, and those beside them, which may be their fields."""
    listed = [p.kind if p.holds == "list" else p for p in form.inputs]
    taken = {re.sub(r"^const |[<&].*", "", p.cpp): p.kind for p in listed if p.holds == "structure"}
    modules = {sys.modules[kind.__module__] for kind in taken.values()}
    beside = {name: kind for module in modules for name, kind in vars(module).items()}
    return frozenset(
        (name.lower(), kind)
        for name, kind in (beside | taken).items()
        if isinstance(kind, type) and issubclass(kind, Structure)
    )


def field_key(name: str) -> str:
    key = re.sub(r"^vdeq|_in$|_", "", name.lower())
    return "layout" if key == "format" else key  # As pyasc calls it in FixpipeConfig.


def builder(
    name: str, fields: Sequence[str], structures: Structures
) -> Callable[[Sequence[Any]], Any]:
    """Makes the object from its fields' values. A struct that the library lacks gives a dict."""
    kind = dict(structures).get(name.lower())
    if kind is None and name.startswith("asc_"):  # a register, which the library takes whole
        return lambda values: values[fields.index("config")]
    if kind is None:
        return lambda values: dict(zip(fields, values, strict=True))
    known = {field_key(field): field for field in kind.__struct_fields__}
    taken = [
        (known[field_key(field)], at)
        for at, field in enumerate(fields)
        if field_key(field) in known
    ]
    lacking = [
        at
        for at, field in enumerate(fields)
        if field_key(field) not in known and field not in _WITHOUT_EFFECT
    ]

    def build(values: Sequence[Any]) -> Any:
        for at in lacking:
            if values[at]:
                raise Unsupported(f"`{name}::{fields[at]}`")
        return kind(**{field: values[at] for field, at in taken})

    return build
