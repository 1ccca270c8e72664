"""Recording a run straight into a file."""

from __future__ import annotations

import errno
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from emulator.history.drafts import Draft
from emulator.running.run import Run

HELD_BACK = 1 << 24
"""Bytes that wait in memory for the first segment, so that a run killed early leaves no file."""


class _Destination:
    """A file has a name of the user's only once it opens. It takes an existing file's place only
    when the run is whole, and until then is FILE.partial, or FILE.2.partial if that is taken."""

    def __init__(self, path: Path) -> None:
        Draft(path).discard()  # Fail before the run, not after it.
        self._path = Path(os.path.realpath(path))
        self._draft: Draft | None = None
        self._held = bytearray()
        self._is_named = False

    def write(self, data: bytes) -> None:
        if self._draft is None and len(self._held) + len(data) <= HELD_BACK:
            self._held += data
        else:
            file = self._opened().file
            file.write(data)
            file.flush()

    def _opened(self) -> Draft:
        if self._draft is None:
            self._draft = Draft(self._path)
            self._draft.file.write(self._held)
            self._draft.file.flush()
            self._held.clear()
        return self._draft

    def name(self) -> None:
        if not self._is_named:
            self._take_free_name(self._opened())
            self._is_named = True

    def _take_free_name(self, draft: Draft) -> None:
        for number in count():
            suffix = ("", ".partial", f".{number}.partial")[min(number, 2)]
            with suppress(FileExistsError):
                return draft.move_to_new(self._path.with_name(self._path.name + suffix))

    def close(self, *, is_written: bool, is_whole: bool) -> Path | None:
        """Returns where the run is."""
        if not (draft := self._draft):
            return None
        if not (is_written and self._is_named):
            draft.discard()
            return None
        with ExitStack() as stack:
            stack.callback(draft.close)
            if draft.is_displaced:
                stack.callback((draft := draft.copy()).close)
                self._take_free_name(draft)
            if is_whole:
                draft.publish()
            return draft.location


@contextmanager
def _watching_signals() -> Iterator[Callable[[], bool]]:
    """Gives a test for a request to stop. The program may catch one, and exit as if all is well."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as received, open(writer, "wb"):
        for descriptor in (reader, writer):
            os.set_blocking(descriptor, False)
        usual = signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        if usual != -1:  # An event loop of the caller's needs it.
            signal.set_wakeup_fd(usual)
        endings = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        try:
            yield lambda: not endings.isdisjoint(received.read() or b"")
        finally:
            signal.set_wakeup_fd(usual)


@contextmanager
def recorded_to(run: Run, name: str, path: Path) -> Iterator[None]:
    """Sets `run.saved_in`. A run that launches nothing writes nothing. Raises OSError if it could
    not be written."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a directory")
    if path.is_file() and path.resolve().suffix != ".ascrec" and path.stat().st_size:
        from emulator.history.chunks import is_recording

        if not is_recording(path):
            raise FileExistsError(errno.EEXIST, "it exists and is no recording, so it is kept")
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            recorder = run.record(name, stream.write)
            yield
    else:
        destination = _Destination(path)
        recorder = run.record(name, destination.write, destination.name)
        with _watching_signals() as was_told_to_stop:
            try:
                yield
            finally:
                is_whole = run.is_whole and not was_told_to_stop()
                run.saved_in = destination.close(is_written=not recorder.error, is_whole=is_whole)
    if recorder.error:
        raise recorder.error
