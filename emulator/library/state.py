"""Calls that set registers: initialisation, DMA atomics, masks, CTRL and copy loops."""

from __future__ import annotations

from emulator.isa.state import WriteRegisters
from emulator.library.enums import MaskMode
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, within
from emulator.machine.dtypes import DType
from emulator.machine.profiles import DAV_3510
from emulator.machine.registers import (
    ALL_ONES,
    ATOMIC_OPS,
    ATOMIC_TYPES,
    CTRL_FIELDS,
    INITIAL_CTRL,
    LOOP_SIZES,
    Number,
)

SUM_OF_HALVES = 0b00100100
FULL_MASK: dict[str, Number] = {"mask_high": ALL_ONES, "mask_low": ALL_ONES}
_PLAIN_MODES: dict[str, Number] = {"atomic_type": 0, "atomic_op": 0, "mask_mode": 0}
_INT_SATURATION, _ = CTRL_FIELDS["int_saturation"]
_CAST_TRUNCATES, _ = CTRL_FIELDS["cast_truncates"]
_GLOBAL_SATURATION, _ = CTRL_FIELDS["global_saturation"]
_STORE_ATOMIC_TYPES_V2 = (0, 5, 4, 9, 1, 10, 7)
"""dav-3510's number for each `AtomicDtype`."""


def initialise(kernel: Issuer, *, whole_soc: bool = False) -> None:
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


def _atomic_type(kernel: Issuer, dtype: DType) -> int:
    if dtype.name not in ATOMIC_TYPES:
        types = ", ".join(kernel.profile.dma_atomic_types)
        raise BadArgument(f"a DMA atomic cannot take {dtype}", f"this product has {types}")
    if kernel.profile.dma_atomic_types and dtype.name not in kernel.profile.dma_atomic_types:
        kernel.lacks(f"a DMA atomic of {dtype}")
    return ATOMIC_TYPES.index(dtype.name)


def set_dma_atomic(kernel: Issuer, function: str, dtype: DType) -> None:
    atomic_type = _atomic_type(kernel, dtype)
    kernel.set_registers(atomic_type=atomic_type, atomic_op=ATOMIC_OPS.index(function))


def set_atomic_type(kernel: Issuer, dtype: DType) -> None:
    kernel.set_registers(atomic_type=_atomic_type(kernel, dtype))


def disable_dma_atomic(kernel: Issuer) -> None:
    kernel.set_registers(atomic_type=0)


def set_store_atomic_config(kernel: Issuer, atomic_type: int, atomic_op: int) -> None:
    within("atomic_type", atomic_type, 0, 6)
    within("atomic_op", atomic_op, 0, 0)
    if kernel.profile is DAV_3510:
        write_store_atomic(kernel, _STORE_ATOMIC_TYPES_V2[atomic_type], 2)
    else:
        write_store_atomic(kernel, atomic_type, atomic_op)


def _store_atomic_type_bits(kernel: Issuer) -> int:
    return 4 if kernel.profile is DAV_3510 else 3


def write_store_atomic(kernel: Issuer, type: int, op: int) -> None:
    """The two fields as the hardware numbers them."""
    bits = _store_atomic_type_bits(kernel)
    kernel.set_registers(store_atomic=(op & 3) << bits | type & (1 << bits) - 1)


def get_store_atomic_config(kernel: Issuer) -> tuple[int, int]:
    op, atomic_type = divmod(kernel.registers.store_atomic, 1 << _store_atomic_type_bits(kernel))
    return atomic_type, op


def set_mask_mode(kernel: Issuer, mode: int) -> None:
    kernel.set_registers(mask_mode=int(mode))


def write_mask(kernel: Issuer, high: int, low: int) -> None:
    if not kernel.is_cube:
        kernel.set_registers(mask_high=high & ALL_ONES, mask_low=low & ALL_ONES)


def set_mask_length(kernel: Issuer, length: int, dtype: DType, mode: int) -> None:
    if mode == MaskMode.COUNTER:
        write_mask(kernel, 0, within("length", length, 0, (1 << 32) - 1))
    else:
        bits = (1 << within("length", length, 0, min(256 // dtype.size, 128))) - 1
        write_mask(kernel, bits >> 64, bits)


def _ctrl_fields(kernel: Issuer, start_bit: int, end_bit: int) -> dict[str, int]:
    """The fields that a range of bits touches, each with its lowest bit."""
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


def set_ctrl_spr(kernel: Issuer, start_bit: int, end_bit: int, value: int) -> None:
    fields = _ctrl_fields(kernel, start_bit, end_bit)
    bits = (1 << end_bit - start_bit + 1) - 1
    ctrl = kernel.registers.ctrl & ~(bits << start_bit)
    ctrl |= within("value", value, 0, bits) << start_bit
    widths = {name: (1 << CTRL_FIELDS[name][1]) - 1 for name in fields}
    kernel.set_registers(**{name: ctrl >> low & widths[name] for name, low in fields.items()})


def get_ctrl_spr(kernel: Issuer, start_bit: int, end_bit: int) -> int:
    width = within("end_bit", end_bit, within("start_bit", start_bit, 0, 63), 63) - start_bit + 1
    return kernel.registers.ctrl >> start_bit & (1 << width) - 1


def reset_ctrl_spr(kernel: Issuer, start_bit: int, end_bit: int) -> None:
    default = INITIAL_CTRL >> start_bit & (1 << max(end_bit - start_bit + 1, 0)) - 1
    set_ctrl_spr(kernel, start_bit, end_bit, default)


def set_saturation_flag(kernel: Issuer, saturation_mode: int, enable_sat: bool) -> None:
    """A mode is a bit of CTRL. Only that of integers is set in order to saturate."""
    bit = int(bool(enable_sat) == (saturation_mode == _INT_SATURATION))
    if saturation_mode == _CAST_TRUNCATES:  # Which SetCtrlSpr cannot reach on dav-2201.
        kernel.set_registers(cast_truncates=bit)
    else:
        set_ctrl_spr(kernel, saturation_mode, saturation_mode, bit)


def get_saturation_flag(kernel: Issuer, saturation_mode: int) -> bool:
    bit = get_ctrl_spr(kernel, saturation_mode, saturation_mode)
    return bool(bit) == (saturation_mode == _INT_SATURATION)


def set_saturation_strategy(kernel: Issuer, strategy: int) -> None:
    set_ctrl_spr(kernel, _GLOBAL_SATURATION, _GLOBAL_SATURATION, strategy)


def get_saturation_strategy(kernel: Issuer) -> int:
    return kernel.registers.field("global_saturation")
