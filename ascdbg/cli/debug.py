"""`ascdbg PROGRAM` and `ascdbg replay`."""

from __future__ import annotations

import os
import re
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from ascdbg.cli.options import (
    FILE,
    Failure,
    ProgramCommand,
    guard_outputs,
    machine_options,
    program_of,
    program_options,
    settings_of,
    together,
)
from ascdbg.text import suggestion
from emulator.history.chunks import RecordingError, is_recording
from emulator.running.live import DEFAULT_HISTORY_LIMIT, LiveRun

if TYPE_CHECKING:
    from ascdbg.debugger.debugger import Debugger

MAX_COMMAND_FILE = 1 << 22


class _Size(click.ParamType):  # type: ignore[type-arg]
    name = "size"

    def convert(self, value: Any, param: Any, ctx: Any) -> int:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmg])i?)?b?", str(value).lower())
        if not match:
            self.fail(f"{value} is no size: write one like 512M or 2G", param, ctx)
        return int(float(match[1]) * 1024 ** " kmg".index(match[2] or " "))


class DebuggerCommand(ProgramCommand):
    """Keeps `-ex` and `-x` in the order in which they were given."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(self.spelled_out(args))
        ctx.meta["script order"] = [one.name for one in order if one.name in ("commands", "files")]
        return super().parse_args(ctx, args)


session_options = together(
    click.option(
        "-b", "--break", "breakpoints", multiple=True, metavar="SPEC", help="Set a breakpoint."
    ),
    click.option(
        "-ex", "commands", multiple=True, metavar="CMD", help="Run a command at the start."
    ),
    click.option(
        "-x", "files", multiple=True, type=FILE, metavar="FILE", help="Run the commands in a file."
    ),
    click.option("--batch", is_flag=True, help="Run the commands with no TUI, then exit."),
    click.option(
        "--json",
        "json_file",
        type=FILE,
        metavar="FILE",
        help="With --batch: a JSON line per command.",
    ),
)
history_option = click.option(
    "--history-limit",
    type=_Size(),
    default=DEFAULT_HISTORY_LIMIT,
    help="History kept in memory before it spills to disk [default: 64M].",
)


@click.command(cls=DebuggerCommand)
@program_options
@session_options
@machine_options
@history_option
def debug(**options: Any) -> int:
    """Open a program in the debugger. The word `debug` may be left out."""
    return debug_program(options)


@click.command(cls=DebuggerCommand)
@click.argument("program", metavar="FILE.ascrec", type=FILE)
@session_options
def replay(**options: Any) -> int:
    """Open a recording in the debugger. It runs none of the recorded program's code."""
    script = _script(options)
    return _session(_open_recording(options["program"]), script, options)


def debug_program(options: dict[str, Any]) -> int:
    path, script = Path(options["program"]), _script(options)
    if path.suffix != ".ascrec" and not os.path.exists(path):
        context = click.get_current_context().find_root()
        commands = cast(click.Group, context.command).list_commands(context)
        raise Failure(f"{path}: no such file or command{suggestion(str(path), commands)}")
    if not _is_replay(path):
        _need_terminal(options)
    return _session(open_debugger(options), script, options)


def _is_replay(path: Path) -> bool:
    return path.suffix == ".ascrec" or is_recording(path)


def open_debugger(options: dict[str, Any]) -> Debugger:
    """On a recording, or on a program that it starts."""
    path = Path(options["program"])
    if _is_replay(path):
        return _open_recording(str(path))
    guard_outputs(options)
    live = LiveRun(
        program_of(options),
        settings_of(options),
        history_limit=options["history_limit"],
        shares_stdin=options["batch"],
    )
    from ascdbg.debugger.debugger import Debugger  # While the program starts.

    return Debugger(live.recording, live, path)


def _open_recording(path: str) -> Debugger:
    from ascdbg.debugger.debugger import Debugger
    from emulator.history.recording import Recording

    try:
        return Debugger(Recording.open(path))
    except RecordingError as error:
        raise Failure(f"{path}: {error}") from None
    except OSError as error:
        raise Failure(f"{path}: {(error.strerror or str(error)).lower()}") from None


def _need_terminal(options: dict[str, Any]) -> None:
    if options["json_file"] and not options["batch"]:
        raise Failure("--json needs --batch")
    if not options["batch"] and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Failure(
            "the debugger needs a terminal; without one, use --batch -ex COMMAND, or `ascdbg check`"
        )


def _script(options: dict[str, Any]) -> list[str]:
    given = {name: list(options[name]) for name in ("commands", "files")}
    script: list[str] = []
    for kind in click.get_current_context().meta["script order"]:
        item = given[kind].pop(0)
        script += [item] if kind == "commands" else _commands_in(item)
    return script


def _commands_in(path: str) -> list[str]:
    try:
        with click.open_file(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_COMMAND_FILE + 1)
    except OSError as error:
        raise Failure(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise Failure(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise Failure(f"{path}: this is not UTF-8 text; save it as UTF-8")
    if len(text) > MAX_COMMAND_FILE:
        raise Failure(f"{path}: a command file has at most {MAX_COMMAND_FILE:,} characters")
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]


def guard_inputs(debugger: Debugger, options: dict[str, Any]) -> None:
    debugger.inputs = guard_outputs(options)
    if not debugger.live:
        debugger.inputs.remove(options["program"])  # `save` keeps its run, and adds a session.


def _session(debugger: Debugger, script: list[str], options: dict[str, Any]) -> int:
    from ascdbg.debugger.rescue import rescue
    from emulator.running.own_faults import INTERNAL_ERROR, internal_error

    with closing(debugger):
        _need_terminal(options)
        guard_inputs(debugger, options)
        try:
            status = _interact(debugger, script, options)
        except (click.ClickException, RecordingError, BrokenPipeError):
            raise
        except Exception as error:
            raise Failure(internal_error(error) + rescue(debugger)) from error
        end = debugger.recording.end
        if debugger.live and end and end.message.startswith(INTERNAL_ERROR):
            raise Failure(end.message + rescue(debugger))
        return status


def _interact(debugger: Debugger, script: list[str], options: dict[str, Any]) -> int:
    breaks = [f"break {spec}" for spec in options["breakpoints"]]
    if options["batch"]:
        from ascdbg.cli.batch import run_batch

        return run_batch(debugger, breaks, script, options["json_file"])
    from ascdbg.tui import run_tui

    if failure := run_tui(debugger, breaks + script):
        raise Failure(failure)
    return 0
