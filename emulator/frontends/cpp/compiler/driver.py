"""Runs the compiler, and tells the user when that takes long."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import platformdirs

from emulator.frontends.cpp import processes
from emulator.frontends.cpp.compiler.cache import digest, locked
from emulator.frontends.cpp.compiler.toolchain import BuildError, Toolchain

_COMMON_FLAGS = ("-std=c++17", "-fno-sanitize=undefined", "-fno-stack-protector")
_LINK_FLAGS = ("-O0", "-s", "-pthread")
_WARNING = re.compile(r"^.*?: warning: .*\n(?:(?:.*?: note: |In file included from ).*\n)*", re.M)
_FIRST_REPORT_SECONDS, _SECONDS_BETWEEN_REPORTS = 6, 10


class Failed(Exception):
    """The compiler's output, when it fails."""


def folders_in(variable: str) -> list[Path]:
    """An environment variable's search path, in which an empty entry is the current folder."""
    value = os.environ.get(variable)
    return [Path(folder).absolute() for folder in value.split(os.pathsep)] if value else []


class Driver:
    def __init__(self, toolchain: Toolchain, progress: Callable[[str], None]) -> None:
        self._toolchain, self._progress = toolchain, progress
        self._started, self._reports = time.monotonic(), 0
        self.warnings: list[str] = []
        """Each with its notes. They are not shown."""
        self.system_folders = folders_in("CPLUS_INCLUDE_PATH")
        self.identity = digest(toolchain.identity, self.system_folders)
        # The compiler runs in another folder, so it cannot be left to read relative paths.
        self._environment = os.environ | {
            "CPATH": "",
            "CPLUS_INCLUDE_PATH": os.pathsep.join(map(str, self.system_folders)),
        }
        # zig files a library under a name that leaves out the install's path, yet takes it for
        # stale if that path differs. Installs that shared a cache would evict each other's.
        zig_caches = os.environ.get("ZIG_GLOBAL_CACHE_DIR") or platformdirs.user_cache_dir("zig")
        self._zig_cache = Path(zig_caches, f"ascdbg-{digest(toolchain.command)}").absolute()
        self._environment["ZIG_GLOBAL_CACHE_DIR"] = str(self._zig_cache / "cache")

    def run(self, folder: Path, *arguments: str) -> None:
        command = [*self._toolchain.command, *_COMMON_FLAGS, *arguments]
        environment = self._environment | {"ZIG_LOCAL_CACHE_DIR": str(folder / "zig")}
        status, output = processes.run(command, self.waiting, cwd=folder, env=environment)
        self.warnings += _WARNING.findall(output)
        if status:
            raise Failed(_WARNING.sub("", output))

    def link(self, folder: Path, *arguments: str) -> None:
        if self._toolchain.is_zig:
            self._prepare_zig(folder)
        self.run(folder, *_LINK_FLAGS, *arguments)

    def _prepare_zig(self, folder: Path) -> None:
        """Has zig build its C++ library, unless the files that it built last time are there."""
        self._zig_cache.mkdir(parents=True, exist_ok=True)
        receipt = self._zig_cache / "libraries"
        with locked(self._zig_cache / "lock", self.waiting):
            if self._still_stand(receipt):
                return
            self._progress("zig is building its C++ library, which takes a minute or two, once")
            if receipt.exists():  # Otherwise an interrupted build can go on.
                shutil.rmtree(self._zig_cache / "cache/o", ignore_errors=True)
                shutil.rmtree(self._zig_cache / "cache/h", ignore_errors=True)
                receipt.unlink()
            (folder / "empty.cpp").write_text("int main() {}\n")
            try:
                self.run(folder, *_LINK_FLAGS, "empty.cpp", "-o", "empty")
            except Failed as failure:
                raise BuildError(f"zig cannot build its C++ library:\n{failure}") from None
            archives = self._zig_cache.glob("cache/o/*/*.a")
            receipt.write_bytes(msgspec.json.encode([*map(self._fingerprint, archives)]))

    def _still_stand(self, receipt: Path) -> bool:
        """Archives that have appeared since do no harm."""
        with contextlib.suppress(OSError, ValueError):
            built = msgspec.json.decode(receipt.read_bytes(), type=set[str])
            return built <= set(map(self._fingerprint, self._zig_cache.glob("cache/o/*/*.a")))
        return False

    def _fingerprint(self, archive: Path) -> str:
        return digest(self._toolchain.identity, archive, archive.lstat().st_size)

    def waiting(self) -> None:
        seconds = int(time.monotonic() - self._started)
        if seconds >= _FIRST_REPORT_SECONDS + self._reports * _SECONDS_BETWEEN_REPORTS:
            self._reports += 1
            self._progress(f"still compiling ({seconds} s)")
