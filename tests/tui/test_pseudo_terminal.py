"""The installed command on a pseudo-terminal, which must be given back as it was found."""

import os
import re
import signal
import sys
import termios
import time
from contextlib import closing
from pathlib import Path

import pexpect
import pyte
import pytest

from tests.support import PRELUDE, batch
from tests.tui.driver import LARGE, PATIENCE

ASCDBG = str(Path(sys.executable).with_name("ascdbg"))
CURSOR, AUTO_WRAP, OTHER_SCREEN = "25", "7", "1049"
ENDLESS = PRELUDE + "while True:\n    double[1](x, y, 8)\n"
BROKEN_PANE = """\
from ascdbg.cli import main
from ascdbg.tui.panes.source import SourcePane

SourcePane.action_turn_file = lambda self: 1 / 0
main()
"""


class Terminal:
    def __init__(self, *command, size=LARGE):
        surroundings = os.environ | {"TERM": "xterm-256color", "TMPDIR": os.getcwd()}
        self.child = pexpect.spawn(
            command[0], list(command[1:]), dimensions=size[::-1], env=surroundings
        )
        self.child.delaybeforesend = None
        self.send = self.child.send
        self._screen = pyte.Screen(*size)
        self._stream, self.received = pyte.ByteStream(self._screen), b""

    @property
    def text(self):
        return "\n".join(self._screen.display)

    def _read(self):
        try:
            data = self.child.read_nonblocking(1 << 16, PATIENCE)
        except pexpect.TIMEOUT:
            pytest.fail(f"nothing more happens:\n{self.text}")
        self.received += data
        self._stream.feed(data)

    def wait_for(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.text)):
            assert time.monotonic() < deadline, self.text
            self._read()
        return found

    def finish(self):
        """The exit status, and what was printed after the interface had gone."""
        with pytest.raises(pexpect.EOF):
            while True:
                self._read()
        flags = termios.tcgetattr(self.child.child_fd)[3]
        assert flags & termios.ECHO and flags & termios.ICANON and flags & termios.ISIG
        output = self.received.decode()
        modes = dict(re.findall(r"\x1b\[\?(\d+)([hl])", output))
        assert OTHER_SCREEN in modes
        assert {mode for mode, state in modes.items() if state == "h"} == {CURSOR, AUTO_WRAP}
        return self.child.wait(), output.rpartition(f"\x1b[?{OTHER_SCREEN}l")[2]

    def close(self):
        self.child.close(force=True)


def test_a_session_is_debugged_saved_and_replayed():
    with closing(Terminal(ASCDBG, "demo", "-b", "lock")) as terminal:
        terminal.wait_for(r"tick 0 (?s:.*)breakpoint 1: lock")
        for title in ("Source", "Pipes", "Registers", "Mutexes", "DCache", "GM", "UB"):
            terminal.wait_for(rf"╭─ \d {title} ")
        ticks = ["0"]
        for _ in range(3):
            terminal.send("c")
            ticks.append(terminal.wait_for(rf"\A tick (?!{ticks[-1]} )(\d+) ")[1])
        terminal.send("C")
        terminal.wait_for(rf"\A tick {ticks[2]} ")
        terminal.send("q")
        terminal.wait_for("Save this run")
        terminal.send("y")
        status, farewell = terminal.finish()
    assert status == 0 and "mutex_pipeline.ascrec" in farewell
    with closing(Terminal(ASCDBG, "replay", "mutex_pipeline.ascrec", size=(80, 24))) as terminal:
        terminal.wait_for(rf"\A tick {ticks[2]} (?s:.*)asc.Mutex.lock")
        terminal.send("q")
        assert terminal.finish()[0] == 0


def test_a_long_run_shows_progress_answers_keys_and_pauses():
    Path("endless.py").write_text(ENDLESS)
    with closing(Terminal(ASCDBG, "endless.py")) as terminal:
        terminal.wait_for(r"\A tick 0 ")
        terminal.send("c")
        first = terminal.wait_for(r"\A running +tick (\d+) .* Ctrl\+C pauses")[1]
        terminal.wait_for(rf"\A running +tick (?!{first} )\d+")
        terminal.send("?")
        terminal.wait_for(r"\A running (?s:.*)Help: Source")
        terminal.send("?\x03")
        terminal.wait_for(r"\A tick [1-9]\d* .*paused")
        terminal.send("q")
        terminal.wait_for("Save this run")
        terminal.send("n")
        assert terminal.finish()[0] == 0
    assert not list(Path().glob("*.ascrec"))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_a_run_ends_it(ending):
    Path("endless.py").write_text(ENDLESS)
    with closing(Terminal(ASCDBG, "endless.py", "-ex", "continue")) as terminal:
        terminal.wait_for(r"\A running +tick")
        terminal.child.kill(ending)
        status, farewell = terminal.finish()
    assert status == 130 and "interrupted" in farewell and "Traceback" not in farewell


def test_ctrl_c_ends_a_program_that_never_launches():
    Path("asleep.py").write_text("import time\ntime.sleep(1000)\n")
    with closing(Terminal(ASCDBG, "asleep.py")) as terminal:
        terminal.wait_for("up to its first kernel")
        terminal.send("\x03")
        status, farewell = terminal.finish()
    assert status == 2 and "interrupted" in farewell and "Traceback" not in farewell


def test_a_program_that_fails_before_its_first_kernel_is_reported_on_the_shell_screen():
    Path("broken.py").write_text("x = 1\nx[0]\n")
    with closing(Terminal(ASCDBG, "broken.py")) as terminal:
        status, farewell = terminal.finish()
    assert status == 2 and "broken.py" in farewell and "TypeError" in farewell


def test_an_internal_error_is_owned_and_the_run_is_saved():
    with closing(Terminal(sys.executable, "-c", BROKEN_PANE, "demo")) as terminal:
        terminal.wait_for(r"\A tick 0 ")
        terminal.send("m")
        status, farewell = terminal.finish()
    assert status == 2 and "internal error" in farewell and "Traceback" not in farewell
    assert batch(re.search(r"saved in (\S+)", farewell)[1], "goto end").status == 0


@pytest.mark.parametrize("gets_sighup", [True, False])
def test_closing_the_terminal_ends_it(gets_sighup):
    Path("endless.py").write_text(ENDLESS)
    command = [ASCDBG, "endless.py", "-ex", "continue"]
    # The shell leads the session, and keeps the signal to itself.
    shell = [] if gets_sighup else ["sh", "-c", 'trap : HUP; "$@"; exit $?', "sh"]
    with closing(Terminal(*shell, *command)) as terminal:
        terminal.wait_for(r"\A running +tick")
        terminal.send("?")
        terminal.child.ptyproc.fileobj.close()
        deadline = time.monotonic() + PATIENCE
        while terminal.child.isalive():
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert terminal.child.exitstatus == 130
