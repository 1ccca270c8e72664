"""Writing a file so that a failure leaves whatever was there before."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path


class Draft:
    """A new file beside `target`. It is removed on leaving, unless it has become the target."""

    def __init__(self, target: Path) -> None:
        self.target = Path(os.path.realpath(target))
        self.location = self.target.with_name(f".ascdbg-{os.urandom(6).hex()}.tmp")
        self.file = self.location.open("xb")

    def move_to(self, path: Path) -> None:
        """Writing may go on afterwards."""
        self.location = self.location.replace(path)

    def publish(self) -> None:
        self.file.flush()
        if self.location != self.target:
            with suppress(FileNotFoundError):
                # A recording holds source and data: a private file stays private.
                self.location.chmod(self.target.stat().st_mode & 0o777)
                os.fsync(self.file.fileno())
            self.move_to(self.target)

    def discard(self) -> None:
        with suppress(OSError):
            self.file.close()
        if self.location != self.target:
            self.location.unlink(missing_ok=True)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()
