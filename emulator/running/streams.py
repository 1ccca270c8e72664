"""The program's standard streams. They are its own to wrap, reconfigure or close."""

from __future__ import annotations

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from emulator.frontends.program import OutputClosed, progress_stream

Listener = Callable[[str, bool], None]
"""Takes text, and whether it went to the standard error."""


class _Passage(io.BufferedIOBase):
    def __init__(self, stream: TextIO | None, listen: Callable[[str], None]) -> None:
        self._stream, self._listen = stream, listen
        self.encoding = getattr(stream, "encoding", None) or "utf-8"
        self._decode = codecs.getincrementaldecoder(self.encoding)("replace").decode

    def write(self, data: Any) -> int:
        data = bytes(data)
        self._listen(text := self._decode(data))
        try:
            if buffer := getattr(self._stream, "buffer", None):
                buffer.write(data)
            elif self._stream:
                self._stream.write(text)
        except BrokenPipeError:
            raise OutputClosed from None
        return len(data)

    def flush(self) -> None:
        try:
            if self._stream:
                self._stream.flush()
        except BrokenPipeError:
            raise OutputClosed from None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def close(self) -> None:
        """The real stream is not the program's to close."""


class _Stream(io.TextIOWrapper):
    def __init__(self, real: TextIO, passes_on: bool, listen: Callable[[str], None]) -> None:
        passage: Any = _Passage(real if passes_on else None, listen)
        # Subprocesses and C libraries write to the descriptor.
        passage.fileno = real.fileno if real else passage.fileno
        passage.name = getattr(real, "name", "<stream>")
        super().__init__(
            passage,
            passage.encoding,
            "backslashreplace",
            line_buffering=bool(getattr(real, "line_buffering", False)),
            write_through=True,
        )


@contextmanager
def program_streams(listen: Listener, *, passes_on: bool) -> Iterator[None]:
    _flush()
    out = _Stream(sys.stdout, passes_on, lambda text: listen(text, False))
    err = _Stream(sys.stderr, passes_on, lambda text: listen(text, True))
    earlier = progress_stream.set(progress_stream.get(sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            yield
        finally:
            progress_stream.reset(earlier)
            _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OutputClosed, OSError, ValueError, AttributeError):
            stream.flush()
