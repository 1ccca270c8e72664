"""TPipe, its queues and buffers, and LocalMemAllocator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.calls import api
from emulator.frontends.pyasc.tensors import LocalTensor
from emulator.library import tpipe
from emulator.library.allocators import local_mem_allocator
from emulator.library.enums import EVENT_PIPES, Hardware, TPosition, space_of
from emulator.library.kernel import Kernel
from emulator.library.queues import Queue, pipes_between, positions_of
from emulator.machine.dtypes import INT32, UINT32, DType
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Space

_V_S = 22


def method(
    name: str | None = None, returns: DType | None = None
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`api` for a method written as `def f(self, kernel, ...)`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(kernel: Kernel, self: Any, *args: Any, **kwargs: Any) -> Any:
            return function(self, kernel, *args, **kwargs)

        return api(call, name or function.__name__, returns=returns)

    return decorate


def _tensor(buffer: Buffer, position: int, wanted: DType | LocalTensor) -> Any:
    """A new tensor of a type, or the given tensor pointed at the buffer."""
    if isinstance(wanted, DType):
        return LocalTensor.over(buffer, wanted, position)
    wanted.point_at(buffer, buffer.start, wanted.dtype)
    return None


class TQueBind:
    @method("TQueBind")
    def __init__(
        self, kernel: Kernel, src: int = 9, dst: int = 9, depth: int = 0, mask: int = 0
    ) -> None:
        self._queue = Queue(kernel, src, dst, depth)

    @method()
    def alloc_tensor(self, kernel: Kernel, dtype: Any = None, tensor: Any = None) -> Any:
        return _tensor(self._queue.allocate(), self._queue.position, dtype or tensor)

    @method()
    def enque(
        self, kernel: Kernel, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: int = 0
    ) -> None:
        pair = None if src_user_pos is None else pipes_between(src_user_pos, dst_user_pos)
        self._queue.enqueue(tensor.operand[0], pair)

    @method()
    def deque(
        self,
        kernel: Kernel,
        dtype: Any = None,
        src_user_pos: Any = None,
        dst_user_pos: int = 0,
        tensor: Any = None,
    ) -> Any:
        pair = None if src_user_pos is None else pipes_between(src_user_pos, dst_user_pos)
        return _tensor(self._queue.dequeue(pair), self._queue.position, dtype or tensor)

    @method()
    def free_tensor(self, kernel: Kernel, tensor: LocalTensor) -> None:
        self._queue.free(tensor.operand[0])

    @method()
    def free_all_event(self, kernel: Kernel) -> None:
        self._queue.free_all_events()

    @method(returns=INT32)
    def get_tensor_count_in_que(self, kernel: Kernel) -> int:
        return len(self._queue.fifo)

    def has_tensor_in_que(self) -> bool:
        return bool(self._queue.fifo)

    def vacant_in_que(self) -> bool:
        return len(self._queue.fifo) < self._queue.depth

    def has_idle_buffer(self) -> bool:
        return self._queue.has_idle_buffer()


class TQue(TQueBind):
    @method("TQue")
    def __init__(self, kernel: Kernel, pos: int = 9, depth: int = 1, mask: int = 0) -> None:
        self._queue = Queue(kernel, *positions_of(pos), depth)


class TBuf:
    @method("TBuf")
    def __init__(self, kernel: Kernel, pos: int = TPosition.VECCALC) -> None:
        self._scratch = tpipe.Scratch(kernel, pos)

    @method()
    def get(self, kernel: Kernel, dtype: DType, len: Any = None, shape: Any = None) -> Any:
        if isinstance(len, list | tuple):
            len, shape = None, len
        tensor = LocalTensor.over(self._scratch.get(), dtype, self._scratch.position, len)
        tensor.shape = tuple(shape or ())
        return tensor

    @method()
    def get_with_offset(self, kernel: Kernel, size: int, buf_offset: int, dtype: DType) -> Any:
        buffer = self._scratch.get()
        tensor = LocalTensor.over(buffer, dtype, self._scratch.position, size)
        tensor.operand = buffer, buffer.start + buf_offset
        return tensor

    # pyasc's TBuf inherits the queue's methods; on plain storage they synchronise nothing.
    alloc_tensor = get

    def free_tensor(self, tensor: LocalTensor) -> None:
        pass


class _Provider:
    _provider: tpipe.Provider

    @method()
    def init_buffer(
        self, kernel: Kernel, que: Any = None, num: int = 0, len: int = 0, buf: Any = None
    ) -> None:
        target = que or buf
        if isinstance(target, TBuf):
            self._provider.init_scratch(target._scratch, len or num)
        else:
            self._provider.init_queue(target._queue, num, len)

    @method()
    def init_buf_pool(
        self, kernel: Kernel, buf_pool: TBufPool, len: int = 0, share_buf: Any = None
    ) -> None:
        self._provider.init_pool(buf_pool._provider, len, share_buf and share_buf._provider)


class TBufPool(_Provider):
    _provider: tpipe.Pool

    @method("TBufPool")
    def __init__(self, kernel: Kernel, pos: int = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        self._provider = tpipe.Pool(kernel, pos)

    @method()
    def reset(self, kernel: Kernel) -> None:
        self._provider.reset()


class TPipe(_Provider):
    _provider: tpipe.TPipe

    @method("TPipe")
    def __init__(self, kernel: Kernel) -> None:
        self._provider = kernel.part(tpipe.TPipe)
        self._provider.init()

    @method()
    def init(self, kernel: Kernel) -> None:
        self._provider.init()

    @method()
    def reset(self, kernel: Kernel) -> None:
        self._provider.reset()

    @method()
    def destroy(self, kernel: Kernel) -> None:
        self._provider.destroy()

    @method(returns=INT32)
    def alloc_event_id(self, kernel: Kernel, event: int = _V_S) -> int:
        return self._provider.events.take(EVENT_PIPES[event])

    @method(returns=INT32)
    def fetch_event_id(self, kernel: Kernel, event: int = _V_S) -> int:
        return self._provider.events.lowest_free(EVENT_PIPES[event])

    @method()
    def release_event_id(self, kernel: Kernel, id: int, event: int = _V_S) -> None:
        self._provider.events.release(EVENT_PIPES[event], id)


def get_tpipe_ptr() -> TPipe:
    pipe = object.__new__(TPipe)
    pipe._provider = current.kernel("get_tpipe_ptr").part(tpipe.TPipe)
    return pipe


class LocalMemAllocator:
    @method("LocalMemAllocator")
    def __init__(self, kernel: Kernel, hard: int = Hardware.UB) -> None:
        self._arena = local_mem_allocator(kernel, Space(hard))

    @method()
    def alloc(self, kernel: Kernel, pos: int, data_type: DType, tile_size: int) -> Any:
        if space_of(pos) is not self._arena.space:
            memory = self._arena.space.name
            kernel.report("bad-argument", f"{TPosition(pos).name} is no position in {memory}")
        buffer = self._arena.take(tile_size * data_type.size)
        return LocalTensor.over(buffer, data_type, pos, tile_size)

    @method(returns=UINT32)
    def get_cur_addr(self, kernel: Kernel) -> int:
        return self._arena.next


_CLASSES = (LocalMemAllocator, TBuf, TBufPool, TPipe, TQue, TQueBind)
EXPORTS = {"asc": {kind.__name__: kind for kind in _CLASSES} | {"get_tpipe_ptr": get_tpipe_ptr}}
