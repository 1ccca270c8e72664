"""`state-left` and `state-inherited`: registers outlive the kernel that set them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from emulator.isa.state import WriteRegisters
from emulator.isa.vector.saturation import SATURATION_FIELDS
from emulator.machine.core import Core
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import DAV_3510
from emulator.machine.registers import (
    CTRL_FIELDS,
    DEFAULT_REGISTERS,
    LOOP_SIZES,
    NAMED_REGISTERS,
    Number,
    Registers,
)
from emulator.machine.sites import Site

_MUST_BE_RESET = {
    "atomic_type": ("the DMA atomic mode", "call DisableDmaAtomic after the last accumulation"),
    "mask_mode": ("Counter mask mode", "call SetMaskNorm and ResetMask before returning"),
    **dict.fromkeys(LOOP_SIZES, ("a copy loop", "set both loop sizes back to 1 before returning")),
}
_NAMES = {name: what for name, (what, _) in _MUST_BE_RESET.items()} | {
    "atomic_op": "the DMA atomic operation",
    "mask_high": "a partial mask",
    "mask_low": "a partial mask",
}
"""Those that an init call resets."""
_CALLED = _NAMES | {
    "keep_inf_nan": "float saturation (CTRL bit 48)",
    "fp8_keeps_nan": "the keeping of NaN in 8-bit floats (CTRL bit 50)",
    "int_saturation": "integer saturation (CTRL bit 53)",
    "cast_truncates": "truncation in casts (CTRL bit 59)",
    "global_saturation": "each call's own saturation mode (CTRL bit 60)",
}
_WATCHED = (*CTRL_FIELDS, *(name for name in NAMED_REGISTERS if name != "ctrl"))

Setters = dict[str, Instruction | None]
Culprit = tuple[Site, FindingSite]
"""A call whose result is changed."""


def _spelled(name: str) -> str:
    return f"CTRL bit {CTRL_FIELDS[name][0]}" if name in CTRL_FIELDS else f"`{name}`"


def _saturation_matters(instruction: Instruction) -> bool:
    op: Any = instruction.op
    changes: dict[str, Any] = {"saturates": False} if hasattr(op, "saturates") else {}
    if getattr(op, "accumulation", None):
        changes["accumulation"] = replace(op.accumulation, saturates=False)
    if not changes:
        return True  # It has worked that out itself, in `uses`.
    inputs = [access.load(instruction.operands) for access in op.reads]
    saturated, plain = (
        [part.tobytes() for part in (result if isinstance(result, tuple) else (result,))]
        for result in (op.compute(*inputs), replace(op, **changes).compute(*inputs))
    )
    return saturated != plain


@lru_cache(maxsize=256)
def _differences(registers: Registers, at_start: Registers) -> set[str]:
    return {name for name in _WATCHED if registers.get(name) != at_start.get(name)}


class State(Observer):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._setters = defaultdict[int, dict[str, Instruction]](dict)
        """Per core, the instruction that last changed or confirmed each register."""
        self._inherited: dict[int, set[str]] = {}
        self._undecided: dict[Instruction, Setters] = {}
        """Instructions whose data will show whether an inherited register mattered."""
        self._launch_began = 0
        self.first_changed: Callable[[Instruction, Mapping[str, Number]], Culprit | None]
        """For an instruction with inner steps: the first that other values of CTRL would change."""
        machine.on_execute[Kind.REGISTERS].append(self._written)

    def launch_began(self, launch: Launch) -> None:
        self._launch_began = self._machine.tick

    def task_began(self, core: Core) -> None:
        inherited = _differences(core.registers, self._machine.product.registers)
        # Nothing reads the store-atomic register, and every init on dav-3510 sets it.
        self._inherited[core.index] = inherited - {"store_atomic"}
        hooks = self._machine.on_issue[Kind.DATA]
        if self._inherited[core.index] and self._issued not in hooks:
            hooks.append(self._issued)
            self._machine.on_execute[Kind.DATA].append(self._executed)

    def _written(self, instruction: Instruction) -> None:
        assert isinstance(instruction.op, WriteRegisters)
        core, names = instruction.task.core, instruction.op.written
        self._setters[core].update(dict.fromkeys(names, instruction))
        self._inherited[core].difference_update(names)

    def _issued(self, instruction: Instruction) -> None:
        core, op = instruction.task.core, instruction.op
        setters = {n: self._setters[core].get(n) for n in op.uses if n in self._inherited[core]}
        if setters and (op.depends_on_data or "keep_inf_nan" in setters):
            self._undecided[instruction] = setters
        else:
            self._report_inherited(instruction, setters)

    def _executed(self, instruction: Instruction) -> None:
        setters = self._undecided.pop(instruction, {})
        if instruction.op.sites:
            return self._report_inside(instruction, setters)
        if "keep_inf_nan" in setters and not _saturation_matters(instruction):
            del setters["keep_inf_nan"]
        self._report_inherited(instruction, setters)

    def _report_inside(self, instruction: Instruction, setters: Setters) -> None:
        at_start = self._machine.product.registers
        usual = {name: at_start.get(name) for name in setters if name in SATURATION_FIELDS}
        self._report_inherited(instruction, {n: setters[n] for n in setters if n not in usual})
        if usual and (culprit := self.first_changed(instruction, usual)):
            # Two fields may have one effect, so that neither alone is to blame.
            alone = [n for n in usual if self.first_changed(instruction, {n: usual[n]})]
            self._report_inherited(instruction, {n: setters[n] for n in alone or usual}, culprit)

    def _report_inherited(
        self, instruction: Instruction, setters: Setters, culprit: Culprit | None = None
    ) -> None:
        names = [name for name in setters if name in instruction.op.uses]
        if not names:
            return
        site, here = culprit or (
            instruction.site,
            at_instruction(instruction, "depends on it here"),
        )
        what = " and ".join(dict.fromkeys(_CALLED.get(n, f"the register `{n}`") for n in names))
        known = dict.fromkeys(filter(None, (setters[name] for name in names)))
        in_this_launch = any(setter.issued > self._launch_began for setter in known)
        findings = self._machine.findings
        finding = findings.report(
            "state-inherited",
            f"`{site.api}` is changed by {what}, "
            f"which an earlier {'block' if in_this_launch else 'kernel'} left on",
            [
                here,
                *(at_instruction(setter, "set here, and never reset") for setter in known),
            ],
            notes=[] if known else ["--dirty-state left it on"],
            help=self._remedy(names, instruction),
        )
        mention = f"{site.place} is changed too, by {what}"
        findings.share_fix(finding, ("reset", finding.help), mention)

    def _remedy(self, names: list[str], instruction: Instruction) -> str:
        product = self._machine.product
        if _NAMES.keys() >= set(names):
            # Before dav-3510, asc_init does nothing on a cube core.
            has_both = product.profile is DAV_3510 or not instruction.task.is_cube
            return f"start the kernel with {'asc_init or ' * has_both}InitSocState"
        settings = (f"{_spelled(name)} back to {product.registers.get(name)}" for name in names)
        return f"set {' and '.join(settings)} at the start of this kernel"

    def task_ended(self, core: Core) -> None:
        reported = set()
        if not self._setters[core.index]:
            return
        for name, (what, remedy) in _MUST_BE_RESET.items():
            setter = self._setters[core.index].get(name)
            is_on = core.registers.get(name) != DEFAULT_REGISTERS.get(name)
            if is_on and setter and setter.task is core.task and setter not in reported:
                reported.add(setter)
                self._machine.findings.report(
                    "state-left",
                    f"{what} is still on when the kernel ends",
                    [at_instruction(setter, "turned on here")],
                    notes=["the next kernel on this core inherits it"],
                    help=remedy,
                )
