"""Scalar loads and stores in a row, which a front end hands over together.

Each keeps its two ticks. Those in UB become no instructions if every check vouches for them all,
and otherwise they are carried out one by one, so a run finds what its accesses alone would.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, repeat

from emulator.machine.instruction import Instruction, Kind, Operation, Task
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Buffer
from emulator.machine.registers import Registers
from emulator.machine.sites import Call, Site


@dataclass(eq=False, slots=True)
class Series:
    """The accesses of a run that one call made to one buffer."""

    op: Operation
    buffer: Buffer
    task: Task
    site: Site
    registers: Registers
    ticks: Sequence[int]
    """Of issue."""
    addresses: Sequence[int]
    values: Sequence[bytes]
    iterations: Sequence[int] = ()
    """Filled in as the run is issued."""
    low: int = field(init=False)
    high: int = field(init=False)
    writes: bool = field(init=False)

    def __post_init__(self) -> None:
        self.low, self.high = min(self.addresses), max(self.addresses) + len(self.values[0])
        self.writes = bool(self.op.writes)

    def instruction(self, address: int, tick: int, iteration: int, value: bytes) -> Instruction:
        return Instruction(
            self.op,
            ((self.buffer, address),),
            self.task,
            self.site,
            iteration,
            tick,
            self.registers,
            value if self.writes else None,
        )

    def executed(self) -> Iterator[Instruction]:
        """What its accesses would have been as instructions."""
        for each in zip(self.addresses, self.ticks, self.iterations, self.values, strict=True):
            instruction = self.instruction(*each)
            instruction.executed = instruction.issued + 1
            instruction.result = None if self.writes else each[3]
            yield instruction


def in_order(run: Sequence[Series]) -> list[tuple[int, int, bytes, int, Series]]:
    """Each access's tick, address, value, iteration and series."""
    columns = (zip(s.ticks, s.addresses, s.values, s.iterations, repeat(s)) for s in run)
    return sorted(chain.from_iterable(columns))


def count_iterations(run: Sequence[Series], calls: Mapping[Site, Call]) -> None:
    by_site = defaultdict[Site, list[Series]](list)
    for each in run:
        by_site[each.site].append(each)
    for site, own in by_site.items():
        call = calls[site]
        if len(own) == 1:
            own[0].iterations = range(call.count + 1, call.count + 1 + len(own[0].ticks))
        else:
            ticks = sorted(chain.from_iterable(each.ticks for each in own))
            numbers = dict(zip(ticks, count(call.count + 1)))
            for each in own:
                each.iterations = [numbers[tick] for tick in each.ticks]
        call.count = max(each.iterations[-1] for each in own)


def store_all(run: Sequence[Series]) -> None:
    """Gives one memory what a run stores in it."""
    stores, raw = [each for each in run if each.writes], run[0].buffer.memory.raw
    if len(stores) == 1:
        (only,) = stores
        if only.addresses == list(range(only.low, only.high, len(only.values[0]))):
            raw[only.low : only.high] = b"".join(only.values)
            return
    for _, address, value, _, _ in in_order(stores):
        raw[address : address + len(value)] = value


def values_loaded(run: Sequence[Series]) -> Sequence[bytes]:
    loads = [each for each in run if not each.writes]
    return loads[0].values if len(loads) == 1 else [each[2] for each in in_order(loads)]


class RunObserver(Observer):
    """Its hook on `Kind.SCALAR` can do without the accesses of a run that lie in the core's own UB,
    and do not go through the DCache."""

    def vouches_for(self, run: Sequence[Series]) -> bool:
        """True only if none of them could give a finding."""
        return True

    def skipped(self, run: Sequence[Series]) -> None:
        """They have taken effect, and the hook has not been called."""


def vouchers(machine: Machine, run: Sequence[Series]) -> list[RunObserver] | None:
    """All who follow scalar accesses; None if one of them must see each of these."""
    if machine.on_issue[Kind.SCALAR]:
        return None
    found = []
    for hook in machine.on_execute[Kind.SCALAR]:
        observer = getattr(hook, "__self__", None)
        if not isinstance(observer, RunObserver) or not observer.vouches_for(run):
            return None
        found.append(observer)
    return found
