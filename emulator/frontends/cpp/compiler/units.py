"""What a build takes, and what it gives."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.symbols import Symbols
from emulator.machine.reserves import MACROS


@dataclass(frozen=True)
class Unit:
    """A file that is compiled on its own, with what `-D`, `-I` and `-include` give it."""

    path: Path
    defines: Sequence[str] = ()
    include_dirs: Sequence[Path] = ()
    forced_includes: Sequence[Path] = ()
    """A relative one is looked for among the folders of headers."""
    ending: str = ""
    """A `main` of ours, which follows the file. Then only what that reaches is linked."""

    @property
    def file(self) -> Path:
        """With its folder resolved, since zig fails on a header that leaves a link by `..`."""
        return Path(os.path.realpath(self.path.parent), self.path.name)

    def with_freed_ub(self, reserves: Sequence[str]) -> "Unit":
        return replace(self, defines=[*self.defines, *(f"{MACROS[each]}=1" for each in reserves)])


class Executable:
    def __init__(self, entry: Path, sources: dict[str, Source]) -> None:
        self.path = entry / "program"
        self.symbols = msgspec.msgpack.decode((entry / "symbols").read_bytes(), type=Symbols)
        self.sources = sources
        """The user's files by their real paths, the first unit first."""
        self.catalogue = (entry / "catalogue").read_bytes()
        """An encoded `Catalogue`, which only a debugged run needs."""
