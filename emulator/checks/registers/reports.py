"""Words the faults of a register function. The usual checks see its live bytes besides."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from emulator.checks.definedness import Definedness
from emulator.checks.knock_ons import overrun_at
from emulator.checks.registers import inherited, undefined
from emulator.checks.registers.faults import Fault, faults_of, first_on_ar
from emulator.checks.registers.hazards import KINDS, kind_of
from emulator.checks.registers.places import at_record, buffer_of, site_of
from emulator.checks.state import State
from emulator.isa.register.function import Execution, RegisterFunction, once_for
from emulator.isa.register.operation import only_if
from emulator.isa.register.run import Run
from emulator.machine.findings import Finding
from emulator.machine.instruction import Instruction, Kind, Task
from emulator.machine.machine import Machine
from emulator.machine.profiles import BLOCK

_EQUAL = "both wrote equal bytes, so this run's result does not show it"
_SHORT_NAMES = {"VEC_LOAD": "VLD", "VEC_STORE": "VST", "SCALAR_LOAD": "LD", "SCALAR_STORE": "ST"}


class RegisterFaults:
    def __init__(self, machine: Machine, definedness: Definedness, state: State) -> None:
        self._findings = machine.findings
        self._users_of_ar: dict[int, Task] = {}
        """By core, the last task that cleared AR, or was told to."""
        machine.on_execute[Kind.DATA].append(self._check)
        definedness.follow_inside = partial(undefined.follow, definedness)
        state.first_changed = inherited.first_changed

    def _check(self, instruction: Instruction) -> None:
        op = instruction.op
        if type(op) is not RegisterFunction or op.execution is None:
            return
        if op.plan.uses_ar and self._users_of_ar.get(instruction.task.core) is not instruction.task:
            self._check_cleared(instruction, op)
        execution, topic = op.execution, "faults of a part" if op.is_cut_off else "faults"
        faults = once_for(execution.run, topic, partial(faults_of, execution, op.is_cut_off))
        reported = set()
        for fault in _worst_first(execution.run, faults) if faults else ():
            sites = [site_of(instruction, one) for one in (fault.record, fault.other) if one >= 0]
            if (cause := (fault.kind, *sites)) not in reported:
                reported.add(cause)
                word: Callable[[Execution, Fault], None] = getattr(self, f"_{fault.kind}")
                known = len(self._findings.all)
                word(execution, fault)
                if fault.other >= 0 and len(self._findings.all) > known:
                    self._fold_if_stray(self._findings.all[-1], instruction, fault)

    def _fold_if_stray(self, finding: Finding, instruction: Instruction, fault: Fault) -> None:
        """Two accesses may meet only because one has left its buffer."""
        buffers = {each: buffer_of(instruction, each) for each in (fault.record, fault.other)}
        strays = (
            site_of(instruction, record)
            for record, buffer in buffers.items()
            if fault.start >= buffer.end or fault.end <= buffer.start
        )
        if overrun := overrun_at(strays, self._findings):
            lines = " and ".join(str(site.line) for site in finding.sites)
            self._findings.fold(finding, overrun, f"the same fix keeps lines {lines} apart")

    def _check_cleared(self, instruction: Instruction, op: RegisterFunction) -> None:
        if (record := first_on_ar(op.plan)) is None:
            return
        self._users_of_ar[instruction.task.core] = instruction.task
        if op.plan.stores[record]:
            api = site_of(instruction, record).api
            clear = (
                "asc_clear_ar_spr" if api.startswith("asc_") else "ClearSpr<SpecialPurposeReg::AR>"
            )
            self._findings.report(
                "uninit-read",
                f"`{api}` takes its offset from AR, which this kernel has not cleared",
                [at_record(instruction, record, "stores at that offset")],
                notes=["on a device, AR holds what the core's last kernel left"],
                help=f"call `{clear}()` before the first squeeze",
            )

    def _out_of_turn(self, execution: Execution, fault: Fault) -> None:
        instruction, stores = execution.instruction, execution.run.plan.stores[fault.record]
        lack = (
            "has no squeeze's count to store" if stores else "follows a squeeze that was not stored"
        )
        self._findings.report(
            "bad-argument",
            f"`{site_of(instruction, fault.record).api}` {lack}",
            [at_record(instruction, fault.record, "out of turn here")],
            help="alternate a squeeze that counts (`STORE_REG`) with one unaligned store by AR;"
            " other squeezes take `NO_STORE_REG`",
        )

    def _misaligned(self, execution: Execution, fault: Fault) -> None:
        instruction, (_, record, address, grid, _) = execution.instruction, fault
        advice = f"offset by multiples of {grid} bytes"
        self._findings.report(
            "misaligned",
            f"the address in `{buffer_of(instruction, record).name}` must be a multiple of {grid}"
            " bytes",
            [at_record(instruction, record, f"{address % grid} bytes off")],
            notes=[f"it is UB offset {address:#x}"],
            help=f"{advice}, or use the unaligned loads and stores" if grid == BLOCK else advice,
        )

    def _past_ub(self, execution: Execution, fault: Fault) -> None:
        instruction, run = execution.instruction, execution.run
        site, writes = site_of(instruction, fault.record), bool(run.plan.stores[fault.record])
        cause = site.file, site.line, writes, False
        if self._findings.knows("out-of-bounds", cause):  # By its live bytes.
            return
        size = len(run.given.memory)
        where = (
            f"{fault.end - size:,} bytes past the end" if fault.start >= 0 else "before the start"
        )
        self._findings.report(
            "out-of-bounds",
            f"`{site.api}` {'writes' if writes else 'reads'} {where} of UB",
            [at_record(instruction, fault.record, "V reads here")],
            cause=cause,
            notes=["the lanes are never used, but the device reads them all"],
            help="check the offset, or keep the buffer a register's length from the end of UB",
        )

    def _long_count(self, execution: Execution, fault: Fault) -> None:
        instruction, plan = execution.instruction, execution.run.plan
        window = plan.shapes[plan.sites[fault.record]].window
        assert window
        self._findings.report(
            "bad-argument",
            f"`{site_of(instruction, fault.record).api}` is to store"
            f" {(fault.end - fault.start) // window.dtype.size:,} elements, and its register has"
            f" {window.lanes}",
            [at_record(instruction, fault.record, "the count is given here")],
            help="store at most one register's elements with each call",
        )

    def _unprimed(self, execution: Execution, fault: Fault) -> None:
        instruction = execution.instruction
        name, api = (
            buffer_of(instruction, fault.record).name,
            site_of(instruction, fault.record).api,
        )
        first = "asc_loadunalign_pre" if api.startswith("asc_") else "LoadUnAlignPre"
        self._findings.report(
            "misaligned",
            f"`{api}` reads `{name}` at an address for which its unaligned register is not ready",
            [at_record(instruction, fault.record, f"{fault.start % BLOCK} bytes off a border")],
            notes=[
                f"the device takes the first {fault.end - fault.start} bytes from that register"
            ],
            help=f"call `{first}` with this address first, unless the load goes on from the last",
        )

    def _lost_tail(self, execution: Execution, fault: Fault) -> None:
        instruction = execution.instruction
        buffer, api = buffer_of(instruction, fault.record), site_of(instruction, fault.record).api
        self._findings.report(
            "unfinished-store",
            f"the last {fault.end - fault.start} bytes of this unaligned store never reach"
            f" `{buffer.name}`",
            [at_record(instruction, fault.record, "they stay in the unaligned register")],
            notes=[f"core {instruction.task.core}, {buffer.memory.place(fault.start, fault.end)}"],
            help=f"call `{_finisher(api)}` with the address at which the store ends, before the"
            " function ends or the register stores elsewhere",
        )

    def _held_tail(self, execution: Execution, fault: Fault) -> None:
        instruction = execution.instruction
        buffer, api = buffer_of(instruction, fault.record), site_of(instruction, fault.other).api
        self._findings.report(
            "unfinished-store",
            f"`{buffer.name}` is read before an unaligned store to it is finished",
            [
                at_record(instruction, fault.record, "read here"),
                at_record(instruction, fault.other, "its last bytes are still in the register"),
            ],
            notes=[f"core {instruction.task.core}, {buffer.memory.place(fault.start, fault.end)}"],
            help=f"call `{_finisher(api)}` first, and then the barrier",
        )

    def _repeated_index(self, execution: Execution, fault: Fault) -> None:
        instruction = execution.instruction
        buffer, api = buffer_of(instruction, fault.record), site_of(instruction, fault.record).api
        is_harmless = _is_harmless(execution.run, fault)
        self._findings.report(
            "overlap",
            f"`{api}` writes some bytes of `{buffer.name}` more than once",
            [at_record(instruction, fault.record, "two enabled lanes have the same index")],
            cause=(site_of(instruction, fault.record).written_at, is_harmless),
            notes=[buffer.memory.place(fault.start, fault.end), *only_if(is_harmless, _EQUAL)],
            help="make the indices distinct, or mask off all but one: any of them may win",
            severity="warning" if is_harmless else "error",
        )

    def _unordered(self, execution: Execution, fault: Fault) -> None:
        instruction, plan = execution.instruction, execution.run.plan
        records = fault.record, fault.other
        later, earlier = (site_of(instruction, each) for each in records)
        is_harmless = _is_harmless(execution.run, fault)
        cause = (later.file, later.line), (earlier.file, earlier.line), is_harmless
        if self._findings.recurs("race", cause):
            return
        second, first = (
            str(KINDS[kind_of(plan.shapes[plan.sites[each]])].name) for each in records
        )
        if later.api.startswith("asc_"):
            barrier = f"asc_mem_bar({_SHORT_NAMES[first]}_{_SHORT_NAMES[second]})"
        else:
            barrier = f"LocalMemBar<MemType::{first}, MemType::{second}>()"
        buffer, (writes, wrote) = buffer_of(instruction, fault.record), plan.stores[[*records]]
        verb, still = "written" if writes else "read", "writing" if wrote else "reading"
        self._findings.report(
            "race",
            f"`{buffer.name}` is {verb} while an earlier {'store' if wrote else 'load'} of the same"
            f" register function may still be {still} it",
            [
                at_record(instruction, fault.record, f"{verb} here"),
                at_record(instruction, fault.other, f"may still be {still}"),
            ],
            cause=cause,
            notes=[
                f"core {instruction.task.core}, {buffer.memory.place(fault.start, fault.end)}",
                *only_if(is_harmless, _EQUAL),
            ],
            help=f"put `{barrier}` between them",
            severity="warning" if is_harmless else "error",
        )


def _finisher(api: str) -> str:
    return "asc_storeunalign_post" if api.startswith("asc_") else "StoreUnAlignPost"


def _worst_first(run: Run, faults: list[Fault]) -> list[Fault]:
    return sorted(faults, key=lambda fault: _is_harmless(run, fault))


def _is_harmless(run: Run, fault: Fault) -> bool:
    """Whether stores that meet wrote the same."""
    records = [each for each in (fault.record, fault.other) if each >= 0]
    if fault.kind not in ("unordered", "repeated_index") or not run.plan.stores[records].all():
        return False
    where, data = map(np.concatenate, zip(*map(run.stored_by, records), strict=True))
    if fault.kind == "unordered":
        is_shared = (fault.start <= where) & (where < fault.end)
        where, data = where[is_shared], data[is_shared]
    return len(np.unique(where)) == len(np.unique(where << 8 | data))
