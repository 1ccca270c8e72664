"""Tells the editor what a motion has passed, and where it has stopped."""

from __future__ import annotations

from ascdbg import reports
from ascdbg.dap.arguments import FunctionBreakpoint, Wanted
from ascdbg.dap.places import Places
from ascdbg.dap.threads import focused_id
from ascdbg.dap.wire import Body, Wire
from ascdbg.debugger import findings
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.displays import readings
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.locations import activity
from ascdbg.debugger.output import UnreadOutput
from ascdbg.debugger.stops import Reason
from ascdbg.debugger.threads import missing_lines
from ascdbg.text import safe
from ascdbg.views.displays import display_row

_REASONS: dict[Reason, str] = {
    "breakpoint": "breakpoint",
    "watchpoint": "data breakpoint",
    "step": "step",
    "finding": "exception",
    "deadlock": "exception",
    "error": "exception",
    "interrupt": "pause",
    "start": "entry",
    "end": "end",
}


class Events:
    def __init__(self, debugger: Debugger, wire: Wire, places: Places) -> None:
        self._debugger, self._wire, self._places = debugger, wire, places
        self._unread, self._shown_findings = UnreadOutput(debugger), set[int]()
        debugger.on_passing = self.output
        debugger.on_message = lambda text: wire.show(f"{text}\n")

    def output(self, position: int | None = None) -> None:
        for output in self._unread.take(position):
            self._wire.show(output.text, "stderr" if output.is_error else "stdout")

    def catch_up(self, *, is_replied: bool = False) -> None:
        """Output and findings, each once. `is_replied` if a command's reply describes the stop."""
        debugger = self._debugger
        self.output()
        in_reply = findings.number_of(debugger, debugger.stop.finding) if is_replied else None
        for number, finding in findings.passed(debugger).items():
            if number not in self._shown_findings and number != in_reply and not finding.knock_on:
                site = finding.sites[0] if finding.sites else None
                place = self._places.place(site.file, site.line) if site else None
                self._wire.show(f"{reports.render(finding, debugger.source).plain}\n", place=place)
            self._shown_findings.add(number)

    def describe_stop(self) -> None:
        """What the editor has no place for, such as a watchpoint's old and new values."""
        debugger, stop = self._debugger, self._debugger.stop
        lines = [stop.why, stop.details] if stop.details or stop.reason == "error" else []
        if stop.reason == "end":
            tally = reports.tally(reports.causes(list(debugger.recording.findings.values())))
            lines = [stop.details, f"{stop.why}; {tally}. Go back, or continue to leave"]
        lines += filter(None, [missing_lines(debugger.viewpoint)])
        lines += [display_row(one).text.plain for one in readings(debugger) if one.is_in_scope]
        if lines:
            self._wire.show("".join(f"{line}\n" for line in lines if line))

    def stopped(self, hit: dict[int, Wanted]) -> None:
        debugger, stop = self._debugger, self._debugger.stop
        reason = _REASONS[stop.reason]
        if any(isinstance(wanted, FunctionBreakpoint) for wanted in hit.values()):
            reason = "function breakpoint"
        facts = [stop.finding.code if stop.finding else stop.why, activity(debugger)]
        body = {
            "reason": reason,
            "description": safe(", ".join(filter(None, [*facts, f"tick {debugger.tick}"]))),
            "threadId": focused_id(debugger),
            "allThreadsStopped": True,
        }
        body |= {"text": safe(stop.why)} if reason == "exception" else {}
        self._wire.notify("stopped", body | ({"hitBreakpointIds": list(hit)} if hit else {}))


def exception_info(debugger: Debugger) -> Body:
    stop, finding = debugger.stop, debugger.stop.finding
    if finding:
        code, message = finding.code, finding.message
        whole = reports.render(finding, debugger.source).plain.partition("\n")[2]
    elif stop.reason == "error":
        code, message, whole = "error", stop.why, stop.details
    else:
        raise CommandError("this stop is not at a finding")
    return {
        "exceptionId": safe(code),
        "description": safe(message),
        "breakMode": "always",
        "details": {"message": safe(message), "typeName": safe(code), "stackTrace": safe(whole)},
    }
