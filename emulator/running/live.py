"""A program that is being debugged. It runs in a child process, so that nothing it does can take
the debugger down, and the debugger only ever reads the recording that it produces."""

from __future__ import annotations

import codecs
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import msgspec

from emulator.running.spool import Spool

if TYPE_CHECKING:
    from emulator.frontends.program import Program
    from emulator.history.recording import Recording
    from emulator.machine.settings import Settings

DEFAULT_HISTORY_LIMIT = 64 << 20
MAX_STRAY = 8 << 20
_POLL_SECONDS = 0.05
_START = "import sys; sys.path[0] = sys.argv.pop(); from emulator.running.child import main; main()"


class LiveRun:
    def __init__(
        self,
        program: Program,
        settings: Settings,
        *,
        history_limit: int = DEFAULT_HISTORY_LIMIT,
        shares_stdin: bool = False,
    ) -> None:
        """History beyond `history_limit` bytes goes to a temporary file."""
        (self._chunks, their_chunks), (their_credits, self._credits) = os.pipe(), os.pipe()
        self._stray = tempfile.TemporaryFile()  # noqa: SIM115 - until `close`
        self._progress = tempfile.TemporaryFile()  # noqa: SIM115 - likewise
        passed = their_chunks, their_credits, self._progress.fileno()
        request = json.dumps(msgspec.to_builtins((program, settings)))  # It takes any file name.
        home = str(Path(__file__).parents[2])
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, passed), request, home],
            stdin=None if shares_stdin else subprocess.DEVNULL,
            stdout=self._stray,
            stderr=self._stray,
            pass_fds=passed,
            start_new_session=True,
        )
        os.close(their_chunks)
        os.close(their_credits)
        # Imported only now, so that the child starts up meanwhile.
        from emulator.history.recording import Recording

        self._file = Spool(history_limit)
        self.recording: Recording = Recording(cast("IO[bytes]", self._file))
        self.on_progress: Callable[[str], object] = lambda line: None
        """Gets our own messages, such as that a build takes long. They are not recorded."""
        self._stray_read = self._progress_read = 0
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.is_running = True
        self._is_held = False

    def advance(self, poll: Callable[[], None]) -> None:
        """Run until there are more events, or the program has ended. `poll` may raise to give up;
        the program then stops by itself, within a segment."""
        recording, known = self.recording, self._launch_progress()
        try:
            self._file.settle()
        except OSError as error:
            where = f"cannot keep more history in {tempfile.gettempdir()}: {error.strerror}"
            raise OSError(error.errno, f"{where}; the run so far is intact") from None
        if self._is_held:
            self._is_held = False
            with suppress(BrokenPipeError):
                os.write(self._credits, b".")
        while self.is_running and self._launch_progress() == known:
            poll()
            has_data = select.select([self._chunks], [], [], _POLL_SECONDS)[0]
            self._take_progress()
            if not has_data:
                if self._process.poll() is not None:
                    self._died()
                continue
            if data := os.read(self._chunks, 1 << 20):
                self._file.write(data)
                self._take_stray_output()
                recording.scan()
                self.is_running = recording.end is None
            else:
                self._died()
        self._is_held = self.is_running

    def _launch_progress(self) -> tuple[int, bool | None]:
        launches = self.recording.launches
        return self.recording.events, launches[-1].completed if launches else None

    def _take_progress(self) -> None:
        *lines, _ = os.pread(self._progress.fileno(), 1 << 16, self._progress_read).split(b"\n")
        for line in lines:
            self._progress_read += len(line) + 1
            self.on_progress(line.decode(errors="replace"))

    def _take_stray_output(self) -> None:
        """What subprocesses and C libraries write goes past the program's `sys.stdout`."""
        from emulator.history.schema import Output

        descriptor = self._stray.fileno()
        waiting = min(os.fstat(descriptor).st_size, MAX_STRAY + 1) - self._stray_read
        if waiting > 0:
            data = os.pread(descriptor, waiting, self._stray_read)
            self._stray_read += len(data)
            is_cut = self._stray_read > MAX_STRAY
            text = self._decode(data[:-1] if is_cut else data)
            if is_cut:
                text += (
                    f"\n[further output of subprocesses is not kept: over {MAX_STRAY >> 20} MiB]\n"
                )
            self.recording.outputs.append(Output(self.recording.events, text, False))

    def _died(self) -> None:
        from emulator.history.schema import End

        status = self._process.wait()
        self._take_stray_output()
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else "exited abruptly"
        status = 128 - status if status < 0 else status
        self.recording.end = End(status, f"the program {how}", cut_short=True)
        self.is_running = False

    def close(self) -> None:
        if self._file.closed:
            return
        if self.recording.end:
            # Let the program's own clean-up finish.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for descriptor in (self._chunks, self._credits):
            os.close(descriptor)
        self._stray.close()
        self._progress.close()
        self._file.close()
        self.is_running = False
