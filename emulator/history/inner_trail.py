"""Walks back through the steps of one execution, from some of its stores or registers."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import numpy as np
from msgspec import Struct, field

from emulator.history.inside import Inside, halves, register_of
from emulator.history.schema import PAGE
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access
from emulator.machine.memory import Memory
from emulator.machine.steps import Sources

_STEP_BITS = 27


class Link(Struct):
    """The steps of one call in the source that lie on the trail. The newest stands for them all."""

    step: int
    steps: int = 1
    made: tuple[int, Array] | None = None
    """The number of a register's value, and the bytes of it that matter."""
    stored: tuple[Access, Array] | None = None
    """Or else some elements of a touch."""
    sources: Sources = field(default_factory=Sources)
    from_outside: dict[Access, list[Array]] = field(default_factory=dict)
    """For all the steps, the addresses of loaded bytes that the execution had not stored."""
    origins: set[int] = field(default_factory=set)


class InnerTrail:
    def __init__(self, inside: Inside) -> None:
        self._inside = inside
        self._registers: dict[int, Array] = {}
        self._stores = defaultdict[int, dict[int, Array]](dict)
        """By step, the wanted elements of each touch."""
        self._waiting: list[int] = []
        """A heap of steps, negated."""
        self._writers = cache(self._stored_bytes)

    def want_lanes(self, shown: Memory, addresses: Array) -> None:
        """Some bytes of the memory that a register poses as."""
        number = register_of(shown.id)[1]
        register = self._inside.register(number)
        parts = [addresses * (register.dtype.size if register.is_mask else 1)]
        if len(halves(number)) > 1:
            in_half = addresses // 8 * 4 + addresses % 4
            parts = [in_half[addresses // 4 % 2 == half] for half in (0, 1)]
        for half, part in zip(halves(number), parts, strict=True):
            self._want_register(half, part)

    def _want_register(self, number: int, part: Array) -> None:
        if len(part) and (step := self._inside.register(number).step):
            heapq.heappush(self._waiting, -step)
            self._registers[number] = np.union1d(self._registers.get(number, part), part)

    def want_memory(self, memory: Memory, addresses: Array, done: int) -> Array:
        """As they are after some steps. Returns which of them those steps have stored."""
        is_stored, pages = np.zeros(len(addresses), bool), addresses // PAGE
        for page in np.unique(pages).tolist():
            is_here = pages == page
            is_stored[is_here] = self._want_in_page(memory, page, addresses[is_here], done)
        return is_stored

    def _want_in_page(self, memory: Memory, page: int, addresses: Array, done: int) -> Array:
        keys, touches, elements = self._writers(memory, page)
        if not len(keys):
            return np.zeros(len(addresses), bool)
        last = np.searchsorted(keys, addresses << _STEP_BITS | done, "right") - 1
        is_stored: Array = (last >= 0) & (keys[last] >> _STEP_BITS == addresses)
        last = last[is_stored]
        steps = keys[last] % (1 << _STEP_BITS)
        for step, touch in set(zip(steps.tolist(), touches[last].tolist(), strict=True)):
            own = elements[last][(steps == step) & (touches[last] == touch)]
            self._stores[step][touch] = np.union1d(self._stores[step].get(touch, own), own)
            heapq.heappush(self._waiting, -step)
        return is_stored

    def _stored_bytes(self, memory: Memory, page: int) -> tuple[Array, Array, Array]:
        """Sorted keys of an address and a step, with the touch and the element behind each."""
        parts = [np.zeros((3, 0), np.int64)]
        for number, each in enumerate(self._inside.touched):
            if each.memory is memory and each.values is not None:
                starts, size = each.addresses, each.dtype.size
                near = np.flatnonzero((starts > page * PAGE - size) & (starts < (page + 1) * PAGE))
                keys = starts[near, None] + np.arange(size) << _STEP_BITS | each.steps[near, None]
                columns = np.broadcast_arrays(keys, number, near[:, None])
                parts.append(np.reshape(columns, (3, -1)))
        table = np.hstack(parts)
        keys, touches, elements = table[:, np.argsort(table[0], kind="stable")]
        return keys, touches, elements

    def links(self, poll: Callable[[], None]) -> list[Link]:
        """Newest first."""
        inside, by_site, previous = self._inside, dict[int, Link](), 1 << _STEP_BITS
        while self._waiting:
            step = -heapq.heappop(self._waiting)
            if step >= previous:
                continue
            previous = step
            poll()
            for link in self._links_of(step):
                known = by_site.setdefault(inside.site_of(step), link)
                known.steps += known.step != step
                self._follow(link, known)
        return list(by_site.values())

    def _links_of(self, step: int) -> list[Link]:
        steps, links = self._inside.steps, []
        for touch, elements in self._stores.pop(step, {}).items():
            access = steps.touches[touch].access
            links.append(
                Link(step, stored=(access, elements), sources=steps.stored_from(access, elements))
            )
        for number in steps.made_by(step):
            if (part := self._registers.pop(number, None)) is not None:
                links.append(Link(step, made=(number, part), sources=steps.made_from(number, part)))
        for link in links:
            wanted = {n: part for n, part in link.sources.registers.items() if self._tells(n, part)}
            link.sources = link.sources._replace(registers=wanted)
        return links

    def _tells(self, number: int, part: Array) -> bool:
        """A mask that lets the lanes pass, and that no data went into, explains nothing."""
        register = self._inside.register(number)
        if not register.is_mask or not register.data[part].all():
            return True
        sources = self._inside.steps.made_from(number, part)
        return bool(sources.registers or sources.memory)

    def _follow(self, link: Link, known: Link) -> None:
        known.origins.update(link.sources.origins)
        for number, part in link.sources.registers.items():
            self._want_register(number, part)
        for access, elements in link.sources.memory:
            buffer, address = self._inside.instruction.operands[access.operand]
            steps = access.for_each_element(link.step if access.steps is None else access.steps)
            starts = access.layout.offsets()[elements] + address
            for step in np.unique(steps[elements]).tolist():
                own = starts[steps[elements] == step]
                wanted = (own[:, None] + np.arange(access.layout.dtype.size)).reshape(-1)
                is_stored = self.want_memory(buffer.memory, wanted, step - 1)
                if len(outer := own[~is_stored.reshape(len(own), -1).all(1)]):
                    known.from_outside.setdefault(access, []).append(outer)
