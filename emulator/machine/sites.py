"""Places in the user's source, and the text of the files they are in."""

from __future__ import annotations

import tokenize
from functools import lru_cache
from itertools import count, repeat
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

Role = Literal["", "flag", "mutex", "all_cores"]
"""What a call is for, where a check must tell the user's own flag or lock from a queue's."""

_ids = count()

LIVE_SITES: dict[int, Site] = {}
"""Every site that this process made, by id: events refer to them so."""


MOST_CALLERS = 16


class Caller(Struct, frozen=True):
    """A call that is under way: in `function`, at `line`."""

    function: str
    file: str
    line: int


class Site(Struct, frozen=True, eq=False, gc=False, omit_defaults=True):
    """A line, or one call on it. A front end makes each once and reuses it."""

    file: str
    line: int
    function: str = ""
    api: str = ""
    """The API called here, as the program spells it."""
    columns: tuple[int, int] | None = None
    """The characters to underline."""
    target: str = ""
    """The variable that receives the call's result; buffers are named after it."""
    polls: bool = False
    """Its loop does nothing but wait for what is read here to change."""
    discards: bool = False
    """The call's result is not used."""
    raw: bool = False
    """A C API call or a pointer access, which the compiler does not synchronise."""
    never_invalidates: bool = False
    """It polls in a loop that certainly has no dcci."""
    declaration: int | None = None
    """For the start of a C++ function, its number in the program's `Declarations`."""
    id: int = field(default_factory=lambda: next(_ids))
    only_printed: bool = False
    """What is read here goes to a print and nowhere else. An atomic's result may also be
    stored: it decides no branch and no address."""
    role: Role = ""
    stack: tuple[Caller, ...] = ()
    """The innermost first. A call in a helper has one site for each way to it."""
    volatile: bool = False
    """An access through a `volatile` pointer."""

    def __post_init__(self) -> None:
        LIVE_SITES[self.id] = self

    @property
    def written_at(self) -> tuple[object, ...]:
        """Equal for the sites of one call, whoever its callers are."""
        return self.file, self.line, self.columns, self.function

    @property
    def place(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


class Call:
    """A site, and how often one block has reached it."""

    __slots__ = ("count", "site")

    def __init__(self, site: Site) -> None:
        self.site = site
        self.count = 0


KERNEL_EXIT = "kernel exit"
"""The `api` of the instructions that the compiler appends to every kernel."""


def read_source(file: str) -> str:
    """A source file's text with Unix line ends; empty if it cannot be read."""
    try:
        return _read_source(file, Path(file).stat().st_mtime_ns)
    except (OSError, SyntaxError, UnicodeError):
        return ""


@lru_cache(maxsize=256)
def _read_source(file: str, _modified: int) -> str:
    if file.endswith(".py"):
        with tokenize.open(file) as source:
            return source.read()
    lines = Path(file).read_text("latin-1").encode("latin-1").split(b"\n")
    decoded = map(bytes.decode, lines, encodings_of(lines), repeat("replace"))
    return "\n".join(decoded)


def encodings_of(lines: list[bytes]) -> list[str]:
    """For each line of a C++ file: UTF-8, or GBK. A file that was edited in both has both. In one
    that is not all UTF-8, a line that reads as UTF-8 without any Chinese does so by accident."""
    if _as_utf8(b"\n".join(lines)) is not None:
        return ["utf-8-sig"] * len(lines)
    is_utf8 = (max(_as_utf8(line) or " ") >= "\u2000" for line in lines)
    return ["utf-8-sig" if each else "gb18030" for each in is_utf8]


def _as_utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def source_line(text: str, line: int) -> str:
    lines = text.split("\n")
    return lines[line - 1] if 0 < line <= len(lines) else ""
