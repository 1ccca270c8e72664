"""Options that every command which runs a program shares."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from ascdbg.text import safe, suggestion
from emulator.frontends.program import Program
from emulator.machine.profiles import profile_named
from emulator.machine.settings import DEFAULT_MAX_TICKS, Settings

if TYPE_CHECKING:
    from rich.text import Text

Function = TypeVar("Function", bound=Callable[..., Any])


class Failure(click.ClickException):
    """ascdbg could not do the job."""

    exit_code = 2

    def show(self, file: IO[Any] | None = None) -> None:
        click.echo(f"{click.style('error', fg='red', bold=True)}: {safe(self.message)}", err=True)


def show(text: Text, *, err: bool = False) -> None:
    """Styled on a terminal, plain elsewhere, and never wrapped."""
    stream = sys.stderr if err else sys.stdout
    if stream.isatty():
        from rich.console import Console

        Console(file=stream, soft_wrap=True).print(text)
    else:
        click.echo(text.plain, err=err)


def together(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


_MODE = click.IntRange(0, 1)

machine_options: Callable[[Any], Any] = together(
    click.option("--arch", "--npu-arch", help="dav-3510, dav-2201, ... or a product name."),
    click.option("--seed", type=int, help="Use a random legal schedule."),
    click.option("--dirty-state", is_flag=True, help="Start as a careless kernel leaves a core."),
    click.option("--int-saturation-mode", type=_MODE, default=0, help="dav-2201 device setting."),
    click.option("--bf16-saturation-mode", type=_MODE, default=0, help="dav-2201 device setting."),
    click.option(
        "--max-ticks",
        type=click.IntRange(1, 1 << 40),
        metavar="N",
        default=DEFAULT_MAX_TICKS,
        help=f"Give up after this many ticks [default: {DEFAULT_MAX_TICKS:,}].",
    ),
    click.option("--ignore", multiple=True, metavar="CODE", help="Leave out a kind of finding."),
)

program_options: Callable[[Any], Any] = together(
    click.argument("program", type=click.Path()),
    click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]"),
    click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="C++: a macro."),
    click.option("-I", "includes", multiple=True, metavar="DIR", help="C++: a header folder."),
    click.option("--cxx", metavar="PATH", help="C++: the clang to use."),
    click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Run it there."),
    click.option("--gen-data", metavar="[=ARGS]", help="C++: first run scripts/gen_data.py."),
    click.option("--verify", metavar="[=ARGS]", help="C++: then run scripts/verify_result.py."),
)


class ProgramCommand(click.Command):
    """`--gen-data` and `--verify` take a value only after `=`, never the program's name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        own = [f"{arg}=" if arg in ("--gen-data", "--verify") else arg for arg in args[:end]]
        return super().parse_args(ctx, own + args[end:])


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
    )


def settings_of(options: dict[str, Any]) -> Settings:
    return checked_settings(
        Path(options["program"]),
        options["arch"],
        options["ignore"],
        seed=options["seed"],
        int_saturation=bool(options["int_saturation_mode"]),
        bf16_saturation=bool(options["bf16_saturation_mode"]),
        dirty_state=options["dirty_state"],
        max_ticks=options["max_ticks"],
    )


def checked_settings(
    program: Path, arch: str | None, ignore: Sequence[str], **rest: Any
) -> Settings:
    """What the user asked for, on top of what their project's pyproject.toml says."""
    configured = project_settings(program)
    arch = arch or configured.get("arch")
    ignored = [
        c.strip() for one in (*configured.get("ignore", ()), *ignore) for c in one.split(",")
    ]
    for code in ignored:
        from emulator.machine.findings import SEVERITIES  # It brings NumPy: start the child first.

        if code not in SEVERITIES:
            raise Failure(f"there is no finding code `{code}`{suggestion(code, SEVERITIES)}")
    if not -(1 << 63) <= (rest.get("seed") or 0) < 1 << 64:
        raise Failure("a seed has at most 64 bits")
    try:
        return Settings(arch=arch and profile_named(arch).name, ignore=tuple(ignored), **rest)
    except ValueError as error:
        raise Failure(str(error)) from None


def project_settings(program: Path) -> dict[str, Any]:
    """`[tool.ascdbg]` of the nearest pyproject.toml that has it, above the program or here."""
    for folder in (*program.absolute().parents, Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        mentions_us = path.is_file() and b"ascdbg" in path.read_bytes()
        if mentions_us and (found := _read_settings(path)) is not None:
            return found
    return {}


def _read_settings(path: Path) -> dict[str, Any] | None:
    import msgspec

    class Own(msgspec.Struct, forbid_unknown_fields=True):
        arch: str | None = None
        ignore: tuple[str, ...] = ()

    try:
        table = msgspec.toml.decode(path.read_text("utf-8-sig")).get("tool", {}).get("ascdbg")
        return None if table is None else msgspec.structs.asdict(msgspec.convert(table, Own))
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise Failure(f"{path}: [tool.ascdbg]: {error}") from None


def open_for_json(path: str) -> IO[str]:
    try:
        return click.open_file(path, "w", encoding="utf-8")
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
