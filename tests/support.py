"""Running the `ascdbg` command from tests: `from tests.support import ascdbg, SAMPLES`."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from ascdbg.cli.group import run

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_kernels"
COMMAND = [sys.executable, "-m", "ascdbg"]
THOROUGH = bool(os.environ.get("ASCDBG_THOROUGH"))

PRELUDE = """\
import os, sys
import asc
import numpy as np

@asc.jit
def double(x, y, count):
    for i in range(count):
        y[i] = x[i] * 2

x, y = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
"""
"""The start of a small program. What follows it begins on line 11."""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def lines(self):
        """The objects that `--batch --json -` printed."""
        return [json.loads(line) for line in self.out.splitlines() if line.startswith('{"command"')]


def assert_calm(outcome, case=""):
    """Whatever the input was, ascdbg did not fail itself, and printed no control character."""
    fault = re.search(r"(Traceback|internal error).*\n.*|[\0-\x08\x0b-\x1f\x7f-\x9f]", outcome.text)
    assert not fault, f"{case}: {fault[0]!r}"


def ascdbg(*arguments):
    """Runs the command in this process, which is much quicker than starting one."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def ascdbg_process(*arguments, input="", timeout=120, **options):
    """Runs the command as a user does. `options` are those of `subprocess.run`."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=input,
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
        **options,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def batch(target, *commands, options=()):
    """Runs debugger commands on a program or a recording. `lines` has one object per command."""
    script = [part for command in commands for part in ("-ex", command)]
    return ascdbg(target, "--batch", "--json", "-", *options, *script)
