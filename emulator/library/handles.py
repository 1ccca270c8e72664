"""Queues, buffers, allocators and arrays, for a program that holds them by number."""

from __future__ import annotations

from typing import Any

from emulator.library.allocators import Arena, StaticArrays
from emulator.library.enums import TPosition, space_of, space_on
from emulator.library.kernel import Kernel
from emulator.library.mutex import MutexIds
from emulator.library.queues import Pair, Queue, pipes_between, positions_of
from emulator.library.tensor import Tensor
from emulator.library.tpipe import Pool, Scratch, TPipe
from emulator.library.whole_tensors import free_ub
from emulator.machine.dtypes import UINT8, DType
from emulator.machine.memory import Buffer, Memory
from emulator.machine.profiles import ALIGNMENT, Space


class Handles:
    """What one core's C++ objects refer to, beyond the library's own state."""

    def __init__(self, kernel: Kernel) -> None:
        self.objects: list[Any] = [None]
        """The library's objects, by the number in an `ascdbg::Handle`."""
        self.dynamic_bytes = 0
        """The launch's size for an `extern` array."""
        self.buffers: dict[object, Buffer] = {}
        self.tags: dict[tuple[Memory, int], int] = {}
        self.placed: dict[Queue, list[Buffer]] = {}
        self.tops: dict[Space, int] = {}


class Placed(Tensor):
    """A result that is to remember its position."""

    position: int


def _over(
    buffer: Buffer, dtype: DType, position: int, size: int | None = None, offset: int = 0
) -> Placed:
    """`size` counts elements, of which a byte may hold two."""
    units = None if size is None else dtype.bytes_of(size) // dtype.size
    tensor = Placed(buffer, buffer.start + offset, dtype, units)
    tensor.position = position
    return tensor


def tensor_at(kernel: Kernel, position: int, address: int, size: int, dtype: DType) -> Tensor:
    space, buffers = space_on(kernel.profile, position), kernel.part(Handles).buffers
    key = kernel.call.site, address, size
    if key not in buffers:
        length = dtype.bytes_of(size) or kernel.usable(space) - address
        buffers[key] = kernel.buffer(space, address, length)
    return _over(buffers[key], dtype, position, size)


def declare_array(kernel: Kernel, space: int, length: int, name: str) -> Tensor:
    memory, own = Space(space), kernel.part(Handles)
    key = (kernel.call.site.written_at, name, length) if length else "extern"
    if key not in own.buffers:
        length = length or own.dynamic_bytes or kernel.usable(memory) // 2
        if len(own.objects) > 1:  # Allocators have started where the earlier arrays ended.
            top = own.tops.get(memory, kernel.usable(memory))
            own.tops[memory] = (top - length) // ALIGNMENT[memory] * ALIGNMENT[memory]
            own.buffers[key] = kernel.buffer(memory, own.tops[memory], length, name)
        else:
            own.buffers[key] = kernel.part(StaticArrays).declare(key, memory, length, name)
    return Tensor(own.buffers[key], own.buffers[key].start, UINT8)


def new_queue(kernel: Kernel, source: int, destination: int, depth: int) -> Queue:
    ends = positions_of(source) if destination == TPosition.MAX else (source, destination)
    return Queue(kernel, *ends, depth)


def _queue(kernel: Kernel, queue: Queue | None) -> Queue:
    if queue is None:
        kernel.stop("queue-misuse", "this queue has no buffers", help="call InitBuffer first")
    return queue


def _pair(source: int, destination: int) -> Pair | None:
    return None if source == TPosition.MAX else pipes_between(source, destination)


def allocate(kernel: Kernel, queue: Queue, dtype: DType) -> Tensor:
    return _over(_queue(kernel, queue).allocate(), dtype, queue.position)


def enqueue(kernel: Kernel, queue: Queue, tensor: Tensor, source: int, destination: int) -> None:
    _queue(kernel, queue).enqueue(tensor.buffer, _pair(source, destination))


def dequeue(kernel: Kernel, queue: Queue, source: int, destination: int, dtype: DType) -> Tensor:
    return _over(_queue(kernel, queue).dequeue(_pair(source, destination)), dtype, queue.position)


def dequeue_in_place(kernel: Kernel, queue: Queue, tensor: Tensor) -> None:
    _queue(kernel, queue).dequeue_in_place(tensor.buffer)


def free(kernel: Kernel, queue: Queue, tensor: Tensor) -> None:
    _queue(kernel, queue).free(tensor.buffer)


def place(kernel: Kernel, queue: Queue, index: int, count: int, address: int, length: int) -> None:
    placed = kernel.part(Handles).placed
    buffer = kernel.buffer(space_of(queue.position), address, length, f"{queue.name}[{index}]")
    placed[queue] = [*placed.get(queue, [])[:index], buffer]
    if len(placed[queue]) == count:
        queue.provide(placed[queue], kernel.part(MutexIds).take)
        kernel.at_exit.append(queue.free_all_events)


def place_scratch(kernel: Kernel, scratch: Scratch, address: int, length: int) -> None:
    scratch.buffer = kernel.buffer(space_of(scratch.position), address, length, scratch.name)


def get(
    kernel: Kernel, scratch: Scratch | None, dtype: DType, size: int | None = None, offset: int = 0
) -> Tensor:
    if scratch is None:
        kernel.stop("queue-misuse", "this TBuf has no buffer", help="call InitBuffer first")
    return _over(scratch.get(), dtype, scratch.position, size, offset)


def init_queue(
    kernel: Kernel, pool: Pool | None, queue: Queue, count: int, length: int, shared: bool
) -> None:
    """Vector cores have one L1 between them, so each has its own part of a TSCM."""
    provider = pool or kernel.part(TPipe)
    if queue.position != TPosition.TSCM or shared or kernel.is_cube:
        provider.init_queue(queue, count, length)
        return
    for sub_block in range(kernel.launch.vectors):
        if sub_block == kernel.task.sub_block:
            provider.init_queue(queue, count, length)
        else:
            for _ in range(count):
                provider.arena(Space.L1).take(length)


def init_scratch(kernel: Kernel, pool: Pool | None, scratch: Scratch, length: int) -> None:
    (pool or kernel.part(TPipe)).init_scratch(scratch, length)


def init_pool(
    kernel: Kernel, parent: Pool | None, pool: Pool, length: int, shared: Pool | None
) -> int:
    (parent or kernel.part(TPipe)).init_pool(pool, length, shared)
    return pool.arena(space_of(pool.position)).start


def take_from(kernel: Kernel, arena: Arena, position: int, size: int, dtype: DType) -> Tensor:
    buffer = arena.take(dtype.bytes_of(size), grid=ALIGNMENT[arena.space])
    return _over(buffer, dtype, 0 if position == TPosition.MAX else position, size)


def stack_buffer(kernel: Kernel, dtype: DType) -> Tensor:
    return _over(kernel.buffer(Space.UB, *free_ub(kernel)), dtype, TPosition.VECCALC)


def set_tag(kernel: Kernel, tensor: Tensor, tag: int) -> None:
    kernel.part(Handles).tags[tensor.buffer.memory, tensor.buffer.start] = tag


def get_tag(kernel: Kernel, tensor: Tensor) -> int:
    return kernel.part(Handles).tags.get((tensor.buffer.memory, tensor.buffer.start), 0)
