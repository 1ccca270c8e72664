"""Turns the log of compiler/line_log.h into `Lines`, which mean the same without the program."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import numpy as np

from emulator.frontends.cpp.addresses import LOCAL, RANGE, Addresses, BadAddress
from emulator.frontends.cpp.child import Message
from emulator.frontends.cpp.compiler.symbols import MARKS
from emulator.frontends.cpp.sites import Sites
from emulator.machine.dtypes import Array
from emulator.machine.lines import ROW, Lines, Reach, Row, high_half, names_site

_VARIABLE_BITS = 12
_UNNAMED = (1 << 32) - 1


class LineLogs:
    def __init__(self, sites: Sites, addresses: Addresses) -> None:
        self._sites, self._addresses = sites, addresses
        self._subject = cache(self._recorded_subject)

    def read(self, message: Message) -> Lines:
        rows = np.frombuffer(message.body, ROW).copy()
        kinds = rows["kind"]
        named = np.flatnonzero(names_site(kinds) | (kinds == Row.VARIABLE))
        keys = rows["subject"][named].astype(np.int64) << 8 | kinds[named]
        distinct = np.unique(keys)
        subjects = np.array([self._subject(key >> 8, key & 0xFF) for key in distinct.tolist()])
        rows["subject"][named] = subjects[np.searchsorted(distinct, keys)]
        sites = tuple(np.unique(subjects[names_site(distinct & 0xFF)]).tolist())
        stored = rows.tobytes()
        buffers = self._buffers(rows["value"][kinds == Row.WORD])
        return Lines(lambda: stored, sites, buffers, shares_frames=bool(message.number))

    def _recorded_subject(self, subject: int, kind: int) -> int:
        if kind in (Row.ENTER, Row.RESUME):
            return self._sites.entry(subject).id
        if kind != Row.VARIABLE:
            return self._sites.stop(subject & ~MARKS).id
        function, index = divmod(subject, 1 << _VARIABLE_BITS)
        variables = self._sites.symbols.functions[function].variables
        # The declarations list only those that have a name.
        return sum(bool(v.name) for v in variables[:index]) if variables[index].name else _UNNAMED

    def _buffers(self, words: Array) -> dict[int, Reach]:
        """Any word may be a pointer. A handle means another buffer later, so it is kept now."""
        pointers = words[(words >= LOCAL) & (words < LOCAL + 2 * RANGE)].astype(np.int64)
        buffers = {}
        for half in np.unique(high_half(pointers)).tolist():
            with suppress(BadAddress):
                buffer, _ = self._addresses.operand(half << 32)
                buffers[half] = buffer.memory.id, buffer.end
        return buffers
