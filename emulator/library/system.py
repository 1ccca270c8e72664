"""What a kernel can ask about itself, and its debugging output."""

from __future__ import annotations

import re
import sys

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT64

_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(?:hh|h|ll|l|z)?([diuxXfFeEgGscpo%])")


def get_block_idx(kernel: Kernel) -> int:
    return kernel.block_index


def get_block_num(kernel: Kernel) -> int:
    return kernel.launch.blocks


def get_sub_block_idx(kernel: Kernel) -> int:
    return kernel.task.sub_block


def get_sub_block_num(kernel: Kernel) -> int:
    return 1 if kernel.is_cube else kernel.launch.vectors


class _Clock:
    def __init__(self, kernel: Kernel) -> None:
        self.read_at, self.waited = -1, 0


def get_system_cycle(kernel: Kernel) -> int:
    """Logical time: ticks, not cycles. It runs ahead, ever faster, for a core that only watches
    it, so that a delay loop ends."""
    clock, tick = kernel.part(_Clock), kernel.machine.tick
    if clock.read_at == tick:
        clock.waited = min(clock.waited + clock.waited // 16 + 1, 1 << 60)
        kernel.loops.values_read.append(clock.waited.to_bytes(8, "little"))
    clock.read_at = tick
    return tick + clock.waited


def ascend_is_aic(kernel: Kernel) -> bool:
    return kernel.is_cube


def ascend_is_aiv(kernel: Kernel) -> bool:
    return not kernel.is_cube


def printf(kernel: Kernel, desc: str, *params: object) -> None:
    kernel.origins = ()
    values = list(params)

    def convert(match: re.Match[str]) -> str:
        flags, kind = match.groups()
        if kind == "%" or not values:
            return "%" if kind == "%" else match[0]
        value = values.pop(0)
        if isinstance(value, Tensor):
            value = value.buffer.memory.info.base + value.address
        if kind != "s" and not isinstance(value, int | float):
            raise BadArgument(f"`{match[0]}` takes a number, not {type(value).__name__}")
        if kind in "diuxXpoc" and isinstance(value, int | float):
            value = INT64.unpack(INT64.pack(value)) if isinstance(value, float) else value
            if value < 0 and kind not in "di":
                value %= 1 << (32 if value >= -(1 << 31) else 64)
        return f"%{flags}{'#x' if kind == 'p' else kind}" % (value,)

    sys.stdout.write(_CONVERSION.sub(convert, desc))


def print_time_stamp(kernel: Kernel, desc_id: int) -> None:
    print(f"desc_id is {desc_id}, tick is {kernel.machine.tick}")


class Trap(RuntimeError):
    """The kernel aborted itself. The host sees its launch fail."""


def trap(kernel: Kernel) -> None:
    raise Trap(
        f"the kernel called {kernel.api} in block {kernel.task.block}, on {kernel.core.name}"
    )


def fail_assertion(kernel: Kernel, condition: str) -> None:
    raise Trap(f"the assertion `{condition}` failed")
