"""`LocalMemBar`, and plain accesses to UB inside a register function."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntFlag
from typing import Any

from emulator.isa.register.operation import RegisterOperation
from emulator.isa.register.ports import Number, Port, Window
from emulator.machine.dtypes import Array, dtype_named


class Traffic(IntFlag):
    """The kinds of access that a barrier tells apart."""

    VEC_LOAD = 1
    VEC_STORE = 2
    SCALAR_LOAD = 4
    SCALAR_STORE = 8
    VEC_ALL = VEC_LOAD | VEC_STORE
    SCALAR_ALL = SCALAR_LOAD | SCALAR_STORE


@dataclass(frozen=True)
class Barrier(RegisterOperation, code="barrier"):
    """Later accesses of the kinds in `after` wait for earlier ones of the kinds in `before`."""

    before: int
    after: int


@dataclass(frozen=True)
class ScalarLoad(RegisterOperation, code="scalar_load"):
    """The program has had the value already. This says which bytes it came from."""

    dtype: str
    is_scalar = True

    def inputs(self) -> tuple[Port, ...]:
        dtype = dtype_named(self.dtype)
        return (Window(dtype, 1, dtype.size),)


@dataclass(frozen=True)
class ScalarStore(RegisterOperation, code="scalar_store"):
    dtype: str
    is_scalar = True

    def inputs(self) -> tuple[Port, ...]:
        return (Number(dtype_named(self.dtype)),)

    def outputs(self) -> tuple[Port, ...]:
        dtype = dtype_named(self.dtype)
        return (Window(dtype, 1, dtype.size),)

    def compute(self, *inputs: Any) -> Array:
        value: Array = inputs[0]
        return value
