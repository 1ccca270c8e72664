"""What a build takes, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.symbols import Symbols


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


class Executable:
    def __init__(self, entry: Path, sources: dict[str, Source]) -> None:
        self.path = entry / "program"
        self.symbols = msgspec.msgpack.decode((entry / "symbols").read_bytes(), type=Symbols)
        self.sources = sources
        """The user's files by their real paths, the first unit first."""
        self.catalogue = (entry / "catalogue").read_bytes()
        """An encoded `Catalogue`, which only a debugged run needs."""
