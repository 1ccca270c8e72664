"""Lets the child serve a scalar loop's accesses itself; compiler/windows.h is the other end.

A window is a range in which one call's next accesses would take two ticks each and do nothing
else: no flag is added, no pipe and no other core runs. So the child knows their values and ticks.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass

import numpy as np

from emulator.frontends.cpp.addresses import Addresses, BadAddress
from emulator.frontends.cpp.child import Message
from emulator.isa.scalar import ScalarAccess
from emulator.library import scalar
from emulator.library.kernel import Kernel
from emulator.machine.memory import Buffer
from emulator.machine.scalar_runs import Series
from emulator.machine.sites import Site

MOST_WINDOWS = 32
IDLE_ACCESSES = 64
"""A window is not opened again once it has sat out so many accesses of later runs."""
FIRST_REACH, LONGEST_REACH = 1 << 11, 1 << 17
"""In bytes, on either side of the latest access. It grows with each access beyond it."""

_HEAD, _WINDOW = struct.Struct("<4Q"), struct.Struct("<10Q")


@dataclass(eq=False, slots=True)
class _Route:
    """One call's way to one buffer."""

    key: int
    site: Site
    op: ScalarAccess
    buffer: Buffer
    base: int
    """The pointer to address 0 of the buffer's memory."""
    address: int
    used: int = 0
    reach: int = FIRST_REACH


class Windows:
    def __init__(self, kernel: Kernel, addresses: Addresses) -> None:
        self._kernel, self._addresses = kernel, addresses
        self._routes: dict[tuple[int, int], _Route] = {}
        self._open: list[_Route] = []
        self._accesses = 0

    def open(self, message: Message) -> bytes:
        kernel, allowed = self._kernel, self._kernel.accesses_left()
        if key := int.from_bytes(message.body, "little"):
            self._add_route(key, message.address)
        self._open, listed, copies, copied = [], [], [], 0
        for name, route in list(self._routes.items()):
            if self._accesses - route.used > IDLE_ACCESSES or not self._still_leads(route):
                del self._routes[name]
                continue
            op, buffer, base, address = route.op, route.buffer, route.base, route.address
            near = range(address - route.reach, address + route.reach)
            span = scalar.plain_range(kernel, route.site, op, (buffer, address), near)
            if not span or not allowed:
                continue
            pointers = (base + each for each in (span.start, span.stop, buffer.start, buffer.end))
            place, writes = (buffer.memory.id, span.start), bool(op.writes)
            listed.append(_WINDOW.pack(route.key, *pointers, *place, op.length, writes, copied))
            self._open.append(route)
            if not writes:
                copies.append(scalar.as_loaded(kernel, buffer.memory, span))
                copied += len(span)
        head = _HEAD.pack(len(listed), copied, kernel.machine.tick, allowed)
        return b"".join([head, *listed, *copies])

    def _add_route(self, key: int, pointer: int) -> None:
        """For the access that has just been made, unless it was refused."""
        self._accesses += 1
        call, made = self._kernel.call, self._kernel.last_access
        if not made or (made.site, made.iteration) != (call.site, call.count):
            return
        op, (buffer, address) = made.op, made.operands[0]
        assert isinstance(op, ScalarAccess)
        route = _Route(key, made.site, op, buffer, pointer - address, address, self._accesses)
        if old := self._routes.pop((key, route.base), None):
            is_beyond = abs(address - old.address) >= old.reach
            route.reach = min(old.reach * (4 if is_beyond else 1), LONGEST_REACH)
        self._routes[key, route.base] = route
        if len(self._routes) > MOST_WINDOWS:
            del self._routes[min(self._routes, key=lambda name: self._routes[name].used)]

    def _still_leads(self, route: _Route) -> bool:
        buffer = route.buffer
        try:
            found, address = self._addresses.operand(route.base + buffer.start)
        except BadAddress:
            return False
        is_live = buffer.released > self._kernel.machine.tick
        return found is buffer and address == buffer.start and is_live

    def close(self, message: Message) -> None:
        """Issues the accesses that the child has served."""
        kernel, body, at, run, used = self._kernel, message.body, 0, [], []
        for route in self._open:
            count, size = int.from_bytes(body[at : at + 8], "little"), route.op.length
            at += 8
            if count:
                ticks, addresses = np.ndarray((2, count), np.int64, body, at).tolist()
                values = np.ndarray(count, f"V{size}", body, at + 16 * count).tolist()
                at += count * (16 + size)
                made = route.op, route.buffer, kernel.task, route.site, kernel.core.registers
                run.append(Series(*made, ticks, addresses, values))
                route.address = addresses[-1]
                self._accesses += count
                used.append(route)
        for route in used:
            route.used = self._accesses
        scalar.issue_run(kernel, run)
