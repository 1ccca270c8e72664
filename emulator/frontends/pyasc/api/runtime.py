"""The host's modules: `asc.runtime.config` and `asc.lib.runtime`."""

from emulator.frontends.pyasc import config, streams
from emulator.frontends.pyasc.namespaces import named

_DEVICE_ENUMS = named(config, "DeviceInfoType DeviceModuleType")
_RUNTIME = """current_device current_platform current_stream device_count device_info
    get_soc_version is_available is_model set_device set_soc_version"""

EXPORTS = {
    "asc.runtime.config": named(config, "Backend KernelType Platform set_platform"),
    "asc.lib.runtime": {
        **named(config, _RUNTIME),
        **_DEVICE_ENUMS,
        **named(streams, "create_stream synchronize synchronize_device"),
        "default_device": config.current_device,
        "destroy_stream": streams.synchronize,
        "is_initialized": config.is_available,
        "use_model": lambda: config.set_platform("Model", config.get_soc_version()),
        "use_npu": lambda: config.set_platform("NPU", config.get_soc_version()),
    },
    "asc.lib.runtime.support": _DEVICE_ENUMS,
}
