"""Progress on a terminal, and Ctrl+C as the command starts."""

import signal
import subprocess
import sys
from contextlib import closing

import pexpect
import pytest

from tests.tui.test_pseudo_terminal import Terminal

PROMPTLY = """
from ascdbg.cli import main, progress
progress.DELAY_SECONDS = progress.REFRESH_SECONDS = 0
main()
"""
HOST = """
print("begun", end=" ", flush=True)
double[1](x, y, 8)
os.system("echo by a subprocess")

@asc.jit
def talks(y):
    if asc.get_block_idx() == 0:
        print("by a kernel")
    y[asc.get_block_idx() * 16] = 1

talks[3](np.zeros(48, np.int32))
print("ended")
"""


@pytest.mark.parametrize("command", [["check"], ["record"], ["explore", "--runs", "2"]])
def test_progress_is_shown_and_leaves_the_programs_output_as_it_was(write, command):
    arguments = sys.executable, "-c", PROMPTLY, *command, write(HOST)
    with closing(Terminal(*arguments)) as terminal, pytest.raises(pexpect.EOF):
        terminal.wait_for("never")
    assert b"launch 2, `talks`: 2 of 3 blocks done, " in terminal.received
    assert (b"1 of 2 runs done" in terminal.received) == (command[0] == "explore")
    piped = subprocess.run([*arguments], capture_output=True, text=True, check=True)
    assert "blocks done" not in piped.stdout + piped.stderr
    shown = [line.rstrip() for line in terminal.text.rstrip().split("\n")]
    assert shown == (piped.stdout + piped.stderr).splitlines()


INTERRUPTED_IMPORT = """
import os, sys

class Finder:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            try:
                os.kill(os.getpid(), {number})
                sum(range(1000))
            except BaseException as error:
                raise ImportError("as a C extension does") from error

sys.meta_path.insert(0, Finder())
from ascdbg.cli import main
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("module", ["click", "numpy", "emulator.frontends.pyasc.runner"])
def test_a_signal_during_the_first_imports_is_an_interrupt(write, module, number):
    start = INTERRUPTED_IMPORT.format(module=module, number=int(number))
    done = subprocess.run(
        [sys.executable, "-c", start, "check", write("import time\ntime.sleep(60)")],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 130 and "interrupted" in done.stderr
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr
