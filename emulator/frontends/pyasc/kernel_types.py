"""Which cores a launch gets."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal, NamedTuple

from emulator.frontends.pyasc.config import KernelType
from emulator.library.api import all_apis
from emulator.library.forms.declaring import Core


class Cores(NamedTuple):
    cubes: Literal[0, 1]
    vectors: Literal[0, 1, 2]
    mixed: bool


_CORES = {
    KernelType.AIV_ONLY: Cores(0, 1, False),
    KernelType.AIC_ONLY: Cores(1, 0, False),
    KernelType.MIX_AIV_HARD_SYNC: Cores(0, 1, True),
    KernelType.MIX_AIC_HARD_SYNC: Cores(1, 0, True),
    KernelType.MIX_AIV_1_0: Cores(0, 1, True),
    KernelType.MIX_AIC_1_0: Cores(1, 0, True),
    KernelType.MIX_AIC_1_1: Cores(1, 1, True),
    KernelType.MIX_AIC_1_2: Cores(1, 2, True),
}
_IN_UB = {"VECIN", "VECOUT", "VECCALC", "UB", "ubuf", "LocalTensorAuto"}
_ALSO_SCALAR = {"abs", "cast", "max", "min"}


@cache
def _calls_for(core: Core) -> frozenset[str]:
    """The names that need this kind of core whichever of their forms is called."""
    needing = (api for api in all_apis() if all(form.core == core for form in api.forms))
    return frozenset(api.python.rpartition(".")[2] for api in needing)


def _has_vector_work(names: frozenset[str]) -> bool:
    return bool(names & (_IN_UB | _calls_for("vector") - _ALSO_SCALAR))


def cores_per_block(options: dict[str, Any], names: frozenset[str]) -> Cores:
    """`names` are those that the kernel and its callees mention."""
    kernel_type = options.get("kernel_type")
    if kernel_type is None and (names & _calls_for("cube") or "register_matmul" in names):
        mixed = "register_matmul" in names or _has_vector_work(names)
        cube_only = options.get("matmul_cube_only") or not mixed
        kernel_type = KernelType.AIC_ONLY if cube_only else KernelType.MIX_AIC_1_2
    return _CORES[KernelType(kernel_type or KernelType.AIV_ONLY)]
