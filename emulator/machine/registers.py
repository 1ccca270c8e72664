"""A core's configuration registers. They outlive a launch."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, msgpack, structs

ALL_ONES = (1 << 64) - 1
INITIAL_CTRL = 0x1000000000000008
"""What ResetCtrlSpr goes back to. A device may start with bit 48 set: see `Product`."""

CTRL_FIELDS = {
    "atomic_type": (6, 3),
    "atomic_op": (9, 2),
    "hifloat8": (45, 1),
    "hf32": (46, 1),
    "hf32_ties_away": (47, 1),
    "keep_inf_nan": (48, 1),
    "ub_through_dcache": (49, 1),
    "fp8_keeps_nan": (50, 1),
    "mmad_n_first": (51, 1),
    "int_saturation": (53, 1),
    "mask_mode": (56, 1),
    "cast_truncates": (59, 1),
    "global_saturation": (60, 1),
}
"""The lowest bit and the width of each named field of CTRL."""

ATOMIC_TYPES = (None, "float32", "float16", "int16", "int32", "int8", "bfloat16", None)
ATOMIC_OPS = ("add", "max", "min", "reserved")
ATOMIC_TYPE_BITS = 7 << 6

Number = int | float


class Registers(Struct, frozen=True, eq=False, omit_defaults=True, dict=True):
    """One immutable setting of every register: an instruction keeps those it was issued with."""

    ctrl: int = INITIAL_CTRL
    mask_high: int = ALL_ONES
    mask_low: int = ALL_ONES
    store_atomic: int = 0
    gm2ub_loop1_size: int = 1
    gm2ub_loop2_size: int = 1
    ub2gm_loop1_size: int = 1
    ub2gm_loop2_size: int = 1
    copy_pad_value: int = 0
    load3d_pad_value: int = 0
    others: dict[str, Number] = {}
    """Rarely used registers, such as loop strides, by name. An absent one is at its default."""

    def get(self, name: str, default: Number = 0) -> Number:
        """A register, or a field of CTRL, by name."""
        if name in CTRL_FIELDS:
            return self.field(name)
        if name in NAMED_REGISTERS:
            return int(getattr(self, name))
        return self.others.get(name, default)

    @cached_property
    def encoded(self) -> bytes:
        """Equal for equal settings, and quick to hash."""
        return msgpack.encode(self)

    @cached_property
    def has_loops(self) -> bool:
        inward = self.gm2ub_loop1_size * self.gm2ub_loop2_size
        return inward * self.ub2gm_loop1_size * self.ub2gm_loop2_size != 1

    def field(self, name: str) -> int:
        low, width = CTRL_FIELDS[name]
        return self.ctrl >> low & (1 << width) - 1

    def changed(self, values: Mapping[str, Number]) -> Registers:
        """A copy with some registers, or fields of CTRL, set."""
        named = {name: int(value) for name, value in values.items() if name in NAMED_REGISTERS}
        ctrl, others = named.pop("ctrl", self.ctrl), dict(self.others)
        for name, value in values.items():
            if name in CTRL_FIELDS:
                low, width = CTRL_FIELDS[name]
                bits = (1 << width) - 1 << low
                ctrl = ctrl & ~bits | int(value) << low & bits
            elif name not in NAMED_REGISTERS:
                others[name] = value
        return structs.replace(self, ctrl=ctrl, others=others, **named)


NAMED_REGISTERS = tuple(name for name in Registers.__struct_fields__ if name != "others")
DEFAULT_REGISTERS = Registers()
LOOP_SIZES = tuple(name for name in NAMED_REGISTERS if name.endswith("_size"))

CARELESS_STATES: dict[str, dict[str, Number]] = {
    "DMA atomic add": {"atomic_type": 1, "atomic_op": 0},
    "Counter mask mode": {"mask_mode": 1},
    "a partial mask": {"mask_high": 0, "mask_low": 8},
    "copy loops": dict.fromkeys(LOOP_SIZES, 2),
}
"""What a careless earlier kernel might leave behind."""
