"""An expression's value as text, for `print`, `display` and `dprintf`."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from msgspec import Struct

from ascdbg.debugger import values
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator, is_cpp
from ascdbg.debugger.regions import Region
from emulator.machine.dtypes import UNSIGNED

MAX_PRINTED = 1 << 20
_BASES = {"x": "#x", "o": "#o", "t": "#b"}


class Printed(Struct, frozen=True):
    text: str
    value: Any
    region: Region | None
    """Where the value lies, if it is in the device's memory."""


def form_and_expression(argument: str) -> tuple[str, str]:
    """Splits `/x EXPR`. The form is empty if none is given."""
    match = re.fullmatch(r"(?:/(\w*))?\s*(.*)", argument, re.S)
    assert match is not None
    form = match[1] or ""
    if form not in ("", "d", "u", "f", *_BASES):
        raise CommandError(f"`/{form}` is no format: use /x, /o, /t or /d")
    return form, match[2]


def printed(viewpoint: Viewpoint, text: str, form: str = "") -> Printed:
    evaluator = Evaluator(viewpoint)
    result = evaluator.evaluate(text)
    region = result if isinstance(result, Region) else None
    if region and region.view.size > MAX_PRINTED:
        raise CommandError(
            f"`{text}` has {region.view.size:,} elements: print a slice, or `dump` it"
        )
    value = evaluator.loaded(result)
    if isinstance(value, np.ndarray) and value.size > MAX_PRINTED:
        raise CommandError(f"`{text}` has {value.size:,} elements: print a slice")
    viewpoint.timeline.seek(viewpoint.position)
    shown = values.summary(value, viewpoint.timeline, in_cpp=is_cpp(viewpoint))
    form = form or ("x" if text in ("$ctrl", "$mask") else "d")
    if form in _BASES:
        raw = region.read(viewpoint.timeline, viewpoint.position) if region else value
        shown = _in_base(raw, _BASES[form]) or shown
    return Printed(shown, value, region)


def _in_base(value: Any, spec: str) -> str:
    """A whole number, or the bits of each element."""
    if not isinstance(value, np.ndarray):
        return format(value, spec) if isinstance(value, int) else ""
    if value.itemsize not in UNSIGNED:
        return ""
    bits = value.reshape(-1)[: values.SHOWN_ELEMENTS].view(UNSIGNED[value.itemsize].numpy)
    cells = ", ".join(format(one, spec) for one in bits.tolist())
    return f"[{cells}{', …' * (value.size > bits.size)}]" if value.ndim else cells
