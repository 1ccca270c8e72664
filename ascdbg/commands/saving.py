"""Commands about the session itself: bookmarks, saving, playing back, help."""

from __future__ import annotations

from itertools import groupby

from rich.text import Text

from ascdbg.commands.outputs import approve
from ascdbg.commands.table import COMMANDS, Reply, command, count_of, execute, path_of, say, split
from ascdbg.debugger import sessions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.text import plural, safe

GROUP = "Session"
GROUPS = ("Moving", "Breakpoints", "Looking", "Investigating", GROUP)


@command("bookmark NAME [NOTE]", GROUP, "mark")
def bookmark(debugger: Debugger, argument: str) -> Reply:
    """Name this point, with a note for whoever replays it. `goto NAME` returns to it."""
    name, _, note = argument.partition(" ")
    if not name or name[0].isdigit() or name in ("start", "end", "finding", "instruction"):
        raise CommandError("give the bookmark a name of its own, as in `bookmark bad too early`")
    if len(debugger.bookmarks) >= sessions.MAX_SAVED:
        raise CommandError(f"there can be at most {sessions.MAX_SAVED:,} bookmarks")
    debugger.bookmarks[name] = debugger.bookmark(note.strip())
    return say(f"bookmark {name} at tick {debugger.tick}")


@command("save FILE.ascrec", GROUP, is_private=True)
def save(debugger: Debugger, argument: str) -> Reply:
    """Save the run so far with breakpoints, bookmarks, the position and the commands typed.
    The file holds your source and data. `ascdbg replay FILE` opens it anywhere."""
    path = path_of(argument)
    if path.exists() and path.resolve().suffix != ".ascrec":
        raise CommandError(f"{path} exists, and is not named like a recording (.ascrec)")
    replaced = approve(debugger, path)
    try:
        sessions.save(debugger, path)
    except OSError as error:
        raise CommandError(f"cannot save {path}: {error.strerror or error}") from None
    rest = "; the program has not ended, so it is partial" * (debugger.recording.end is None)
    return say(f"saved {plural(debugger.recording.ticks, 'tick')} to {path}{replaced}{rest}")


@command("play [N|all]", GROUP, repeats=True, is_private=True)
def play(debugger: Debugger, argument: str) -> Reply:
    """Repeat the next command that a recording's author typed, or N, or all.
    The first `play` returns to the start. Commands that read or write files are skipped."""
    original = debugger.trunk[0].recording if debugger.trunk else debugger.recording
    script = original.session.commands if original.session else []
    if not script:
        raise CommandError("this run has no saved commands: `save` keeps them with a recording")
    count, reply = len(script) if argument == "all" else count_of(argument), Reply()
    if debugger.played == len(script):
        debugger.played = None
        return say("that was the last command; `play` starts again")
    if debugger.played is None:
        reply.text.append(safe(f"the author typed: {'; '.join(script[:50])}\n"), "dim")
        _rewind(debugger)
        reply.stop = debugger.stop
    first = debugger.played or 0
    for number, line in enumerate(script[first : first + count], first + 1):
        debugger.poll()
        debugger.played = number
        reply.text.append(safe(f"[{number}/{len(script)}] {line}\n"), "bold")
        step = _play_one(debugger, line)
        reply.text.append_text(step.text).append("\n")
        reply.stop, reply.links = step.stop or reply.stop, step.links
        if step.stop and step.stop.reason == "interrupt":
            break
    reply.text.rstrip()
    return reply


def _rewind(debugger: Debugger) -> None:
    if debugger.trunk:
        sessions.leave_branch(debugger)
    debugger.breakpoints.clear()
    debugger.breakpoints_made, debugger.catches, debugger.commands = 0, True, []
    debugger.arrive(debugger.first_stop)


def _play_one(debugger: Debugger, line: str) -> Reply:
    try:
        is_private = split(line)[0].is_private
    except CommandError:
        is_private = False
    return (
        say("skipped: it uses files or ends the session", "dim")
        if is_private
        else execute(debugger, line)
    )


@command("help [COMMAND]", GROUP, "h", "?")
def help_(debugger: Debugger, argument: str) -> Reply:
    """List the commands, or explain one."""
    if argument:
        one, _ = split(argument)
        aliases = f"\nalso: {', '.join(one.aliases)}" if one.aliases else ""
        return Reply(Text.assemble((one.usage, "bold"), f"\n{one.help}{aliases}"))
    text = Text()
    ordered = sorted(COMMANDS.values(), key=lambda one: GROUPS.index(one.group))
    for group, members in groupby(ordered, key=lambda one: one.group):
        text.append(f"{group}\n", "bold")
        for one in members:
            text.append(f"  {one.name:<17}", "cyan").append(f"{one.summary}\n")
    return Reply(text.append("`help COMMAND` says more. A unique prefix of a name is enough."))


@command("quit", GROUP, "q", "exit", is_private=True)
def quit_(debugger: Debugger, argument: str) -> Reply:
    """Leave the debugger."""
    return Reply(quits=True)
