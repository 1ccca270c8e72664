"""`why`: where a value came from."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from msgspec import structs
from rich.text import Text

from ascdbg.commands.table import Link, Reply, command
from ascdbg.commands.why_inside import SHOWN_VALUES, inner_label
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator, is_cpp
from ascdbg.debugger.origins import origins_of
from ascdbg.debugger.regions import Region
from ascdbg.debugger.values import indexed, number, numbers
from ascdbg.text import safe
from emulator.history.moments import moment_of
from emulator.history.provenance import MAX_ELEMENTS, Elements, Step, Trail
from emulator.history.recording import untrusted
from emulator.history.timeline import Timeline
from emulator.history.writers import last_writers
from emulator.isa.simt import Threads
from emulator.isa.vector.elementwise import Elementwise
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import MAX_ORIGINS, Instruction, Kind
from emulator.machine.registers import ALL_ONES
from emulator.machine.sites import Site

MAX_STEPS = 200

_NO_READ = "no read of memory is known behind it, only constants, arguments, registers or branches"
_NOT_FOLLOWED = "a thread's arithmetic is not followed"
_TOO_MANY = (
    f"only the latest {MAX_ORIGINS} reads behind a scalar are followed; "
    "for the others, `goto` the oldest of these and ask `why` of the variable"
)


@command("why EXPR", "Investigating")
def why(debugger: Debugger, argument: str) -> Reply:
    """Walk back from an element or a variable, through every instruction and scalar that made it,
    to the host's input. It crosses atomics, the DCache and launches. It says why it stops."""
    evaluator = Evaluator(debugger.viewpoint)
    value = evaluator.evaluate(argument)
    start: Elements | tuple[int, ...]
    if isinstance(value, Region):
        start, value = _start(value, argument), evaluator.loaded(value)
    else:
        start = origins_of(debugger, evaluator, argument)
    heading = argument
    if isinstance(value, np.ndarray | np.generic | int | float):
        in_cpp = is_cpp(debugger.viewpoint)
        if isinstance(value, np.ndarray):
            heading += f" = {numbers(value, 8, in_cpp=in_cpp)}"
        else:
            heading += f" = {number(value, in_cpp=in_cpp)}"
    reply = Reply(Text.assemble((safe(heading), "bold")), sites=[])
    if isinstance(start, tuple) and (0 in start or not start):
        advice = f"`watch {argument}` and `reverse-continue` find the line that set it"
        at = debugger.viewpoint
        is_inner = at.inside and at.frame < len(at.stack()) - len(at.trace().frames)
        reason = _NOT_FOLLOWED if at.threads else "a register function's scalars are not followed"
        stop = _TOO_MANY if start else f"{reason if is_inner else _NO_READ}; {advice}"
        reply.text.append(safe(f"\n  {stop}"), "yellow")
    timeline = debugger.timeline
    with untrusted():
        trail = Trail(timeline, debugger.position, start, debugger.poll).steps()
        steps = list(islice(trail, MAX_STEPS + 1))
        # Values are cheapest to look up in the order of the run.
        lines = [_describe(debugger, step) for step in reversed(steps[:MAX_STEPS])][::-1]
    assert reply.sites is not None
    for step, (line, label) in zip(steps, lines, strict=False):
        reply.text.append("\n").append_text(line)
        instruction = step.instruction
        # No line of the program asks for an eviction, or for the write-back at a kernel's exit.
        if instruction and not step.is_implicit:
            reply.sites.append(_as_finding_site(timeline, step, instruction, label))
        target = (
            f"instruction {instruction.executed}"
            if instruction
            else timeline.tick_at(step.position)
        )
        target = f"{target} step {step.link.step}" if step.link else target
        reply.links.append(Link(line, f"goto {target}"))
    if isinstance(start, Elements) and start.memory.id < 0 and not steps:
        reply.text.append("\n  nothing has written that register: undefined", "red")
    elif isinstance(start, Elements) and not any(step.instruction for step in steps):
        reply.text.append(_written_later(debugger, start), "yellow")
    if len(steps) > MAX_STEPS:
        reply.text.append(f"\n… and more: only the newest {MAX_STEPS} steps are shown", "dim")
    return reply


