"""A typed place in a memory. Tensors and pointers of every front end are these."""

from __future__ import annotations

from collections.abc import Sequence

from emulator.library.structure import Structure
from emulator.machine.dtypes import NARROW_TYPES, DType
from emulator.machine.events import TensorValue
from emulator.machine.memory import Buffer, Operand
from emulator.machine.profiles import Space


class Shape:
    """The lengths of a tensor's axes, as a program states them."""

    __slots__ = ()
    sizes: tuple[int, ...] = ()


class ShapeInfo(Structure, Shape):
    """As C++ holds one: in arrays of a fixed length."""

    shape_dim: int = 0
    original_shape_dim: int = 0
    data_format: int = 0
    shape: Sequence[int] = ()
    original_shape: Sequence[int] = ()

    @property
    def sizes(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(self.shape[: self.shape_dim])


class Tensor:
    __slots__ = ("dtype", "operand", "size", "space")

    shape: tuple[int, ...] = ()
    original_shape: tuple[int, ...] = ()
    """Set by subclasses whose tensors were given them."""

    def __init__(self, buffer: Buffer, address: int, dtype: DType, size: int | None = None) -> None:
        self.operand: Operand = (buffer, address)
        self.space: Space = buffer.memory.space
        self.dtype = dtype
        self.size = (buffer.end - address) // dtype.size if size is None else size
        """In elements."""

    @property
    def buffer(self) -> Buffer:
        return self.operand[0]

    @property
    def address(self) -> int:
        return self.operand[1]

    def at(self, elements: int = 0, dtype: DType | None = None) -> Tensor:
        """A view from an element on, optionally as another type."""
        length = (self.size - elements) * self.dtype.size
        address = self.address + elements * self.dtype.size
        dtype = dtype or self.dtype
        return Tensor(self.buffer, address, dtype, length // dtype.size)

    def describe(self) -> TensorValue:
        buffer, address = self.operand
        count = max(self.size, 0)
        dtype = self.dtype.numpy.name if self.dtype.name in NARROW_TYPES else self.dtype.name
        return TensorValue(buffer.memory.id, address, dtype, count, self.shape)
