"""`ascdbg dap` and `ascdbg vscode`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ascdbg.cli.debug import guard_inputs, history_option, open_debugger
from ascdbg.cli.options import FILE, Failure, ProgramCommand, machine_options, program_options
from ascdbg.debugger.errors import CommandError
from ascdbg.text import safe

if TYPE_CHECKING:
    from ascdbg.dap.arguments import Launch
    from ascdbg.debugger.debugger import Debugger


@click.command()
def dap() -> int:
    """Serve an editor: the Debug Adapter Protocol on standard input and output."""
    # Whatever else prints, in this process or a child, goes to the standard error.
    sink = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    from ascdbg.dap.adapter import Adapter
    from ascdbg.dap.wire import Wire

    Adapter(Wire(sys.stdin.buffer, sink), _launched).serve()
    return 0


@click.command(cls=ProgramCommand, add_help_option=False)
@program_options
@machine_options
@history_option
def _launch_options(**options: Any) -> None:
    """Only parsed, so that `launch` takes whatever the command line does."""


def _launched(launch: Launch) -> Debugger:
    try:
        if launch.cwd and not os.path.isdir(launch.cwd):
            raise CommandError(f"there is no directory called {launch.cwd}")
        os.chdir(launch.cwd or ".")
        os.environ.update(launch.env)
        if not os.path.exists(launch.program):
            raise CommandError(f"{launch.program}: no such file")
        arch = [f"--arch={launch.arch}"] if launch.arch else []
        words = [os.path.abspath(launch.program), *launch.options, *arch, "--", *launch.args]
        options = _launch_options.make_context("launch", words).params
        options |= {"batch": False, "json_file": None}
        debugger = open_debugger(options)
    except click.ClickException as error:
        raise CommandError(error.format_message()) from None
    except ValueError as error:  # Such as a NUL in the environment.
        raise CommandError(f"cannot launch {launch.program}: {error}") from None
    guard_inputs(debugger, options)
    return debugger


@click.command()
@click.option(
    "--editor",
    default="code",
    metavar="COMMAND",
    help="The editor's command, such as codium or code-server [default: code].",
)
@click.option("-o", "--output", type=FILE, metavar="FILE.vsix", help="Only build it, as this file.")
def vscode(editor: str, output: str | None) -> int:
    """Install the extension that lets VS Code use this ascdbg."""
    from ascdbg.dap.vscode import extension

    if output is not None:
        if Path(os.path.realpath(output)).suffix != ".vsix":
            raise Failure(f"{output}: an extension's name ends in .vsix")
        Path(output).write_bytes(extension())
        click.echo(safe(f"built {output}; in VS Code, run `Extensions: Install from VSIX`"))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ascdbg.vsix")
        path.write_bytes(extension())
        try:
            status = subprocess.run([editor, "--install-extension", path, "--force"]).returncode
        except FileNotFoundError:
            raise Failure(
                f"there is no command `{editor}`: name yours with --editor, "
                "or build the extension with -o ascdbg.vsix"
            ) from None
    if status:
        raise Failure(f"`{editor}` could not install the extension (status {status})")
    return 0