def _start(region: Region, text: str) -> Elements:
    if not 0 < region.view.size <= MAX_ELEMENTS:
        raise CommandError(f"`why` takes 1 to {MAX_ELEMENTS} elements, as in `why {text}[0]`")
    memory, addresses = region.memory, region.addresses(np.arange(region.view.size))
    return Elements(memory, memory.info.name, 0, region.dtype, np.sort(addresses))


def _written_later(debugger: Debugger, elements: Elements) -> str:
    """For elements that nothing has written yet, which is seldom what the user meant to ask."""
    where = elements.memory, elements.addresses, elements.dtype.size
    with untrusted():
        writer, _ = next(
            last_writers(debugger.timeline, debugger.launch.end, *where, debugger.poll)
        )
    if writer is None or writer.executed <= debugger.timeline.tick_at(debugger.position):
        return ""
    tick = writer.executed
    return safe(f"\n  {writer.site.place} writes there later: `goto {tick}`, and ask again")


def _site(timeline: Timeline, step: Step, instruction: Instruction) -> Site:
    if step.link is None:
        return instruction.site
    return timeline.recording.sites[timeline.inside(int(step.position)).site_of(step.link.step)]


def _thread(timeline: Timeline, step: Step) -> int | None:
    moment = moment_of(step.position)
    return timeline.inside(int(step.position)).thread_at(moment) if moment else None


def _block(instruction: Instruction) -> int:
    assert isinstance(instruction.op, Threads)
    return instruction.op.block_number


def _as_finding_site(timeline: Timeline, step: Step, one: Instruction, label: str) -> FindingSite:
    made = at_instruction(structs.replace(one, site=_site(timeline, step, one)), label)
    return structs.replace(made, step=step.link and step.link.step, thread=_thread(timeline, step))


def _describe(debugger: Debugger, step: Step) -> tuple[Text, str]:
    instruction, timeline = step.instruction, debugger.timeline
    if instruction is None:
        assert step.written is not None
        undefined = step.remark.startswith("never")
        what = _elements(timeline, step.written, None if undefined else step.position)
        return Text(safe(f"  {what}: {step.remark}"), "red" if undefined else "green"), ""
    site, thread = _site(timeline, step, instruction), _thread(timeline, step)
    where = f"core {instruction.task.core} {instruction.op.pipe.name}"
    if step.link:
        label = inner_label(debugger.viewpoint, step, step.link, partial(_elements, timeline))
        label = "; ".join([label, *_scalars(step.scalars)])
        where += "" if thread is None else f", thread {thread} of block {_block(instruction)}"
        where += f", step {step.link.step}"
    else:
        label = _label(timeline, step, instruction)
        where += f", iteration {instruction.iteration}"
    text = Text.assemble(
        (f"  tick {instruction.executed} ", "dim"),
        (safe(site.place), "cyan"),
        safe(f" {site.api} ({where})\n      {label}"),
    )
    if stop := _stop(step, instruction, thread):
        text.append(f"\n      {stop}", "yellow")
    for fault in _faults(timeline, step, instruction):
        text.append(safe(f"\n      {fault}"), "bold red")
        label += f"; {fault}"
    return text, label


def _label(timeline: Timeline, step: Step, instruction: Instruction) -> str:
    # An access that only moved the line was after another element, so its result is not these.
    if instruction.op.kind is Kind.SCALAR and instruction.result and not step.is_implicit:
        dtype = instruction.op.reads[0].layout.dtype
        if len(instruction.result) > dtype.size:
            seen = numbers(np.frombuffer(instruction.result, dtype.numpy), SHOWN_VALUES)
        else:
            seen = number(dtype.unpack(instruction.result))
        verb = "" if step.written else "read "
        inputs = [f"{verb}{_elements(timeline, read, None)} = {seen}" for read in step.read]
    else:
        inputs = [_elements(timeline, read, step.position - 1) for read in step.read]
    label = ", ".join([*inputs, *_operands(instruction), *_scalars(step.scalars)])
    if step.written:
        if getattr(instruction.op, "cached", False) and isinstance(instruction.value, bytes):
            stored = number(step.written.dtype.unpack(instruction.value[: step.written.dtype.size]))
            result = f"{_elements(timeline, step.written, None)} = {stored} (in the DCache)"
        else:
            result = _elements(timeline, step.written, step.position)
        label = f"{result} ← {label}" if label else result
    return "; ".join(filter(None, [label, _mask(instruction), step.remark]))


