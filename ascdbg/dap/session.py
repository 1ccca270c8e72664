"""Serves the requests about a launched program, in order, on the debugger's worker."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ascdbg.commands import moving
from ascdbg.dap import arguments as given
from ascdbg.dap import memory
from ascdbg.dap.breakpoints import BreakpointIds, Breakpoints
from ascdbg.dap.console import Console, command_in
from ascdbg.dap.events import Events, exception_info
from ascdbg.dap.inspection import Inspection
from ascdbg.dap.interrupter import Interrupter
from ascdbg.dap.places import Places
from ascdbg.dap.threads import focused_id, id_of, named_by, threads
from ascdbg.dap.wire import Body, Request, Wire
from ascdbg.debugger import motions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.motions import Motion
from ascdbg.debugger.variables import evaluated
from ascdbg.debugger.worker import Listener, Refusal, Worker
from ascdbg.text import plural, safe

_MOTIONS = {
    "continue": (Motion.CONTINUE, False),
    "reverseContinue": (Motion.CONTINUE, True),
    "next": (Motion.NEXT, False),
    "stepIn": (Motion.STEP, False),
    "stepOut": (Motion.FINISH, False),
    "stepBack": (Motion.NEXT, True),
}
_CUTTING_IN = (
    *("setBreakpoints", "setFunctionBreakpoints", "setDataBreakpoints", "setExceptionBreakpoints"),
    *("source", "loadedSources"),
)


class Session:
    """`take`, `pause` and `close` are for the thread that reads requests."""

    def __init__(
        self,
        debugger: Debugger,
        wire: Wire,
        listener: Listener,
        client: given.Initialize,
        launch: given.Launch,
        ids: BreakpointIds,
    ) -> None:
        self._debugger, self._wire, self._launch = debugger, wire, launch
        self.worker, self._interrupter = Worker(debugger, listener), Interrupter(debugger)
        self._places = Places(debugger, client, launch.program)
        self.events = Events(debugger, wire, self._places)
        self._breakpoints = Breakpoints(debugger, self._places, ids)
        self._inspection, self._console = Inspection(debugger, self._places), Console(debugger)
        self._threads: list[Body] = []
        self._is_running = self._has_stopped = self._is_configured = False
        self._consoles_frame = 0
        self._sequel: Callable[[], None] | None = None
        """What the request being served does after its response."""

    def begin(self) -> None:
        debugger = self._debugger
        self._threads = threads(debugger)
        if debugger.is_partial:
            self._wire.show("this recording is partial: it ends before the program could finish\n")
        if debugger.breakpoints:
            saved = plural(len(debugger.breakpoints), "breakpoint")
            self._wire.show(f"this recording brings {saved}: see `info breakpoints`\n")

    def take(self, request: Request, arguments: given.Arguments) -> None:
        if request.command == "pause":
            self._wire.respond(request)
            self._interrupter.count(pauses=1)
            self._later(self._end_pause)
        elif request.command == "threads":
            self._wire.respond(request, {"threads": self._threads})
        else:
            # Queued first, so that a `continue` which gives way goes on behind it.
            self.worker.submit(
                lambda debugger: self._serve(request, arguments), partial(self._served, request)
            )
            if request.command in _CUTTING_IN:
                self._later(partial(self._interrupter.count, cutting_in=-1))
                self._interrupter.count(cutting_in=1)

    def take_answered(self, arguments: given.Arguments) -> None:
        """A request from before the launch, which could only be promised."""

        def serve() -> None:
            if isinstance(arguments, given.BreakpointList):
                for one in self._breakpoints.replace(arguments):
                    self._wire.notify("breakpoint", {"reason": "changed", "breakpoint": one})
            elif isinstance(arguments, given.SetExceptionBreakpoints):
                self._catch(arguments)
            else:
                self._start()

        self._later(serve)

    def close(self) -> None:
        self.worker.close()
        self._debugger.close()

    def _later(self, job: Callable[[], None]) -> None:
        self.worker.submit(lambda debugger: job(), self._recover)

    def _recover(self, refusal: Refusal | None) -> None:
        """The editor must not be left waiting for a motion that failed."""
        if refusal:
            self._wire.show(f"error: {refusal.message}\n", "important")
            if self._is_running:
                self._is_running = False
                thread = id_of(self._debugger.core)
                body = {"reason": "pause", "threadId": thread, "allThreadsStopped": True}
                self._wire.notify("stopped", body)

    def _serve(self, request: Request, arguments: given.Arguments) -> None:
        self._sequel = None
        if self._is_running and request.command not in _CUTTING_IN:
            self._wire.refuse(request, "the program is running: pause it first", "notStopped")
        else:
            self._wire.respond(request, self._answer(request.command, arguments))

    def _served(self, request: Request, refusal: Refusal | None) -> None:
        if refusal:
            self._wire.refuse(request, refusal.message)
        if sequel := self._sequel:
            self._recover(self.worker.answer(lambda debugger: sequel()))

    def _answer(self, command: str, arguments: given.Arguments) -> Body | None:
        debugger, inspection, places = self._debugger, self._inspection, self._places
        match arguments:
            case given.Move():
                return self._move(*_MOTIONS[command], arguments)
            case (
                given.SetBreakpoints() | given.SetFunctionBreakpoints() | given.SetDataBreakpoints()
            ):
                return {"breakpoints": self._breakpoints.replace(arguments)}
            case given.SetExceptionBreakpoints():
                return self._catch(arguments)
            case given.DataBreakpointInfo():
                return self._data_breakpoint_info(arguments)
            case given.StackTrace():
                return inspection.stack_trace(arguments)
            case given.Scopes():
                return {"scopes": inspection.scopes(arguments.frame_id)}
            case given.Variables():
                return {"variables": inspection.variables(arguments)}
            case given.Evaluate():
                return self._evaluate(arguments)
            case given.Completions():
                units = 2 * max(arguments.column - places.first_column, 0)
                typed = arguments.text.encode("utf-16-le", "replace")[:units]
                with debugger.looking_at(*inspection.focus_of(arguments.frame_id)):
                    return {
                        "targets": self._console.completions(typed.decode("utf-16-le", "replace"))
                    }
            case given.ReadMemory():
                return memory.read(debugger, arguments)
            case given.GetSource(reference, source):
                source = given.Source(source.path, source.source_reference or reference)
                return {"content": places.text_of(source)}
        if command == "loadedSources":
            return {"sources": [*map(places.source, debugger.recording.sources)]}
        if command == "exceptionInfo":
            return exception_info(debugger)
        self._sequel = self._start
        return None

    def _catch(self, arguments: given.SetExceptionBreakpoints) -> Body:
        self._debugger.catches = "error" in arguments.filters
        self._debugger.catches_warnings = "warning" in arguments.filters
        known = (name in ("error", "warning") for name in arguments.filters)
        return {"breakpoints": [{"verified": is_known} for is_known in known]}

    def _data_breakpoint_info(self, arguments: given.DataBreakpointInfo) -> Body:
        inspection, expression = self._inspection, arguments.name
        try:
            if arguments.variables_reference:
                focus, expression = inspection.child(arguments.variables_reference, expression)
            else:
                focus = inspection.focus_of(arguments.frame_id)
            with self._debugger.looking_at(*focus):
                return self._breakpoints.watchable(expression)
        except CommandError as error:
            return {"dataId": None, "description": safe(str(error))}

    # Moving.

    def _start(self) -> None:
        debugger, launch = self._debugger, self._launch
        if self._is_configured:
            return
        self._is_configured = True
        is_saved = debugger.recording.session is not None
        if launch.no_debug:
            with self._interrupter.working():
                motions.go_to_end(debugger)
            self._leave()
        elif launch.stop_on_entry or (launch.stop_on_entry is None and is_saved):
            self._arrived()
        else:
            debugger.arrive(debugger.first_stop)
            self._travel(Motion.CONTINUE, False)

    def _move(self, motion: Motion, backwards: bool, arguments: given.Move) -> Body:
        debugger = self._debugger
        if motion is not Motion.CONTINUE:
            core, thread = named_by(arguments.thread_id or focused_id(debugger))
            debugger.focus(core, thread=thread)
        if arguments.granularity == "instruction" and motion in (Motion.NEXT, Motion.STEP):
            motion = Motion.TICK
        is_leaving = motion is Motion.CONTINUE and not backwards and debugger.stop.reason == "end"
        self._sequel = self._leave if is_leaving else partial(self._travel, motion, backwards)
        return {"allThreadsContinued": True} if motion is Motion.CONTINUE else {}

    def _travel(self, motion: Motion, backwards: bool) -> None:
        debugger, gives_way = self._debugger, motion is Motion.CONTINUE
        self._is_running = True
        self._inspection.forget()
        with self._interrupter.working(gives_way=gives_way):
            is_at_start = debugger.stop.order == debugger.first_stop.order
            if is_at_start and gives_way and not (backwards or self._has_stopped):
                stop = motions.run_again(debugger)
            else:
                stop = motions.move(debugger, motion, backwards=backwards)
        if stop.reason == "interrupt" and gives_way and not self._interrupter.is_pausing:
            self._later(lambda: self._travel(motion, backwards) if self._is_running else None)
        elif stop.reason == "end" and debugger.live and not self._has_stopped:
            self._leave()
        else:
            self._arrived()

    def _end_pause(self) -> None:
        self._interrupter.count(pauses=-1)
        if self._is_running:  # A `continue` had given way, and was about to go on.
            self._arrived()

    def _arrived(self, *, is_replied: bool = False) -> None:
        self._inspection.forget()
        self._threads = threads(self._debugger)
        self.events.catch_up(is_replied=is_replied)
        if not is_replied:
            self.events.describe_stop()
        self.events.stopped(self._breakpoints.hit())
        self._is_running, self._has_stopped = False, True

    def _leave(self) -> None:
        self._is_running = False
        self.events.catch_up()
        if end := self._debugger.recording.end:
            if end.message and not self._has_stopped:
                self._wire.show(f"{end.message}\n", "stderr")
            self._wire.notify("exited", {"exitCode": end.status})
        self._wire.notify_terminated()

    # The console.

    def _evaluate(self, arguments: given.Evaluate) -> Body:
        debugger, text = self._debugger, arguments.expression
        focus = self._inspection.focus_of(arguments.frame_id)
        if arguments.context != "repl":
            with debugger.looking_at(*focus) as at:
                value = evaluated(at, text)
        else:
            # Until the editor selects another frame, what `up` has selected holds.
            if arguments.frame_id != self._consoles_frame:
                self._consoles_frame = arguments.frame_id
                debugger.focus(*focus)
            focus, typed = self._inspection.focus_of(0), self._console.as_expression(text)
            if typed is None:
                return self._command(text)
            value = typed
        return {"result": safe(value.text)} | self._inspection.described(focus, value)

    def _command(self, line: str) -> Body:
        debugger, command = self._debugger, command_in(line)
        stop, focused = debugger.stop, focused_id(debugger)
        if self._interrupter.is_pausing:
            raise CommandError("interrupted")
        # An editor offers to pause only while it believes that the program runs.
        may_run = command is not None and command.group == moving.GROUP
        if may_run:
            self._is_running = True
            self._wire.notify("continued", {"threadId": focused, "allThreadsContinued": True})
        with self._interrupter.working():
            reply = self._console.run(line)
        for key in self._breakpoints.forget_deleted():
            gone = {"id": key, "verified": False}
            self._wire.notify("breakpoint", {"reason": "removed", "breakpoint": gone})
        if reply.quits:
            self._sequel = self._wire.notify_terminated
        elif may_run or debugger.stop is not stop or focused_id(debugger) != focused:
            self.events.catch_up(is_replied=True)
            self._sequel = partial(self._arrived, is_replied=True)
        if not reply.ok:
            raise CommandError(reply.text.plain)
        return {"result": safe(reply.text.plain), "variablesReference": 0}
