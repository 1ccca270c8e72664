"""How a block's vector cores have their cube core work for them.

What is asked for travels in a mailbox. When it may start, and when it is done, travel in real
cross-core flags, so the checks see exactly the ordering that a device gives.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn
from weakref import WeakKeyDictionary

from emulator.isa.composite.matmul import MATMUL_REQUEST as REQUEST
from emulator.isa.sync import CrossCoreSet, CrossCoreWait
from emulator.library.kernel import Kernel
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Task
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Call

Job = Callable[[Kernel], None]
"""Issues work on the cube core that it is given."""

MOST_WAITING = 8


class EarlyReturn(BaseException):
    """Registering a Matmul has ended the kernel on this core. Its front end catches this."""


class _Request(NamedTuple):
    jobs: list[Job]
    call: Call
    signal: Instruction
    answer: int | None
    is_joint: bool
    """It starts only when every vector core of the block has sent one."""


class _Mailbox:
    def __init__(self, clients: int) -> None:
        self.requests = [deque[_Request]() for _ in range(clients)]
        self.open = clients


_mailboxes: WeakKeyDictionary[Core, tuple[Task | None, _Mailbox]] = WeakKeyDictionary()
"""By cube core, for the block that it runs."""


def _mailbox(kernel: Kernel) -> _Mailbox:
    cube = kernel.machine.core(
        kernel.launch.cores_of(kernel.task.block, kernel.machine.product)[-1]
    )
    if cube not in _mailboxes or _mailboxes[cube][0] is not cube.task:
        _mailboxes[cube] = cube.task, _Mailbox(kernel.launch.vectors)
    return _mailboxes[cube][1]


class Client:
    """A vector core's end. Get it with `kernel.part(Client)`."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._mailbox = kernel, _mailbox(kernel)
        self._requests = self._mailbox.requests[kernel.task.sub_block]
        kernel.issue(CrossCoreSet(Pipe.S, 4, REQUEST))
        kernel.at_exit.append(self._close)

    def _close(self) -> None:
        self._mailbox.open -= 1

    def send(self, jobs: list[Job], answer: int | None, is_joint: bool = False) -> None:
        """The request leaves on MTE3, behind the copies that may be producing its inputs."""
        kernel = self._kernel
        while len(self._requests) >= MOST_WAITING:
            kernel.idle()
        call = Call(kernel.call.site)
        call.count = kernel.call.count
        signal = kernel.issue(CrossCoreSet(Pipe.MTE3, 4, REQUEST))
        self._requests.append(_Request(jobs, call, signal, answer, is_joint))

    def wait(self, answer: int) -> None:
        self._kernel.issue(CrossCoreWait(Pipe.S, 4, answer))


def _serve(kernel: Kernel, mailbox: _Mailbox, clients: Sequence[int]) -> None:
    requests = {}
    for client in clients:
        kernel.issue(CrossCoreWait(Pipe.S, 4, 16 * client + REQUEST))
        while not mailbox.requests[client]:
            kernel.idle()
        requests[client] = mailbox.requests[client].popleft()
    for request in requests.values():
        for job in request.jobs:
            job(kernel)
    for client, request in requests.items():
        if request.answer is not None:
            kernel.issue(CrossCoreSet(Pipe.FIX, 4, 16 * client + request.answer))


def serve(kernel: Kernel) -> NoReturn:
    """The cube core's end: it runs until both vector cores have returned."""
    mailbox, registration = _mailbox(kernel), kernel.call
    for client in range(len(mailbox.requests)):
        kernel.issue(CrossCoreWait(Pipe.S, 4, 16 * client + REQUEST))
    while mailbox.open or any(mailbox.requests):
        arrived = [
            c for c, queue in enumerate(mailbox.requests) if queue and queue[0].signal.executed
        ]
        if not arrived:
            kernel.call = registration
            kernel.idle()
        for client in arrived:
            if queue := mailbox.requests[client]:
                kernel.call = queue[0].call
                everyone = range(len(mailbox.requests))
                _serve(kernel, mailbox, everyone if queue[0].is_joint else [client])
    raise EarlyReturn
