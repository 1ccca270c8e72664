"""Calls that set registers: initialisation, DMA atomics, masks, CTRL and copy loops."""

from __future__ import annotations

from typing import Literal

from emulator.isa.state import WriteRegisters
from emulator.library.enums import MaskMode
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, within
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, DAV_3510
from emulator.machine.registers import (
    ALL_ONES,
    ATOMIC_OPS,
    ATOMIC_TYPES,
    CTRL_FIELDS,
    INITIAL_CTRL,
    LOOP_SIZES,
    Number,
)

Direction = Literal["gm2ub", "ub2gm"]

SUM_OF_HALVES = 0b00100100
FULL_MASK: dict[str, Number] = {"mask_high": ALL_ONES, "mask_low": ALL_ONES}
_PLAIN_MODES: dict[str, Number] = {"atomic_type": 0, "atomic_op": 0, "mask_mode": 0}
_STORE_ATOMIC_TYPES_V2 = (0, 5, 4, 9, 1, 10, 7)
"""dav-3510's number for each `AtomicDtype`."""


def initialise(kernel: Kernel, *, whole_soc: bool = False) -> None:
    """asc_init, or with `whole_soc` the little more that InitSocState resets."""
    values: dict[str, Number] = {} if kernel.is_cube else dict(FULL_MASK)
    if kernel.profile is DAV_3510:
        values = {"ctrl": INITIAL_CTRL, "store_atomic": SUM_OF_HALVES} | values
        values |= {"load3d_pad_value": 0} if kernel.is_cube else dict.fromkeys(LOOP_SIZES, 1)
        if whole_soc and not kernel.is_cube:
            values["deq_scale"] = 1.0
        kernel.issue(WriteRegisters(values, kept=("keep_inf_nan",)))
    elif not kernel.is_cube:
        kernel.issue(WriteRegisters(_PLAIN_MODES | values))
    elif whole_soc:
        kernel.set_registers(**_PLAIN_MODES, load3d_pad_value=0, l1_boundary=0)


def init_soc_state(kernel: Kernel) -> None:
    if kernel.profile.name in ("dav-3002", "dav-1001"):
        kernel.lacks("`InitSocState`")
    initialise(kernel, whole_soc=True)


def _atomic_type(kernel: Kernel, dtype: DType) -> int:
    if dtype.name not in ATOMIC_TYPES:
        types = ", ".join(kernel.profile.dma_atomic_types)
        raise BadArgument(f"a DMA atomic cannot take {dtype}", f"this product has {types}")
    if not kernel.profile.dma_atomic_types:
        kernel.lacks(f"`{kernel.call.site.api}`")
    elif dtype.name not in kernel.profile.dma_atomic_types:
        kernel.lacks(f"a DMA atomic of {dtype}")
    return ATOMIC_TYPES.index(dtype.name)


def set_dma_atomic(kernel: Kernel, function: str, dtype: DType) -> None:
    if function != "add":
        kernel.require("dma_min_max")
    atomic_type = _atomic_type(kernel, dtype)
    kernel.set_registers(atomic_type=atomic_type, atomic_op=ATOMIC_OPS.index(function))


def set_atomic_add(kernel: Kernel, dtype: DType) -> None:
    set_dma_atomic(kernel, "add", dtype)


def set_atomic_max(kernel: Kernel, dtype: DType) -> None:
    set_dma_atomic(kernel, "max", dtype)


def set_atomic_min(kernel: Kernel, dtype: DType) -> None:
    set_dma_atomic(kernel, "min", dtype)


def set_atomic_type(kernel: Kernel, dtype: DType) -> None:
    if kernel.profile.name == "dav-1001":
        kernel.lacks("`SetAtomicType`")
    kernel.set_registers(atomic_type=_atomic_type(kernel, dtype))


def disable_dma_atomic(kernel: Kernel) -> None:
    if not kernel.profile.dma_atomic_types:
        kernel.lacks(f"`{kernel.call.site.api}`")
    kernel.set_registers(atomic_type=0)


def set_store_atomic_config(kernel: Kernel, atomic_type: int, atomic_op: int) -> None:
    within("atomic_type", atomic_type, 0, 6)
    within("atomic_op", atomic_op, 0, 0)
    if kernel.profile is DAV_3510:
        write_store_atomic(kernel, _STORE_ATOMIC_TYPES_V2[atomic_type], 2)
    else:
        write_store_atomic(kernel, atomic_type, atomic_op)


def _store_atomic_type_bits(kernel: Kernel) -> int:
    return 4 if kernel.profile is DAV_3510 else 3


