"""The command that focuses a SIMT thread."""

from __future__ import annotations

from rich.text import Text

from ascdbg.commands.table import Reply, command
from ascdbg.commands.whereabouts import source_excerpt
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.threads import doing, focus_thread, missing_lines, who
from ascdbg.text import safe


@command("thread [N]", "Looking", "t")
def thread(debugger: Debugger, argument: str) -> Reply:
    """Focus a SIMT thread of the focused core; `info threads` lists them.
    N counts through the block; X,Y or X,Y,Z gives `threadIdx` instead, and + or - a neighbour.
    Time stands still: steps, `until`, `print` and `backtrace` then follow that thread. One that
    has ended shows its last values."""
    if argument:
        focus_thread(debugger, argument)
    at = debugger.viewpoint
    name, site = " ".join(filter(None, [who(at), doing(at)])), at.site()
    text = Text(safe(f"{name}, at {site.place} in {site.function}\n"))
    text.append_text(source_excerpt(debugger, site))
    if remark := missing_lines(at):
        text.append(f"\n{remark}", "yellow")
    return Reply(text)
