"""Prints the CPU microseconds of one operation of workloads/registers.asc, with every check on.
They are those of the emulator and of the program's own process together:

python registers.py FORM CALLS
"""

import io
import sys
from contextlib import redirect_stdout

from probes import program, run_once


def microseconds(form, calls):
    with redirect_stdout(io.StringIO()) as printed:
        emulator = sum(run_once(program("registers.asc", form, calls)))
    operations, own = map(float, printed.getvalue().split())
    return (emulator + own) / operations * 1e6


if __name__ == "__main__":
    microseconds(sys.argv[1], "1")  # Imports what the form needs.
    print(microseconds(*sys.argv[1:]))
