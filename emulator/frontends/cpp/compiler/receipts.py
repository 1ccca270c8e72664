"""What a program was last built from. While all of that stands, it needs no preprocessor.

A new header can shadow one that was read, so a receipt also lists the files of each folder in which
the preprocessor may have looked.
"""

import contextlib
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

import emulator
from emulator.frontends.cpp.compiler.cache import Cache, digest
from emulator.frontends.cpp.compiler.driver import Driver, folders_in
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.units import Executable, Unit
from emulator.machine.profiles import Profile

_CLOCK_TICK_NS = 20_000_000
"""Files are dated by a clock that lags."""
_SLOT_DIGITS = 3
"""Receipts share 4,096 names, so none need be evicted."""
_QUOTED = re.compile(r'#[ \t]*include\w*[ \t]*[<"]([^>"\n\0]+)')
_UNFORESEEABLE = re.compile(
    r"__has_(?:include|embed)|__(?:DATE|TIME|TIMESTAMP)__|#[ \t]*(?:include\w*[ \t]+\w|embed)"
    r"|\bsystem_header\b"  # What such a file includes is not among the sources.
)


class _Contents(msgspec.Struct):
    request: str
    program: str
    texts: dict[bytes, str]
    """A digest of each of the user's files, by its real path."""
    links: dict[bytes, bytes]
    """The real path of each name by which one was found."""
    stamps: dict[bytes, str]
    """Of the system's headers."""
    listings: dict[bytes, str]


class Receipt:
    def __init__(
        self, cache: Cache, units: Sequence[Unit], driver: Driver, profile: Profile
    ) -> None:
        self._cache, self._units, self._began = cache, units, time.time_ns() - _CLOCK_TICK_NS
        self._paths = [unit.file for unit in units]
        named = [*(folder for unit in units for folder in unit.include_dirs), *folders_in("CPATH")]
        self._folders = [*map(Path, map(os.path.realpath, named)), *driver.system_folders]
        asked = digest(units, self._paths, self._folders, driver.identity, profile.name)
        self._file = cache.receipts / asked[:_SLOT_DIGITS]
        own_code = sorted(_stamps_under(emulator.__path__[0]))
        self._request = digest(asked, own_code)

    def redeem(self) -> Executable | None:
        try:
            kept = msgspec.msgpack.decode(self._file.read_bytes(), type=_Contents)
            if kept.request != self._request:
                return None
            sources = {path: Source(Path(path)) for path in map(os.fsdecode, kept.texts)}
            now = self._contents(kept.program, sources, kept.links, kept.stamps, kept.listings)
        except (OSError, ValueError):
            return None
        entry = self._cache.found("programs", kept.program) if now == kept else None
        return Executable(entry, sources) if entry else None

    def write(
        self, program: str, sources: dict[str, Source], names: Iterable[str], system: Iterable[str]
    ) -> None:
        """`names` are the user's files as the compiler spells them, and `system` the others."""
        defines = [define for unit in self._units for define in unit.defines]
        if any(map(_UNFORESEEABLE.search, [*defines, *(each.code for each in sources.values())])):
            return
        links = set(map(os.fsencode, [*names, *map(str, self._paths)]))
        stamped = set(map(os.fsencode, system))
        folders = self._searched(sources.values(), links, stamped)
        with contextlib.suppress(OSError, ValueError):
            contents = self._contents(program, sources, links, stamped, folders)
            present = filter(os.path.exists, (*links, *stamped, *folders))
            if all(os.stat(path).st_ctime_ns < self._began for path in present):
                self._file.write_bytes(msgspec.msgpack.encode(contents))

    def _searched(
        self, sources: Iterable[Source], links: Collection[bytes], system: Iterable[bytes]
    ) -> set[bytes]:
        folders = *self._folders, self._paths[0].resolve().parent
        starts = {*map(os.fsencode, folders), *map(os.path.dirname, links)}
        included = [name.encode("latin-1") for s in sources for name in _QUOTED.findall(s.text)]
        included += [os.fsencode(file) for unit in self._units for file in unit.forced_includes]
        for start in starts:  # However the directive was spelled.
            included += [name[len(start) + 1 :] for name in links if name.startswith(start + b"/")]
        inner = {b"", *map(os.path.dirname, included)}
        inner |= {os.path.basename(os.path.dirname(file)) for file in system}
        return {os.path.join(start, each) for start in starts for each in inner}

    def _contents(
        self,
        program: str,
        sources: dict[str, Source],
        links: Iterable[bytes],
        system: Iterable[bytes],
        folders: Iterable[bytes],
    ) -> _Contents:
        return _Contents(
            self._request,
            program,
            {os.fsencode(path): digest(source.text) for path, source in sources.items()},
            {name: os.path.realpath(name) for name in links},
            {file: _stamp(os.stat(file)) for file in system},
            {folder: _listing(folder) for folder in folders},
        )


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _stamps_under(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if not entry.is_dir():
            yield _stamp(entry.stat())
        elif entry.name != "__pycache__":
            yield from _stamps_under(entry.path)


def _listing(folder: bytes) -> str:
    if not os.path.isdir(folder):
        return ""
    return digest(*sorted(entry.name for entry in os.scandir(folder) if entry.is_file()))
