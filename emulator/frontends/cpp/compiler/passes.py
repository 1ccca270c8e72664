"""Compiles a program as the vendor's compiler does: for the host, and for each kind of core.

Passes that read the same text share one compilation, and a kind of core that no kernel runs on
gets none. Where they differ, each pass keeps its own copy of every function.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from typing import NamedTuple

from emulator.frontends.cpp.compiler.cache import digest
from emulator.frontends.cpp.compiler.carving import Carving, Shared
from emulator.frontends.cpp.compiler.kernel_types import Kernels, inferred_type
from emulator.frontends.cpp.compiler.symbols import KernelType
from emulator.frontends.cpp.compiler.toolchain import BuildError

_PASS_MACRO = re.compile(r"__DAV|__NPU|__CCE(?!_KT)|SPLIT_CORE|_IS_(?:NOT_)?AI|g_coreType")
_WITHOUT_VECTORS = frozenset({"AIC_ONLY", "MIX_AIC_1_0"})


class Pass(Enum):
    HOST = "host"
    CUBE = "cube"
    VECTOR = "vector"

    @property
    def flag(self) -> str:
        return f"-DASCDBG_{self.name}_PASS"


class Program(NamedTuple):
    modules: list[str]
    """IR, to be linked."""
    kernel_types: dict[str, KernelType]
    """By symbol."""


def may_differ(texts: Iterable[str]) -> bool:
    """Whether the passes could read these differently."""
    return any(map(_PASS_MACRO.search, texts))


def meaning(expanded: Iterable[str], which: Pass) -> str:
    """Equal for two passes only if their preprocessed units compile to the same."""
    return digest(*((text, which.value if "g_coreType" in text else "") for text in expanded))


def combine(ir_of: Callable[[Pass], str], is_one_text: bool) -> Program:
    read = cache(Kernels)

    def kernels_of(which: Pass) -> Kernels:
        return read(ir_of(which))

    host = kernels_of(Pass.HOST)
    if is_one_text:
        types = {kernel: _type_of(kernel, kernels_of) for kernel in host.symbols}
        return Program([host.ir], types)
    types = {kernel: _type_of(kernel, kernels_of) for kernel in _launched(kernels_of)}
    on_cube = [
        kernel for kernel, type_ in types.items() if any("AIC" in each for each in type_.possible)
    ]
    on_vector = [kernel for kernel, type_ in types.items() if type_.possible - _WITHOUT_VECTORS]
    entries: dict[str, dict[str, str]] = {kernel: {} for kernel in types}
    modules: dict[Kernels, list[str]] = {}
    for which, kernels in ((Pass.CUBE, on_cube), (Pass.VECTOR, on_vector)):
        for kernel in kernels:
            if kernel not in kernels_of(which).symbols:
                raise _absent(kernel, which, host)
            modules.setdefault(kernels_of(which), []).append(kernel)
            number = list(modules).index(kernels_of(which))
            entries[kernel][which.value] = _entry_name(kernel, number)
    shared = Shared()
    carvings = [Carving(host).for_host(entries, shared)]
    for number, (module, kernels) in enumerate(modules.items()):
        names = {kernel: _entry_name(kernel, number) for kernel in kernels}
        carvings.append(Carving(module).for_cores(names, shared))
    return Program(
        [carving.text(shared) for carving in carvings],
        {name: types[kernel] for kernel, names in entries.items() for name in names.values()},
    )


def _entry_name(kernel: str, module: int) -> str:
    return f"@ascdbg.kernel.{digest(kernel, module)}"


def _launched(kernels_of: Callable[[Pass], Kernels]) -> list[str]:
    host = kernels_of(Pass.HOST)
    used = Carving(host).used_by_host(host.symbols)
    launched = used & host.symbols
    if not launched or any(host.stated_type(each) not in _WITHOUT_VECTORS for each in launched):
        launched |= used & kernels_of(Pass.VECTOR).symbols  # The host may see only a declaration.
    return sorted(launched)


def _type_of(kernel: str, kernels_of: Callable[[Pass], Kernels]) -> KernelType:
    order = [Pass.VECTOR, Pass.CUBE]
    if kernels_of(Pass.HOST).stated_type(kernel) in _WITHOUT_VECTORS:
        order.reverse()
    for which in order:
        if stated := kernels_of(which).stated_type(kernel):
            return KernelType(stated, kernels_of(which).keyed_types(kernel))
    cube, vector = kernels_of(Pass.CUBE), kernels_of(Pass.VECTOR)
    return KernelType(
        inferred_type(kernel, cube, vector), cube.keyed_types(kernel) | vector.keyed_types(kernel)
    )


def _absent(kernel: str, which: Pass, host: Kernels) -> BuildError:
    return BuildError(
        f"the host launches `{host.name_of(kernel)}`, which the pass for {which.value} cores does"
        " not define: every pass must see a kernel, and the same launches of a template"
    )
