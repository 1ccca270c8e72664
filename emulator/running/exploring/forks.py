"""Runs jobs in copies of this process, several at a time."""

from __future__ import annotations

import os
import selectors
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

Job = Callable[[], bytes]


def run_in_forks(jobs: Sequence[Job], workers: int, after_each: Callable[[], None]) -> list[bytes]:
    """What each job returned, or nothing if its process died. No process outlives this call."""
    results = [bytearray() for _ in jobs]
    waiting = list(enumerate(jobs))[::-1]
    running: dict[socket.socket, int] = {}
    with selectors.DefaultSelector() as selector:
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    index, job = waiting.pop()
                    selector.register(_start(job, running), selectors.EVENT_READ, results[index])
                for key, _ in selector.select():
                    assert isinstance(key.fileobj, socket.socket)
                    if data := key.fileobj.recv(1 << 20):
                        key.data.extend(data)
                    else:
                        selector.unregister(key.fileobj)
                        _reap(key.fileobj, running.pop(key.fileobj))
                        after_each()
        finally:
            for process in running.values():
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            for channel, process in running.items():
                _reap(channel, process)
    return [bytes(result) for result in results]


def _start(job: Job, running: dict[socket.socket, int]) -> socket.socket:
    ours, theirs = socket.socketpair()
    # An interrupt must neither lose track of the copy nor send it back into the program.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        with theirs, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # A job needs none of the program's other threads.
            process = os.fork()
            if not process:
                _work(job, theirs, [ours, *running])
            running[ours] = process
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return ours


def _work(job: Job, channel: socket.socket, parents_ends: list[socket.socket]) -> NoReturn:
    def die_with_parent() -> None:
        with suppress(OSError):
            channel.recv(1)
        os.kill(os.getpid(), signal.SIGKILL)

    try:
        for end in parents_ends:
            end.close()
        channel.setblocking(True)  # The program may have set a default timeout.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
        threading.Thread(target=die_with_parent, daemon=True).start()
        channel.sendall(job())
    finally:
        os._exit(0)


def _reap(channel: socket.socket, process: int) -> None:
    channel.close()
    with suppress(ChildProcessError):  # The program may collect every child itself.
        os.waitpid(process, 0)
