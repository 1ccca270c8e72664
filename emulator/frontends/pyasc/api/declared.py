"""The calls that are declared in the library, under their Python names."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from emulator.frontends.pyasc.binding import function_of
from emulator.library.api import all_apis


def _exports() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for declared in all_apis():
        if declared.python:
            scope, _, name = declared.python.rpartition(".")
            found[scope][name] = function_of(declared)
    for scope in list(found):
        module, _, name = scope.rpartition(".")
        if name[0].isupper():
            methods = {key: staticmethod(value) for key, value in found.pop(scope).items()}
            found[module][name] = type(name, (), methods)
    return found


EXPORTS = _exports()
