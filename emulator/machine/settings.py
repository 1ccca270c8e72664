"""The options of one run."""

from __future__ import annotations

from msgspec import Struct

DEFAULT_MAX_TICKS = 30_000_000
PURE_SIMT = "ascdbg/simt/pure.h"
"""`--enable-simt` is this forced include."""


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    arch: str | None = None
    """Overrides the architecture that the program asks for."""
    seed: int | None = None
    """Picks a random legal schedule instead of the default one."""
    int_saturation: bool = False
    bf16_saturation: bool = False
    dirty_state: bool = False
    """Start each core as a careless earlier kernel might leave it."""
    garbage: int = 0
    """The byte that memory holds before anything writes it."""
    max_ticks: int = DEFAULT_MAX_TICKS
    ignore: tuple[str, ...] = ()
    auto_sync: bool | None = None
    """`--cce-auto-sync`. None leaves it to the program."""
    no_dcache_flush: bool = False
    """`--cce-no-dcache-flush`: a kernel's end discards its dirty lines."""
    forced_includes: tuple[str, ...] = ()
    """`-include`: headers that precede each C++ file."""
    keep_threads: tuple[int, ...] = ()
    """SIMT threads, besides each block's first warp, whose lines a long launch still records."""
    freed_ub: tuple[str, ...] = ()
    """The reserves that `--cce-disable-NAME-reserved-ubuf` gives to every kernel."""
