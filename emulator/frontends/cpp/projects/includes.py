"""Follows an operator's includes. The vendor's build copies every `op_kernel` folder side by side,
so that names such as `../other_op/x.h` and `../inc/x.h` lead nowhere in a checkout."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.projects.operators import KERNEL, Operator
from emulator.frontends.program import ProgramError

MOST_STEPS_UP = 6

_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n\0]+)[">]')
_COPIED_AS = {
    "inc": ("common/inc/op_kernel", "common/include/op_kernel"),
    "common": ("conv/common/op_kernel", "matmul/common", "common/include/op_kernel"),
}
"""The copies that are of no operator, and where they come from."""


def read(path: Path) -> Source:
    try:
        return Source(path)
    except OSError as error:
        raise ProgramError(f"{path}: {error.strerror}") from None


class Included:
    """All that some files may include. It goes by their text, so it follows every `#if` branch."""

    def __init__(
        self, operator: Operator | None, files: Iterable[Path], folders: Sequence[Path]
    ) -> None:
        self._operator, self._folders = operator, folders
        self.sources: dict[Path, Source] = {}
        self.moved: dict[str, Path] = {}
        """The names that only the vendor's copies would satisfy, and the files that they mean."""
        waiting = [*files]
        for file in waiting:
            if (path := file.resolve()) not in self.sources:
                self.sources[path] = source = read(path)
                waiting += filter(None, (self._find(name, path) for name in _names_in(source)))

    @cached_property
    def code(self) -> str:
        return "\n".join(source.code for source in self.sources.values())

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w*", self.code))

    def _find(self, name: str, includer: Path) -> Path | None:
        if plain := _first_file(folder / name for folder in (includer.parent, *self._folders)):
            return plain
        originals = _originals(self._operator, name) if self._operator else ()
        if name not in self.moved and (moved := _first_file(originals)):
            self.moved[name] = moved.resolve()
        return self.moved.get(name)


def _originals(operator: Operator, name: str) -> Iterator[Path]:
    parts = Path(os.path.normpath(name)).parts
    steps_up = parts.count("..")
    if steps_up > MOST_STEPS_UP or os.path.isabs(name) or len(parts) == steps_up:
        return
    copy, *rest = parts[steps_up:]
    for folder in operator.others(copy):
        yield folder.joinpath(KERNEL, *rest)
    for original in _COPIED_AS.get(copy, ()):
        yield operator.top.joinpath(original, *rest)
    for original in _COPIED_AS["common"]:  # The copy is itself among the folders of headers.
        yield operator.top.joinpath(original, copy, *rest)


def _names_in(source: Source) -> Iterator[str]:
    for found in _INCLUDE.finditer(source.text):
        if source.code[found.start()] == "#":
            yield os.fsdecode(found[1].encode("latin-1"))


def _first_file(paths: Iterable[Path]) -> Path | None:
    return next(filter(os.path.isfile, paths), None)
