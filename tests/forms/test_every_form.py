"""Every form issues the same from C++ and from Python, and computes what NumPy does."""

import dataclasses
import os
import re
import sys
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pytest
from msgspec.structs import astuple

from emulator.frontends.cpp import runner
from emulator.frontends.cpp.calls import Forwarded
from emulator.frontends.program import Program
from emulator.frontends.pyasc.calls import api
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.modules import installed
from emulator.frontends.pyasc.scalars import plain
from emulator.library.forms.calling import Caller
from emulator.library.kernel import run_launch
from emulator.library.tensor import Tensor
from emulator.library.vector.params import MrgSortSrcList
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Space
from emulator.machine.settings import Settings
from emulator.machine.sites import Site
from tests.forms import in_cpp
from tests.forms.cases import BYTES, Place, Spelled, all_cases
from tests.forms.references import check_values

ARCHS = sorted({case.arch for case in all_cases()})
CORES = {"vector": (0, 1, False), "cube": (1, 0, False), "mixed": (1, 2, True)}


@dataclass
class Seen:
    instructions: list = field(default_factory=list)
    results: list = field(default_factory=list)
    findings: list = field(default_factory=list)
    tensors: dict = field(default_factory=dict)


class Watcher(Observer):
    """Gives each launch its case's inputs and clean registers, and keeps what it did."""

    def __init__(self, arch, cases):
        self.machine, self.seen, self._cases = Machine(Settings(arch=arch)), [], iter(cases)
        self.machine.observers.append(self)
        self.machine.findings.report = lambda code, text, *_, **__: self._report(code, text)
        for hooks in self.machine.on_issue:
            hooks.append(self._issued)

    def _report(self, code, message):
        if code != "assumption":
            self.seen[-1].findings.append(f"{code}: {message}")

    def memory(self, space):
        machine = self.machine
        if space is Space.GM:
            return next(each for each in machine.memories.values() if each.space is Space.GM)
        cores = machine.launch.cores_of(0, machine.product)
        return machine.local_memory(cores[0 if space is Space.UB else -1], space)

    def launch_began(self, launch):
        self.case = next(self._cases)
        self.seen.append(Seen())
        for memory in self.machine.memories.values():
            memory.data[:] = 0
        for place in self.case.places:
            self.memory(place.space).write(place.address, place.contents.tobytes())

    def task_began(self, core):
        core.registers = self.machine.power_on_registers(core.index)

    def _issued(self, instruction):
        op, operands = instruction.op, instruction.operands
        fields = [(each.name, getattr(op, each.name)) for each in dataclasses.fields(op)]
        places = [(buffer.memory.space.name, address) for buffer, address in operands]
        self.seen[-1].instructions.append(
            (type(op).__name__, repr(fields), places, instruction.value)
        )

    def launch_ended(self, completed):
        for name, place in self.case.arguments.items():
            if isinstance(place, Place):
                data = self.memory(place.space).read(place.address, BYTES)
                self.seen[-1].tensors[name] = np.frombuffer(data, place.dtype.numpy)

    def call(self, kernel, make_call):
        if self.case.before:
            self.case.before(kernel)
        result = make_call()
        self.seen[-1].results.append(np.array(plain(result), object).ravel().tolist())
        return result


def from_cpp(arch, cases, folder, monkeypatch):
    watcher, forward = Watcher(arch, cases), Forwarded.__call__

    def spy(self, scope, body):
        if self.api is not watcher.case.api:
            return forward(self, scope, body)
        assert self.form is watcher.case.form, f"C++ chose another overload for {watcher.case}"
        return watcher.call(scope.kernel, lambda: forward(self, scope, body))

    monkeypatch.setattr(Forwarded, "__call__", spy)
    path = folder / "forms.asc"
    path.write_text(in_cpp.program(cases))
    outcome = runner.run(watcher.machine, Program(str(path)))
    assert outcome.status == 0, f"{watcher.case}: {outcome} {watcher.seen[-1].findings}"
    return watcher.seen


def from_python(case, how):
    """`how` is `position` or `keyword`; `unplanned` lowers straight onto the kernel."""
    watcher = Watcher(case.arch, [case])
    watcher.machine.allocate(in_cpp.GM_BYTES, "gm")

    def argument(value):
        if isinstance(value, Place):
            memory = watcher.memory(value.space)
            is_pointer = case.api.raw or value.space is Space.GM
            end = value.address + max(BYTES, value.contents.nbytes)
            span = (0, memory.size) if is_pointer else (value.address, end)
            return Tensor(Buffer(memory, *span, "tensor"), value.address, value.dtype)
        if isinstance(value, Spelled):
            return argument(value.value)
        if isinstance(value, MrgSortSrcList):
            return MrgSortSrcList(*map(argument, astuple(value)))
        return list(map(argument, value)) if type(value) is list else value

    def body(kernel):
        KERNEL.set(kernel)
        parameters = case.form.inputs if how == "unplanned" else case.form.python_parameters
        named = {each.name: argument(case.arguments[each.name]) for each in parameters}
        if how == "unplanned":
            caller = Caller(case.api, case.form, parameters, {})
            lower = api(
                lambda k: caller.lower(k, [*named.values()]), case.api.spelling, raw=case.api.raw
            )
            return watcher.call(kernel, lower)
        function = reduce(getattr, case.api.python.split(".")[1:], sys.modules["asc"])
        listed, named = ([*named.values()], {}) if how == "position" else ([], named)
        return watcher.call(kernel, lambda: function(*listed, **named))

    with installed(watcher.machine):
        run_launch(watcher.machine, Launch("call", Site(__file__, 1), 1, *CORES[case.cores]), body)
    return watcher.seen[0]


def problems(case, in_cpp):
    ways = ["unplanned"] + (
        ["position", "keyword"] if case.api.python and case.form.python is not False else []
    )
    seen = {how: from_python(case, how) for how in ways} | ({"C++": in_cpp} if in_cpp else {})
    model = seen["unplanned"]
    for how, other in seen.items():
        if other.findings:
            yield f"{how}: {other.findings}"
        elif not other.results:
            yield f"{how}: the form was never called"
        elif other.instructions != model.instructions:
            yield f"{how} issues {other.instructions}, not {model.instructions}"
        elif (
            (case.form.returns or case.form.outputs)
            and not is_clock(case)
            and other.results != model.results
        ):
            yield f"{how} returns {other.results}, not {model.results}"
    yield from check_values(case, (in_cpp or model).tensors)


def is_clock(case):
    return "cycle" in case.api.name.lower()


@pytest.mark.parametrize("arch", ARCHS)
def test_every_form(arch, tmp_path, monkeypatch):
    """To work on one family: ASCDBG_FORMS='DataCopy|asc_copy' pytest tests/forms."""

    pattern = os.environ.get("ASCDBG_FORMS", "")
    cases = [
        case
        for case in all_cases()
        if case.arch == arch and re.search(pattern, case.api.name) and not stops_the_kernel(case)
    ]
    in_cpp = [case for case in cases if case.form.cpp]
    seen = dict(zip(map(id, in_cpp), from_cpp(arch, in_cpp, tmp_path, monkeypatch), strict=True))
    found = [f"{case}: {each}" for case in cases for each in problems(case, seen.get(id(case)))]
    assert not found, "\n".join(found[:20])


def stops_the_kernel(case):
    """The tests of failures call it."""
    return case.api.spelling == "Trap"
