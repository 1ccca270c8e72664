"""The folder that keeps builds. Runs share it, and anything in it may be damaged or deleted."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

MOST_BYTES = 1 << 30

_KINDS = ("headers", "preludes", "programs", "runtimes")
_SEAL, _LOCK = ".seal", ".lock"
_SECONDS_IN_USE = 600
"""For so long after its last use, another run may still need a folder."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


def cache_directory() -> Path:
    return Path(os.environ.get("ASCDBG_CACHE") or platformdirs.user_cache_dir("ascdbg")).absolute()


@contextlib.contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Excludes other processes, until the block or this process ends."""
    with path.open("a") as file:
        while not _try_lock(file.fileno()):
            waiting()
            time.sleep(0.02)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Cache:
    def __init__(self, root: Path, waiting: Callable[[], None] = lambda: None) -> None:
        self.root, self._waiting = root, waiting
        self.receipts = root / "receipts"
        for folder in (self.receipts, *(root / kind for kind in _KINDS)):
            folder.mkdir(parents=True, exist_ok=True)

    def found(self, kind: str, key: str) -> Path | None:
        """The folder for `key`, unless it is absent or damaged."""
        entry = self.root / kind / key
        if not _is_intact(entry):
            return None
        entry.touch()
        return entry

    def entry(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The folder for `key`. If it is absent or damaged, `make` first fills an empty one."""
        if entry := self.found(kind, key):
            return entry
        # Runs that need the same make it once. Few programs share a lock.
        name = f"{kind}-{key[:2]}" if kind == "programs" else kind
        with locked(self.root / f"{name}{_LOCK}", self._waiting):
            if not self.found(kind, key):
                self._make(self.root / kind / key, make)
        return self.root / kind / key

    def _make(self, entry: Path, make: Callable[[Path], None]) -> None:
        with self.scratch() as scratch:
            made = scratch / "made"
            made.mkdir()
            make(made)
            (made / _SEAL).write_text(_checksum(made))
            with locked(self.root / _LOCK):
                if not _is_intact(entry):  # Otherwise another run made it meanwhile.
                    with contextlib.suppress(FileNotFoundError):
                        entry.rename(scratch / "damaged")
                    made.rename(entry)
                self._evict()

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder. Its lock tells it from those that killed runs leave behind."""
        with contextlib.ExitStack() as stack:
            with locked(self.root / _LOCK):
                for folder in self.root.glob("building-*"):
                    if _is_abandoned(folder):
                        shutil.rmtree(folder, ignore_errors=True)
                scratch = Path(tempfile.mkdtemp(dir=self.root, prefix="building-"))
                stack.enter_context(locked(scratch / _LOCK))
                stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            yield scratch

    def _evict(self) -> None:
        entries = [entry for kind in _KINDS for entry in (self.root / kind).iterdir()]
        kept = 0
        for used, entry in sorted(((each.stat().st_mtime, each) for each in entries), reverse=True):
            kept += sum(file.stat().st_size for file in entry.rglob("*"))
            if kept > MOST_BYTES and used < time.time() - _SECONDS_IN_USE:
                shutil.rmtree(entry, ignore_errors=True)


def _is_abandoned(scratch: Path) -> bool:
    try:
        with (scratch / _LOCK).open() as lock:
            return _try_lock(lock.fileno())
    except OSError:
        with contextlib.suppress(OSError):
            return scratch.stat().st_mtime < time.time() - _SECONDS_IN_USE
    return False


def _checksum(entry: Path) -> str:
    files = [file for file in sorted(entry.rglob("*")) if file.is_file() and file.name != _SEAL]
    return digest(
        *(
            (file.relative_to(entry), os.access(file, os.X_OK), zlib.crc32(file.read_bytes()))
            for file in files
        )
    )


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / _SEAL).read_bytes() == _checksum(entry).encode()
    except OSError:
        return False
