"""`asc.runtime.config` and `asc.lib.runtime`: the host's view of the device."""

from __future__ import annotations

from enum import Enum, IntEnum
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.streams import PYASC_STREAM
from emulator.machine.machine import Machine
from emulator.machine.profiles import DAV_3510, PROFILES


class Backend(Enum):
    Model = "Model"
    NPU = "NPU"


_PRODUCTS = [
    *(f"Ascend910B{part}" for part in "1 2 2C 3 4 4-1".split()),
    *(f"Ascend910_93{part}" for part in (62, 72, 81, 82, 91, 92)),
    *(f"Ascend950PR_{part}" for part in "950z 9579 957b 957c 957d 9589 958b 9599".split()),
    *(f"Ascend910_95{part}" for part in (79, 89, 99)),
]
_MEMBERS = {name.replace("-", "_"): name for name in _PRODUCTS}
Platform = Enum("Platform", _MEMBERS)  # type: ignore[misc]


@cache
def _unlisted(name: str) -> Any:
    """Stands for a product that the user named, and that pyasc's `Platform` lacks."""
    platforms: Any = Enum("Platform", {name: name})  # type: ignore[misc]
    return platforms[name]


class KernelType(Enum):
    AIV_ONLY = 0
    AIC_ONLY = 1
    MIX_AIV_HARD_SYNC = 2
    MIX_AIC_HARD_SYNC = 3
    MIX_AIV_1_0 = 4
    MIX_AIC_1_0 = 5
    MIX_AIC_1_1 = 6
    MIX_AIC_1_2 = 7


class DeviceModuleType(IntEnum):
    RT_MODULE_TYPE_AICORE = 4
    RT_MODULE_TYPE_VECTOR_CORE = 7


class DeviceInfoType(IntEnum):
    INFO_TYPE_CORE_NUM = 3
    INFO_TYPE_CUBE_NUM = 0x775A5A5A


_chosen: WeakKeyDictionary[Machine, tuple[Backend, Any]] = WeakKeyDictionary()


def set_platform(
    backend: Backend | str, soc_version: Any = None, device_id: Any = None, check: bool = True
) -> None:
    machine = current.machine()
    is_current = soc_version is get_soc_version()
    platform = soc_version if is_current else Platform(soc_version or "Ascend910B1")
    _chosen[machine] = Backend(backend), platform
    machine.select(platform.value)


def set_soc_version(soc_version: Any) -> None:
    set_platform(Backend.Model if is_model() else Backend.NPU, soc_version)


def keep_platform(old: Machine, new: Machine) -> None:
    """Carry the choice of `set_platform` over to another machine."""
    if old in _chosen:
        _chosen[new] = _chosen[old]
        new.select(_chosen[old][1].value)


def get_soc_version() -> Any:
    machine = current.machine()
    name = machine.product.name
    if name in PROFILES:
        name = "Ascend950PR_9589" if machine.profile is DAV_3510 else "Ascend910B1"
    return Platform(name) if name in _PRODUCTS else _unlisted(name)


def current_platform() -> str:
    return str(get_soc_version().value)


def is_model() -> bool:
    return _chosen.get(current.machine(), (Backend.Model,))[0] is Backend.Model


def device_info(module_type: int, info_type: int, device_id: Any = None) -> int:
    product = current.machine().product
    is_cube = DeviceModuleType(module_type) is DeviceModuleType.RT_MODULE_TYPE_AICORE
    is_cube |= DeviceInfoType(info_type) is DeviceInfoType.INFO_TYPE_CUBE_NUM
    return product.cube_cores if is_cube else product.vector_cores


def current_stream(device_id: Any = None) -> int:
    return PYASC_STREAM


def current_device() -> int:
    return 0


def device_count() -> int:
    return 1


def is_available() -> bool:
    return True


def set_device(device_id: int) -> None:
    """There is one device."""
