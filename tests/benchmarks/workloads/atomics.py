"""64 cores draw tickets from one counter: atomics.py ATOMICS"""

import sys

import asc
import numpy as np

CORES = 64


@asc.jit
def draw(counter, count):
    for _ in range(count):
        ticket = asc.atomic_add(counter, 1)  # noqa: F841 - a used result costs more to check


total = int(sys.argv[1])
counter = np.zeros(16, np.int32)
draw[CORES](counter, total // CORES)
assert counter[0] == total
