"""`overlap`: one instruction's operands share bytes in a way that its page forbids."""

from __future__ import annotations

from emulator.isa.overlap import Clash, Overlap, clash_in
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine, Observer
from emulator.machine.sites import Site

_OWN_BUFFER = "give the destination a buffer of its own"


class Overlaps(Observer):
    def __init__(self, machine: Machine) -> None:
        self._findings, self._hooks = machine.findings, machine.on_execute[Kind.DATA]
        self._rules: dict[Site, int] = {}
        machine.watch_overlap = self._watch

    def _watch(self, site: Site, rule: int) -> None:
        """Most programs have no such call, and pay nothing."""
        if not self._rules:
            self._hooks.append(self._check)
        self._rules[site] = rule

    def _check(self, instruction: Instruction) -> None:
        site = instruction.site
        if site not in self._rules or instruction.op.implied:
            return
        clash = clash_in(instruction.op, instruction.operands, Overlap(self._rules[site]))
        if clash is None or self._findings.recurs("overlap", (site.file, site.line)):
            return
        if self._is_symptom(instruction):
            return
        buffer, address = instruction.operands[clash.first]
        message, reason, help = _worded(clash, instruction)
        self._findings.report(
            "overlap",
            message,
            [at_instruction(instruction, "in this one instruction")],
            cause=(site.file, site.line),
            notes=[f"at byte {address + clash.place - buffer.start} of `{buffer.name}`, {reason}"],
            help=help,
        )

    def _is_symptom(self, instruction: Instruction) -> bool:
        """Whether it overlaps only by leaving its buffer, or through an inherited register."""
        place = instruction.site.file, instruction.site.line
        return any(
            (finding.sites[0].file, finding.sites[0].line) == place
            for finding in (*self._findings.all, *self._findings.left_out)
            if finding.code in ("out-of-bounds", "state-inherited") and finding.severity == "error"
        )


def _worded(clash: Clash, instruction: Instruction) -> tuple[str, str, str]:
    api = f"`{instruction.site.api}`"
    first, second = (f"`{instruction.operands[n][0].name}`" for n in (clash.first, clash.second))
    where = f"in {first}" if first == second else f"in {first} and {second}"
    if clash.broken is Overlap.WRITES_APART:
        return (
            f"{api} writes some bytes of {first} more than once",
            "two writes meet, and the hardware promises no order between them",
            "make the destination's strides at least as long as what each step writes, "
            "and its offsets distinct",
        )
    if clash.broken is Overlap.SOURCES_APART:
        reason = "two sources meet, which this call does not support"
        return f"the sources of {api} overlap {where}", reason, "give each its own buffer"
    message = f"the destination of {api} overlaps a source {where}"
    if clash.repeats is None:
        return message, "the two meet, which this call does not support", _OWN_BUFFER
    writer, reader = clash.repeats
    if writer == reader:
        reason = f"repeat {writer} reads and writes ranges that overlap only in part"
    else:
        reason = f"repeat {writer} overwrites what repeat {reader} has yet to read"
    return message, reason, _OWN_BUFFER
