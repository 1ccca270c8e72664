"""Writing a file so that a failure leaves whatever was there before."""

from __future__ import annotations

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

_NAME = ".ascdbg-{}.tmp"
_DIGITS = 12


class Draft:
    """A new file beside `target`. It is removed on leaving, unless it has become the target.

    It is locked while its process lives, which tells it from one that a killed run left."""

    def __init__(self, target: Path) -> None:
        self.target = Path(os.path.realpath(target))
        _clear_abandoned(self.target.parent)
        while True:
            self.location = self.target.with_name(_NAME.format(os.urandom(_DIGITS // 2).hex()))
            self.file = self.location.open("x+b")
            with suppress(OSError):  # Where files cannot be locked, none is cleared either.
                fcntl.flock(self.file, fcntl.LOCK_EX)
            if self.location.exists():
                return
            self.file.close()  # Another run cleared it just before it was locked.

    def move_to_new(self, path: Path) -> None:
        """Writing may go on afterwards. Raises FileExistsError if the name is taken."""
        path.touch(exist_ok=False)
        self.location = self.location.replace(path)

    @property
    def is_displaced(self) -> bool:
        """Whether its name has been deleted, or taken over by another run."""
        try:
            return not os.path.samestat(self.location.stat(), os.fstat(self.file.fileno()))
        except FileNotFoundError:
            return True

    def copy(self) -> Draft:
        other = Draft(self.target)
        try:
            self.file.seek(0)
            shutil.copyfileobj(self.file, other.file)
            other.file.flush()
        except BaseException:
            other.discard()
            raise
        return other

    def publish(self) -> None:
        self.file.flush()
        if self.location != self.target:
            with suppress(FileNotFoundError):
                # A recording holds source and data: a private file stays private.
                self.location.chmod(self.target.stat().st_mode & 0o777)
                os.fsync(self.file.fileno())
            self.location = self.location.replace(self.target)

    def close(self) -> None:
        with suppress(OSError):
            self.file.close()

    def discard(self) -> None:
        self.close()
        if self.location != self.target:
            self.location.unlink(missing_ok=True)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard()


def _clear_abandoned(folder: Path) -> None:
    for path in folder.glob(_NAME.format("[0-9a-f]" * _DIGITS)):
        with suppress(OSError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
