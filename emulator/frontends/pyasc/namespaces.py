"""Modules that stand in for the vendor's, and say so when a name is missing."""

from __future__ import annotations

import difflib
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn


class MissingName(AttributeError):
    """The program asked for a part of pyasc that ascdbg lacks."""

    def __init__(self, module: str, name: str, known: list[str]) -> None:
        super().__init__(f"ascdbg does not support `{module}.{name}`")
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        self.help = f"did you mean `{close[0]}`?" if close else "`ascdbg apis` lists what works"
        self._made_from = module, name, close

    def __reduce__(self) -> tuple[Any, ...]:
        """A pool waits for ever for an exception that it cannot unpickle."""
        return MissingName, self._made_from


def _missing(module: ModuleType, name: str) -> NoReturn:
    raise MissingName(module.__name__, name, list(vars(module)))


def namespace(name: str, contents: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(contents, __all__=list(contents), __path__=[])
    module.__spec__ = ModuleSpec(name, None, is_package=True)
    vars(module)["__getattr__"] = partial(_missing, module)
    return module


def named(module: object, names: str) -> dict[str, Any]:
    """Part of a module, for export under the same names."""
    return {name: getattr(module, name) for name in names.split()}
