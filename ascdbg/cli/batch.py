"""The debugger's commands with no TUI."""

from __future__ import annotations

import json
import signal
from contextlib import ExitStack
from typing import Any

import click

from ascdbg.cli.options import Failure, open_for_json, show
from ascdbg.commands import Reply, execute
from ascdbg.debugger import sessions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.locations import location
from ascdbg.debugger.output import UnreadOutput
from ascdbg.debugger.rescue import rescue
from ascdbg.json_forms import finding_json, site_json
from ascdbg.text import safe
from emulator.history.chunks import RecordingError
from emulator.history.moments import steps_done
from emulator.running.own_faults import INTERNAL_ERROR


def _catch_up(unread: UnreadOutput) -> None:
    for output in unread.take():
        click.echo(safe(output.text.replace("\r\n", "\n")), nl=False, err=output.is_error)


def run_batch(
    debugger: Debugger, breaks: list[str], script: list[str], json_path: str | None
) -> int:
    output, failed = UnreadOutput(debugger), False
    if debugger.live:
        debugger.live.on_progress = lambda line: click.echo(safe(line), err=True)
    with ExitStack() as stack:
        json_file = stack.enter_context(open_for_json(json_path)) if json_path else None
        try:
            sessions.begin(debugger)
        except (CommandError, RecordingError) as error:
            raise Failure(str(error)) from None
        finally:
            _catch_up(output)
        if debugger.is_partial:
            click.echo("this recording is partial: it ends before the program could finish")
        usual = signal.signal(signal.SIGINT, lambda number, frame: debugger.interrupt())
        stack.callback(signal.signal, signal.SIGINT, usual)
        for number, line in enumerate([*breaks, *script]):
            reply = execute(debugger, line)
            failed |= not reply.ok
            _catch_up(output)
            if json_file and number >= len(breaks):
                print(json.dumps(_as_json(debugger, line, reply)), file=json_file, flush=True)
            if not reply.ok:
                is_ours = reply.text.plain.startswith(INTERNAL_ERROR)
                Failure(f"{line}: {reply.text.plain}{rescue(debugger) if is_ours else ''}").show()
            elif reply.text and json_path != "-":
                show(reply.text)
            if reply.quits:
                break
    return 2 if failed else 0


def _as_json(debugger: Debugger, line: str, reply: Reply) -> dict[str, Any]:
    form = {"command": line, "ok": reply.ok, "tick": debugger.tick, "text": reply.text.plain}
    if reply.stop:
        core, pipe, site = location(debugger)
        place = {"core": core, "pipe": pipe, "file": site.file, "line": site.line}
        finding = {"finding": finding_json(reply.stop.finding)} if reply.stop.finding else {}
        place |= {"step": steps_done(reply.stop.moment)} if reply.stop.moment else {}
        place |= {} if (thread := debugger.viewpoint.thread) is None else {"thread": thread}
        form["stop"] = {"reason": reply.stop.reason} | place | finding
    if reply.value is not None:
        form["value"] = reply.value
    if reply.sites is not None:
        form["sites"] = [site_json(site) for site in reply.sites]
    return form
