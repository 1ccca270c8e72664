"""TPipe, its queues and buffers, and LocalMemAllocator."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from math import prod
from traceback import walk_stack
from typing import Any

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.calls import method, unsupported
from emulator.frontends.pyasc.tensors import LocalTensor
from emulator.frontends.pyasc.tracing import Unrolling
from emulator.library import tpipe
from emulator.library.allocators import local_mem_allocator
from emulator.library.enums import EVENT_PIPES, Hardware, TPosition, space_of
from emulator.library.kernel import Kernel
from emulator.library.queues import Queue, pipes_between, positions_of
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT32, UINT32, DType
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Space

_V_S = 22


def _tensor(buffer: Buffer, position: int, wanted: DType | LocalTensor) -> Any:
    """A new tensor of a type, or the given tensor pointed at the buffer."""
    if isinstance(wanted, DType):
        return LocalTensor.over(buffer, wanted, position)
    wanted.point_at(buffer, buffer.start, wanted.dtype)
    return None


class TQueBind:
    _latest: Buffer | None = None
    """What `deque` gives under `insert_sync`, which deletes the author's `enque` and `deque`."""

    init_buf_handle = unsupported("init_buf_handle")
    init_start_buf_handle = unsupported("init_start_buf_handle")

    @method("TQueBind")
    def __init__(
        self, kernel: Kernel, src: int = 9, dst: int = 9, depth: int = 0, mask: int = 0
    ) -> None:
        self._queue = Queue(kernel, src, dst, depth)

    @method()
    def alloc_tensor(self, kernel: Kernel, dtype: Any = None, tensor: Any = None) -> Any:
        self._latest = self._queue.allocate()
        return _tensor(self._latest, self._queue.position, dtype or tensor)

    @method()
    def enque(
        self, kernel: Kernel, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: int = 0
    ) -> None:
        pair = None if src_user_pos is None else pipes_between(src_user_pos, dst_user_pos)
        if not kernel.ignores_user_sync:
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
        if isinstance(given := dtype or tensor, LocalTensor) and not kernel.ignores_user_sync:
            return self._queue.dequeue_in_place(given.operand[0])
        buffer = (kernel.ignores_user_sync and self._latest) or self._queue.dequeue(pair)
        return _tensor(buffer, self._queue.position, dtype or tensor)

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


for _name in vars(TQueBind).keys() - vars(TBuf).keys() - {"_latest"}:
    setattr(TBuf, _name, unsupported(f"TBuf.{_name}", "use a TQue"))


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
    get_base_addr = unsupported("get_base_addr")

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


class AutoBuffers:
    """One buffer per place in the inlined and unrolled source, reused by every iteration."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._buffers: dict[object, Buffer] = {}

    def here(self, length: int) -> Buffer:
        kernel = self._kernel
        calls = [(id(frame.f_code), frame.f_lasti) for frame, _ in walk_stack(sys._getframe())]
        place = (*calls, *kernel.part(Unrolling).indices)
        known = self._buffers.get(place)
        if known is None or known.end - known.start < length:
            known = self._buffers[place] = kernel.part(tpipe.TPipe).arena(Space.UB).take(length)
        return known


class LocalTensorAuto(LocalTensor):
    @method("LocalTensorAuto")
    def __init__(self, kernel: Kernel, dtype: DType, shape: Any) -> None:
        self.shape = tuple(map(int, shape)) if isinstance(shape, Iterable) else (shape,)
        self.position, size = TPosition.VECCALC, prod(self.shape)
        buffer = kernel.part(AutoBuffers).here(size * dtype.size)
        Tensor.__init__(self, buffer, buffer.start, dtype, size)


_CLASSES = (LocalMemAllocator, LocalTensorAuto, TBuf, TBufPool, TPipe, TQue, TQueBind)
EXPORTS = {"asc": {kind.__name__: kind for kind in _CLASSES} | {"get_tpipe_ptr": get_tpipe_ptr}}
