"""Tensors, as a list and as typed grids."""

from __future__ import annotations

import numpy as np

from ascdbg.debugger import values
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.regions import Region, pending_writes
from ascdbg.debugger.variables import tensors_in_scope
from ascdbg.views.rows import BAD, CHANGED, HEADING, PLACE, QUIET, Row, nothing, row
from emulator.machine.dtypes import Array

MAX_TENSORS = 64
SCANNED_ELEMENTS = 1 << 16
"""A list of tensors looks for NaN and infinity only this far into each."""


def tensors(debugger: Debugger) -> list[Row]:
    """Every tensor in scope, with its place and its first values."""
    found = tensors_in_scope(debugger.viewpoint)
    rows = []
    for name, tensor in found[:MAX_TENSORS]:
        command = f"info tensors {name}"
        summary = values.summary(tensor, debugger.settle())
        rows.append(row((name, PLACE), f"  {summary}", command=command))
        info = debugger.recording.memories.get(tensor.memory)
        if info is None or not 0 <= tensor.address < max(info.size, 1):
            rows.append(row(("   lies outside its memory", BAD)))
            continue
        whole = Region.of(debugger.timeline, tensor)
        start = Region.over(
            whole.memory, tensor.address, whole.dtype, min(whole.view.size, SCANNED_ELEMENTS)
        )
        data = start.read(debugger.timeline, debugger.position)
        pending = pending_writes(debugger.timeline, whole.memory, *whole.span)
        rows.append(
            row(
                (f"   {values.numbers(data[:4])[:-1]}{', …' * (data.size > 4)}]", QUIET),
                (_not_finite(data), BAD),
                (" write pending" * bool(pending), CHANGED),
                command=command,
            )
        )
    rows += nothing(f"… {len(found) - MAX_TENSORS} more") * (len(found) > MAX_TENSORS)
    return rows or nothing("no tensor is in scope")


def _not_finite(data: Array) -> str:
    counts = (("NaN", int(np.isnan(data).sum())), ("inf", int(np.isinf(data).sum())))
    return "".join(f" {count} {word}" for word, count in counts if count)


def grid(debugger: Debugger, expression: str, width: int = 96, most: int = 32) -> list[Row]:
    """The first `most` rows of a tensor, each labelled with the index of its first element.
    NaN and infinity are marked with `!`."""
    region = Evaluator(debugger.viewpoint).region(expression)
    shape, size = region.view.shape or (1,), region.view.size
    place = region.memory.place(*region.span)
    heading = f"  {region.dtype}[{' × '.join(map(str, shape))}], {place}"
    rows = [row((expression, HEADING), (heading, QUIET))]
    addresses = region.addresses(np.arange(min(size, most * 32))).tolist()
    timeline = debugger.settle()
    raw = b"".join(timeline.read(region.memory, at, region.dtype.size) for at in addresses)
    data = np.frombuffer(raw, region.dtype.numpy)
    finite = np.isfinite(data)
    cells = [
        f"{'' if ok else '!'}{text}"
        for text, ok in zip(values.numbers(data, len(data))[1:-1].split(", "), finite, strict=False)
    ]
    cell = max(map(len, cells), default=0) + 1
    label = len(str([max(n - 1, 0) for n in shape]))
    per_row = 1 << min(max((width - label) // cell, 1), 32).bit_length() - 1
    first = 0
    while first < len(cells) and len(rows) <= most:
        index = [int(n) for n in np.unravel_index(first, shape)]
        end = min(first + per_row, first + shape[-1] - index[-1], len(cells))
        shown = ((cells[n].rjust(cell), "" if finite[n] else BAD) for n in range(first, end))
        command = f"why ({expression}){index}" if region.view.ndim else f"why {expression}"
        rows.append(row((str(index).rjust(label), PLACE), *shown, command=command))
        first = end
    return rows + nothing(f"… {size - first:,} more elements: take a slice") * (first < size)
