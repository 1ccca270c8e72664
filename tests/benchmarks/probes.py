"""Single measurements. Each runs in a process of its own and prints one JSON value:

python probes.py NAME ARGUMENT...
"""

import io
import json
import random
import resource
import statistics
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

from emulator.frontends.program import Program
from emulator.machine.machine import Observer
from emulator.machine.settings import Settings
from emulator.running.run import Run

WORKLOADS = Path(__file__).parent / "workloads"


def program(name, *arguments):
    return Program(str(WORKLOADS / name), arguments)


class Stopwatch(Observer):
    """CPU time inside each launch. Added last, it includes what the recorder does at its end."""

    def __init__(self):
        self.seconds = []

    def launch_began(self, launch):
        self._started = time.process_time()

    def launch_ended(self, completed):
        self.seconds.append(time.process_time() - self._started)


def run_once(workload, *, recorded=False):
    run, stopwatch = Run(Settings()), Stopwatch()
    with tempfile.TemporaryFile() as file:
        if recorded:
            run.record("benchmark", file.write)
        run.machine.observers.append(stopwatch)
        result = run.execute(workload)
    if result.status(strict=True):
        raise SystemExit(f"{workload.path} failed: {result.message or result.findings}")
    return stopwatch.seconds


def launches(mode, repeats, *workload):
    """The median CPU seconds in a workload's launches, after one run to warm up."""
    runs = [
        run_once(program(*workload), recorded=mode == "record") for _ in range(int(repeats) + 1)
    ]
    return statistics.median(map(sum, runs[1:]))


def compiled_launch(*workload):
    """The median CPU seconds of the launches after the first, which alone compiles the kernel."""
    return statistics.median(run_once(program(*workload))[1:])


def transfers(megabytes):
    """CPU seconds to copy an array to the device and back. The least of three runs, since a
    virtual machine takes several times as long over pages that it has not used lately."""
    with redirect_stdout(io.StringIO()) as printed:
        for _ in range(3):
            run_once(program("transfers.py", megabytes))
    return min(map(float, printed.getvalue().split()))


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def peak(*workload):
    run_once(program(*workload))
    return peak_bytes()


def cost(mode, *workload):
    """CPU seconds of a run after a small one to warm up, peak bytes, and the recording's bytes."""
    file, shape, size = workload
    Run(Settings()).execute(program(file, shape, "1"))
    run = Run(Settings())
    with tempfile.TemporaryFile() as recording:
        if mode == "record":
            run.record("benchmark", recording.write)
        started = time.process_time()
        result = run.execute(program(file, shape, size))
        seconds = time.process_time() - started
        if result.status() > 1 or not run.machine.launches:
            raise SystemExit(f"{shape} failed: {result.message or result.findings}")
        return {"time": seconds, "memory": peak_bytes(), "file": recording.tell()}


def _timed(debugger, line):
    from ascdbg.commands import execute

    started = time.process_time()
    reply = execute(debugger, line)
    if not reply.ok:
        raise SystemExit(f"{line}: {reply.text}")
    return time.process_time() - started


def history(path, *workload):
    """Bytes per tick that a live session keeps, with nothing spilled. Saves the run to `path`."""
    import ascdbg.commands  # noqa: F401 - not part of the history
    from ascdbg.debugger.debugger import Debugger
    from emulator.running.live import LiveRun

    live, before = LiveRun(program(*workload), Settings(), history_limit=1 << 40), peak_bytes()
    with closing(Debugger(live.recording, live)) as debugger:
        debugger.start()
        _timed(debugger, "goto end")
        per_tick = (peak_bytes() - before) / live.recording.ticks
        _timed(debugger, f"save {path}")
    return per_tick


def travel(path, early_line):
    """CPU seconds of moves through a recording of the reference workload."""
    from ascdbg.debugger.debugger import Debugger
    from emulator.history.recording import Recording

    with closing(Debugger(Recording.open(path))) as debugger:
        debugger.start()
        ticks = random.Random(0).sample(range(2, debugger.recording.ticks), 50)
        moves = [(_timed(debugger, f"goto {t}"), _timed(debugger, "reverse-stepi")) for t in ticks]
        seeks, steps = zip(*moves, strict=True)
        seconds = {"seek": statistics.median(seeks), "step": statistics.median(steps)}
        seconds |= {"slowest seek": max(seeks), "slowest step": max(steps)}
        for name, setting in (("watch", "watch z[0]"), ("break", f"break {early_line}")):
            for line in ("goto end", "delete", setting):
                _timed(debugger, line)
            seconds[name] = _timed(debugger, "reverse-continue")
            assert debugger.stop.reason.startswith(name) and debugger.tick < 10_000
        _timed(debugger, "goto end")
        return seconds | {"why": _timed(debugger, "why z[0]")}


def reverse_to(path, breakpoint):
    """CPU seconds from the end of a recording back to a breakpoint near its start."""
    from ascdbg.debugger.debugger import Debugger
    from emulator.history.recording import Recording

    with closing(Debugger(Recording.open(path))) as debugger:
        debugger.start()
        for line in ("goto end", f"break {breakpoint}"):
            _timed(debugger, line)
        seconds = _timed(debugger, "reverse-continue")
        assert debugger.stop.reason == "breakpoint" and debugger.tick < 10_000
        return seconds


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
