"""Commands that show the stack, values and memory."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from rich.text import Text

from ascdbg.commands.table import Reply, command, count_of, say
from ascdbg.commands.whereabouts import source_excerpt
from ascdbg.debugger.debugger import Debugger, StackFrame
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.lanes import marks_of
from ascdbg.debugger.printing import form_and_expression, printed
from ascdbg.debugger.regions import Region, pending_writes
from ascdbg.debugger.specs import core_number
from ascdbg.debugger.values import type_name
from ascdbg.text import safe
from ascdbg.views.pipes import has_issued
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import UNSIGNED, dtype_named
from emulator.machine.events import ListValue
from emulator.machine.memory import Memory
from emulator.machine.profiles import Pipe, Space

GROUP = "Looking"
MAX_EXAMINED = 1 << 14

_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}


@command("core [N]", GROUP)
def core(debugger: Debugger, argument: str) -> Reply:
    """Focus a physical core. Vector cores come first; `info cores` lists those in use."""
    if argument:
        debugger.focus(core_number(debugger, argument))
    site = debugger.viewpoint.site()
    state = "at" if debugger.viewpoint.stack() else _outside(debugger)
    text = Text(safe(f"core {debugger.core} {state} {site.place}\n"))
    return Reply(text.append_text(source_excerpt(debugger, site)))


def _outside(debugger: Debugger) -> str:
    """For a core that has no frame, as between the blocks of a launch of SIMT threads."""
    own = debugger.settle().core(debugger.core)
    if own.queues[Pipe.V]:
        return "has queued the threads of its block"
    return "has finished" if has_issued(debugger, own) else "has not begun"


def _frame_line(number: int, frame: StackFrame) -> str:
    return safe(f"#{number}  {frame.function} at {frame.site.place}")


@command("backtrace", GROUP, "bt", "where")
def backtrace(debugger: Debugger, argument: str) -> Reply:
    """Show the calls of the focused core or thread, innermost first."""
    stack = debugger.viewpoint.stack()[: count_of(argument) if argument else None]
    lines = [
        f"{'>' if n == debugger.frame else ' '} {_frame_line(n, f)}" for n, f in enumerate(stack)
    ]
    return say("\n".join(lines) or f"core {debugger.core} {_outside(debugger)}")


def _select(debugger: Debugger, number: int) -> Reply:
    stack = debugger.viewpoint.stack()
    chosen = min(max(number, 0), len(stack) - 1)
    if not stack or (chosen != number and chosen == debugger.frame):
        raise CommandError(f"there is no frame {'above' if number > 0 else 'below'} this one")
    debugger.frame = chosen
    text = Text(f"{_frame_line(chosen, stack[chosen])}\n")
    return Reply(text.append_text(source_excerpt(debugger, stack[chosen].site)))


@command("up [N]", GROUP, repeats=True)
def up(debugger: Debugger, argument: str) -> Reply:
    """Select the caller's frame."""
    return _select(debugger, debugger.frame + count_of(argument))


@command("down [N]", GROUP, repeats=True)
def down(debugger: Debugger, argument: str) -> Reply:
    """Select the frame that this one called."""
    return _select(debugger, debugger.frame - count_of(argument))


@command("frame [N]", GROUP, "f")
def frame(debugger: Debugger, argument: str) -> Reply:
    """Select a frame by number, or show the selected one."""
    return _select(
        debugger, 0 if argument == "0" else count_of(argument) if argument else debugger.frame
    )


@command("list [LINE]", GROUP, "l")
def list_(debugger: Debugger, argument: str) -> Reply:
    """Show the source around the current line, or another."""
    site = debugger.viewpoint.site()
    middle, lines = (
        count_of(argument) if argument else site.line,
        debugger.source(site.file).count("\n") + 1,
    )
    shown = [
        Text(">" if n == site.line else " ").append_text(source_excerpt(debugger, site, n))
        for n in range(max(middle - 5, 1), min(middle + 5, lines) + 1)
    ]
    return Reply(Text("\n").join(shown))


def _remarks(debugger: Debugger, memory: Memory, start: int, end: int) -> list[str]:
    """Why the bytes shown may not be what the program means."""
    timeline, inside = debugger.settle(), debugger.viewpoint.inside
    begun = inside.instruction.issued if inside and inside.threads else None
    remarks = [
        f"write pending: `{one.op.title}` from {one.site.place} is queued on {one.op.pipe.name}"
        for one in pending_writes(timeline, memory, start, end)[:3]
        if one.issued != begun
    ]
    for index in timeline.active_cores():
        lines = timeline.core(index).dcache.lines.items()
        if any(m is memory and line.dirty and start - LINE < at < end for (m, at), line in lines):
            remarks.append(f"write pending: core {index} has stored here, but only in its DCache")
    return remarks[:6]


def _json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, ListValue | tuple):
        return [_json_value(item) for item in (value if isinstance(value, tuple) else value.onward)]
    return value if isinstance(value, int | float | str) else None


