"""Prints the CPU seconds of a launch of workloads/gather.asc, with every check on, and the peak
bytes. Each is that of the emulator and of the program's own process together:

python threads.py SHAPE COUNT
"""

import io
import json
import sys
from contextlib import redirect_stdout

from probes import peak_bytes, program, run_once


def cost(shape, count):
    with redirect_stdout(io.StringIO()) as printed:
        emulator = sum(run_once(program("gather.asc", shape, count)))
    seconds, peak = map(float, printed.getvalue().split())
    return {"time": emulator + seconds, "memory": peak_bytes() + peak}


if __name__ == "__main__":
    cost(sys.argv[1], "1")  # Imports what threads need.
    print(json.dumps(cost(*sys.argv[1:])))
