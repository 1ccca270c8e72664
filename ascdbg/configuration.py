"""A run's settings: what the user asked for, on top of `[tool.ascdbg]` in their pyproject.toml."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from ascdbg.text import suggestion
from emulator.machine.products import product_named
from emulator.machine.settings import Settings

MAX_TICKS = 1 << 40
_PROJECT_MARKS = ("pyproject.toml", ".git")


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    arch: str | None = None
    ignore: str | tuple[str, ...] = ()


def settings_for(
    folder: Path, arch: str | None, ignore: str | Iterable[str], **rest: Any
) -> Settings:
    """For a program in `folder`. Raises ValueError, with a message for the user."""
    usual_arch, usually_ignored = _configured(folder)
    if not -(1 << 63) <= (rest.get("seed") or 0) < 1 << 64:
        raise ValueError("a seed has at most 64 bits")
    if not 0 < rest.get("max_ticks", 1) <= MAX_TICKS:
        raise ValueError(f"the limit of ticks lies between 1 and {MAX_TICKS:,}")
    return Settings(arch=_arch(arch) or usual_arch, ignore=usually_ignored + _codes(ignore), **rest)


def _arch(name: str | None) -> str | None:
    return product_named(name.strip()).name if name else None


def _codes(given: str | Iterable[str]) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given
    codes = tuple(code.lower() for text in texts for code in text.replace(",", " ").split())
    for code in codes:
        from emulator.machine.findings import SEVERITIES  # It brings NumPy, which is slow to load.

        if code not in SEVERITIES:
            raise ValueError(f"there is no finding code `{code}`{suggestion(code, SEVERITIES)}")
    return codes


def _configured(folder: Path) -> tuple[str | None, tuple[str, ...]]:
    """The nearest table counts, from the program's folder up to the top of its project."""
    start = Path(os.path.realpath(folder))
    for path in (above / "pyproject.toml" for above in (start, *start.parents)):
        try:
            data = path.read_bytes() if os.path.isfile(path) else b""
            if (found := _table_in(data)) is not None:
                table = msgspec.convert(found, _Table)
                return _arch(table.arch), _codes(table.ignore)
        except UnicodeError:
            raise ValueError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
        except (msgspec.MsgspecError, ValueError, OSError, RecursionError) as error:
            raise ValueError(f"{path}: [tool.ascdbg]: {error}") from None
        if any(os.path.exists(path.with_name(name)) for name in _PROJECT_MARKS):
            break
    return None, ()


def _table_in(data: bytes) -> object:
    # A file that does not concern us may be as broken as it likes.
    if b"ascdbg" not in data.replace(b"\0", b""):
        return None
    tools = msgspec.toml.decode(data.decode("utf-8-sig")).get("tool")
    return tools.get("ascdbg") if isinstance(tools, dict) else None
