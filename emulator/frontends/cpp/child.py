"""The running program, and the messages that it exchanges with us; see compiler/runtime.cpp."""

import codecs
import contextlib
import os
import select
import socket
import struct
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path

from msgspec import Struct

from emulator.frontends.cpp import processes
from emulator.machine.instruction import MAX_ORIGINS

HOST = 0
RESTART, ON_CUBE = 1 << 31, 1 << 30
NOWHERE = 2**32 - 1

_HEADER = struct.Struct("<BBHIIIQQQ")
_TICKS = [struct.Struct(f"<{count}Q") for count in range(MAX_ORIGINS + 2)]
_SECONDS_BETWEEN_WAITS = 0.1
_SECONDS_FOR_FORKS = 5
"""How long the forks that a program did not wait for may outlive it."""


class Kind(IntEnum):
    CALL = 0
    LOAD = 1
    STORE = 2
    LINE = 3
    PRINT = 4
    PAUSE = 5
    ROUND = 6
    BUSY = 7
    LAUNCH = 8
    DONE = 9
    SIGNAL = 10
    HOST_MEMORY = 11
    SCALAR = 12
    ORIGINS = 13
    SCALAR_RUN = 14
    WINDOWS = 15
    REGISTER_CALL = 16
    REGISTER_FUNCTION = 17
    REGISTER_PEEK = 18
    REGISTER_LIMIT = 19
    LINES = 20
    REGISTER_DUMP = 21
    THREAD_CALL = 24
    THREAD_TARGET = 25
    THREAD_PAGE = 26
    THREAD_ARRAY = 27
    THREAD_SLICE = 28
    OUTSIDE_THREAD = 29


class Message(Struct, gc=False):
    kind: int
    place: int
    """Where the innermost of the user's functions is."""
    number: int
    address: int
    stack: bytes
    body: bytes
    origins: tuple[int, ...]
    """Of the numbers in a request: see `Instruction.origins`."""
    callers: bytes
    """Their places, innermost first, in 4 bytes each."""
    used_read: int
    """The latest scalar read whose value the program has used by itself since its last message."""


class Exited(Exception):
    """The program's process has ended."""

    def __init__(self, status: int) -> None:
        self.status = status


class Strayed(Exception):
    """A process that the program forked has called the ACL runtime, or launched a kernel."""

    def __init__(self, place: int) -> None:
        self.place = place


class Child:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        channel: socket.socket,
        strays: socket.socket,
        output: Callable[[str, bool], None],
        waiting: Callable[[], None],
    ) -> None:
        assert process.stdout and process.stderr
        self._process, self._channel = process, channel
        self._strays = [strays.fileno()]
        """Ends once the program and all its forks have."""
        self._output, self._waiting = output, waiting
        decoder = codecs.getincrementaldecoder("utf-8")
        self._streams = {
            stream.fileno(): (decoder("replace"), stream is process.stderr)
            for stream in (process.stdout, process.stderr)
        }
        self._reader = channel.makefile("rb")

    def resume(self, fiber: int, answer: bytes = b"") -> list[Message]:
        """Lets a fiber run until it needs an answer, to the last message returned."""
        with contextlib.suppress(ConnectionError):  # `receive` finds out why
            self._channel.sendall(fiber.to_bytes(4, "little") + answer)
        return self.receive()

    def fork(self, tracing: bool) -> None:
        """In a fork of our process, as a launch begins: go on with a fork of the program's."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._channel, [int(tracing).to_bytes(4, "little")], [theirs.fileno()])
        self._channel, self._reader, self._streams = ours, ours.makefile("rb"), {}
        self._strays = []

    def receive(self) -> list[Message]:
        self._pass_output()
        try:
            size = int.from_bytes(self._reader.read(8), "little")
            batch = self._reader.read(size)
        except ConnectionError:
            batch = b""
        if not batch or len(batch) < size:
            status = self._process.wait()
            select.select(self._strays, [], [], _SECONDS_FOR_FORKS if self._strays else 0)
            self._pass_output()
            raise Exited(status)
        messages, end, unpack = [], 0, _HEADER.unpack_from
        while end < size:
            kind, depth, count, place, number, stack_size, address, length, used = unpack(
                batch, end
            )
            end += _HEADER.size
            stack, origins = end + 4 * depth, ()
            callers = batch[end:stack]
            if count:
                origins = _TICKS[count].unpack_from(batch, stack)
                stack += 8 * count
            body = stack + stack_size
            end = body + length
            messages.append(
                Message(
                    kind,
                    place,
                    number,
                    address,
                    batch[stack:body],
                    batch[body:end],
                    origins,
                    callers,
                    used,
                )
            )
        return messages

    def _pass_output(self) -> None:
        """Waits for a batch, passing on all that the program prints before it."""
        channel = self._channel.fileno()
        while True:
            watched = [*self._streams, *self._strays, channel]
            ready, _, _ = select.select(watched, [], [], _SECONDS_BETWEEN_WAITS)
            if ready == [channel]:
                return
            for stream in self._streams.keys() & ready:
                decoder, is_error = self._streams[stream]
                data = os.read(stream, 1 << 16)
                if text := decoder.decode(data, final=not data):
                    self._output(text, is_error)
                if not data:
                    del self._streams[stream]
            has_news = self._strays and self._strays[0] in ready
            if has_news and (place := os.read(self._strays.pop(), 4)):
                raise Strayed(int.from_bytes(place, "little"))
            self._waiting()


@contextlib.contextmanager
def running(
    command: Sequence[str],
    executable: Path,
    *,
    cwd: Path | None,
    environment: Mapping[str, str],
    tracing: bool,
    output: Callable[[str, bool], None],
    waiting: Callable[[], None],
) -> Iterator[Child]:
    (ours, theirs), (strays, for_strays) = socket.socketpair(), socket.socketpair()
    with (
        ours,
        theirs,
        strays,
        for_strays,
        processes.started(
            command,
            executable=executable,
            cwd=cwd,
            env={**os.environ, **environment}
            | {"ASCDBG_CHANNEL": f"{theirs.fileno()} {tracing:d} {for_strays.fileno()}"},
            pass_fds=[theirs.fileno(), for_strays.fileno()],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        theirs.close()
        for_strays.close()
        yield Child(process, ours, strays, output, waiting)
