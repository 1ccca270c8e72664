"""`ascdbg demo` and `ascdbg samples`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import sample_kernels
from ascdbg.cli.debug import DebuggerCommand, debug_program, history_option, session_options
from ascdbg.cli.options import Failure, machine_options
from ascdbg.text import safe, suggestion

DEFAULT_DEMO = "mutex_pipeline"
_SUFFIXES = (".py", ".asc", ".cpp")
_README = "README.md"


def bundled() -> dict[str, Path]:
    """Each sample by its name, which is that of its file without the suffix, or of its folder."""
    files = sorted(Path(sample_kernels.__file__).parent.iterdir(), key=lambda path: path.stem)
    shown = (path for path in files if path.suffix in _SUFFIXES or (path / _README).is_file())
    return {path.stem: path for path in shown if not path.name.startswith("_")}


def _find(name: str) -> Path:
    known = bundled()
    stem = Path(name).stem.replace("-", "_")
    if stem not in known:
        hint = suggestion(stem, known) or "; `ascdbg samples` lists them"
        raise Failure(f"there is no sample `{name}`{hint}")
    return known[stem]


def _summary(path: Path) -> str:
    file = path / _README if path.is_dir() else path
    return file.read_text("utf-8").partition("\n")[0].strip('"/# ')


@click.command(cls=DebuggerCommand)
@click.argument("name", default=DEFAULT_DEMO)
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]")
@session_options
@machine_options
@history_option
def demo(name: str, **options: Any) -> int:
    """Open a sample in the debugger: by default, the mutex pipeline."""
    return debug_program(options | {"program": str(_find(name))})


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--copy", "folder", is_flag=False, flag_value=".", metavar="[DIR]",
    help="Copy into DIR [default: here]: the named samples, or all.",
)  # fmt: skip
def samples(names: tuple[str, ...], folder: str | None) -> None:
    """List the samples, or copy the named ones. No file is overwritten."""
    if names or folder is not None:
        _copy([*map(_find, names)] or [*bundled().values()], Path(folder or "."))
        return
    width = max(map(len, bundled()))
    for name, path in bundled().items():
        click.echo(f"{name:<{width}}  {_summary(path)}")
    click.echo("\n`ascdbg demo NAME` opens one; `ascdbg samples NAME [--copy DIR]` copies it.")


def _copy(sources: list[Path], folder: Path) -> None:
    copies = {
        folder / file.relative_to(source.parent): file.read_bytes()
        for source in sources
        for file in (source, *sorted(source.rglob("*")))
        if file.is_file() and file.suffix != ".pyc"
    }
    try:
        taken = [
            path for path, data in copies.items() if path.exists() and path.read_bytes() != data
        ]
        if taken:
            raise Failure(f"{taken[0]} exists and differs from the sample; nothing was copied")
        for path, data in copies.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                with path.open("xb") as file:
                    file.write(data)
            click.echo(safe(str(path)))
    except OSError as error:
        raise Failure(f"cannot write {error.filename or folder}: {error.strerror}") from None
