"""The one thread that uses the debugger. An interface sends it work and gets plain data back, and
so stays free to pause it."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from ascdbg.debugger import sessions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError, Interrupted
from ascdbg.text import safe
from emulator.history.chunks import RecordingError
from emulator.running.own_faults import internal_error

Answer = TypeVar("Answer")
Question = Callable[[Debugger], Answer]
"""Runs on the worker's thread. Its answer must share nothing that the debugger will change."""

REFRESH_SECONDS = 0.1
"""How long standing questions may lag behind while jobs queue up, as under a held key."""
CLOSE_SECONDS = 5


class Refusal(Struct, frozen=True):
    """Stands in for the answer to a question that failed."""

    message: str


class Listener(Protocol):
    """Only `deliver` is called on the worker's thread; it brings the rest to the interface's."""

    def deliver(self, call: Callable[[], object]) -> None: ...

    def rested(self) -> None: ...

    def began(self, refusal: Refusal | None) -> None: ...


class Worker:
    def __init__(self, debugger: Debugger, listener: Listener) -> None:
        self._debugger, self._listener = debugger, listener
        self._jobs = deque[Callable[[], None]]()
        self._standing: dict[Hashable, tuple[Question[Any], Callable[[Any], None]]] = {}
        self._stale: set[Hashable] = set()
        self._wake = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="worker", daemon=True)
        self._is_closed = self._is_pausing = False
        self._refreshed = 0.0
        self.busy_since: float | None = time.monotonic()

    def start(self) -> None:
        """Begins the session, then takes jobs."""
        self._thread.start()

    def submit(
        self, question: Question[Answer], then: Callable[[Answer | Refusal], object]
    ) -> None:
        self._add(lambda: self._listener.deliver(partial(then, self.answer(question))))

    def subscribe(
        self, key: Hashable, question: Question[Answer], show: Callable[[Answer | Refusal], None]
    ) -> None:
        """Ask now and after every change, in place of the key's earlier question."""
        with self._wake:
            self._standing[key] = question, show
            self._stale.add(key)
            self._wake.notify()

    def unsubscribe(self, key: Hashable) -> None:
        with self._wake:
            self._standing.pop(key, None)
            self._stale.discard(key)

    def mark_changed(self) -> None:
        """Have every standing question asked again."""
        with self._wake:
            self._stale.update(self._standing)

    @property
    def is_idle(self) -> bool:
        with self._wake:
            return self.busy_since is None and not (self._jobs or self._stale)

    @property
    def has_unsaved_run(self) -> bool:
        return self._debugger.has_unsaved_run

    def pause(self) -> bool:
        """Stop the running job and drop those typed ahead. False if there was none."""
        with self._wake:
            self._jobs.clear()
            self._is_pausing = self.busy_since is not None
            self.progress()
            return self._is_pausing

    def progress(self) -> int:
        """The tick that the running job has reached."""
        with self._wake:
            if self._is_pausing:
                # A command forgets interrupts as it starts, so one may have to be said again.
                self._debugger.interrupt()
        return self._debugger.progress

    def close(self) -> None:
        with self._wake:
            self._is_closed = True
            self._wake.notify()
        deadline = time.monotonic() + CLOSE_SECONDS
        while self._thread.is_alive() and time.monotonic() < deadline:
            self._debugger.interrupt()
            self._thread.join(0.02)

    def _add(self, job: Callable[[], None]) -> None:
        with self._wake:
            self._jobs.append(job)
            self._wake.notify()

    def wait_for_user(self, ask: Callable[[Callable[[bool | None], None]], object]) -> bool:
        """Holds the job, and those behind it, until the user has said yes or no."""
        answers: list[bool] = []

        def answer(agrees: bool | None) -> None:
            with self._wake:
                answers.append(bool(agrees))
                self.busy_since = time.monotonic()
                self._wake.notify()

        self._listener.deliver(partial(ask, answer))
        with self._wake:
            self.busy_since = None
            self._wake.wait_for(lambda: answers or self._is_closed)
            self.busy_since = time.monotonic()
        return any(answers)

    def _work(self) -> None:
        refusal = self.answer(sessions.begin)
        self._listener.deliver(partial(self._listener.began, refusal))
        while refusal is None and (job := self._next_job()):
            job()

    def _next_job(self) -> Callable[[], None] | None:
        with self._wake:
            self.busy_since, self._is_pausing = None, False
            self._debugger.forget_interrupt()
            if not (self._jobs or self._stale):
                self._listener.deliver(self._listener.rested)
            self._wake.wait_for(lambda: self._is_closed or self._jobs or self._stale)
            if self._is_closed:
                return None
            self.busy_since, self._debugger.progress = time.monotonic(), 0
            is_overdue = self._stale and self.busy_since > self._refreshed + REFRESH_SECONDS
            return self._jobs.popleft() if self._jobs and not is_overdue else self._refresh

    def _refresh(self) -> None:
        with self._wake:
            due = [entry for key, entry in self._standing.items() if key in self._stale]
            self._stale.clear()
        answers = [(show, self.answer(question)) for question, show in due]
        # One delivery, so that no frame mixes two positions.
        self._listener.deliver(lambda: [show(answer) for show, answer in answers])
        self._refreshed = time.monotonic()

    def answer(self, question: Question[Answer]) -> Answer | Refusal:
        """At once; only for code that already runs on the worker's thread."""
        try:
            return question(self._debugger)
        except (CommandError, RecordingError, OSError) as error:
            return Refusal(safe(str(error)))
        except Interrupted:
            return Refusal("interrupted")
        except Exception as error:
            return Refusal(safe(internal_error(error)))
