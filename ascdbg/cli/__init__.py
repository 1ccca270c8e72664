"""The `ascdbg` command."""

from __future__ import annotations

import importlib
import io
import signal
import sys
from types import FrameType

import click

from emulator import __version__

_MODULES = {
    "debug": "debug",
    "check": "check",
    "record": "check",
    "replay": "debug",
    "explore": "explore",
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
            importlib.import_module(f"{__name__}.{_MODULES[name]}"), name
        )
        return found

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_own = not args or args[0] in (*_MODULES, "-h", "--help", "--version")
        return super().parse_args(ctx, args if is_own else ["debug", *args])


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


def _terminate(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, so that children die and recordings are kept."""
    raise KeyboardInterrupt


def run(arguments: list[str]) -> int:
    """Returns the exit status."""
    try:
        return ascdbg.main(arguments, prog_name="ascdbg", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort:
        click.echo("ascdbg: interrupted", err=True)
        return 130
    except Exception as error:
        from ascdbg.text import safe
        from emulator.running.run import internal_error

        click.echo(safe(internal_error(error)), err=True)
        return 2


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _terminate)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
