"""TPipe, TBuf and TBufPool: who gives queues and scratch buffers their memory."""

from __future__ import annotations

from emulator.isa.sync import AUTO_FLAG
from emulator.library.allocators import Arena, local_mem_allocator
from emulator.library.enums import space_of
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.mutex import MutexIds
from emulator.library.queues import Events, Pair, Queue, QueueMisuse, pass_mutex
from emulator.library.refusals import BadArgument
from emulator.library.state import initialise
from emulator.library.sync import barrier_of, order
from emulator.machine.memory import Buffer
from emulator.machine.profiles import DAV_3510, Pipe, Space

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
        queue.provide([self._take(queue.position, length, name) for name in names], self.mutex_for)
        self._queues.append(queue)
        queue.rejoins = None

    def mutex_for(self, name: str) -> int:
        return self._kernel.part(MutexIds).take(name)

    def init_scratch(self, scratch: Scratch, length: int) -> None:
        scratch.buffer = self._take(scratch.position, length, scratch.name)

    def init_pool(self, pool: Pool, length: int, shared: Pool | None = None) -> None:
        space = space_of(pool.position)
        start = shared.arena(space).start if shared else self.arena(space).take(length).start
        pool.place(Arena(self._kernel, space, start, start + length), shared or self)

    def await_free_events(self) -> None:
        for queue in self._queues:
            queue.free_all_events()
            queue.rejoins = self._queues
        self._queues.clear()

    def _release_all(self) -> None:
        """Take the memory back. Queues keep their buffers, and may go on using them."""
        self.await_free_events()
        self._buffers = 0
        for arena in self._arenas.values():
            arena.next = arena.start


class Pool(Provider):
    def __init__(self, kernel: Kernel, position: int) -> None:
        super().__init__(kernel)
        self.position = position
        self._mutexes: list[int] = []
        """Pools that share memory share these too, and hand them out in the same order."""
        self._first_mutex = self._next_mutex = 0
        self._lost_start = 0
        """Where it began, before a reset moved it to address 0."""
        kernel.at_exit.append(self.await_free_events)

    def place(self, arena: Arena, within: Provider) -> None:
        self._arenas[arena.space], self._lost_start = arena, 0
        if isinstance(within, Pool):
            self._mutexes = within._mutexes
            self._first_mutex = self._next_mutex = within._next_mutex

    def mutex_for(self, name: str) -> int:
        if self._next_mutex == len(self._mutexes):
            self._mutexes.append(super().mutex_for(name))
        self._next_mutex += 1
        return self._mutexes[self._next_mutex - 1]

    def _take(self, position: int, length: int, name: str) -> Buffer:
        if self._lost_start:
            self._kernel.follows_source(
                f"since its Reset, this pool starts at address 0 and not at {self._lost_start:#x}: "
                "call InitBufPool again to place it"
            )
        return super()._take(position, length, name)

    def reset(self) -> None:
        """No barrier for all pipes: work on the old buffers may still be under way."""
        kernel = self._kernel
        self._release_all()
        self._next_mutex = self._first_mutex
        if kernel.profile is not DAV_3510:
            for space, old in self._arenas.items():
                self._lost_start = self._lost_start or old.start
                self._arenas[space] = Arena(kernel, space, 0, old.end - old.start)
        elif not kernel.is_cube:
            for pipe in (Pipe.MTE2, Pipe.MTE3, Pipe.V):
                kernel.issue(barrier_of(pipe))
        elif space_of(self.position) is not Space.UB:
            order(kernel, Pipe.MTE1, Pipe.MTE2, AUTO_FLAG)


class TPipe(Provider):
    """A kernel has one: get it with `kernel.part(TPipe)`, and `init` it where one is declared."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.events = kernel.part(Events)
        self._primed: list[tuple[Pair, int]] = []
        self.is_open = False
        kernel.at_exit.append(self.destroy)

    def arena(self, space: Space) -> Arena:
        if space not in self._arenas:
            self._arenas[space] = local_mem_allocator(self._kernel, space)
        return self._arenas[space]

    def init(self) -> None:
        self.destroy()
        self.is_open = True
        initialise(self._kernel, whole_soc=True)
        self._kernel.part(MutexIds).clear(beside_pipe=True)
        if self._kernel.is_cube:
            self._primed = [self.events.signal((Pipe.M, Pipe.MTE1)) for _ in range(3)]

    def destroy(self) -> None:
        if not self.is_open and not self._queues:
            return
        self.is_open = False
        self._release_all()
        while self._primed:
            self.events.consume(self._primed.pop())
        self.events.taken.clear()
        self.events.slots.clear()
        self._kernel.part(MutexIds).clear(beside_pipe=False)
        self._kernel.issue(BARRIER_ALL)

    def reset(self) -> None:
        """Unlike `destroy`, this has no barrier for all pipes."""
        kernel = self._kernel
        self._release_all()
        if kernel.profile is DAV_3510 and not kernel.is_cube:
            pass_mutex(kernel, 0, Pipe.V, blocking=False)
            pass_mutex(kernel, 0, Pipe.MTE3, blocking=True)
            kernel.issue(barrier_of(Pipe.MTE2))
            kernel.issue(barrier_of(Pipe.MTE3))
        initialise(kernel, whole_soc=True)
        self.events.taken.clear()
        for pair, number in self._primed:
            self.events.taken[pair] |= 1 << number
        kernel.part(MutexIds).clear(beside_pipe=True)
