"""Files that a vendor's build would have made."""

import os
from pathlib import Path

from emulator.frontends.cpp.compiler.cache import Cache, cache_directory, digest
from emulator.frontends.program import ProgramError


def generated(files: dict[str, str]) -> Path:
    """A folder with these files. Its path is the same in each run, so that builds are reused."""

    def write(folder: Path) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(os.fsencode(text))

    root = cache_directory()
    try:
        return Cache(root).entry("headers", digest(files), write)
    except OSError as error:
        raise ProgramError(f"cannot use the cache in {root} (set ASCDBG_CACHE): {error}") from None
