"""The language itself: jit, types, tensors, and what a kernel can ask about itself."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from emulator.frontends.pyasc import config, current, structs, tensors
from emulator.frontends.pyasc.calls import api, unsupported
from emulator.frontends.pyasc.jit import ConstExpr, jit
from emulator.frontends.pyasc.scalars import Scalar, at_run_time, cast, plain
from emulator.frontends.pyasc.tracing import run_time_range
from emulator.library import enums, system
from emulator.machine.dtypes import DTYPES, INT16, INT32, INT64, DType, dtype_named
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


def number(value: Any, dtype: DType) -> Scalar:
    return Scalar(cast(plain(value), dtype), dtype, getattr(value, "origins", ()))


def ceildiv(lhs: Any, rhs: Any) -> Any:
    if type(lhs) is int and type(rhs) is int:
        return (lhs + rhs - 1) // rhs
    return at_run_time(lhs).ceildiv(rhs)


def read_property(prop: Callable[[Profile], Scalar]) -> Scalar:
    return prop(current.kernel("property").profile)


def _named(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


_ENUMS = (
    "AtomicDtype AtomicOp CacheLine DcciDst HardEvent Hardware MaskMode MemDsbT PipeID TPosition"
)
_RUNTIME = """current_device current_platform current_stream device_info get_soc_version is_model
    set_device synchronize"""
_DEVICE_ENUMS = _named(config, "DeviceInfoType DeviceModuleType")

EXPORTS = {
    "asc": {
        **_TYPES,
        **_named(enums, _ENUMS),
        **_named(structs, "Field Struct StructField"),
        **_named(tensors, "GlobalAddress GlobalTensor LocalTensor ShapeInfo get_shape_size"),
        "KnownTypes": SimpleNamespace(**_TYPES),
        "DataType": DataType,
        "ConstExpr": ConstExpr,
        "jit": jit,
        "array": structs.Array,
        "number": number,
        "ceildiv": ceildiv,
        "range": run_time_range,
        "static_range": range,
        "property": read_property,
        "DEFAULT_C0_SIZE": lambda profile: Scalar(BLOCK, INT32),
        "ONE_BLK_SIZE": lambda profile: Scalar(BLOCK, INT16),
        "TOTAL_L1_SIZE": lambda profile: Scalar(profile.usable(Space.L1), INT32),
        "TOTAL_L0C_SIZE": lambda profile: Scalar(profile.usable(Space.L0C), INT32),
        "get_block_idx": api(system.get_block_idx, returns=INT32),
        "get_block_num": api(system.get_block_num, returns=INT32),
        "get_sub_block_idx": api(system.get_sub_block_idx, returns=INT32),
        "get_sub_block_num": api(system.get_sub_block_num, returns=INT32),
        "get_task_ratio": api(system.get_sub_block_num, "get_task_ratio", returns=INT32),
        "get_system_cycle": api(system.get_system_cycle, returns=INT64),
        "ascend_is_aic": api(system.ascend_is_aic),
        "ascend_is_aiv": api(system.ascend_is_aiv),
        "printf": api(system.printf),
        "inline": unsupported("inline", "it pastes C++ into the kernel: write the call in Python"),
    },
    "asc.runtime.config": _named(config, "Backend KernelType Platform set_platform"),
    "asc.lib.runtime": _named(config, _RUNTIME) | _DEVICE_ENUMS,
    "asc.lib.runtime.support": _DEVICE_ENUMS,
}
