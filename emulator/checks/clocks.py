"""Vector clocks. Time is the tick of issue, which rises along every pipe.

A clock is a list that is never changed once shared. For each pipe of its own task it holds the
tick up to which that pipe's instructions are known to have finished. Its last item holds the same
for other tasks, in a mapping that many clocks share, so that 64 cores cost no more than one.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from emulator.machine.instruction import Instruction, Task
from emulator.machine.profiles import Pipe

Clock = list[Any]


Stamps = tuple[int, ...]


class Remote(dict[int, Any]):
    """Stamps by task id, as a tree of three levels that shares its unchanged branches: when each
    of many blocks learns of all before it, none needs a copy of the whole.

    Hashed by identity: after a barrier, every core merges the same two.
    """

    __hash__ = object.__hash__  # type: ignore[assignment]

    def stamps_of(self, task: Task) -> Stamps:
        top, middle = self.get(task.id >> 10, NOTHING), task.id >> 5
        stamps: Stamps = top.get(middle, NOTHING).get(task.id, _UNKNOWN)
        return stamps

    def put(self, task: Task, stamps: Stamps) -> None:
        """Only while nothing shares it."""
        top = self.setdefault(task.id >> 10, Remote())
        top.setdefault(task.id >> 5, Remote())[task.id] = stamps


REMOTE = len(Pipe)
NOTHING = Remote()
_UNKNOWN: Stamps = (0,) * REMOTE
START: Clock = [*_UNKNOWN, NOTHING]


def join(a: Clock, b: Clock) -> Clock:
    # Unrolled, since this runs for every wait and lock.
    a0, a1, a2, a3, a4, a5, a6, ours = a
    b0, b1, b2, b3, b4, b5, b6, theirs = b
    return [
        a0 if a0 > b0 else b0,
        a1 if a1 > b1 else b1,
        a2 if a2 > b2 else b2,
        a3 if a3 > b3 else b3,
        a4 if a4 > b4 else b4,
        a5 if a5 > b5 else b5,
        a6 if a6 > b6 else b6,
        ours if ours is theirs else merge(ours, theirs),
    ]


def merge(a: Remote, b: Remote) -> Remote:
    """Returns one of the two if it already knows all, so that later merges end at once."""
    if a is b or not b:
        return a
    if not a:
        return b
    return _merged(a, b)


@lru_cache(maxsize=64)
def _merged(a: Remote, b: Remote) -> Remote:
    merged, b_knows_all, a_knows_all = Remote(b), True, b.keys() <= a.keys()
    for key, ours in a.items():
        theirs = b.get(key)
        if ours is theirs:
            continue
        if theirs is None:
            both = ours
        elif type(ours) is Remote:
            both = _merged(ours, theirs)
        else:
            both = tuple(map(max, ours, theirs))
        merged[key] = both
        b_knows_all = b_knows_all and both == theirs
        a_knows_all = a_knows_all and both == ours
    return b if b_knows_all else a if a_knows_all else merged


def exported(releases: Iterable[tuple[Task, Clock]]) -> Remote:
    """What some tasks knew, in the form that any other task can take up."""
    inherited: dict[int, Remote] = {}
    own = Remote()
    for task, clock in releases:
        inherited[id(clock[REMOTE])] = clock[REMOTE]
        if any(stamps := tuple(clock[:REMOTE])):
            own.put(task, tuple(map(max, stamps, own.stamps_of(task))))
    for remote in inherited.values():
        own = merge(remote, own)
    return own


def imported(clock: Clock, task: Task, remote: Remote) -> Clock:
    return join(clock, [*remote.stamps_of(task), remote])


def knows(later: Instruction, task: Task, pipe: Pipe, tick: int) -> bool:
    """Whether `later` began after all that a task issued to a pipe up to a tick had finished."""
    clock = later.clock
    stamps = clock if task is later.task else clock[REMOTE].stamps_of(task)
    return bool(stamps[pipe] >= tick)
