"""Finding a command by what was typed, and running it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from rich.text import Text

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError, Interrupted
from ascdbg.debugger.stops import Stop
from ascdbg.text import safe, suggestion
from emulator.history.chunks import RecordingError
from emulator.machine.findings import FindingSite
from emulator.running.own_faults import internal_error

MAX_COMMAND = 4096


class Link(Struct, frozen=True):
    """A line of a reply that leads somewhere: choosing it runs `command`."""

    text: Text
    command: str


class Reply(Struct):
    text: Text = field(default_factory=Text)
    ok: bool = True
    stop: Stop | None = None
    value: Any = None
    """After `print`: a number, or a list of them."""
    sites: list[FindingSite] | None = None
    links: list[Link] = field(default_factory=list)
    """The steps of `why` or the groups of `expect`; `text` has them too."""
    quits: bool = False


def say(message: str, style: str = "") -> Reply:
    return Reply(Text(safe(message), style))


Handler = Callable[[Debugger, str], Reply]


class Command(Struct, frozen=True):
    name: str
    handler: Handler
    usage: str
    group: str
    aliases: tuple[str, ...]
    repeats: bool
    """An empty line at the prompt runs it again."""
    is_private: bool
    """It touches files or ends the session, so `play` skips it."""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @property
    def help(self) -> str:
        return re.sub(r"\n {4}", "\n", self.handler.__doc__ or "").strip()


COMMANDS: dict[str, Command] = {}


def command(
    usage: str, group: str, *aliases: str, repeats: bool = False, is_private: bool = False
) -> Callable[[Handler], Handler]:
    """Adds a command. Its name starts `usage`, and the handler's docstring is its help."""

    def add(handler: Handler) -> Handler:
        name = usage.split()[0].partition("/")[0].partition("[")[0]
        COMMANDS[name] = Command(name, handler, usage, group, aliases, repeats, is_private)
        return handler

    return add


def split(line: str) -> tuple[Command, str]:
    """The command that a line names, by name, alias or unique prefix, and its argument."""
    match = re.fullmatch(r"([^\s/]*)(.*)", line.strip(), re.S)
    assert match is not None
    word, argument = match[1], match[2].strip()
    exact = [one for one in COMMANDS.values() if word == one.name or word in one.aliases]
    found = exact or [one for name, one in COMMANDS.items() if word and name.startswith(word)]
    if len(found) > 1:
        raise CommandError(f"`{word}` could be {', '.join(sorted(one.name for one in found))}")
    if not found:
        raise CommandError(
            f"there is no command `{word}`{suggestion(word, COMMANDS) or '; try `help`'}"
        )
    return found[0], argument


def execute(debugger: Debugger, line: str) -> Reply:
    """Never raises: a failure is a reply that is not ok."""
    try:
        if len(line) > MAX_COMMAND:
            raise CommandError(f"a command has at most {MAX_COMMAND} characters")
        if line.strip()[:1] in ("", "#"):
            return Reply()
        found, argument = split(line)
        debugger.forget_interrupt()
        known = len(debugger.timeline.divergences)
        reply = found.handler(debugger, argument)
        if messages := debugger.take_messages():
            reply.text = Text.assemble(safe("\n".join(messages)), "\n", reply.text)
        if found.name not in ("play", "quit", "save"):
            debugger.commands.append(line.strip())
        for divergence in debugger.timeline.divergences[known:]:
            reply.text.append(f"\nwarning: {safe(divergence)}", "yellow")
        return reply
    except (CommandError, RecordingError) as error:
        message = str(error)
    except Interrupted:
        message = "interrupted"
    except OSError as error:
        message = (
            f"{error.filename}: {error.strerror}"
            if error.filename
            else str(error.strerror or error)
        )
    except Exception as error:
        message = f"{internal_error(error)}\n  `save FILE.ascrec` keeps this run for a bug report"
    return Reply(Text(safe(message), "red"), ok=False)


def count_of(argument: str) -> int:
    """An optional repeat count."""
    if argument and not re.fullmatch(r"0*[1-9][0-9]{0,11}", argument):
        raise CommandError(f"`{argument}` is no count")
    return int(argument or 1)


def numbers_of(argument: str, known: Collection[int], noun: str) -> list[int]:
    """Those that numbers and ranges such as 2-4 name; all of them if none is given."""
    chosen, words = set[int](), argument.split()
    for word in words:
        match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word)
        numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        found = {number for number in known if number in numbers}
        if not found:
            raise CommandError(f"there is no {noun} {word}: see `info {noun}s`")
        chosen |= found
    return [number for number in known if number in chosen or not words]


def no_argument(argument: str) -> None:
    if argument:
        raise CommandError(f"this command takes no argument, and got `{argument}`")


def path_of(argument: str) -> Path:
    """A file name, which may have spaces or quotes. Only a leading ~ is expanded."""
    if not argument:
        raise CommandError("a file name is missing")
    try:
        quoted = argument[0] in "'\"" and argument[-1] == argument[0]
        path = Path(shlex.split(argument)[0] if quoted else argument)
        if "\0" in str(path) or not path.name:
            raise ValueError("it names no file")
        return path.expanduser() if str(path).startswith("~/") else path
    except ValueError as error:
        raise CommandError(f"cannot use {argument} as a file name: {error}") from None
