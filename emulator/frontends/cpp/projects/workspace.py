"""A copy of an example's folder, in which CMake, the scripts and the program may write."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from emulator.frontends.cpp.projects.includes import MOST_STEPS_UP
from emulator.frontends.program import ProgramError

MOST_FILES = 20_000
MOST_BYTES = 2 << 30


class Workspace:
    def __init__(self, folder: Path, scratch: Path) -> None:
        """Around the copy are links to what is around the folder, for names such as `../common`."""
        above = folder.parents[:MOST_STEPS_UP]
        self._original_top, self._top = (folder, *above)[-1], scratch.resolve() / "checkout"
        self.folder = self._image_of(folder)
        self.build = self.folder / "build"
        try:
            files = _files_of(folder, scratch.resolve())
            self.build.mkdir(parents=True)
            for file in files:
                image = self._image_of(file)
                image.parent.mkdir(parents=True, exist_ok=True)
                with suppress(PermissionError):  # Whatever needs the file will miss it.
                    shutil.copyfile(file, image)
                    image.chmod(file.stat().st_mode | 0o600)
            for parent in above:
                with suppress(PermissionError):
                    self._link_entries(parent)
        except OSError as error:
            raise ProgramError(f"cannot copy {folder}: {error}") from None

    def _image_of(self, original: Path) -> Path:
        return self._top / original.relative_to(self._original_top)

    def _link_entries(self, parent: Path) -> None:
        for entry in parent.iterdir():
            with suppress(FileExistsError):
                self._image_of(entry).symlink_to(entry)

    def original(self, name: str | Path) -> Path:
        """The user's file or folder for a path of CMake's, unless CMake made or changed it."""
        image = Path(os.path.normpath(self.folder / name))
        if not image.is_relative_to(self._top) or image.is_relative_to(self.build):
            return image
        original = self._original_top / image.relative_to(self._top)
        if image.is_file() and not (original.is_file() and filecmp.cmp(image, original)):
            return image
        return original

    def with_original_paths(self, text: str) -> str:
        return text.replace(str(self._top), str(self._original_top).rstrip("/"))


def _files_of(folder: Path, scratch: Path) -> list[Path]:
    files, size = [], 0
    for file in _walk(folder, frozenset({scratch, (folder / "build").resolve()})):
        files.append(file)
        size += file.stat().st_size
        if len(files) > MOST_FILES or size > MOST_BYTES:
            raise ProgramError(
                f"{folder} has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GB, "
                "which is too much to copy: name the folder of one example"
            )
    return files


def _walk(folder: Path, skipped: frozenset[Path]) -> Iterator[Path]:
    """Follows links, through which a script would reach the checkout. Leaves out earlier builds."""
    skipped |= {folder.resolve()}
    with suppress(PermissionError):
        for entry in sorted(folder.iterdir()):
            if entry.is_file() and entry.name not in ("build", "CMakeCache.txt"):
                yield entry
            elif entry.is_dir() and entry.resolve() not in skipped:
                marks = (entry / "CMakeCache.txt", entry / "pyvenv.cfg")
                if not entry.name.startswith(".") and not any(map(os.path.exists, marks)):
                    yield from _walk(entry, skipped)
