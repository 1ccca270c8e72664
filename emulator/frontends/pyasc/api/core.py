"""The language itself: jit, types, tensors, and what a kernel can ask about itself."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

from emulator.frontends.pyasc import current, structs, tensors
from emulator.frontends.pyasc.calls import api
from emulator.frontends.pyasc.jit import ConstExpr, jit
from emulator.frontends.pyasc.namespaces import named
from emulator.frontends.pyasc.scalars import Scalar, number
from emulator.frontends.pyasc.tracing import run_time_range, static_range
from emulator.library import enums, system
from emulator.library.kernel import Kernel
from emulator.library.refusals import Unsupported
from emulator.machine.dtypes import DTYPES, INT16, INT32, UINT8, DType, dtype_named
from emulator.machine.profiles import BLOCK, Profile, Space

_ALIASES = {"half": "float16", "float_": "float32", "double": "float64", "int_": "int32"}
_TYPES = DTYPES | {alias: DTYPES[name] for alias, name in (_ALIASES | {"bool_": "int8"}).items()}


class _DataTypeMeta(type):
    def __call__(cls, name: str) -> DType:
        return dtype_named(name)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, DType)


class DataType(metaclass=_DataTypeMeta):
    """`DataType("float32")` is `asc.float32`."""


def ceildiv(x: Any, y: Any) -> Any:
    return (x + y - 1) // y


class _Workspace:
    def __init__(self, kernel: Kernel) -> None:
        self.pointer: tensors.GlobalAddress | None = None


def set_sys_workspace(kernel: Kernel, workspace: tensors.GlobalAddress) -> None:
    kernel.part(_Workspace).pointer = workspace.reinterpret_cast(UINT8)


def get_sys_workspace(kernel: Kernel) -> tensors.GlobalAddress:
    pointer = kernel.part(_Workspace).pointer
    if pointer is None:
        raise Unsupported("a system workspace that the kernel did not set", "pass one as an array")
    return pointer


def read_property(prop: Callable[[Profile], Scalar]) -> Scalar:
    return prop(current.kernel("property").profile)


_ENUMS = (
    "AtomicDtype AtomicOp CacheLine DcciDst HardEvent Hardware MaskMode MemDsbT PipeID TPosition"
)


class CacheMode(IntEnum):
    CACHE_MODE_NORMAL = 0
    CACHE_MODE_DISABLE = 1
    CACHE_MODE_LAST = 2
    CACHE_MODE_PERSISTENT = 4


CacheRwMode = IntEnum("CacheRwMode", "READ WRITE RW")
DataFormat = IntEnum("DataFormat", "ND NZ NCHW NC1HWC0 NHWC", start=0)

EXPORTS = {
    "asc": {
        **_TYPES,
        **named(enums, _ENUMS),
        **named(structs, "Field Struct StructField"),
        **named(tensors, "GlobalAddress GlobalTensor LocalTensor ShapeInfo get_shape_size"),
        "KnownTypes": SimpleNamespace(**_TYPES),
        "DataType": DataType,
        "ConstExpr": ConstExpr,
        "jit": jit,
        "array": structs.Array,
        "number": number,
        "ceildiv": ceildiv,
        "range": run_time_range,
        "static_range": static_range,
        "property": read_property,
        "DEFAULT_C0_SIZE": lambda profile: Scalar(BLOCK, INT32),
        "ONE_BLK_SIZE": lambda profile: Scalar(BLOCK, INT16),
        "TOTAL_L1_SIZE": lambda profile: Scalar(profile.usable(Space.L1), INT32),
        "TOTAL_L0C_SIZE": lambda profile: Scalar(profile.usable(Space.L0C), INT32),
        "get_sys_workspace": api(get_sys_workspace),
        "set_sys_workspace": api(set_sys_workspace),
        "ascend_is_aic": api(system.ascend_is_aic),
        "ascend_is_aiv": api(system.ascend_is_aiv),
        "get_data_block_size_in_bytes": lambda: Scalar(BLOCK, INT32),
        **{enum.__name__: enum for enum in (CacheMode, CacheRwMode, DataFormat)},
    },
}
