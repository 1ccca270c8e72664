"""Adds the `npu` device when the program imports torch, and answers `import torch_npu`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from emulator.frontends.pyasc.namespaces import namespace

_DEVICE = "emulator.frontends.pyasc.torch_device"
_OUR_MODULES = ("torch_npu", "torch_npu.npu", "torch.npu")


class _Finder(MetaPathFinder, Loader):
    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        self._is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in _OUR_MODULES:
            return ModuleSpec(name, self, is_package=True)
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec:
            spec.loader_state, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        if spec.name == "torch":
            return None
        if spec.name == "torch_npu":
            # torch calls `_autoload` in the middle of its own import, if the real one is installed.
            return namespace(spec.name, {"_autoload": lambda: None})
        npu: ModuleType = importlib.import_module(_DEVICE).NPU
        return npu

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        if spec and spec.name == "torch":
            spec.loader = module.__loader__ = spec.loader_state
            spec.loader_state.exec_module(module)
            self.add_device()
        elif spec and spec.name == "torch_npu":
            importlib.import_module("torch")
            vars(module)["npu"] = importlib.import_module(_DEVICE).NPU

    def add_device(self) -> None:
        self._undo.enter_context(importlib.import_module(_DEVICE).installed())


@contextmanager
def npu_device() -> Iterator[None]:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        yield
        return
    theirs = {name: sys.modules.pop(name) for name in _OUR_MODULES if name in sys.modules}
    with ExitStack() as undo:
        finder = _Finder(undo)
        if sys.modules.get("torch"):
            finder.add_device()
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            for name in _OUR_MODULES:
                sys.modules.pop(name, None)
            sys.modules.update(theirs)
