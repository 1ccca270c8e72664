"""Finds the subcommand, runs it, and turns however it ends into an exit status."""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ascdbg.cli import signals
from ascdbg.text import safe
from emulator import __version__
from emulator.frontends.program import INTERRUPTED, OUTPUT_CLOSED

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MODULES = {
    "debug": "debug",
    "check": "check",
    "record": "check",
    "replay": "debug",
    "explore": "explore",
    "dap": "editors",
    "vscode": "editors",
    "demo": "samples",
    "samples": "samples",
    "explain": "explain",
    "apis": "apis",
}
"""The file of each subcommand, imported only when it runs."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            return None
        found: click.Command = getattr(
            importlib.import_module(f"{__package__}.{_MODULES[name]}"), name
        )
        return found

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_own = not args or args[0] in (*_MODULES, "-h", "--help", "--version")
        return super().parse_args(ctx, args if is_own else ["debug", *args])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return OUTPUT_CLOSED  # click would give 1, which means a finding.
        except KeyboardInterrupt:
            with suppress(OSError):  # The terminal may have closed, which click would fail on.
                click.echo(err=True)
            raise click.Abort from None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """A command, or else a program."""
        found = super().shell_complete(ctx, incomplete)
        return found or click.Path().shell_complete(ctx, self.params[0], incomplete)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="PROGRAM | COMMAND [ARGS]...",
)
@click.version_option(__version__, prog_name="ascdbg", message="%(prog)s %(version)s")
def ascdbg() -> None:
    """Debug and check Ascend C kernels without an NPU.

    `ascdbg PROGRAM` opens a pyasc or C++ program in the debugger; `ascdbg demo` opens a sample.
    """


def run(arguments: list[str]) -> int:
    """Returns the exit status."""
    try:
        return ascdbg.main(arguments, prog_name="ascdbg", standalone_mode=False) or 0
    except click.ClickException as error:
        with suppress(OSError):
            error.show(shown := io.StringIO())  # Click quotes arguments as they were typed.
            click.echo(safe(shown.getvalue()), err=True, nl=False)
        return 2
    except click.Abort:
        message, status = "ascdbg: interrupted", INTERRUPTED
    except Exception as error:
        message, status = _explained(error), 2
    with suppress(OSError):
        click.echo(safe(message), err=True)
    return status


def _explained(error: Exception) -> str:
    from emulator.history.chunks import RecordingError
    from emulator.running.own_faults import internal_error

    is_expected = isinstance(error, OSError | RecordingError)
    return f"error: {error}" if is_expected else internal_error(error)


def run_as_process() -> None:
    gc.set_threshold(300_000)  # Imports make many objects and no garbage.
    # NumPy's idle BLAS threads would otherwise spin on every core while we start.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    streams = [one for one in (sys.stdout, sys.stderr) if isinstance(one, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    signals.die_of_the_next()
    for stream in streams:
        try:
            stream.flush()
        except OSError:
            # Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if sum(not thread.daemon for thread in threading.enumerate()) > 1:
        os._exit(status)  # The run was cut short, and the program's threads may never end.
    sys.exit(status)
