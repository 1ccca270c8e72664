"""Where an operator's files lie, in a repository that is laid out as the vendor's are."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

KERNEL, HOST, TESTS = "op_kernel", "op_host", "tests/ut/op_kernel"
SHARED_TESTS = (TESTS, "tests/ut/framework_normal/op_kernel")
"""Where a repository keeps the helpers of all its kernel tests."""

_TOP_MARKS = (".git", "build.sh"), tuple(f"{folder}/data_utils.h" for folder in SHARED_TESTS)
"""The surer ones first: an operator's own tests may have that header too."""
_OPBASE = ("../../ops-base", "third_party/opbase", "../opbase")
"""From the top: where the vendor's build looks for it, where it clones it, and beside the top."""
_OPBASE_HEADERS = ("include/op_common", "include/op_common/op_host", "pkg_inc/op_common")
_DEEPEST = 3
"""Operators lie at most so many folders below the top."""


@dataclass(frozen=True)
class Operator:
    folder: Path

    @staticmethod
    def holding(path: Path) -> Operator:
        """That of a file or a folder. One outside any operator is taken as an operator's top."""
        path = path.resolve()
        start = path if path.is_dir() else path.parent
        for folder in (start, *start.parents):
            # `tests/ut` has an `op_kernel` too.
            if os.path.isdir(folder / KERNEL) and "tests" not in folder.parts[-3:-1]:
                return Operator(folder)
        return Operator(start)

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def top(self) -> Path:
        """The repository's, or the operator's own folder if it is in none."""
        above = (self.folder, *self.folder.parents[: _DEEPEST + 1])
        marked = (
            each
            for marks in _TOP_MARKS
            for each in above
            if any(os.path.exists(each / mark) for mark in marks)
        )
        return next(marked, self.folder)

    @cached_property
    def shared_tests(self) -> Path:
        folders = [self.top / folder for folder in SHARED_TESTS]
        return next((folder for folder in folders if folder.is_dir()), folders[0])

    @cached_property
    def header_folders(self) -> list[Path]:
        """Its kernel's, and those of opbase, the library that the repositories share."""
        checkouts = (Path(os.path.normpath(self.top / place)) for place in _OPBASE)
        opbase = [each for each in checkouts if os.path.isdir(each / _OPBASE_HEADERS[0])][:1]
        return [self.folder / KERNEL, *(top / each for top in opbase for each in _OPBASE_HEADERS)]

    def others(self, name: str) -> Iterator[Path]:
        """The folders of that name that could be operators of the repository, nearest first."""
        yield self.folder.parent / name
        for group in self._groups:
            yield group / name

    @cached_property
    def _groups(self) -> list[Path]:
        return [*sorted(self.top.glob("[!.]*/")), *sorted(self.top.glob("experimental/*/"))]

    def files(self, folder: str, pattern: str) -> list[Path]:
        """At any depth, the shallowest first."""
        found = filter(os.path.isfile, (self.folder / folder).rglob(pattern))
        return sorted(found, key=lambda file: (len(file.parts), file))


def is_for_950(path: Path) -> bool:
    """By the vendor's habits of naming."""
    return "arch35" in path.parts[-3:] or bool({"apt", "arch35"} & set(path.stem.split("_")))
