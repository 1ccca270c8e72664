"""A reversible debugger and checker for Ascend C kernels.

The names in `__all__` are the whole public Python API; docs/python-api.md describes them.
Everything else in `ascdbg` and `emulator` may change between releases.
"""

from __future__ import annotations

TYPE_CHECKING = False  # Ctrl+C is not handled yet, and `typing` is slow to import.

if TYPE_CHECKING:
    from ascdbg.api import (
        Emulation,
        Finding,
        FindingSite,
        LaunchError,
        RecordingError,
        Replay,
        Result,
        ThreadGroup,
        VectorRegister,
        check,
        emulate,
        load,
        open_recording,
    )
    from emulator import __version__

__all__ = [
    "Emulation",
    "Finding",
    "FindingSite",
    "LaunchError",
    "RecordingError",
    "Replay",
    "Result",
    "ThreadGroup",
    "VectorRegister",
    "__version__",
    "check",
    "emulate",
    "load",
    "open_recording",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # On demand, so that the command and the pytest plugin start quickly.
        if name not in __all__:
            raise AttributeError(f"module 'ascdbg' has no attribute {name!r}")
        import importlib

        home = "emulator" if name == "__version__" else "ascdbg.api"
        return getattr(importlib.import_module(home), name)

    def __dir__() -> list[str]:
        return __all__
