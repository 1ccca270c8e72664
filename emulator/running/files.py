"""Recording a run straight into a file."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emulator.history.drafts import Draft
from emulator.running.run import Run

HELD_BACK = 1 << 24
"""Bytes that wait in memory for the first segment, so that a run killed early leaves no file."""


class _Destination:
    """A file has a name of the user's only once it opens. It takes an existing file's place only
    when the run is over, and until then is FILE.partial."""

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
            partial = self._path.with_name(f"{self._path.name}.partial")
            self._opened().move_to(partial if self._path.exists() else self._path)
            self._is_named = True

    def close(self, *, keeps: bool) -> None:
        if self._draft:
            with self._draft:
                if keeps and self._is_named:
                    self._draft.publish()


@contextmanager
def recorded_to(run: Run, name: str, path: Path) -> Iterator[None]:
    """A run that launches nothing writes nothing. Raises OSError if it could not be written."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a directory")
    if path.is_file() and path.suffix != ".ascrec" and path.stat().st_size:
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
        try:
            yield
        finally:
            destination.close(keeps=recorder.error is None)
    if recorder.error:
        raise recorder.error
