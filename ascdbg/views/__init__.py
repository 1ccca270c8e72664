"""What the panes and `info` show. A view is a function from the debugger to rows; it changes
nothing, and its cost does not grow with the length of the run."""

from __future__ import annotations

from collections.abc import Callable

from ascdbg.debugger.debugger import Debugger
from ascdbg.views.buffers import queues, ub
from ascdbg.views.dcache import dcache
from ascdbg.views.displays import displays
from ascdbg.views.flags import flags
from ascdbg.views.instruction import instruction
from ascdbg.views.mutexes import mutexes
from ascdbg.views.pipes import cores, pipes
from ascdbg.views.registers import registers
from ascdbg.views.rows import Row
from ascdbg.views.session import bookmarks, breakpoints, findings, launches
from ascdbg.views.threads import threads
from ascdbg.views.trees import args, locals_
from ascdbg.views.variables import tensors
from ascdbg.views.vregs import vregs

View = Callable[[Debugger], list[Row]]

VIEWS: dict[str, View] = {
    "pipes": pipes,
    "registers": registers,
    "vregs": vregs,
    "mutex": mutexes,
    "flags": flags,
    "dcache": dcache,
    "queues": queues,
    "ub": ub,
    "instruction": instruction,
    "tensors": tensors,
    "locals": locals_,
    "displays": displays,
    "args": args,
    "cores": cores,
    "threads": threads,
    "launches": launches,
    "breakpoints": breakpoints,
    "bookmarks": bookmarks,
    "findings": findings,
}
"""By the name that `info` takes."""

__all__ = ["VIEWS", "Row", "View"]
