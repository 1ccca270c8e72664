"""Saying where the debugger is."""

from __future__ import annotations

from rich.text import Text

from ascdbg import reports
from ascdbg.commands.table import Reply
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.displays import readings
from ascdbg.debugger.findings import number_of
from ascdbg.debugger.locations import activity, is_finding_further_in, location
from ascdbg.debugger.threads import missing_lines
from ascdbg.text import safe
from ascdbg.views.displays import display_row
from emulator.machine.sites import KERNEL_EXIT, Site, source_line


def source_excerpt(debugger: Debugger, site: Site, number: int | None = None) -> Text:
    """The site's line, or another of its file."""
    line = source_line(debugger.source(site.file), number or site.line)
    return Text.assemble((f"{number or site.line:>4} | ", "dim"), safe(line).expandtabs(4))


def stop_reply(debugger: Debugger) -> Reply:
    stop, where = debugger.stop, location(debugger)
    text = Text()
    if stop.finding:
        text.append_text(reports.render(stop.finding, debugger.source)).append("\n")
        if is_finding_further_in(stop):
            number = number_of(debugger, stop.finding)
            text.append(f"`goto finding {number}` goes back to that step\n", "yellow")
    elif stop.why:
        text.append(f"{safe(stop.why)}\n", "bold red" if stop.reason == "error" else "bold")
    if stop.details:
        text.append(f"{safe(stop.details)}\n")
    facts = [f"tick {debugger.tick}", f"core {where.core}", activity(debugger)]
    function = f" in {where.site.function}" if where.site.function else ""
    function += ", at its exit" * (where.site.api == KERNEL_EXIT)
    on_branch = " (on a branch)" if debugger.trunk else ""
    text.append(
        safe(f"{', '.join(filter(None, facts))}, at {where.site.place}{function}{on_branch}")
    )
    if not stop.finding and stop.reason != "end":
        text.append("\n").append_text(source_excerpt(debugger, where.site))
    if remark := missing_lines(debugger.viewpoint):
        text.append(f"\n{remark}", "yellow")
    for reading in readings(debugger):
        if reading.is_in_scope:
            text.append("\n").append_text(display_row(reading).text)
    return Reply(text, stop=stop)
