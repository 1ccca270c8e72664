"""Every call of a register function, declared once. Each module here declares one family."""

from __future__ import annotations

import importlib
import pkgutil

from emulator.library.register.declaring import CALLS, Call


def all_calls() -> list[Call]:
    """In an order that does not depend on which module was imported first."""
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return sorted(CALLS, key=lambda call: (call.name, call.signature))
