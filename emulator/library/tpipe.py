"""TPipe, TBuf and TBufPool: who gives queues and scratch buffers their memory."""

from __future__ import annotations

from emulator.library.allocators import Arena, local_mem_allocator
from emulator.library.enums import space_of
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.mutex import MutexIds
from emulator.library.queues import Events, Pair, Queue, QueueMisuse
from emulator.library.refusals import BadArgument
from emulator.library.state import initialise
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Pipe, Space

MAX_BUFFERS = 64


class Scratch:
    """TBuf: storage with no synchronisation."""

    def __init__(self, kernel: Kernel, position: int) -> None:
        self.name = kernel.call.site.target or f"the TBuf from {kernel.call.site.place}"
        self.position = position
        self._kernel = kernel
        self.buffer: Buffer | None = None

    def get(self) -> Buffer:
        if self.buffer is None:
            self._kernel.stop(
                "queue-misuse", f"`{self.name}` has no buffer", help="call InitBuffer first"
            )
        return self.buffer


class Provider:
    """What TPipe and TBufPool share."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._arenas: dict[Space, Arena] = {}
        self._queues: list[Queue] = []
        self._buffers = 0

    def arena(self, space: Space) -> Arena:
        if space not in self._arenas:
            raise QueueMisuse("this pool has no memory there", "call InitBufPool first")
        return self._arenas[space]

    def _take(self, position: int, length: int, name: str) -> Buffer:
        self._buffers += 1
        if self._buffers > MAX_BUFFERS:
            self._kernel.report("queue-misuse", f"a TPipe has at most {MAX_BUFFERS} buffers")
        return self.arena(space_of(position)).take(length, name)

    def init_queue(self, queue: Queue, count: int, length: int) -> None:
        if not 0 < count <= 255:
            raise BadArgument(f"a queue cannot have {count} buffers")
        names = [f"{queue.name}[{index}]" for index in range(count)]
        queue.provide([self._take(queue.position, length, name) for name in names])
        self._queues.append(queue)

    def init_scratch(self, scratch: Scratch, length: int) -> None:
        scratch.buffer = self._take(scratch.position, length, scratch.name)

    def init_pool(self, pool: Pool, length: int, shared: Pool | None = None) -> None:
        space = space_of(pool.position)
        start = shared.arena(space).start if shared else self.arena(space).take(length).start
        pool._arenas[space] = Arena(self._kernel, space, start, start + length)

    def _release_all(self) -> None:
        """Await every pending free event, and take the memory back."""
        for queue in self._queues:
            queue.free_all_events()
        self._queues.clear()
        self._buffers = 0
        for arena in self._arenas.values():
            arena.next = arena.start


class Pool(Provider):
    def __init__(self, kernel: Kernel, position: int) -> None:
        super().__init__(kernel)
        self.position = position

    def reset(self) -> None:
        self._release_all()
        self._kernel.issue(BARRIER_ALL)


class TPipe(Provider):
    """A kernel has one: get it with `kernel.part(TPipe)`, and `init` it where one is declared."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.events = kernel.part(Events)
        self._primed: list[tuple[Pair, int]] = []
        self._is_open = False
        kernel.at_exit.append(self.destroy)

    def arena(self, space: Space) -> Arena:
        if space not in self._arenas:
            self._arenas[space] = local_mem_allocator(self._kernel, space)
        return self._arenas[space]

    def init(self) -> None:
        self.destroy()
        self._is_open = True
        initialise(self._kernel, whole_soc=True)
        self._kernel.part(MutexIds).clear()
        if self._kernel.is_cube:
            self._primed = [self.events.signal((Pipe.M, Pipe.MTE1)) for _ in range(3)]

    def destroy(self) -> None:
        if not self._is_open and not self._queues:
            return
        self._is_open = False
        self._release_all()
        while self._primed:
            self.events.consume(self._primed.pop())
        self.events.taken.clear()
        self.events.slots.clear()
        self._kernel.part(MutexIds).clear()
        self._kernel.issue(BARRIER_ALL)

    def reset(self) -> None:
        self.init()
