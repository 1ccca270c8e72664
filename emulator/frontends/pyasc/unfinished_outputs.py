"""Arrays that launches left partly unwritten. A later launch, or the host, may yet fill them.

A torch tensor is judged when an operation reads it. NumPy tells nobody of a read, so its arrays are
judged when the program ends.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from emulator.frontends.outputs import names_workspace, report_unwritten
from emulator.frontends.pyasc.empty_arrays import matches
from emulator.machine.dtypes import Array
from emulator.machine.findings import Findings, FindingSite
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Memory

MOST_HELD, MOST_BYTES = 256, 1 << 28
"""Beyond these, the oldest array is judged early, so that it can be freed."""
OUTPUTS = "ascdbg_outputs"
"""The attribute of a torch storage that holds its `Output`s, by their places."""


@dataclass(eq=False)
class Output:
    name: str
    launch: FindingSite
    undefined: Array
    """For each byte, after that launch."""
    address: int
    element_size: int

    def still_undefined(self, data: Array, start: int = 0) -> Array:
        """For the bytes `data`, which are whole elements from byte `start` on."""
        flags = self.undefined[start : start + len(data)] & matches(data, self.address + start)
        return np.repeat(flags.reshape(-1, self.element_size).all(axis=1), self.element_size)

    def report(self, findings: Findings, flags: Array, start: int, *read: FindingSite) -> bool:
        sites = [*read, self.launch]
        return report_unwritten(findings, self.name, flags, start, sites, self.element_size)


class UnfinishedOutputs(Observer):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._held: dict[Hashable, tuple[Array, Output | None]] = {}
        """By place on the host. A workspace has no `Output`."""
        self._read: set[Memory] = set()
        self._written: set[Memory] = set()

    @staticmethod
    def of(machine: Machine) -> UnfinishedOutputs:
        if not any(isinstance(each, UnfinishedOutputs) for each in machine.observers):
            machine.observers.append(UnfinishedOutputs(machine))
        return machine.observer(UnfinishedOutputs)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around a launch, to tell its workspaces from its outputs."""
        hooks = [self._machine.on_execute[kind] for kind in (Kind.DATA, Kind.SCALAR)]
        for each in hooks:
            each.append(self._note)
        try:
            yield
        finally:
            for each in hooks:
                each.remove(self._note)
            self._read.clear()
            self._written.clear()

    def _note(self, instruction: Instruction) -> None:
        for access in instruction.op.accesses:
            memory = instruction.operands[access.operand][0].memory
            if memory.info.core is None:
                (self._written if access.writes else self._read).add(memory)

    def keep(self, array: Array, storage: Any, memory: Memory, output: Output) -> None:
        """After a launch. `storage` is that of a torch tensor, if `array` shows one."""
        place = array.ctypes.data, array.shape, array.strides
        if storage is not None and array.flags.c_contiguous:
            outputs = vars(storage).setdefault(OUTPUTS, {})
            outputs.pop(place, None)
            if output.undefined.any() and not names_workspace(output.name):
                outputs[place] = output
            return
        _, before = self._held.pop(place, (array, output))
        feeds_another = memory in self._read and bool(self._written - {memory})
        is_workspace = before is None or feeds_another or names_workspace(output.name)
        if output.undefined.any():
            self._held[place] = array, None if is_workspace else output
        while len(self._held) > MOST_HELD or (
            len(self._held) > 1 and sum(each.nbytes for each, _ in self._held.values()) > MOST_BYTES
        ):
            self._judge(next(iter(self._held)))

    def _judge(self, place: Hashable) -> None:
        array, output = self._held.pop(place)
        if output:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            output.report(self._machine.findings, output.still_undefined(data), 0)

    def host_ended(self) -> None:
        for place in list(self._held):
            self._judge(place)
