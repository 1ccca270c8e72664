"""Prints the performance table: `make bench`. Every figure is a ratio within this one run.

Give the names of sections to run only those: speed, registers, threads, workloads, history, memory,
growth, frames.
"""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import pexpect

HERE = Path(__file__).parent
SMALL, LARGE = (4096, 128), (2048, 8192)
MILLION_TICKS = 50_000, 128
TICKS_PER_TILE = 20
ROUNDS = 7
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("tick 0 mask")
Empty().run()
"""


def python(script, *arguments):
    command = [sys.executable, str(HERE / script), *map(str, arguments)]
    return json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]
    )


def probe(*arguments):
    return python("probes.py", *arguments)


def ours(tiles, elements, *, mode="check", form="flags", cores=8, repeats=3):
    """Microseconds per tile."""
    return probe("launches", mode, repeats, "add.py", form, tiles, elements, cores) / tiles * 1e6


def peer(name, tiles, elements, repeats=1):
    options = "--tiles", tiles, "--tile-elements", elements, "--repeats", repeats
    return python("peers.py", name, *options)["us_per_tile"]


def in_turns(*measures, rounds=ROUNDS):
    """The median of each, taken in turns so that a busy spell does not hit one alone."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def row(measure, value, limit=None, *, at_least=False, detail=""):
    target, verdict = "", ""
    if limit is not None:
        target = f"{'≥' if at_least else '≤'} {limit:,}"
        verdict = "yes" if (value >= limit if at_least else value <= limit) else "NO"
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    print(f"| {measure} | {shown} | {target} | {verdict} | {detail} |", flush=True)


def speed():
    for size in (SMALL, LARGE):
        check, record, triton = in_turns(
            lambda size=size: ours(*size),
            lambda size=size: ours(*size, mode="record"),
            lambda size=size: peer("triton", *size, repeats=3),
        )
        tiles = f"tiles of {size[1]:,}"
        detail = f"{check:.0f} µs a tile against {triton:.0f}"
        row(
            f"Times faster than Triton's interpreter, {tiles}",
            triton / check,
            6,
            at_least=True,
            detail=detail,
        )
        row(f"`record` over `check`, {tiles}", record / check, 2, detail=f"{record:.0f} µs a tile")
    check, pallas = in_turns(
        lambda: probe("compiled_launch", "add.py", "flags", 256, 128, 8, 10) / 256 * 1e6,
        lambda: peer("pallas-races", 256, 128),
    )
    detail = f"{check:.0f} µs a tile against {pallas:,.0f}"
    row(
        "Times faster than Pallas with race detection",
        pallas / check,
        150,
        at_least=True,
        detail=detail,
    )
    base, wide, long = in_turns(
        lambda: ours(*SMALL),
        lambda: ours(*SMALL, cores=64),
        lambda: ours(10 * SMALL[0], SMALL[1], repeats=1),
    )
    row("Cost per tile at 64 cores, over 8", wide / base, 1.3)
    row("Cost per tile at 10 times the length", long / base, 1.3)


def registers():
    forms = {"lanewise": 300, "softmax": 150, "sum": 400}
    memory, *costs = in_turns(
        *(partial(python, "registers.py", *each) for each in (("memory", 20_000), *forms.items()))
    )
    for form, cost in zip(forms, costs, strict=True):
        detail = f"{cost:.2f} µs against {memory:.1f}"
        title = f"Register operations for the cost of a memory instruction, {form}"
        row(title, memory / cost, 30, at_least=True, detail=detail)


def threads():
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


def workloads():
    for form, name in (("queues", "TQue"), ("mutex", "Mutex")):
        row(f"{name} form, µs a tile", ours(*SMALL, form=form))
    others = {
        "C++ form, µs a tile": ("add.asc", 4096, 1e6 / 4096),
        "Softmax, µs a row of 1,024": ("softmax.py", 512, 1e6 / 512),
        "Strided padded copy of 1,024 rows, µs in and out": ("strided.py", 256, 1e6 / 256),
        "Contended scalar atomics on 64 cores, µs each": ("atomics.py", 16384, 1e6 / 16384),
        "Matmul of 1024 cubed, ms": ("matmul.py", 1024, 1e3),
    }
    for name, (file, size, scale) in others.items():
        row(name, probe("launches", "check", 3, file, size) * scale)
    row("Host transfers, ms for 256 MB in and out", probe("transfers", 256) * 1e3)
    command = [
        sys.executable,
        "-m",
        "ascdbg",
        "check",
        HERE / "workloads/add.py",
        "flags",
        "8",
        "128",
        "8",
    ]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    row("Start-up: all of `check` on 8 tiles, ms", (time.perf_counter() - started) * 1e3)


@cache
def long_recording():
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name) / "million.ascrec"
    return path, probe("history", path, "add.py", "flags", *MILLION_TICKS, 8), folder


def history():
    path, per_tick, _ = long_recording()
    tick = ours(*MILLION_TICKS, repeats=1) / 1e6 / TICKS_PER_TILE
    lines = (HERE / "workloads/add.py").read_text().split("\n")
    early_line = 1 + next(n for n, line in enumerate(lines) if "= double_buffers" in line)
    seconds = probe("travel", path, early_line)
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


def growth():
    titles = {"memory": "Peak memory", "time": "Time", "file": "File size"}
    for measure, mode, file, shape, small, large, limit in GROWTH:
        rounds = [
            [probe("cost", mode, file, shape, size)[measure] for size in (small, large)]
            for _ in range(3 if measure == "time" else 1)
        ]
        few, many = map(statistics.median, zip(*rounds, strict=True))
        unit, scale = ("ms", 1e3) if measure == "time" else ("MB", 2**-20)
        row(
            f"{titles[measure]} of `{mode} {file} {shape}`, {large:,} over {small:,}",
            many / few,
            limit,
            detail=f"{many * scale:,.0f} {unit} against {few * scale:,.0f}",
        )


def first_frame(*arguments):
    """Seconds until the status line and the contents of the Registers pane are on a terminal."""
    started = time.perf_counter()
    environment = os.environ | {"TERM": "xterm-256color"}
    child = pexpect.spawn(
        sys.executable, [*map(str, arguments)], dimensions=(48, 160), env=environment
    )
    child.expect(rb"tick(\x1b\[[0-9;]*m| )+[0-9]")
    child.expect(rb"(?i)mask")
    seconds = time.perf_counter() - started
    child.terminate(force=True)
    return seconds


def frames():
    path = long_recording()[0]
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
    for one in (speed, registers, threads, history, memory, growth, frames, workloads)
}

if __name__ == "__main__":
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Result | Target | Met | Detail |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
