"""A run's settings: what the user asked for, on top of `[tool.ascdbg]` in their pyproject.toml."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec

from ascdbg.inputs import AnyPath
from ascdbg.text import suggestion
from emulator.machine.products import product_named
from emulator.machine.reserves import MACROS
from emulator.machine.settings import PURE_SIMT, Settings

MAX_TICKS = 1 << 40
_PROJECT_MARKS = ("pyproject.toml", ".git")


class _Table(msgspec.Struct, forbid_unknown_fields=True, rename="kebab"):
    arch: str | None = None
    ignore: str | tuple[str, ...] = ()
    cce_auto_sync: bool | Literal["on", "off"] | None = None
    cce_no_dcache_flush: bool = False
    cce_disable_asc_reserved_ubuf: bool = False
    cce_disable_vf_stack_reserved_ubuf: bool = False
    enable_simt: bool = False
    include: str | tuple[str, ...] = ()


def settings_for(
    place: Path,
    arch: str | None,
    ignore: str | Iterable[str],
    *,
    cce_auto_sync: bool | str | None = None,
    cce_no_dcache_flush: bool | None = None,
    cce_disable_asc_reserved_ubuf: bool | None = None,
    cce_disable_vf_stack_reserved_ubuf: bool | None = None,
    enable_simt: bool = False,
    include: AnyPath | Iterable[AnyPath] = (),
    **rest: Any,
) -> Settings:
    """`place` is the program, or its folder. Raises ValueError, with a message for the user."""
    usual = _configured(place)
    if not -(1 << 63) <= (rest.get("seed") or 0) < 1 << 64:
        raise ValueError("a seed has at most 64 bits")
    if not 0 < rest.get("max_ticks", 1) <= MAX_TICKS:
        raise ValueError(f"the limit of ticks lies between 1 and {MAX_TICKS:,}")
    return Settings(
        arch=_arch(arch) or usual.arch,
        ignore=usual.ignore + _codes(ignore),
        auto_sync=usual.auto_sync if cce_auto_sync is None else _switch(cce_auto_sync),
        no_dcache_flush=(
            usual.no_dcache_flush if cce_no_dcache_flush is None else _switch(cce_no_dcache_flush)
        ),
        forced_includes=(PURE_SIMT,) * _switch(enable_simt)
        + usual.forced_includes
        + _headers(include, Path()),
        freed_ub=_freed(
            usual.freed_ub, cce_disable_asc_reserved_ubuf, cce_disable_vf_stack_reserved_ubuf
        ),
        **rest,
    )


def _freed(usual: tuple[str, ...], asc: bool | None, vf_stack: bool | None) -> tuple[str, ...]:
    return tuple(
        reserve
        for reserve, value in zip(MACROS, (asc, vf_stack), strict=True)
        if (reserve in usual if value is None else _switch(value))
    )


def _switch(value: bool | str) -> bool:
    if value not in (True, False, "on", "off"):
        raise ValueError(f'a switch is True, False, "on" or "off", not {value!r}')
    return value in (True, "on")


def _headers(given: AnyPath | Iterable[AnyPath], folder: Path) -> tuple[str, ...]:
    """As for a compiler, a name that is not in `folder` is left to the folders of headers."""
    names = [given] if isinstance(given, str | os.PathLike) else given
    return tuple(
        str((folder / name).absolute()) if os.path.exists(folder / name) else os.fspath(name)
        for name in names
    )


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


def _configured(place: Path) -> Settings:
    """The nearest table counts, from the program's folder up to the top of its project."""
    start = Path(os.path.realpath(place))
    start = start if os.path.isdir(start) else start.parent
    for path in (above / "pyproject.toml" for above in (start, *start.parents)):
        try:
            data = path.read_bytes() if os.path.isfile(path) else b""
            if (found := _table_in(data)) is not None:
                table = msgspec.convert(found, _Table)
                return Settings(
                    arch=_arch(table.arch),
                    ignore=_codes(table.ignore),
                    auto_sync=None if table.cce_auto_sync is None else _switch(table.cce_auto_sync),
                    no_dcache_flush=table.cce_no_dcache_flush,
                    forced_includes=(PURE_SIMT,) * table.enable_simt
                    + _headers(table.include, path.parent),
                    freed_ub=_freed(
                        (),
                        table.cce_disable_asc_reserved_ubuf,
                        table.cce_disable_vf_stack_reserved_ubuf,
                    ),
                )
        except UnicodeError:
            raise ValueError(f"{path}: this is not UTF-8 text; save it as UTF-8") from None
        except (msgspec.MsgspecError, ValueError, OSError, RecursionError) as error:
            raise ValueError(f"{path}: [tool.ascdbg]: {error}") from None
        if any(os.path.exists(path.with_name(name)) for name in _PROJECT_MARKS):
            break
    return Settings()


def _table_in(data: bytes) -> object:
    # A file that does not concern us may be as broken as it likes.
    if b"ascdbg" not in data.replace(b"\0", b""):
        return None
    tools = msgspec.toml.decode(data.decode("utf-8-sig")).get("tool")
    return tools.get("ascdbg") if isinstance(tools, dict) else None
