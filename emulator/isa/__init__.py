"""Each instruction, once: its pipe, the bytes it reads and writes, and its effect."""

import importlib
import pkgutil

from emulator.machine.instruction import OPERATIONS, Operation


def all_operations() -> dict[str, type[Operation]]:
    """Every operation class, by the code that recordings know it by."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return OPERATIONS
