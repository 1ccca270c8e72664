"""Commands that write files for other tools."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from ascdbg.commands.outputs import approve
from ascdbg.commands.table import Reply, command, path_of, say
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.operations import MAX_ELEMENTS
from ascdbg.debugger.regions import Region, pending_writes
from ascdbg.text import plural
from ascdbg.views.perfetto import write_trace
from emulator.history.drafts import Draft

GROUP = "Investigating"
MAX_TRACED_TICKS = 1_000_000

_OPERATOR = re.compile(r"[-+*/%&|^<>=!]+|and|or|if|else")


def expression_and_path(argument: str, usage: str) -> tuple[str, Path]:
    """Both may hold spaces: the expression ends at the first one that no bracket or operator
    carries it over."""
    words = list(re.finditer(r"\S+", argument))
    for word, following in pairwise(words):
        expression = argument[: word.end()]
        is_open = sum(map(expression.count, "([")) > sum(map(expression.count, ")]"))
        if not (is_open or _OPERATOR.fullmatch(word[0]) or _OPERATOR.fullmatch(following[0])):
            return expression, path_of(argument[following.start() :])
    raise CommandError(f"use `{usage}`")


def _approve(debugger: Debugger, path: Path, *suffixes: str) -> str:
    if any(Path(name).suffix.lower() not in suffixes for name in (path, os.path.realpath(path))):
        link = ", also where its link leads" if os.path.islink(path) else ""
        raise CommandError(
            f"{path}: give the file a name that ends in {' or '.join(suffixes)}{link}"
        )
    return approve(debugger, path)


@contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    """`path` changes only once all is written."""
    try:
        with Draft(path) as draft:
            yield draft.file
            draft.publish()
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror or error}") from None


@command("dump EXPR FILE.npy", GROUP, is_private=True)
def dump(debugger: Debugger, argument: str) -> Reply:
    """Save a tensor or a computed array, as it is now, for NumPy; to a .bin file, as raw elements.
    A .npy file cannot name bfloat16 or float8, so it gets the same values as float32."""
    expression, path = expression_and_path(argument, "dump EXPR FILE.npy")
    value, remark = Evaluator(debugger.viewpoint).evaluate(expression), ""
    if isinstance(value, Region):
        if value.view.size > MAX_ELEMENTS:
            raise CommandError(f"that is over {MAX_ELEMENTS:,} elements: take a slice")
        if pending_writes(debugger.settle(), value.memory, *value.span):
            remark = "; a write to it is still pending"
        data = value.read(debugger.timeline, debugger.position)
    else:
        data = np.asarray(
            value if isinstance(value, int | float | np.ndarray | np.generic) else None
        )
        if data.dtype.kind not in "biuf":
            raise CommandError(f"`{expression}` is no tensor, array or 64-bit number")
    is_raw = path.suffix.lower() == ".bin"
    if not is_raw and data.dtype.name.startswith(("bfloat", "float8")):
        data = data.astype(np.float32)
    replaced = _approve(debugger, path, ".npy", ".bin")
    with _writing(path) as file:
        if is_raw:
            file.write(data.tobytes())
        else:
            np.save(file, data, allow_pickle=False)
    return say(f"wrote {data.dtype.name}{list(data.shape)} to {path}{replaced}{remark}")


@command("trace FILE.json [FIRST LAST]", GROUP, is_private=True)
def trace(debugger: Debugger, argument: str) -> Reply:
    """Export the timeline for ui.perfetto.dev: the whole run, or the ticks from FIRST to LAST.
    A core is a process, a pipe a thread, a tick a microsecond. Arrows lead from each set to its
    wait, and from each unlock to the next lock. The position does not change."""
    match = re.fullmatch(r"(.*?)(?:\s+([0-9]{1,12})\s+([0-9]{1,12}))?", argument, re.S)
    assert match is not None
    path, first = path_of(match[1]), max(int(match[2] or 1), 1)
    wanted = int(match[3]) if match[3] else MAX_TRACED_TICKS + 1
    replaced = _approve(debugger, path, ".json")
    with _writing(path) as file:
        while debugger.recording.ticks < min(wanted, first + MAX_TRACED_TICKS) and debugger.grow():
            pass
        last = min(wanted, debugger.recording.ticks)
        if last < first:
            raise CommandError(f"no tick lies there; the run has {debugger.recording.ticks:,}")
        if last - first >= MAX_TRACED_TICKS:
            limit = f"a trace holds at most {MAX_TRACED_TICKS:,} ticks"
            raise CommandError(f"{limit}: choose some, as in `trace {path} 1 50000`")
        write_trace(debugger, file, first, last)
    ticks = plural(last - first + 1, "tick")
    return say(f"wrote {ticks} to {path}{replaced}; open it at ui.perfetto.dev")
