"""What streams and events order. Every job runs at once; this says which could have overlapped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping

from msgspec import Struct, field

from emulator.machine.dtypes import UINT8
from emulator.machine.layout import MAX_ELEMENTS, Layout, packed
from emulator.machine.memory import Memory
from emulator.machine.sites import Site

NULL_STREAM = 0
"""The default stream of a C++ program."""

Counts = dict[Hashable, int]
"""For each stream, how many of its jobs have finished."""


class Job(Struct, eq=False):
    """A launch or a copy on a stream. With the number 0, something that the host does itself."""

    title: str
    site: Site
    stream: Hashable = None
    number: int = 0
    follows: Counts = field(default_factory=dict)
    """Besides all that the host has waited for."""
    homes: Mapping[Memory, Hashable] | None = None
    """If a launch works on copies: what outlasts each that counts. Otherwise all of GM does."""
    is_batch: bool = False
    """A launch that starts only when all its cores are free."""
    frees: bool = False
    """Its write stands for giving the memory back."""


class Touch(Struct):
    """Some bytes that a job reads or writes outside any kernel."""

    home: Hashable
    name: str
    address: int
    layout: Layout
    writes: bool


def spans(home: Hashable, name: str, address: int, count: int, writes: bool) -> Iterator[Touch]:
    """Consecutive bytes, in as many layouts as they need."""
    for done in range(0, count, MAX_ELEMENTS):
        yield Touch(
            home, name, address + done, packed(UINT8, min(count - done, MAX_ELEMENTS)), writes
        )


class Streams:
    def __init__(self) -> None:
        self._streams = defaultdict[Hashable, Counts](dict)
        self._events: dict[Hashable, Counts] = {}
        self._awaited: Counts = {}
        self.launching: Job | None = None
        """The running launch, if it is on a stream."""
        self.on_touch: list[Callable[[Job, Touch], None]] = []
        self.on_await: list[Callable[[], None]] = []
        self.on_forget: list[Callable[[Hashable], None]] = []
        self.are_several = False
        """Whether a Python program has made a stream. Until then, its jobs are not followed."""
        self.help_on_host = self.help_between = ""
        """How the program's language makes the host, or another stream, wait."""

    def enqueue(self, stream: Hashable, title: str, site: Site) -> Job:
        counts = self._streams[stream]
        counts[stream] = counts.get(stream, 0) + 1
        return Job(title, site, stream, counts[stream], counts.copy())

    def record(self, event: Hashable, stream: Hashable) -> None:
        self._events[event] = self._streams[stream].copy()

    def wait_for_event(self, stream: Hashable, event: Hashable) -> None:
        _learn(self._streams[stream], self._events.get(event, {}))

    def wait_for_stream(self, stream: Hashable, other: Hashable) -> None:
        _learn(self._streams[stream], self._streams[other])

    def synchronise_stream(self, stream: Hashable) -> None:
        self._await(self._streams[stream])

    def synchronise_event(self, event: Hashable) -> None:
        self._await(self._events.get(event, {}))

    def synchronise_device(self) -> None:
        self._await({stream: counts.get(stream, 0) for stream, counts in self._streams.items()})

    def _await(self, counts: Counts) -> None:
        _learn(self._awaited, counts)
        for hook in self.on_await:
            hook()

    def has_ended(self, job: Job) -> bool:
        return job.number <= self._awaited.get(job.stream, 0)

    def may_overlap(self, earlier: Job, later: Job) -> bool:
        return earlier.number > later.follows.get(earlier.stream, 0) and not self.has_ended(earlier)

    def touch(self, job: Job, touch: Touch) -> None:
        for hook in self.on_touch:
            hook(job, touch)

    def forget(self, home: Hashable) -> None:
        """Nothing will touch these bytes again."""
        for hook in self.on_forget:
            hook(home)


def _learn(known: Counts, news: Counts) -> None:
    for stream, count in news.items():
        known[stream] = max(count, known.get(stream, 0))
