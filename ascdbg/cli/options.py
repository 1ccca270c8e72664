"""Options that every command which runs a program shares."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from ascdbg.configuration import MAX_TICKS, settings_for
from ascdbg.inputs import Inputs
from ascdbg.text import safe
from emulator.frontends.program import CPP_SUFFIXES, Program
from emulator.machine.profiles import PROFILES
from emulator.machine.settings import DEFAULT_MAX_TICKS, Settings

if TYPE_CHECKING:
    from rich.text import Text

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPLIED = {"--gen-data": "", "--verify": "", "--cce-auto-sync": "on"}
_INPUT_SUFFIXES = (
    *CPP_SUFFIXES,
    *".py .c .h .hh .hpp .hxx .inc .inl .tpp .npy .npz .bin .toml .ascrec .partial".split(),
)


class Failure(click.ClickException):
    """ascdbg could not do the job."""

    exit_code = 2

    def show(self, file: IO[Any] | None = None) -> None:
        click.echo(f"{click.style('error', fg='red', bold=True)}: {safe(self.message)}", err=True)


def show(text: Text, *, err: bool = False) -> None:
    """Styled on a terminal, plain elsewhere, and never wrapped."""
    stream = sys.stderr if err else sys.stdout
    plain = safe(text.plain)
    if stream.isatty() and plain == text.plain:
        from rich.console import Console

        Console(file=stream, soft_wrap=True).print(text)
    else:
        click.echo(plain, err=err)


def together(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def complete_arch(ctx: object, option: object, typed: str) -> list[str]:
    return [name for name in PROFILES if name.startswith(typed)]


def _complete_code(ctx: object, option: object, typed: str) -> list[str]:
    from emulator.machine.findings import SEVERITIES

    return [code for code in SEVERITIES if code.startswith(typed)]


def _threads(ctx: object, option: object, given: tuple[str, ...]) -> tuple[int, ...]:
    """Numbers and ranges, such as `37,64-95`."""
    if not given:
        return ()
    from emulator.isa.simt import MAX_THREADS

    threads: set[int] = set()
    for part in ",".join(given).split(","):
        ends = re.fullmatch(r"\s*([0-9]{1,4})(?:-([0-9]{1,4}))?\s*", part)
        if not ends or not int(ends[1]) <= int(ends[2] or ends[1]) < MAX_THREADS:
            raise click.BadParameter(
                f"`{safe(part)}` is no thread from 0 to {MAX_THREADS - 1}, nor a range like 64-95"
            )
        threads.update(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    return tuple(sorted(threads))


_MODE = click.IntRange(0, 1)
FILE = click.Path(readable=False)
"""Only so that a shell completes it."""

machine_options: Callable[[Any], Any] = together(
    click.option(
        "--arch",
        "--npu-arch",
        metavar="ARCH",
        shell_complete=complete_arch,
        help="dav-3510, dav-2201, ... or a product name.",
    ),
    click.option("--seed", type=int, help="Use a random legal schedule."),
    click.option("--dirty-state", is_flag=True, help="Start as a careless kernel leaves a core."),
    click.option("--int-saturation-mode", type=_MODE, default=0, help="dav-2201 device setting."),
    click.option("--bf16-saturation-mode", type=_MODE, default=0, help="dav-2201 device setting."),
    click.option(
        "--cce-auto-sync",
        type=click.Choice(["on", "off"]),
        metavar="[=on|off]",
        help="The compiler's automatic synchronisation [default: on].",
    ),
    click.option(
        "--cce-no-dcache-flush",
        is_flag=True,
        default=None,
        help="A kernel's end discards the DCache's dirty lines.",
    ),
    click.option(
        "--cce-disable-asc-reserved-ubuf",
        is_flag=True,
        default=None,
        help="Kernels may use the library's part of UB.",
    ),
    click.option(
        "--cce-disable-vf-stack-reserved-ubuf",
        is_flag=True,
        default=None,
        help="Kernels may use the register functions' stack in UB.",
    ),
    click.option("--enable-simt", is_flag=True, help="C++: every launch is one of SIMT threads."),
    click.option(
        "-include", multiple=True, type=FILE, metavar="FILE", help="C++: a header to read first."
    ),
    click.option(
        "--max-ticks",
        type=click.IntRange(1, MAX_TICKS),
        metavar="N",
        default=DEFAULT_MAX_TICKS,
        help=f"Give up after this many ticks [default: {DEFAULT_MAX_TICKS:,}].",
    ),
    click.option(
        "--keep-threads",
        multiple=True,
        metavar="N,N-N",
        callback=_threads,
        help="SIMT threads whose lines are recorded even in a long launch.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="CODE",
        shell_complete=_complete_code,
        help="Leave out a kind of finding.",
    ),
)

program_options: Callable[[Any], Any] = together(
    click.argument("program", type=FILE),
    click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]"),
    click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="C++: a macro."),
    click.option(
        "-I", "includes", multiple=True, type=FILE, metavar="DIR", help="C++: a header folder."
    ),
    click.option(
        "--source", "sources", multiple=True, type=FILE, metavar="FILE", help="C++: one more file."
    ),
    click.option("--cxx", type=FILE, metavar="PATH", help="C++: the clang to use."),
    click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Run it there."),
    click.option("--gen-data", metavar="[=ARGS]", help="C++: first run scripts/gen_data.py."),
    click.option("--verify", metavar="[=ARGS]", help="C++: then run scripts/verify_result.py."),
)


class ProgramCommand(click.Command):
    """Options whose value is optional take it only after `=`, never the program's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self.spelled_out(args))

    @staticmethod
    def spelled_out(args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        own = [f"{arg}={_IMPLIED[arg]}" if arg in _IMPLIED else arg for arg in args[:end]]
        return own + args[end:]


def program_of(options: dict[str, Any]) -> Program:
    return Program(
        options["program"],
        options.get("arguments", ()),
        options.get("cwd"),
        options.get("defines", ()),
        options.get("includes", ()),
        options.get("cxx"),
        options.get("gen_data"),
        options.get("verify"),
        options.get("sources", ()),
    )


def settings_of(options: dict[str, Any]) -> Settings:
    try:
        return settings_for(
            Path(options["program"]),
            options["arch"],
            options["ignore"],
            cce_auto_sync=options["cce_auto_sync"],
            enable_simt=options["enable_simt"],
            cce_no_dcache_flush=options["cce_no_dcache_flush"],
            cce_disable_asc_reserved_ubuf=options["cce_disable_asc_reserved_ubuf"],
            cce_disable_vf_stack_reserved_ubuf=options["cce_disable_vf_stack_reserved_ubuf"],
            include=options["include"],
            seed=options["seed"],
            int_saturation=bool(options["int_saturation_mode"]),
            bf16_saturation=bool(options["bf16_saturation_mode"]),
            dirty_state=options["dirty_state"],
            max_ticks=options["max_ticks"],
            keep_threads=options["keep_threads"],
        )
    except ValueError as error:
        raise Failure(str(error)) from None


def guard_outputs(options: dict[str, Any], recording: str | None = None) -> Inputs:
    """Refuses an output that is also an input, or another output. Returns the files in use."""
    inputs = Inputs(program_of(options))
    inputs.add(
        "a command file", *("/dev/stdin" if f == "-" else f for f in options.get("files", ()))
    )
    inputs.add("a header", *options.get("include", ()))
    inputs.add("golden data", *(path for _, path in options.get("expect", ())))
    json_file = None if options["json_file"] == "-" else options["json_file"]
    for output, content in ((recording, "the recording"), (json_file, "the JSON")):
        if output:
            if role := inputs.role_of(output):
                raise Failure(f"cannot write {output}: {content} would overwrite {role}")
            inputs.add(content, output)
    return inputs


@contextmanager
def open_for_json(path: str) -> Iterator[IO[str]]:
    """`-` is the standard output, which then holds nothing else: the rest goes to the error."""
    if path == "-":
        stream = sys.stdout
        with redirect_stdout(sys.stderr):
            yield stream
        return
    real = Path(os.path.realpath(path))
    is_file = os.path.isfile(real)
    if is_file and any(one.suffix.lower() in _INPUT_SUFFIXES for one in (Path(path), real)):
        raise Failure(f"--json would overwrite {path}: name another file, or - to print it")
    try:
        if is_file and real.stat().st_nlink > 1:
            real.unlink()  # Its other names keep their contents.
        with open(path, "w", encoding="utf-8") as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
