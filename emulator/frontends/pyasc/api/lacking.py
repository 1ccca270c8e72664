"""Names that pyasc exports and ascdbg lacks. Using one gives an `unsupported` finding."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc.calls import unsupported


def _lacking(names: str, help: str = "") -> dict[str, Any]:
    return {name: unsupported(name, help) for name in names.split()}


_LOW_LEVEL_RUNTIME = """CoreType Function Kernel Memory MemorySizes MsprofTaskType
    ProfilingCommandHandle Stream acl_finalize acl_init c2c_ctrl_addr call_print_interface
    check_device_handle copy_data_from_device copy_data_to_device current_tick free free_mem
    launch_kernel magic_elf_value malloc memcpy msprof_task_type npu_utils
    register_device_binary_kernel register_function reset_device set_pro_switch
    unregister_device_binary_kernel"""

EXPORTS = {
    "asc": {
        **_lacking("inline", "it pastes C++ into the kernel: write the call in Python"),
        **_lacking("CodegenOptions CompileOptions LaunchOptions", "pass options to `asc.jit`"),
        **_lacking("ListTensorDesc TensorDesc", "pass each tensor as an argument of its own"),
        **_lacking("CheckLocalMemoryIAParam check_local_memory_ia", "use a watchpoint"),
        **_lacking("get_arch_version get_program_counter get_hccl_context set_hccl_context void"),
    },
    "asc.lib.runtime": _lacking(_LOW_LEVEL_RUNTIME, "pass arrays to `kernel[cores](...)`"),
}
