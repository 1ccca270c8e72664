"""What a kernel can ask about itself, and its debugging output."""

from __future__ import annotations

import re
import sys

from emulator.library.kernel import Kernel

_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(?:hh|h|ll|l|z)?([diuxXfFeEgGscpo%])")


def get_block_idx(kernel: Kernel) -> int:
    return kernel.block_index


def get_block_num(kernel: Kernel) -> int:
    return kernel.launch.blocks


def get_sub_block_idx(kernel: Kernel) -> int:
    return kernel.task.sub_block


def get_sub_block_num(kernel: Kernel) -> int:
    return 1 if kernel.is_cube else kernel.launch.vectors


def get_system_cycle(kernel: Kernel) -> int:
    """Logical time: ticks, not cycles."""
    return kernel.machine.tick


def ascend_is_aic(kernel: Kernel) -> bool:
    return kernel.is_cube


def ascend_is_aiv(kernel: Kernel) -> bool:
    return not kernel.is_cube


def printf(kernel: Kernel, desc: str, *params: object) -> None:
    values = list(params)

    def convert(match: re.Match[str]) -> str:
        flags, kind = match.groups()
        if kind == "%" or not values:
            return "%" if kind == "%" else match[0]
        value = values.pop(0)
        if kind in "diuxXpo" and isinstance(value, int | float):
            value = int(value)
            value = (
                value % (1 << (32 if value >= -(1 << 31) else 64))
                if value < 0 and kind not in "di"
                else value
            )
        return f"%{flags}{'#x' if kind == 'p' else kind}" % (value,)

    sys.stdout.write(_CONVERSION.sub(convert, desc))
