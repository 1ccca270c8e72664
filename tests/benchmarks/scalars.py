"""Prints the cost of a C++ scalar access, as JSON: `scalars.py FORM TILES [ROUNDS]`.

It is the CPU time of ascdbg and of the program, in microseconds, less that of a run with 8 tiles.
It measures whichever ascdbg PYTHONPATH leads to, so also an older checkout.
"""

import json
import resource
import statistics
import sys
from pathlib import Path

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run

FORMS = ("ub", "gm", "pointer", "copied", "arithmetic")
WORKLOAD = Path(__file__).parent / "workloads/scalar_loops.asc"
ACCESSES_PER_TILE, FEW_TILES = 256, 8


def used():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def seconds(form, tiles):
    before = used()
    result = Run(Settings()).execute(Program(str(WORKLOAD), (str(FORMS.index(form)), str(tiles))))
    assert not result.status(strict=True), result
    return used() - before


def access(form, tiles, rounds=1):
    seconds(form, FEW_TILES)  # It may have to be built.
    extra = (seconds(form, FEW_TILES + tiles) - seconds(form, FEW_TILES) for _ in range(rounds))
    return statistics.median(extra) / (tiles * ACCESSES_PER_TILE) * 1e6


if __name__ == "__main__":
    print(json.dumps(access(sys.argv[1], *map(int, sys.argv[2:]))))
