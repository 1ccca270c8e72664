"""Pointers and tensors as a pyasc kernel sees them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.calls import api, as_read, unsupported
from emulator.frontends.pyasc.scalars import Scalar, plain
from emulator.frontends.pyasc.tracing import note_mutation
from emulator.library import given_sizes, scalar
from emulator.library.enums import TPosition, position_of, space_on
from emulator.library.kernel import Kernel
from emulator.library.tensor import Shape, Tensor
from emulator.library.vector.rearrange import Pointee
from emulator.machine.dtypes import INT32, UINT32, UINT64, DType
from emulator.machine.memory import Buffer

_blank = object.__new__


def load(kernel: Kernel, tensor: Tensor, index: int) -> Scalar:
    return as_read(kernel, scalar.load(kernel, tensor, index), tensor.dtype)


def store(kernel: Kernel, tensor: Tensor, index: int, value: float) -> None:
    scalar.store(kernel, tensor, index, value)


class GlobalAddress(Tensor):
    """A pointer. Indexing it is a scalar access."""

    __slots__ = ()

    def __add__(self, elements: Any) -> GlobalAddress:
        buffer, address = self.operand
        return GlobalAddress(buffer, address + elements.__index__() * self.dtype.size, self.dtype)

    __radd__ = __add__

    def __sub__(self, elements: Any) -> GlobalAddress:
        return self.__add__(-elements)

    def reinterpret_cast(self, dtype: DType) -> GlobalAddress:
        return GlobalAddress(*self.operand, dtype)

    __getitem__ = api(load, "load", raw=True)
    __setitem__ = api(store, "store", raw=True)
    __iter__ = None


class ShapeInfo(Shape):
    def __init__(self, shape: Any = (), original_shape: Any = None, data_format: int = 0) -> None:
        self.sizes = tuple(map(int, shape))
        self.original_sizes = self.sizes if original_shape is None else (*map(int, original_shape),)
        self.data_format = data_format

    def shape(self, dim: Any) -> Scalar:
        return Scalar(self.sizes[dim], INT32)

    def original_shape(self, dim: Any) -> Scalar:
        return Scalar(self.original_sizes[dim], INT32)


def get_shape_size(shape_info: ShapeInfo) -> Scalar:
    return Scalar(prod(shape_info.sizes), INT32)


class BaseTensor(Tensor):
    shape_info = ShapeInfo()
    ensure_shape = unsupported("ensure_shape")

    def __getitem__(self, start: Any) -> Any:
        """`t[i]` and `t[i:]` are both a view from element i."""
        if type(start) is slice:
            if start.stop is not None or start.step is not None:
                raise TypeError("a tensor slice takes only a start, as in `t[i:]`")
            start = start.start
        elements = start.value if type(start) is Scalar else 0 if start is None else int(start)
        view = _blank(type(self))
        buffer, address = self.operand
        view.dtype = dtype = self.dtype
        view.operand = buffer, address + elements * dtype.size
        view.space = self.space
        view.size = self.size - elements
        return view

    __iter__ = None

    def point_at(self, buffer: Buffer, address: int, dtype: DType, size: int | None = None) -> None:
        Tensor.__init__(self, buffer, address, dtype, size)
        note_mutation()

    def get_size(self) -> Scalar:
        return Scalar(self.size, UINT32)

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        self.shape_info, self.shape = shape_info, shape_info.sizes
        self.original_shape = shape_info.original_sizes
        note_mutation()

    def get_shape_info(self) -> ShapeInfo:
        return self.shape_info


@contextmanager
def unbound_tensors_explained() -> Iterator[None]:
    """A tensor that points nowhere lacks its slots, so the common case pays for no test."""
    try:
        yield
    except AttributeError as error:
        if not isinstance(error.obj, BaseTensor) or error.name not in Tensor.__slots__:
            raise
        is_global = isinstance(error.obj, GlobalTensor)
        remedy = "call `set_global_buffer` first" if is_global else "allocate it first"
        message = f"a {type(error.obj).__name__} here points nowhere: {remedy}"
        raise ValueError(message).with_traceback(error.__traceback__) from None


_size_never_given = api(given_sizes.never_given, "get_size")


class GlobalTensor(BaseTensor):
    is_sized = True

    def __init__(self) -> None:
        """It points nowhere until `set_global_buffer`."""

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: Any = None) -> None:
        if not isinstance(buffer, Tensor):
            raise TypeError(f"set_global_buffer takes a pointer, not {type(buffer).__name__}")
        self.point_at(*buffer.operand, buffer.dtype, plain(buffer_size))
        self.is_sized = buffer_size is not None

    def get_size(self) -> Scalar:
        if not self.is_sized:
            _size_never_given()
        return super().get_size()

    def get_phy_addr(self, offset: Any = 0) -> GlobalAddress:
        return GlobalAddress(*self.operand, self.dtype).__add__(offset)

    def set_l2_cache_hint(self, mode: int = 0, rw_mode: int = 3) -> None:
        """L2 is coherent, so a hint changes no result."""

    get_value = api(lambda kernel, self, offset: load(kernel, self, offset), "get_value")
    set_value = api(
        lambda kernel, self, offset, value: store(kernel, self, offset, value), "set_value"
    )
    __call__ = get_value


def _declare(
    kernel: Kernel,
    self: LocalTensor,
    dtype: DType | None = None,
    pos: int | None = None,
    addr: int = 0,
    tile_size: int = 0,
) -> None:
    if dtype is None:
        return
    if pos is None and not addr and not tile_size:
        self.dtype = dtype
        return
    self.position = TPosition.VECIN if pos is None else pos
    space = space_on(kernel.profile, self.position)
    length = tile_size * dtype.size or kernel.usable(space) - addr
    Tensor.__init__(self, kernel.buffer(space, addr, length), addr, dtype, tile_size or None)


class LocalTensor(BaseTensor):
    position: int | None = None
    user_tag = 0

    __init__ = api(_declare, "LocalTensor")
    get_value = api(load, "get_value")
    set_value = api(store, "set_value")
    print = unsupported("print", "use `asc.dump_tensor`")
    to_file = unsupported("to_file", "use the debugger's `dump`")
    __call__ = get_value

    @staticmethod
    def over(buffer: Buffer, dtype: DType, position: int | None, size: int | None = None) -> Any:
        """A tensor at the start of a buffer."""
        tensor = object.__new__(LocalTensor)
        Tensor.__init__(tensor, buffer, buffer.start, dtype, size)
        tensor.position = position
        return tensor

    def reinterpret_cast(self, dtype: DType) -> LocalTensor:
        size = self.size * self.dtype.size // dtype.size
        view: LocalTensor = LocalTensor.over(self.buffer, dtype, self.position, size)
        view.operand = self.operand
        return view

    def get_phy_addr(self, offset: Any = 0) -> Scalar:
        current.kernel("get_phy_addr").part(Pointee).dtype = self.dtype
        return Scalar(self.address + int(offset) * self.dtype.size, UINT64)

    def get_length(self) -> Scalar:
        return Scalar(self.size * self.dtype.size, UINT32)

    def get_position(self) -> Scalar:
        return Scalar(int(self.position or position_of(self.space)), INT32)

    def set_size(self, size: Any = 0) -> None:
        self.point_at(*self.operand, self.dtype, int(size))

    def set_buffer_len(self, data_len: Any) -> None:
        self.set_size(int(data_len) // self.dtype.size)
        given_sizes.allow(current.kernel("set_buffer_len"), self, int(data_len))

    def set_addr_with_offset(self, src: LocalTensor, offset: Any) -> None:
        view = src.at(int(offset), getattr(self, "dtype", src.dtype))
        self.point_at(*view.operand, view.dtype, view.size)

    def get_user_tag(self) -> Scalar:
        return Scalar(self.user_tag, INT32)

    def set_user_tag(self, tag: Any = 0) -> None:
        self.user_tag = int(tag)
