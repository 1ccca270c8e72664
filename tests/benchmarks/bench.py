"""Prints the results of docs/performance.md: `make bench`. Each is a ratio within this one run.

Give the names of sections to run only those. ASCDBG_BENCH_ROUNDS=1 is quicker and rougher.
"""

import os
import platform
import sys
import time
from functools import cache, partial
from importlib.metadata import version

import pexpect
from measuring import (
    HERE,
    MOST_ROUNDS,
    RELEASE,
    ROOT,
    SCRATCH,
    against_release,
    environment,
    in_turns,
    probe,
    python,
    row,
    table,
    wall_time,
)

WORKLOADS = HERE / "workloads"
SMALL, LARGE = (4096, 128), (2048, 8192)
MILLION_TICKS = 50_000, 128
TICKS_PER_TILE = 20
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("tick 0 mask")
Empty().run()
"""


def in_launches(*workload, mode="check", tree=ROOT):
    """CPU seconds."""
    return probe("launches", mode, 1, *workload, tree=tree)


def ours(tiles, elements, *, form="flags", cores=8, **options):
    """Microseconds per tile."""
    return in_launches("add.py", form, tiles, elements, cores, **options) / tiles * 1e6


def peer(name, tiles, elements):
    options = "--tiles", tiles, "--tile-elements", elements, "--repeats", 1
    return python("peers.py", name, *options)["us_per_tile"]


def speed():
    table(f"Against Triton {version('triton')} and JAX {version('jax')}")
    for size, target in ((SMALL, 8), (LARGE, 12)):
        check, record, triton = in_turns(
            partial(ours, *size),
            partial(ours, *size, mode="record"),
            partial(peer, "triton", *size),
        )
        tiles, detail = f"tiles of {size[1]:,}", f"{check:.0f} µs a tile against {triton:.0f}"
        title = f"Times faster than Triton's interpreter, {tiles}"
        row(title, triton / check, target, at_least=True, detail=detail)
        row(f"`record` over `check`, {tiles}", record / check, 2, detail=f"{record:.0f} µs a tile")
    check, pallas = in_turns(
        lambda: probe("compiled_launch", "add.py", "flags", 256, 128, 8, 10) / 256 * 1e6,
        partial(peer, "pallas-races", 256, 128),
        rounds=3,
    )
    title = "Times faster than Pallas with race detection"
    detail = f"{check:.0f} µs a tile against {pallas:,.0f}"
    row(title, pallas / check, 150, at_least=True, detail=detail)
    base, wide, long = in_turns(
        partial(ours, *SMALL),
        partial(ours, *SMALL, cores=64),
        partial(ours, 10 * SMALL[0], SMALL[1]),
        rounds=3,
    )
    row("Cost per tile at 64 cores, over 8", wide / base, 1.3)
    row("Cost per tile at 10 times the length", long / base, 1.3)


def release():
    table(f"Against release {RELEASE}", "Times faster")
    for form, memory, target in (("ub", "UB", 10), ("gm", "GM", 3)):
        against_release(
            f"A scalar loop over {memory} in C++",
            lambda tree, form=form: python(
                "scalars.py", form, 256 if tree is ROOT else 64, tree=tree
            ),
            "µs an access",
            target,
            rounds=3,
        )
    against_release(
        "Tiles of 128 in C++",
        lambda tree: in_launches("add.asc", SMALL[0], tree=tree) / SMALL[0] * 1e6,
        "µs a tile",
        1.5,
    )
    against_release("From an edit of that file to the verdict", verdict_after_edit, "s", 1.5)
    against_release("That verdict again, with no edit", verdict, "s", None)
    for place in ("LINE", "add"):
        against_release(
            f"`reverse-continue` over a million ticks to `break {place} if i == 0`",
            lambda tree, place=place: probe(
                "reverse_to",
                long_recording(tree)[0],
                f"{place.replace('LINE', str(line_with('asc.add(')))} if i == 0",
                tree=tree,
            ),
            "s",
            3,
            rounds=3,
        )


EDITED = SCRATCH / "edited.asc"


def edit():
    source = (WORKLOADS / "add.asc").read_text()
    EDITED.write_text(f"#include <iostream>\n{source}long edited_at = {time.time_ns()};\n")


def verdict(tree):
    wall_time("check", EDITED, 8, tree=tree)
    return wall_time("check", EDITED, 8, tree=tree)


def verdict_after_edit(tree):
    edit()
    return wall_time("check", EDITED, 8, tree=tree)


def workloads():
    table(f"Other workloads, against release {RELEASE}", "Times faster")
    tiles = {
        "Tiles of 128": (*SMALL, "flags"),
        "Tiles of 8,192": (*LARGE, "flags"),
        "Tiles of 128 through a TQue": (*SMALL, "queues"),
        "Tiles of 128 with mutexes": (*SMALL, "mutex"),
    }
    cases = {
        name: (("add.py", form, count, elements, 8), 1e6 / count, "µs a tile")
        for name, (count, elements, form) in tiles.items()
    }
    cases |= {
        "Softmax": (("softmax.py", 512), 1e6 / 512, "µs a row of 1,024"),
        "Strided padded copy of 1,024 rows": (("strided.py", 256), 1e6 / 256, "µs in and out"),
        "Contended scalar atomics on 64 cores": (("atomics.py", 16384), 1e6 / 16384, "µs each"),
        "Matmul of 1024 cubed": (("matmul.py", 1024), 1e3, "ms"),
    }
    for name, (workload, scale, unit) in cases.items():
        against_release(
            name,
            lambda tree, workload=workload, scale=scale: in_launches(*workload, tree=tree) * scale,
            unit,
        )
    against_release(
        "Host transfers of 256 MB",
        lambda tree: probe("transfers", 256, tree=tree) * 1e3,
        "ms in and out",
    )
    against_release(
        "Start-up: all of `check` on 8 tiles",
        lambda tree: wall_time("check", WORKLOADS / "add.py", "flags", 8, 128, 8, tree=tree) * 1e3,
        "ms",
    )
    against_release(
        "First frame of `ascdbg demo`",
        lambda tree: first_frame("-m", "ascdbg", "demo", tree=tree) * 1e3,
        "ms",
    )


def registers():
    table("Register functions")
    forms = {"lanewise": 300, "softmax": 150, "sum": 400}
    memory, *costs = in_turns(
        *(partial(python, "registers.py", *each) for each in (("memory", 20_000), *forms.items()))
    )
    for form, cost in zip(forms, costs, strict=True):
        detail = f"{cost:.2f} µs against {memory:.1f}"
        title = f"Register operations for the cost of a memory instruction, {form}"
        row(title, memory / cost, 30, at_least=True, detail=detail)


def threads():
    table("SIMT threads")

    def gather(count):
        return python("threads.py", "gather", count)["time"]

    memory, million = in_turns(
        partial(python, "registers.py", "memory", 20_000), partial(gather, 10**6)
    )
    access = million / 3  # In microseconds: each element takes two loads and a store.
    title = "Threads' accesses for the cost of a memory instruction, in a gather of a million"
    row(title, memory / access, 20, at_least=True, detail=f"{access:.2f} µs against {memory:.1f}")
    few, many = in_turns(partial(gather, 10**6), partial(gather, 10**7), rounds=3)
    detail = f"{many:.1f} s against {few:.2f}"
    row("Time of a gather of ten million, over one million", many / few, 12, detail=detail)
    few, many = (python("threads.py", "rounds", count)["memory"] for count in (1_000, 10_000))
    row("Peak memory of a block's 30 million accesses, over 3 million", many / few, 1.1)


@cache
def long_recording(tree):
    """Its path, and the bytes a tick that it took in memory."""
    path = SCRATCH / f"million-{tree.name}.ascrec"
    return path, probe("history", path, "add.py", "flags", *MILLION_TICKS, 8, tree=tree)


def line_with(text):
    lines = (WORKLOADS / "add.py").read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def history():
    table("Going back")
    path, per_tick = long_recording(ROOT)
    tick = ours(*MILLION_TICKS) / 1e6 / TICKS_PER_TILE
    seconds = probe("travel", path, line_with("= double_buffers"))
    for name, title, limit in (("seek", "Seek", 10_000), ("step", "One step back", 1_000)):
        slowest = seconds[f"slowest {name}"] / tick
        detail = f"median of 50, {seconds[name] * 1e3:.1f} ms; the slowest {slowest:,.0f}"
        row(
            f"{title} in a million ticks, in ticks of `check`",
            seconds[name] / tick,
            limit,
            detail=detail,
        )
    moves = {
        "watch": "`reverse-continue` to a watchpoint",
        "break": "`reverse-continue` to a breakpoint",
        "why": "`why`",
    }
    for name, title in moves.items():
        share, detail = seconds[name] / (tick * 1e6), f"{seconds[name] * 1e3:.0f} ms"
        row(f"{title} a million ticks back, over the run", share, 0.1, detail=detail)
    row("History in memory, bytes a tick", per_tick, 150, detail="the arrays' contents included")


def memory():
    table("Memory")
    arrays, idle = 3 * (256 << 20), probe("peak", "add.py", "flags", 8, 8192, 8)
    extra = probe("peak", "add.py", "flags", 8192, 8192, 8) - idle - arrays
    row("Peak memory of `check` beyond 3 arrays of 256 MB, over them", extra / arrays, 2.5)
    few, many = (probe("peak", "add.py", "flags", 16, 8192, 8, count) for count in (100, 1000))
    row("Peak memory after 1,000 launches, over 100", many / few, 1.05)


GROWTH = [
    ("memory", "check", "growth.py", "launches", 6, 60, 1.1),
    ("file", "record", "growth.py", "launches", 1, 50, 1.1),
    ("memory", "check", "growth.asc", "frees", 4, 40, 1.1),
    ("memory", "check", "growth.asc", "untouched", 1, 16_384, 1.1),
    ("memory", "record", "growth.asc", "untouched", 1, 16_384, 1.1),
    ("memory", "check", "growth.py", "scalars", 12_000, 120_000, 1.5),
    ("memory", "check", "growth.asc", "scalars", 12_000, 120_000, 1.5),
    ("time", "check", "growth.asc", "allocations", 400, 4_000, 12),
    *(
        ("time", "check", "growth.py", shape, 400, 4_000, 12)
        for shape in ("windows", "suffixes", "prefixes", "one_tile", "one_counter")
    ),
]


def cost(measure, *workload):
    return probe("cost", *workload)[measure]


def growth():
    table("Growth")
    titles = {"memory": "Peak memory", "time": "Time", "file": "File size"}
    for measure, mode, file, shape, small, large, limit in GROWTH:
        few, many = in_turns(
            *(partial(cost, measure, mode, file, shape, size) for size in (small, large)),
            rounds=3 if measure == "time" else 1,
        )
        unit, scale = ("ms", 1e3) if measure == "time" else ("MB", 2**-20)
        row(
            f"{titles[measure]} of `{mode} {file} {shape}`, {large:,} over {small:,}",
            many / few,
            limit,
            detail=f"{many * scale:,.0f} {unit} against {few * scale:,.0f}",
        )


def first_frame(*arguments, tree=ROOT):
    """Seconds until the status line and the contents of the Registers pane are on a terminal."""
    started = time.perf_counter()
    child = pexpect.spawn(
        sys.executable,
        [*map(str, arguments)],
        cwd=SCRATCH,
        dimensions=(48, 160),
        env=environment(tree) | {"TERM": "xterm-256color"},
    )
    child.expect(rb"tick(\x1b\[[0-9;]*m| )+[0-9]")
    child.expect(rb"(?i)mask")
    seconds = time.perf_counter() - started
    child.terminate(force=True)
    return seconds


def frames():
    table("First frames")
    path = long_recording(ROOT)[0]
    empty, demo, replay = in_turns(
        lambda: first_frame("-c", EMPTY_APP),
        lambda: first_frame("-m", "ascdbg", "demo"),
        lambda: first_frame("-m", "ascdbg", "replay", path),
    )
    detail = f"{demo * 1e3:.0f} ms against {empty * 1e3:.0f}"
    row("First frame of `ascdbg demo`, over an empty Textual app", demo / empty, 2.5, detail=detail)
    row("First frame of a million-tick recording, over `demo`", replay / demo, 2)


SECTIONS = {
    one.__name__: one
    for one in (speed, release, workloads, registers, threads, history, memory, growth, frames)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"no section is called {min(unknown)}; there are {', '.join(SECTIONS)}")
    print(
        f"Python {platform.python_version()} on {os.cpu_count()} {platform.machine()} cores; "
        f"rounds of each measure: up to {MOST_ROUNDS}."
    )
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
