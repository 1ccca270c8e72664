"""Where a live run's recording is kept: in memory, and past a limit in a temporary file."""

from __future__ import annotations

import io
import tempfile
from typing import IO, Any


class Spool(io.BufferedIOBase):
    """Appends and reads anywhere. A full disk loses nothing: what cannot be written waits in
    memory, where it can be read, until `settle` succeeds."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._file: IO[bytes] | None = None
        self._on_disk = self._position = 0
        self._rest = bytearray()

    def write(self, data: Any) -> int:
        self._rest += data
        return len(data)

    def settle(self) -> None:
        """Move to the disk what is over the limit. Raises OSError."""
        if self._file is None and len(self._rest) > self._limit:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - until `close`
        while self._file and self._rest:
            self._file.seek(self._on_disk)
            written = self._file.write(self._rest[: 1 << 20])
            self._on_disk += written
            del self._rest[:written]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = self._on_disk + len(self._rest)
        self._position = offset + (0, self._position, size)[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        start = self._position
        end = self._on_disk + len(self._rest) if size is None or size < 0 else start + size
        data = b""
        if self._file and start < self._on_disk:
            self._file.seek(start)
            data = self._file.read(min(end, self._on_disk) - start)
        data += self._rest[max(start - self._on_disk, 0) : max(end - self._on_disk, 0)]
        self._position += len(data)
        return data

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._rest.clear()
        super().close()
