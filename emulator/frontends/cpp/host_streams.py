"""Serves the ACL runtime's streams and events, and tells the checks what each transfer touches."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from emulator.machine.machine import Machine
from emulator.machine.sites import Site
from emulator.machine.streams import Job, spans

HOST = "the host"


class Region(NamedTuple):
    """An allocation that a stream's job can reach: on the device, or pinned on the host."""

    home: Hashable
    name: str
    offset: int
    size: int


class HostStreams:
    def __init__(
        self, machine: Machine, site: Callable[[], Site], region: Callable[[int], Region | None]
    ) -> None:
        self._streams, self._site, self._region = machine.streams, site, region
        self._streams.help_on_host = "first wait for it with aclrtSynchronizeStream"
        self._streams.help_between = (
            "call aclrtRecordEvent after the first, and aclrtStreamWaitEvent before the second"
        )

    def touch(self, job: Job, address: int, count: int, writes: bool) -> None:
        if region := self._region(address):
            for each in spans(region.home, region.name, region.offset, count, writes):
                self._streams.touch(job, each)

    def free(self, region: Region) -> None:
        """The runtime waits for nothing that still uses the memory."""
        for each in spans(region.home, region.name, 0, region.size, True):
            self._streams.touch(Job(HOST, self._site(), frees=True), each)
        self._streams.forget(region.home)

    @contextmanager
    def launching(self, stream: int | None, name: str, is_batch: bool) -> Iterator[None]:
        if stream is not None:
            job = self._streams.launching = self._streams.enqueue(stream, f"`{name}`", self._site())
            job.is_batch = is_batch
        try:
            yield
        finally:
            self._streams.launching = None

    def _on_host_access(self, address: int, count: int, writes: bool) -> None:
        self.touch(Job(HOST, self._site()), address, count, writes)

    def _on_moved(self, dst: int, src: int, count: int) -> None:
        """A copy or a fill that has finished when it returns, and waits for no stream."""
        self._on_host_access(src, count, False)
        self._on_host_access(dst, count, True)

    def _on_queued(self, dst: int, src: int, count: int, stream: int) -> bool:
        """Whether it is still under way. With memory that is not pinned, the call waits."""
        title = "an asynchronous copy" if src else "an asynchronous fill"
        job = self._streams.enqueue(stream, title, self._site())
        self.touch(job, src, count, False)
        self.touch(job, dst, count, True)
        is_pinned = all(self._region(address) for address in (dst, src) if address)
        if not is_pinned:
            self._streams.synchronise_stream(stream)
        return is_pinned

    def _on_record_event(self, event: int, stream: int) -> None:
        self._streams.record(event, stream)

    def _on_wait_for_event(self, stream: int, event: int) -> None:
        self._streams.wait_for_event(stream, event)

    def _on_await_stream(self, stream: int) -> None:
        self._streams.synchronise_stream(stream)

    def _on_await_event(self, event: int) -> None:
        self._streams.synchronise_event(event)

    def _on_await_device(self) -> None:
        self._streams.synchronise_device()
