"""`asc.lib.host`: Matmul's tiling, for the product being emulated."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc import config, current
from emulator.frontends.pyasc.calls import unsupported
from emulator.frontends.pyasc.namespaces import named
from emulator.library.advanced import matmul_tiling


class PlatformAscendC:
    """A token: the tiling is made for the architecture being emulated."""


class PlatformAscendCManager:
    @staticmethod
    def get_instance(soc_version: str | None = None) -> PlatformAscendC:
        return PlatformAscendC()


def get_ascendc_platform() -> PlatformAscendC:
    return PlatformAscendCManager.get_instance(config.current_platform())


def _on_this_product(kind: Any) -> type:
    def start(self: Any, arg0: PlatformAscendC | None = None) -> None:
        kind.__init__(self, current.machine().product)

    members = {"__init__": start, "__module__": __name__, "set_sparse": unsupported("set_sparse")}
    return type(kind.__name__, (kind,), members)


_TILINGS = named(matmul_tiling, "BatchMatmulTiling MatmulApiTiling MultiCoreMatmulTiling")
_OPTIONS = """CubeFormat DataType DequantType MatmulConfigParams MatrixMadType MatrixTraverse
    ScheduleType TPosition"""
EXPORTS = {
    "asc.lib.host": {
        **{name: _on_this_product(kind) for name, kind in _TILINGS.items()},
        **named(matmul_tiling, _OPTIONS),
        "PlatformAscendC": PlatformAscendC,
        "PlatformAscendCManager": PlatformAscendCManager,
        "get_ascendc_platform": get_ascendc_platform,
    }
}
