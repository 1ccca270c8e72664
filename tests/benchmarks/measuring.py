"""What the sections of bench.py share: running a probe in a tree, taking turns, printing a row."""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASE = "5884e40"
MOST_ROUNDS = int(os.environ.get("ASCDBG_BENCH_ROUNDS", "5"))

_scratch = tempfile.TemporaryDirectory(prefix="ascdbg-bench-")
SCRATCH = Path(_scratch.name)


@cache
def release():
    """The released source, from git's history; None if that lacks it."""
    folder = SCRATCH / RELEASE
    folder.mkdir()
    try:
        command = "git", "-C", ROOT, "archive", RELEASE, "ascdbg", "emulator"
        archive = subprocess.run(command, check=True, capture_output=True).stdout
    except (OSError, subprocess.CalledProcessError):
        print(
            f"bench: commit {RELEASE} is not in this checkout's git history, so nothing is compared"
            " with the release. In a shallow clone, run `git fetch --unshallow`.",
            file=sys.stderr,
        )
        return None
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    compileall.compile_dir(folder, quiet=1)
    return folder


def environment(tree):
    """For a process that imports ascdbg from `tree`. It must not start in another."""
    return os.environ | {"PYTHONPATH": str(tree), "ASCDBG_CACHE": f"{SCRATCH}/cache-{tree.name}"}


def _output(*arguments, tree):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=SCRATCH, env=environment(tree), capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr).decode()}")
    return done.stdout


def python(script, *arguments, tree=ROOT):
    return json.loads(_output(HERE / script, *arguments, tree=tree).splitlines()[-1])


def probe(*arguments, tree=ROOT):
    return python("probes.py", *arguments, tree=tree)


def wall_time(*arguments, tree=ROOT):
    """Seconds for a whole `ascdbg` command."""
    started = time.perf_counter()
    _output("-m", "ascdbg", *arguments, tree=tree)
    return time.perf_counter() - started


def in_turns(*measures, rounds=MOST_ROUNDS, summary=statistics.median):
    """A figure for each, taken in turns so that a busy spell does not hit one alone."""
    results = [[measure() for measure in measures] for _ in range(min(rounds, MOST_ROUNDS))]
    return [summary(column) for column in zip(*results, strict=True)]


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title, result="Result"):
    print(f"\n### {title}\n\n| Measure | {result} | Target | Met | Detail |\n|---|---|---|---|---|")


def row(measure, value, limit=None, *, at_least=False, detail=""):
    """A `value` of None could not be measured."""
    target, verdict = "", ""
    if limit is not None:
        target = f"{'≥' if at_least else '≤'} {limit:,}"
    if limit is not None and value is not None:
        verdict = "yes" if (value >= limit if at_least else value <= limit) else "no"
    shown = "not measured" if value is None else figure(value)
    print(f"| {measure} | {shown} | {target} | {verdict} | {detail} |", flush=True)


def against_release(measure, time_in, unit, limit=1, *, rounds=MOST_ROUNDS):
    """A row of how many times faster this tree is. `time_in` takes a tree, and gives `unit`s."""
    trees = [ROOT, *filter(None, [release()])]
    measures = (lambda tree=tree: time_in(tree) for tree in trees)
    # The trees may differ by less than two rounds do, and a busy machine only ever adds time.
    now, *then = in_turns(*measures, rounds=rounds, summary=min)
    rest = f" against {figure(then[0])}" if then else f"; git's history lacks {RELEASE}"
    ratio = then[0] / now if then else None
    row(measure, ratio, limit, at_least=True, detail=f"{figure(now)} {unit}{rest}")
