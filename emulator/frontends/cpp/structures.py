"""Matches the headers' parameter structs with the library's dataclasses, by their names."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

from emulator.library import copy_params
from emulator.library.c_api.copies import PadCounts
from emulator.library.c_api.cube import FillConfig
from emulator.library.cube import params as cube_params
from emulator.library.refusals import Unsupported
from emulator.library.vector import params as vector_params

_CLASSES = {
    name.lower(): kind
    for module in (copy_params, cube_params, vector_params)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
} | {"asc_fill_value_config": FillConfig, "asc_ndim_pad_count_config": PadCounts}
_WITHOUT_EFFECT = {"blockNumber", "sid", "rsv", "srcGap", "dstGap", "config"}
"""Fields that a dataclass may lack: reserved ones, and second names for one field."""


def _key(name: str) -> str:
    return re.sub(r"^vdeq|_in$|_", "", name.lower())


def builder(name: str, fields: Sequence[str]) -> Callable[[Sequence[Any]], Any]:
    """Makes the object from its fields' values. A struct that the library lacks gives a dict."""
    kind = _CLASSES.get(name.lower())
    if kind is None and name.startswith("asc_"):  # a register, which the library takes whole
        return lambda values: values[fields.index("config")]
    if kind is None:
        return lambda values: dict(zip(fields, values, strict=True))
    known = {_key(field.name): field.name for field in dataclasses.fields(kind)}
    taken = [(known[_key(field)], at) for at, field in enumerate(fields) if _key(field) in known]
    lacking = [
        at
        for at, field in enumerate(fields)
        if _key(field) not in known and field not in _WITHOUT_EFFECT
    ]

    def build(values: Sequence[Any]) -> Any:
        for at in lacking:
            if values[at]:
                raise Unsupported(f"`{name}::{fields[at]}`")
        return kind(**{field: values[at] for field, at in taken})

    return build
