"""The registers of the current register function, as typed lanes."""

from __future__ import annotations

import numpy as np

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.lanes import LaneMarks, lanes_named
from ascdbg.debugger.values import fitted
from ascdbg.debugger.vector_registers import VectorRegister, vector_registers
from ascdbg.text import suggestion
from ascdbg.views.rows import BAD, CHANGED, HEADING, PLACE, QUIET, Part, Row, nothing, row

LEGEND = {
    "*": "Changed by the last move",
    "/": "Masked off in the call that made the value",
    "?": "Undefined: it comes from a register, or from bytes of UB, that nothing wrote",
    "!": "NaN or infinity",
}
MASKED, UNDEFINED = "yellow", "red"
_LABEL, _WIDEST_CELL, _BITS_IN_GROUP, _MOST_ROWS = 5, 11, 8, 256


def vregs(debugger: Debugger, height: int = 1 << 16, width: int = 100, only: str = "") -> list[Row]:
    """The vector and mask registers of the current register function. `*` marks a changed lane,
    `/` a masked one and `?` an undefined one."""
    registers = vector_registers(debugger)
    names = [each.name for each in registers]
    if only and only not in names:
        raise CommandError(f"there is no register `{only}` here{suggestion(only, names)}")
    if not debugger.viewpoint.inside:
        return nothing("not in a register function: `step` into one, or `break` on a line of one")
    shown = [each for each in registers if only in ("", each.name)]
    rows, column = [], max(map(len, names), default=0)
    for each, share in zip(shown, _shares(shown, height, width), strict=True):
        rows += [_heading(each, column), *_body(each, share, width)]
    return rows or nothing("this frame has no register yet")


def _shares(registers: list[VectorRegister], height: int, width: int) -> list[int]:
    """Rows of lanes for each. The newest values are served first and best, and masks last, since
    their headings say much."""
    wanted = [len(_body(each, _MOST_ROWS, width)) for each in registers]
    order = sorted(range(len(registers)), key=lambda n: (registers[n].is_mask, -registers[n].step))
    turns = order[:1] + [
        n for row in range(_MOST_ROWS) for n in order if row or not registers[n].is_mask
    ]
    shares, spare = [0] * len(registers), max(height - len(registers), 1)
    for number in turns:
        if spare and shares[number] < wanted[number]:
            shares[number] += 1
            spare -= 1
    return shares


def _body(register: VectorRegister, most: int, width: int) -> list[Row]:
    if not register.step or not most:
        return []
    return _bits(register, width)[:most] if register.is_mask else _lanes(register, most, width)


def _heading(register: VectorRegister, column: int) -> Row:
    values, site, name = register.values, register.site, register.name
    lanes = np.arange(len(values))
    kind = f"mask[{len(values)}]" if register.is_mask else f"{values.dtype}[{len(values)}]"
    parts: list[Part] = [
        ("*" if register.changed.any() else " ", CHANGED),
        (name.ljust(column), HEADING),
    ]
    if site is None:
        return row(*parts, ("  ? never written", UNDEFINED))
    facts = LaneMarks(lanes, register.masked & (not register.is_mask), register.undefined).remarks()
    if register.is_mask:
        on = lanes[values != 0]
        facts.insert(
            0, "all on" if values.all() else f"{lanes_named(on)} on" if len(on) else "all off"
        )
    parts += [
        (f"  {kind}", QUIET),
        *((f"  {fact}", UNDEFINED if fact.endswith("undefined") else MASKED) for fact in facts),
    ]
    return row(*parts, command=f"info vregs {name}", asides=[f"{site.api} at line {site.line}"])


def _bits(register: VectorRegister, width: int) -> list[Row]:
    signs = np.where(register.undefined, "?", np.where(register.values != 0, "1", "0"))
    per_row = _power_of_two_up_to((width - _LABEL) // (_BITS_IN_GROUP + 1)) * _BITS_IN_GROUP
    rows = []
    for first in range(0, len(signs), per_row):
        parts: list[Part] = [(f"{first:>{_LABEL - 1}} ", PLACE)]
        for lane in range(first, min(first + per_row, len(signs))):
            style = CHANGED if register.changed[lane] else QUIET if signs[lane] == "0" else ""
            parts.append((" " * (lane % _BITS_IN_GROUP == 0) + signs[lane], style))
        rows.append(row(*parts, command=f"why {register.name}[{first}]"))
    return rows


def _lanes(register: VectorRegister, most: int, width: int) -> list[Row]:
    values = register.values
    plain = values if values.dtype.kind in "iuf" else values.astype(np.float32)
    # Eight lanes to a row, if that leaves a float enough digits. A whole number keeps all of its.
    room = max(min((width - _LABEL) // 8 - 2, _WIDEST_CELL), 7)
    texts = [fitted(each, room) if plain.dtype.kind == "f" else str(each) for each in plain]
    looks = [_look(register, lane, bool(np.isfinite(plain[lane]))) for lane in range(len(texts))]
    cell = max(map(len, texts)) + 1
    per_row = min(_power_of_two_up_to((width - _LABEL) // (cell + 1)), len(texts))
    cells = [
        (text.rjust(cell) + sign, style) for text, (sign, style) in zip(texts, looks, strict=True)
    ]
    is_uniform, every = len(set(cells)) == 1, f"0-{len(cells) - 1}"
    firsts = [0] if is_uniform else _worth_showing([sign for sign, _ in looks], per_row, most)
    return [
        row(
            (f"{every if is_uniform else first:>{_LABEL - 1}} ", PLACE),
            *cells[first : first + (1 if is_uniform else per_row)],
            command=f"why {register.name}[{first}]",
        )
        for first in firsts
    ]


def _look(register: VectorRegister, lane: int, is_finite: bool) -> tuple[str, str]:
    if register.undefined[lane]:
        return "?", UNDEFINED
    if register.masked[lane]:
        return "/", f"dim {MASKED}"
    if not is_finite:
        return "!", BAD
    return ("*", CHANGED) if register.changed[lane] else (" ", "")


def _worth_showing(signs: list[str], per_row: int, most: int) -> list[int]:
    """The first lane of each row. Too few rows for all lie around the first marked lane."""
    edge = next((signs.index(sign) for sign in "!?/*" if sign in signs), 0)
    room = min(most * per_row, len(signs))
    grid = per_row if most > 1 else max(per_row // 2, 1)
    first = min(max((edge - room // 2 + grid // 2) // grid * grid, 0), len(signs) - room)
    return list(range(first, first + room, per_row))


def _power_of_two_up_to(count: int) -> int:
    return 1 << max(count, 1).bit_length() - 1
