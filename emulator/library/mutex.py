"""Mutex ids, and locking by id."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from emulator.isa.sync import MUTEX_IDS, Lock, MutexOperation, Unlock
from emulator.library.enums import PIPES, pipe_name
from emulator.library.kernel import Kernel
from emulator.library.refusals import Refusal
from emulator.machine.findings import FindingSite
from emulator.machine.profiles import Pipe

USER_IDS = 28

lock_of = cache(Lock)
unlock_of = cache(Unlock)


class MutexMisuse(Refusal):
    code = "mutex-misuse"


class MutexIds:
    """The one bitmap that AllocMutexID and the queues draw on."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._owners: dict[int, tuple[str | None, FindingSite]] = {}
        """Per id: the queue that took it, if one did, and where it was taken."""
        self._hand_picked: dict[int, FindingSite] = {}
        self.usable: set[int] = set()
        """Ids that the user may lock with nothing more to check."""
        self._beside_pipe = self._has_given = False

    def take(self, queue: str | None = None) -> int:
        kernel, self._has_given = self._kernel, True
        number = next(n for n in range(len(self._owners) + 1) if n not in self._owners)
        if number >= USER_IDS:
            kernel.report(
                "queue-misuse" if queue else "mutex-misuse",
                f"all {USER_IDS} mutex ids are taken",
                help="release ids after use; every buffer of a queue takes one too",
            )
        if queue and number in self._hand_picked:
            self._collide(number, queue, self._hand_picked[number], kernel.here("takes it here"))
        self._owners[number] = queue, kernel.here(f"`{queue}` takes id {number} here")
        (self.usable.discard if queue else self._allow)(number)
        kernel.note("mutex", str(number), queue or kernel.call.site.target or "allocated")
        return number

    def release(self, number: int) -> None:
        if number not in self._owners or self._owners[number][0]:
            raise MutexMisuse(
                f"mutex id {number} is released but was not allocated",
                "release only ids that AllocMutexID gave, each once",
            )
        del self._owners[number]
        self.usable.discard(number)
        self._kernel.note("mutex", str(number), None)

    def clear(self, *, beside_pipe: bool) -> None:
        self._beside_pipe, self._has_given = beside_pipe, False
        for number in self._owners:
            self._kernel.note("mutex", str(number), None)
        self._owners.clear()
        self._hand_picked.clear()
        self.usable.clear()

    def check(self, number: int) -> None:
        kernel = self._kernel
        if not 0 <= number < MUTEX_IDS:
            raise MutexMisuse(f"there is no mutex id {number}", f"use 0 to {USER_IDS - 1}")
        if number >= USER_IDS and not kernel.call.site.raw:
            kernel.machine.findings.report(
                "reserved-id",
                f"mutex id {number} is reserved for the system",
                [kernel.here()],
                cause=number,
                help=f"use 0 to {USER_IDS - 1}, or allocate an id",
            )
        here = kernel.here("picked by hand here")
        self._hand_picked.setdefault(number, here)
        if number in self._owners:
            queue, taken = self._owners[number]
            self._collide(number, queue, here, taken)
        elif self._beside_pipe and number < USER_IDS:
            # The vendor's own templates pick ids beside a TPipe that has only plain buffers.
            kernel.report(
                "mutex-misuse",
                f"mutex id {number} is not allocated, so the kernel's TPipe may give it to a queue",
                help="beside a TPipe, get ids from AllocMutexID, and release them last",
                severity="error" if self._has_given else "note",
            )
        self._allow(number)

    def _allow(self, number: int) -> None:
        self.usable.add(number)
        self._kernel.machine.watch_mutexes()

    def _collide(self, number: int, queue: str | None, *sites: FindingSite) -> None:
        self._kernel.machine.findings.report(
            "mutex-misuse",
            f"mutex id {number} is picked by hand, but `{queue}` uses it too",
            sites,
            help="beside a TPipe, get ids from AllocMutexID",
        )


def _issuing(operation_of: Callable[[Pipe, int, bool], MutexOperation]) -> Callable[..., None]:
    def issue(kernel: Kernel, pipe: int, id: int, mode: int = 0) -> None:
        if (on := PIPES.get(pipe)) is None:
            raise MutexMisuse(f"a mutex cannot be used on {pipe_name(pipe)}", "name a single pipe")
        ids = kernel.part(MutexIds)
        if id not in ids.usable:
            ids.check(id)
        if on in kernel.core.pipes:
            kernel.issue(operation_of(on, id, not mode))

    return issue


lock, unlock = _issuing(lock_of), _issuing(unlock_of)


def alloc_mutex_id(kernel: Kernel) -> int:
    return kernel.part(MutexIds).take()


def release_mutex_id(kernel: Kernel, id: int) -> None:
    kernel.part(MutexIds).release(id)
