"""Elementwise functions of the high-level API."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.rounding import convert
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided, packed
from emulator.machine.profiles import BLOCK, Pipe

SORT_RECORD = 8
"""Bytes that sorting keeps per element: its value, and then its index from byte 4."""


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[np.float64])


def _lgamma(x: float) -> float:
    return math.inf if x <= 0 and x.is_integer() else math.lgamma(x)


def _digamma(x: Array) -> Array:
    # Reflect to the right half, recur upwards, and finish with the asymptotic series.
    y = np.where(x < 0.5, 1 - x, x)
    shift = sum(1 / (y + step) for step in range(8))
    y = y + 8
    series = np.polyval([1 / 240, -1 / 252, 1 / 120, -1 / 12, 0], y**-2)
    value = np.log(y) - 0.5 / y + series - shift
    value = np.where(x < 0.5, value - np.pi / np.tan(np.pi * x), value)
    return np.where((x < 0) & (x == np.floor(x)), np.nan, value)


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        return np.asarray(np.power(base, exponent))
    # A negative power truncates to 0, unless the base is 1 or -1.
    negative = exponent < 0
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (abs(base) != 1), np.zeros_like(base), result)


def _quant(x: Array, scale: float, offset: float) -> Array:
    """Unlike the others, it rounds to the source's type after each step."""
    return np.asarray(np.rint(x * x.dtype.type(scale) + x.dtype.type(offset)))


EXACT: dict[str, Callable[..., Array]] = {
    "ceil": np.ceil,
    "floor": np.floor,
    "frac": lambda x: x - np.trunc(x),
    "round": np.rint,
    "sign": np.sign,
    "trunc": np.trunc,
    "xor": np.bitwise_xor,
    "axpy": lambda x, old, scalar: x * scalar + old,
    "quant": _quant,
}
FUNCTIONS: dict[str, Callable[..., Array]] = {
    **EXACT,
    **{name: getattr(np, name) for name in "cos cosh exp log sin sinh tan tanh".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "cos cosh sin sinh tan tanh".split()},
    "digamma": _digamma,
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "lgamma": _each(_lgamma),
    "power": _power,
    "swiglu": lambda x, gate, beta: x * gate / (1 + np.exp(-beta * gate)),
}


@dataclass(eq=False)
class Function(Operation, code="function"):
    """Operands: destination, then the sources. `dtypes` has one entry for each."""

    function: str
    dtypes: tuple[str, ...]
    count: int
    scalars: tuple[float, ...] = ()
    saturates: bool = False
    pipe = Pipe.V

    def __post_init__(self) -> None:
        self.portable = self.function in EXACT
        self._function = FUNCTIONS[self.function]
        if self.saturates and dtype_named(self.dtypes[0]).is_float():
            self.uses = ("keep_inf_nan",)
        result, *sources = (packed(dtype_named(name), self.count) for name in self.dtypes)
        reads = (Access(operand, layout, grid=BLOCK) for operand, layout in enumerate(sources, 1))
        self.declare(*reads, Access(0, result, writes=True, grid=BLOCK))

    def compute(self, *inputs: Array) -> Array:
        dtype = self.writes[0].layout.dtype
        if dtype.is_float():
            inputs = tuple(values.astype(np.float64) for values in inputs)
        result = self._function(*inputs, *self.scalars)
        return convert(result, dtype, saturates=self.saturates)

    @property
    def title(self) -> str:
        return f"{self.function} {self.count} × {self.dtypes[-1]}"


@dataclass(eq=False)
class Extract(Operation, code="extract"):
    """Operands: values, indices, and the sorted records that they are taken from."""

    dtype: str
    count: int
    pipe = Pipe.V

    def __post_init__(self) -> None:
        parts = list(enumerate((dtype_named(self.dtype), dtype_named("uint32"))))
        self.declare(
            *(
                Access(2, Strided(dtype, (self.count,), (SORT_RECORD,), 4 * part), grid=BLOCK)
                for part, dtype in parts
            ),
            *(
                Access(part, packed(dtype, self.count), writes=True, grid=BLOCK)
                for part, dtype in parts
            ),
        )

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        return inputs

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [(self.reads[write.operand], elements[:, None])]

    @property
    def title(self) -> str:
        return f"extract {self.count} × {self.dtype}"