@command("print[/FMT] EXPR", GROUP, "p")
def print_(debugger: Debugger, argument: str) -> Reply:
    """Show a value. Tensors index like NumPy arrays and show memory itself, not a cached copy.
    EXPR is in the kernel's language, C++ or Python, and runs none of its code. Both have slices,
    $tick, $core, $block, $iteration, $ctrl, $mask, any CTRL field such as $atomic_type, and whole
    memories such as $ub. Both may call abs, all, any, bin, float, hex, int, isinf, isnan, len, max,
    min and sum, and a tensor's .view(int32) and .reshape(4, 8). C++ also has GetValue, GetSize and
    GetPhyAddr, and in a SIMT thread $thread, threadIdx, blockIdx, blockDim and gridDim.
    FMT is x, o, t or d: hex, octal, binary or decimal."""
    form, text = form_and_expression(argument)
    shown = printed(debugger.viewpoint, text, form)
    reply = say(f"{text} = {shown.text}")
    if result := shown.region:
        if result.view.ndim:
            address = result.memory.info.base + result.address
            place = f" at {result.memory.space.name} {address:#x}" if result.is_pointer else ""
            reply.text.append(f"  ({type_name(result)}{place})", "dim")
        if result.is_register:
            remarks = marks_of(debugger.timeline, result).remarks()
        else:
            remarks = _remarks(debugger, result.memory, *result.span)
        for remark in remarks:
            reply.text.append(f"\n  {safe(remark)}", "yellow")
    reply.value = _json_value(shown.value)
    return reply


def place_of(debugger: Debugger, text: str) -> tuple[Memory, int]:
    """A tensor, or a number: an address in GM, or else an offset in the focused core's UB."""
    timeline, evaluator = debugger.settle(), Evaluator(debugger.viewpoint)
    if match := re.fullmatch(r"(?i)(ub|l1|l0[abc]|bias|fixbuf)[:+ ]\s*(.+)", text):
        text = f"${match[1].lower()}[({match[2]}):]"
    elif match := re.fullmatch(r"&?([\w.]+)\s*\+(.+)", text):
        is_tensor = not match[1][0].isdigit() and isinstance(evaluator.evaluate(match[1]), Region)
        text = f"{match[1]}[({match[2]}):]" if is_tensor else text
    value = evaluator.evaluate(text.removeprefix("&"))
    if isinstance(value, Region):
        return value.memory, value.address
    if not isinstance(value, int):
        raise CommandError(f"`{text}` is no address")
    for info in reversed(debugger.recording.memories.values()):
        if info.space is Space.GM and info.base <= value < info.base + info.size:
            return timeline.memory(info.id), value - info.base
    memory = timeline.local_memory(debugger.core, Space.UB)
    if not 0 <= value < memory.size:
        raise CommandError(f"{value:#x} is in no allocation, and not in UB")
    return memory, value


@command("x/FMT ADDR", GROUP)
def examine(debugger: Debugger, argument: str) -> Reply:
    """Show raw memory, as in `x/16xw out` or `x/8fh ub:0x200`.
    FMT is a count, a format (x hex, d signed, u unsigned, f float, t binary) and a size (b, h, w,
    g: 1, 2, 4, 8 bytes). ADDR is a tensor, an element, a GM address, or an offset in UB."""
    match = re.fullmatch(r"(?:/([0-9]{0,9})([a-z]*))?\s*(.*)", argument, re.S)
    assert match is not None
    count, letters = int(match[1] or 1), match[2] or ""
    form = next((letter for letter in letters if letter in "xduft"), "x")
    size = next((_SIZES[letter] for letter in letters if letter in _SIZES), 4)
    if set(letters) - {*"xduft", *_SIZES} or (form == "f" and size == 1):
        raise CommandError(f"`/{letters}` is no format: see `help x`")
    if count > MAX_EXAMINED:
        raise CommandError(f"x shows at most {MAX_EXAMINED:,} values; `dump` writes a file")
    memory, address = place_of(debugger, match[3])
    kinds = {"d": "int", "f": "float"}
    dtype = dtype_named(f"{kinds[form]}{8 * size}") if form in kinds else UNSIGNED[size]
    found = Region.over(memory, address, dtype, count).read(debugger.timeline, debugger.position)
    forms = {"x": f"#0{2 * size + 2}x", "t": f"0{8 * size}b"}
    cells = [format(int(value), forms[form]) if form in forms else str(value) for value in found]
    per_row, width = 8 if size < 4 else 16 // size, max(map(len, cells), default=0)
    prefix = "" if memory.space is Space.GM else f"{memory.space.name} "
    rows = [
        f"{prefix}{memory.info.base + address + first * size:#08x}:  "
        + "  ".join(cell.rjust(width) for cell in cells[first : first + per_row])
        for first in range(0, len(cells), per_row)
    ]
    rows += [f"`{memory.info.name}` ends here"] * (len(cells) < count)
    return say("\n".join(rows + _remarks(debugger, memory, address, address + found.nbytes)))
