"""Reads an editor's requests, from `initialize` to `disconnect`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Literal

from ascdbg.dap import arguments as given
from ascdbg.dap.breakpoints import BreakpointIds
from ascdbg.dap.session import Session
from ascdbg.dap.wire import Body, Request, Wire
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.worker import Refusal
from emulator.running.own_faults import internal_error

Opener = Callable[[given.Launch], Debugger]
"""Raises CommandError if it cannot."""

CAPABILITIES: Body = {
    "supportsConfigurationDoneRequest": True,
    "supportsFunctionBreakpoints": True,
    "supportsConditionalBreakpoints": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsDataBreakpoints": True,
    "supportsLogPoints": True,
    "supportsStepBack": True,
    "supportsSteppingGranularity": True,
    "supportsEvaluateForHovers": True,
    "supportsCompletionsRequest": True,
    "supportsReadMemoryRequest": True,
    "supportsExceptionInfoRequest": True,
    "supportsLoadedSourcesRequest": True,
    "supportsTerminateRequest": True,
    "exceptionBreakpointFilters": [
        {"filter": "error", "label": "Findings: errors", "default": True},
        {"filter": "warning", "label": "Findings: warnings", "default": False},
    ],
}


class Adapter:
    """Editors configure before, during or after `launch`. Requests wait here until the program
    has reached its first kernel, since only then can a breakpoint be placed."""

    def __init__(self, wire: Wire, open_debugger: Opener) -> None:
        self._wire, self._open = wire, open_debugger
        self._client, self._ids = given.Initialize(), BreakpointIds()
        self._session: Session | None = None
        self._launch: Request | None = None
        self._state: Literal["new", "starting", "started", "over"] = "new"
        self._promised: list[given.Arguments] = []
        self._waiting: list[tuple[Request, given.Arguments]] = []
        self._lock = threading.RLock()

    def serve(self) -> None:
        """Until the editor disconnects or goes away. The program ends too."""
        try:
            for request in self._wire.requests():
                if request.command in ("disconnect", "terminate"):
                    self._close()
                    self._wire.respond(request)
                    if request.command == "disconnect":
                        return
                    self._wire.notify_terminated()
                    continue
                try:
                    with self._lock:
                        self._take(request, given.arguments_of(request))
                except (CommandError, OSError) as error:
                    self._wire.refuse(request, str(error))
                except Exception as error:
                    self._wire.refuse(request, internal_error(error))
        finally:
            self._close()

    def _close(self) -> None:
        self._give_up("the session has ended")
        session, self._session = self._session, None
        if session:
            session.close()

    def _take(self, request: Request, arguments: given.Arguments) -> None:
        if isinstance(arguments, given.Initialize):
            self._client = arguments
            self._wire.respond(request, CAPABILITIES)
            self._wire.notify("initialized")
        elif isinstance(arguments, given.Launch):
            if self._state != "new":
                raise CommandError("an adapter launches one program: start another adapter")
            debugger = self._open(arguments)
            self._session = Session(debugger, self._wire, self, self._client, arguments, self._ids)
            self._launch, self._state = request, "starting"
            self._session.worker.start()
        elif self._state == "started" and self._session:
            self._session.take(request, arguments)
        elif self._state == "starting":
            self._waiting.append((request, arguments))
        elif request.command == "threads":
            self._wire.respond(request, {"threads": []})
        elif self._state == "new":
            self._wire.respond(request, self._promise(request, arguments))
        else:
            raise CommandError("the session has ended")

    def _promise(self, request: Request, arguments: given.Arguments) -> Body | None:
        body = None
        if isinstance(arguments, given.BreakpointList):
            ids = self._ids.of(arguments)
            body = {"breakpoints": [{"id": n, "verified": False, "reason": "pending"} for n in ids]}
        elif request.command not in ("setExceptionBreakpoints", "configurationDone"):
            raise CommandError(f"`{request.command}` needs a program: send `launch` first")
        self._promised.append(arguments)
        return body

    def _give_up(self, reason: str) -> None:
        with self._lock:
            if self._state == "starting" and self._launch:
                self._wire.refuse(self._launch, reason)
            for request, _ in self._waiting:
                self._wire.refuse(request, "the program did not start")
            self._state, self._waiting = "over", []

    # What the worker reports, on its own thread.

    def deliver(self, call: Callable[[], object]) -> None:
        if self._state != "over":
            call()

    def rested(self) -> None:
        pass

    def began(self, refusal: Refusal | None) -> None:
        with self._lock:
            session = self._session
            if self._state != "starting" or not session or not self._launch:
                return
            refusal = refusal or session.worker.answer(lambda debugger: session.begin())
            if refusal:
                session.events.output()
                self._give_up(refusal.message)
                self._wire.notify_terminated()
                return
            self._state = "started"
            self._wire.respond(self._launch)
            for arguments in self._promised:
                session.take_answered(arguments)
            for request, arguments in self._waiting:
                session.take(request, arguments)
            self._waiting = []