def write_store_atomic(kernel: Kernel, type: int, op: int) -> None:
    """The two fields as the hardware numbers them."""
    bits = _store_atomic_type_bits(kernel)
    kernel.set_registers(store_atomic=(op & 3) << bits | type & (1 << bits) - 1)


def get_store_atomic_config(kernel: Kernel) -> tuple[int, int]:
    op, atomic_type = divmod(
        kernel.core.registers.store_atomic, 1 << _store_atomic_type_bits(kernel)
    )
    return atomic_type, op


def set_mask_count(kernel: Kernel) -> None:
    kernel.set_registers(mask_mode=int(MaskMode.COUNTER))


def set_mask_norm(kernel: Kernel) -> None:
    kernel.set_registers(mask_mode=int(MaskMode.NORMAL))


def reset_mask(kernel: Kernel) -> None:
    write_mask(kernel, ALL_ONES, ALL_ONES)


def write_mask(kernel: Kernel, high: int, low: int) -> None:
    if not kernel.is_cube:
        kernel.set_registers(mask_high=high & ALL_ONES, mask_low=low & ALL_ONES)


def set_vector_mask(kernel: Kernel, *values: int, dtype: DType, mode: int = 0) -> None:
    """Takes a length, or the high and the low word."""
    if len(values) == 2:
        write_mask(kernel, *values)
    elif mode == MaskMode.COUNTER:
        write_mask(kernel, 0, within("length", values[0], 0, (1 << 32) - 1))
    else:
        bits = (1 << within("length", values[0], 0, min(256 // dtype.size, 128))) - 1
        write_mask(kernel, bits >> 64, bits)


def _ctrl_fields(kernel: Kernel, start_bit: int, end_bit: int) -> dict[str, int]:
    """The fields that a range of bits touches, each with its lowest bit."""
    kernel.require("c_api")
    open_bits = {48} | (
        {6, 7, 8, 9, 10, 45, 50, 53, 59, 60} if kernel.profile is DAV_3510 else {48}
    )
    bits = set(range(within("start_bit", start_bit, 0, 63), within("end_bit", end_bit, 0, 63) + 1))
    if not bits or not bits <= open_bits:
        listed = ", ".join(map(str, sorted(open_bits)))
        raise BadArgument(
            f"CTRL bits {start_bit} to {end_bit} cannot be set on {kernel.profile.name}",
            f"the open bits are {listed}",
        )
    return {
        name: low for name, (low, width) in CTRL_FIELDS.items() if bits & {*range(low, low + width)}
    }


def set_ctrl_spr(kernel: Kernel, start_bit: int, end_bit: int, value: int) -> None:
    fields = _ctrl_fields(kernel, start_bit, end_bit)
    bits = (1 << end_bit - start_bit + 1) - 1
    ctrl = kernel.core.registers.ctrl & ~(bits << start_bit)
    ctrl |= within("value", value, 0, bits) << start_bit
    widths = {name: (1 << CTRL_FIELDS[name][1]) - 1 for name in fields}
    kernel.set_registers(**{name: ctrl >> low & widths[name] for name, low in fields.items()})


def get_ctrl_spr(kernel: Kernel, start_bit: int, end_bit: int) -> int:
    kernel.require("c_api")
    width = within("end_bit", end_bit, within("start_bit", start_bit, 0, 63), 63) - start_bit + 1
    return kernel.core.registers.ctrl >> start_bit & (1 << width) - 1


def set_loop_sizes(kernel: Kernel, direction: Direction, inner: int, outer: int) -> None:
    kernel.require("loop_registers")
    sizes = {
        f"{direction}_loop{level}_size": within(f"loop{level}_size", size, 0, (1 << 21) - 1)
        for level, size in ((1, inner), (2, outer))
    }
    kernel.set_registers(**sizes)


def set_loop_strides(
    kernel: Kernel, direction: Direction, level: int, source: int, destination: int
) -> None:
    kernel.require("loop_registers")
    in_gm, in_ub = (source, destination) if direction == "gm2ub" else (destination, source)
    within("the stride in GM", in_gm, 0, (1 << 40) - 1)
    if within("the stride in UB", in_ub, 0, (1 << 21) - 1) % BLOCK:
        kernel.report("misaligned", f"a loop stride of {in_ub} bytes in UB is no multiple of 32")
    prefix = f"{direction}_loop{level}"
    kernel.set_registers(**{f"{prefix}_src_stride": source, f"{prefix}_dst_stride": destination})


def set_pad_value(kernel: Kernel, padding_value: float, dtype: DType) -> None:
    """The fill of padded copies from GM into UB, kept as the element's bits."""
    kernel.set_registers(copy_pad_value=int.from_bytes(dtype.pack(padding_value), "little"))
