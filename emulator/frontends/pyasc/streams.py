"""Streams and events, as torch and pyasc's runtime give them to a program."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any

from emulator.frontends.pyasc import current
from emulator.machine.findings import at_site
from emulator.machine.machine import Machine
from emulator.machine.memory import Memory
from emulator.machine.sites import Site
from emulator.machine.streams import Streams

PYASC_STREAM, TORCH_STREAM = 0, 1
"""Handles of the default streams. After each launch, pyasc waits for its own."""
HOME = "ascdbg_home"
"""The attribute of a torch storage that stands for its bytes among the streams' jobs."""
NAME = "ascdbg_name"
"""And the one with what the latest kernel called it."""

_handles = count(TORCH_STREAM + 1)
_chosen = threading.local()


def _streams() -> Streams:
    return current.machine().streams


def create_stream(priority: int = 0) -> int:
    streams = _streams()
    streams.are_several = True
    streams.help_on_host = "first wait for that stream with `synchronize`"
    streams.help_between = "make the later stream wait for the other: `wait_stream`, or an event"
    return next(_handles)


def synchronize(stream_handle: Any = None, timeout: int = 0) -> None:
    _streams().synchronise_stream(_handle_of(stream_handle) or TORCH_STREAM)


def synchronize_device(device: Any = None, timeout: int = 0) -> None:
    _streams().synchronise_device()


def _handle_of(stream: Any) -> int:
    """A program may wrap a handle for ctypes."""
    handle = getattr(stream, "npu_stream", getattr(stream, "value", stream))
    return handle if isinstance(handle, int) else PYASC_STREAM


def current_handle() -> int:
    return getattr(_chosen, "handle", TORCH_STREAM)


def home_of(storage: Any) -> object:
    if HOME not in vars(storage):
        vars(storage)[HOME] = home = object()
        weakref.finalize(storage, _forget, weakref.ref(_streams()), home).atexit = False
    return vars(storage)[HOME]


def _forget(known: weakref.ref[Streams], home: object) -> None:
    if streams := known():
        streams.forget(home)


@contextmanager
def queued(
    machine: Machine, stream: Any, name: str, site: Site, homes: Mapping[Memory, Any]
) -> Iterator[None]:
    """Around a launch. `homes` has each argument's torch storage, or None if it is on the host."""
    streams, handle = machine.streams, _handle_of(stream)
    if not streams.are_several:
        yield
        return
    own = handle or current_handle()
    if not handle:
        streams.wait_for_stream(own, TORCH_STREAM)
    job = streams.launching = streams.enqueue(own, f"`{name}`", site)
    job.homes = {memory: home_of(each) for memory, each in homes.items() if each is not None}
    for memory in job.homes:
        vars(homes[memory])[NAME] = memory.info.name
    try:
        yield
    finally:
        streams.launching = None
    if not handle:
        streams.synchronise_stream(own)
    elif handle != TORCH_STREAM and (copied := [m for m, each in homes.items() if each is None]):
        machine.findings.report(
            "race",
            f"pyasc copies `{copied[0].info.name}` back and frees it while `{name}` may still run",
            [at_site(site, "launched here", machine.tick)],
            notes=["it waits only for its current stream, and this launch is on another"],
            help="launch on `current_stream()`, or pass tensors that are on the NPU",
        )


class Stream:
    def __init__(self, *args: Any, handle: int = 0, **kwargs: Any) -> None:
        self.npu_stream = handle or create_stream()
        self._before: list[int] = []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.npu_stream == self.npu_stream

    def __hash__(self) -> int:
        return self.npu_stream

    def __enter__(self) -> Stream:
        self._before.append(current_handle())
        set_stream(self)
        return self

    def __exit__(self, *error: object) -> None:
        _chosen.handle = self._before.pop()

    def synchronize(self) -> None:
        _streams().synchronise_stream(self.npu_stream)

    def query(self) -> bool:
        self.synchronize()
        return True

    def wait_stream(self, stream: Stream) -> None:
        _streams().wait_for_stream(self.npu_stream, stream.npu_stream)

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def record_event(self, event: Event | None = None) -> Event:
        (event := event or Event()).record(self)
        return event


def current_stream(device: Any = None) -> Stream:
    return Stream(handle=current_handle())


def default_stream(device: Any = None) -> Stream:
    return Stream(handle=TORCH_STREAM)


def set_stream(stream: Stream) -> None:
    _chosen.handle = stream.npu_stream


def reset_stream() -> None:
    _chosen.handle = TORCH_STREAM


class Event:
    """It times the emulator, which says nothing about a device."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._handle = next(_handles)

    def record(self, stream: Stream | None = None) -> None:
        self._time = time.perf_counter()
        _streams().record(self._handle, (stream or current_stream()).npu_stream)

    def wait(self, stream: Stream | None = None) -> None:
        _streams().wait_for_event((stream or current_stream()).npu_stream, self._handle)

    def synchronize(self) -> None:
        _streams().synchronise_event(self._handle)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end: Event) -> float:
        return (end._time - self._time) * 1000