def _operands(instruction: Instruction) -> Iterator[str]:
    """The number that a call such as `Muls` was given, which lies in no memory."""
    if isinstance(instruction.op, Elementwise):
        for value in instruction.op.scalars:
            yield f"scalar {numbers(value.reshape(1))[1:-1]}"


def _scalars(ticks: list[int]) -> Iterator[str]:
    if len(ticks) > SHOWN_VALUES:
        yield f"{len(ticks)} scalars read from tick {ticks[0]} to {ticks[-1]}"
    elif ticks:
        plural = "s" * (len(ticks) > 1)
        yield f"the scalar{plural} read at tick{plural} {', '.join(map(str, ticks))}"


def _stop(step: Step, instruction: Instruction, thread: int | None) -> str:
    if step.link:
        goto = f"`goto instruction {instruction.executed} step {step.link.step}`"
        is_last = thread is not None and not step.read
        return f"{_NOT_FOLLOWED}; {goto} shows its variables" * is_last
    if 0 in instruction.origins:
        return _TOO_MANY
    is_data = instruction.op.kind is not Kind.CACHE and not step.is_implicit
    if is_data and step.written and not (step.read or instruction.origins or step.remark):
        return f"{_NO_READ}; `goto instruction {instruction.executed}` shows the call"
    return ""


def _faults(timeline: Timeline, step: Step, instruction: Instruction) -> Iterator[str]:
    if race := step.race:
        rival = race.rival
        yield (
            f"race with {rival.site.place} (core {rival.task.core} {rival.op.pipe.name}, "
            f"iteration {rival.iteration}, tick {rival.executed}): {race.finding.message}"
        )
    for finding in timeline.recording.findings.values():
        is_own = finding.sites and finding.sites[0].issued == instruction.issued
        if is_own and step.link:
            site = _site(timeline, step, instruction)
            is_own = (finding.sites[0].file, finding.sites[0].line) == (site.file, site.line)
        # A race between the threads of one function has no rival instruction.
        sides = {(site.tick, site.step) for site in finding.sites if site.thread is not None}
        is_side = step.link and not step.race and (instruction.executed, step.link.step) in sides
        if is_side or (is_own and finding.severity != "note" and finding.code != "race"):
            yield f"{finding.code}: {finding.message}"


def _mask(instruction: Instruction) -> str:
    registers = instruction.registers
    if instruction.op.pipe.name != "V" or registers.mask_high & registers.mask_low == ALL_ONES:
        return ""
    return f"mask {registers.mask_high << 64 | registers.mask_low:#x}"


def _elements(timeline: Timeline, elements: Elements, position: int | None) -> str:
    """Such as `x[8:16] = [1.0, 2.0, …]`, with the values at a position if one is given."""
    dtype, addresses = elements.dtype, np.sort(elements.addresses)
    indexes = ((addresses - elements.start) // dtype.size).tolist()
    name = indexed(elements.name, indexes)
    if position is None:
        return name
    timeline.seek(position)
    first = addresses[:SHOWN_VALUES].tolist()
    data = b"".join(timeline.read(elements.memory, address, dtype.size) for address in first)
    shown = numbers(np.frombuffer(data, dtype.numpy))[1:-1]
    if len(indexes) == 1:
        return f"{name} = {shown}"
    return f"{name} = [{shown}{', …' * (len(indexes) > SHOWN_VALUES)}]"
