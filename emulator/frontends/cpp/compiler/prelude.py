"""What precedes every unit: our headers and the usual standard ones, read once and cached."""

from collections.abc import Collection, Sequence
from pathlib import Path

from emulator.frontends.cpp.compiler.cache import Cache, digest
from emulator.frontends.cpp.compiler.driver import Driver
from emulator.frontends.cpp.compiler.headers import INCLUDE, PRECOMPILED, Headers

_FLAGS = (
    *("-O0", "-g", "-fstandalone-debug"),
    # As on the device, whatever the host's habits; and equal runs for equal inputs.
    *("-fsigned-char", "-ffp-contract=off", "-ftrivial-auto-var-init=zero"),
    *("-Wno-missing-template-arg-list-after-template-kw", "-Wno-unknown-warning-option"),
    *("-ftemplate-backtrace-limit=0", "-fmacro-backtrace-limit=0"),  # to reach the user's line
    *("-Wno-c++11-narrowing", "-fno-caret-diagnostics", "-fno-color-diagnostics"),
)
_STANDARD = ("-x", "c++", str(INCLUDE / "ascdbg/standard.h"))


class Prelude:
    def __init__(
        self, driver: Driver, cache: Cache, headers: Headers, defines: Sequence[str]
    ) -> None:
        """The user's `defines` follow the prelude, so that `-D N=8` cannot break it. Only those
        that may configure it are taken here."""
        self._driver, self._cache = driver, cache
        early = [define for define in defines if _configures(define.partition("=")[0], headers)]
        self._flags = [
            *_FLAGS,
            *(f"-D{define}" for define in (*headers.defines, *early)),
            *(f"-I{folder}" for folder in headers.folders),
        ]
        self._key = digest(driver.identity, headers.digest, self._flags)

    def macros_only(self) -> list[str]:
        """Arguments for the preprocessor. With their guards defined, it skips standard headers."""
        return [*self._flags, "-include", self._made("macros.h", (), "-E", "-dM")]

    def precompiled(self, included: Collection[str]) -> list[str]:
        made = self._made(
            "prelude.pch",
            included,
            *("-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates"),
            *("-Xclang", "-fno-pch-timestamp"),  # The key covers our headers' text.
        )
        return [*self._flags, "-include-pch", made]

    def plain(self, included: Collection[str]) -> list[str]:
        """Arguments that add no standard header that the program may not want."""
        names = ["ascdbg/language.h", *(name for name in PRECOMPILED if name in included)]
        return [*self._flags, *(word for name in names for word in ("-include", name))]

    def _made(self, name: str, included: Collection[str], *action: str) -> str:
        arguments = [*self.plain(included), *action, *_STANDARD]

        def make(entry: Path) -> None:
            with self._cache.scratch() as scratch:
                self._driver.run(scratch, *arguments, "-o", str(entry / name))

        return str(self._cache.entry("preludes", digest(self._key, arguments), make) / name)


def _configures(macro: str, headers: Headers) -> bool:
    return macro.startswith("_") or macro == "NDEBUG" or macro in headers.tested_macros
