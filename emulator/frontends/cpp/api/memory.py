"""TPipe, queues, allocators and declared arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.cpp.values import Placed, Scope
from emulator.library.allocators import Arena, StaticArrays, local_mem_allocator
from emulator.library.enums import EVENT_PIPES, TPosition, space_of
from emulator.library.kernel import Kernel
from emulator.library.queues import Pair, Queue, pipes_between, positions_of
from emulator.library.tensor import Tensor
from emulator.library.tpipe import Pool, Provider, Scratch, TPipe
from emulator.library.whole_tensors import free_ub
from emulator.machine.dtypes import UINT8, DType
from emulator.machine.memory import Buffer, Memory
from emulator.machine.profiles import ALIGNMENT, Space


class Declarations:
    """What one core's C++ objects refer to, beyond the library's own state."""

    def __init__(self, kernel: Kernel) -> None:
        self.buffers: dict[object, Buffer] = {}
        self.tags: dict[tuple[Memory, int], int] = {}
        self.placed: dict[Queue, list[Buffer]] = {}
        self.tops: dict[Space, int] = {}


def _over(
    buffer: Buffer, dtype: DType, position: int, size: int | None = None, offset: int = 0
) -> Placed:
    tensor = Placed(buffer, buffer.start + offset, dtype, size)
    tensor.position = position
    return tensor


def _tensor_at(
    kernel: Kernel, position: int, address: int, size: int, *, dtype: DType, bits: int
) -> Tensor:
    space, buffers = space_of(position), kernel.part(Declarations).buffers
    key = kernel.call.site, address, size
    if key not in buffers:
        length = size * bits // 8 or kernel.profile.usable(space) - address
        buffers[key] = kernel.buffer(space, address, length)
    return _over(buffers[key], dtype, position, size * bits // 8 // dtype.size)


def _declare_array(
    kernel: Kernel, space: int, length: int, _: int, *, core_scope: Scope, payload: bytes
) -> Tensor:
    memory, own, name = Space(space), kernel.part(Declarations), payload.decode(errors="replace")
    key = (kernel.call.site, name) if length else "extern"
    if key not in own.buffers:
        length = length or core_scope.dynamic_bytes or kernel.profile.usable(memory) // 2
        if len(core_scope.objects) > 1:  # Allocators have started where the earlier arrays ended.
            top = own.tops.get(memory, kernel.profile.usable(memory))
            own.tops[memory] = (top - length) // ALIGNMENT[memory] * ALIGNMENT[memory]
            own.buffers[key] = kernel.buffer(memory, own.tops[memory], length, name)
        else:
            own.buffers[key] = kernel.part(StaticArrays).declare(key, memory, length, name)
    return Tensor(own.buffers[key], own.buffers[key].start, UINT8)


def _new_queue(kernel: Kernel, source: int, destination: int, queue_depth: int) -> Queue:
    ends = positions_of(source) if destination == TPosition.MAX else (source, destination)
    return Queue(kernel, *ends, queue_depth)


def _queue(kernel: Kernel, queue: Queue | None) -> Queue:
    if queue is None:
        kernel.stop("queue-misuse", "this queue has no buffers", help="call InitBuffer first")
    return queue


def _pair(source: int, destination: int) -> Pair | None:
    return None if source == TPosition.MAX else pipes_between(source, destination)


def _allocate(kernel: Kernel, queue: Queue, *, dtype: DType) -> Tensor:
    return _over(_queue(kernel, queue).allocate(), dtype, queue.position)


def _enqueue(kernel: Kernel, queue: Queue, tensor: Tensor, source: int, destination: int) -> None:
    _queue(kernel, queue).enqueue(tensor.buffer, _pair(source, destination))


def _dequeue(kernel: Kernel, queue: Queue, source: int, destination: int, dtype: DType) -> Tensor:
    return _over(_queue(kernel, queue).dequeue(_pair(source, destination)), dtype, queue.position)


def _place_in_queue(
    kernel: Kernel, queue: Queue, index: int, count: int, address: int, length: int
) -> None:
    placed = kernel.part(Declarations).placed
    buffer = kernel.buffer(space_of(queue.position), address, length, f"{queue.name}[{index}]")
    placed[queue] = [*placed.get(queue, [])[:index], buffer]
    if len(placed[queue]) == count:
        queue.provide(placed[queue])
        kernel.at_exit.append(queue.free_all_events)


def _place_scratch(kernel: Kernel, scratch: Scratch, address: int, length: int) -> None:
    scratch.buffer = kernel.buffer(space_of(scratch.position), address, length, scratch.name)


def _get(
    kernel: Kernel,
    scratch: Scratch | None,
    size: int | None = None,
    offset: int = 0,
    *,
    dtype: DType,
) -> Tensor:
    if scratch is None:
        kernel.stop("queue-misuse", "this TBuf has no buffer", help="call InitBuffer first")
    return _over(scratch.get(), dtype, scratch.position, size, offset)


def _provider(kernel: Kernel, pool: Pool | None) -> Provider:
    return pool or kernel.part(TPipe)


def _init_pool(
    kernel: Kernel, parent: Pool | None, pool: Pool, length: int, shared: Pool | None
) -> int:
    _provider(kernel, parent).init_pool(pool, length, shared)
    return pool.arena(space_of(pool.position)).start


def _alloc(kernel: Kernel, arena: Arena, size: int, *, pos: int, dtype: DType, bits: int) -> Tensor:
    buffer = arena.take(size * bits // 8, grid=ALIGNMENT[arena.space])
    return _over(buffer, dtype, 0 if pos == TPosition.MAX else pos, size * bits // 8 // dtype.size)


def _stack_buffer(kernel: Kernel, *, dtype: DType) -> Tensor:
    return _over(kernel.buffer(Space.UB, *free_ub(kernel)), dtype, TPosition.VECCALC)


def _tag_key(tensor: Tensor) -> tuple[Memory, int]:
    return tensor.buffer.memory, tensor.buffer.start


def _set_tag(kernel: Kernel, tensor: Tensor, tag: int) -> None:
    kernel.part(Declarations).tags[_tag_key(tensor)] = tag


CALLS: dict[str, Callable[..., Any]] = {
    "DeclareArray": _declare_array,
    "StackBuffer_": _stack_buffer,
    "LocalTensor.At": _tensor_at,
    "LocalTensor.SetUserTag": _set_tag,
    "LocalTensor.GetUserTag": lambda kernel, tensor: kernel.part(Declarations).tags.get(
        _tag_key(tensor), 0
    ),
    "LocalMemAllocator.New": lambda kernel, space: local_mem_allocator(kernel, Space(space)),
    "LocalMemAllocator.Alloc": _alloc,
    "LocalMemAllocator.GetCurAddr": lambda kernel, arena: arena.next,
    "TQueBind.New": _new_queue,
    "TQueBind.AllocTensor": _allocate,
    "TQueBind.Put": _enqueue,
    "TQueBind.DeQue": _dequeue,
    "TQueBind.FreeTensor": lambda kernel, queue, tensor: _queue(kernel, queue).free(tensor.buffer),
    "TQueBind.GetTensorCountInQue": lambda kernel, queue: len(queue.fifo) if queue else 0,
    "TQueBind.HasIdleBuffer": lambda kernel, queue: bool(queue and queue.has_idle_buffer()),
    "TQueBind.FreeAllEvent": lambda kernel, queue: queue and queue.free_all_events(),
    "TQueBind.Place": _place_in_queue,
    "TBuf.New": lambda kernel, position: Scratch(kernel, position),
    "TBuf.Get": _get,
    "TBuf.GetWithOffset": _get,
    "TBuf.Place": _place_scratch,
    "BufferProvider_.NewPool": Pool,
    "BufferProvider_.InitPool": _init_pool,
    "BufferProvider_.InitQueue": lambda kernel, pool, *rest: _provider(kernel, pool).init_queue(
        *rest
    ),
    "BufferProvider_.InitScratch": lambda kernel, pool, *rest: _provider(kernel, pool).init_scratch(
        *rest
    ),
    "BufferProvider_.Reset": lambda kernel, pool: (pool or kernel.part(TPipe)).reset(),
    "TPipe.Init": lambda kernel, _: kernel.part(TPipe).init(),
    "TPipe.Destroy": lambda kernel, _: kernel.part(TPipe).destroy(),
    "TPipe.AllocEventID": lambda kernel, _, event: kernel.part(TPipe).events.take(
        EVENT_PIPES[event]
    ),
    "TPipe.FetchEventID": lambda kernel, _, event: kernel.part(TPipe).events.lowest_free(
        EVENT_PIPES[event]
    ),
    "TPipe.ReleaseEventID": lambda kernel, _, id, event: kernel.part(TPipe).events.release(
        EVENT_PIPES[event], id
    ),
}
