"""Printing, assertions, and calls that only a profiler or the instruction cache would notice."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.calls import api
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.jit import ConstExpr, Options
from emulator.frontends.pyasc.scalars import Scalar
from emulator.frontends.pyasc.tensors import LocalTensor
from emulator.library import system, whole_tensors
from emulator.library.kernel import Kernel
from emulator.machine.dtypes import INT64


def device_print(kernel: Kernel, *values: Any, sep: Any = None, end: Any = None) -> None:
    kernel.origins = ()
    words: list[object] = []
    for value in (*values, _END):
        if value is not _END and not isinstance(value, LocalTensor):
            words.append(f"{value:f}" if isinstance(value, float) else value)
            continue
        if words:
            print(*words, sep=sep, end=end)
            words.clear()
        if value is not _END:
            whole_tensors.dump_tensor(kernel, value, 0, value.size)


_END: Any = object()


def _print_once(kernel: Kernel, *values: Any, **options: Any) -> None:
    """A compiler passes each line once, however many cores then run it."""
    printed = kernel.part(Options).values.setdefault("printed", set())
    if kernel.call.site.written_at not in printed:
        printed.add(kernel.call.site.written_at)
        print(*values, **options)


_static_print = api(_print_once, "static_print")


def static_print(*values: Any, **options: Any) -> None:
    (_static_print if KERNEL.get() else print)(*values, **options)


def static_assert(test: Any, message: str | None = None) -> None:
    if not ConstExpr.unwrap(test):
        raise AssertionError(message or "static_assert failed")


def device_assert(test: Any, message: str | None = None) -> None:
    block = current.kernel("device_assert").task.block
    if not test:
        raise AssertionError(f"{message or 'device_assert failed'} (in block {block})")


def _no_effect(kernel: Kernel, pre_fetch_len: int = 0) -> None:
    """It changes timing, which is not modelled."""


_HINTS = ("icache_preload", "metrics_prof_start", "metrics_prof_stop")
_CALLS = (
    system.printf,
    system.print_time_stamp,
    device_print,
)

EXPORTS = {
    "asc": {
        **{call.__name__: call for call in map(api, _CALLS)},  # type: ignore[arg-type]
        **{call.__name__: call for call in (device_assert, static_assert, static_print)},
        **{name: api(_no_effect, name) for name in _HINTS},
        "get_icache_preload_status": lambda: Scalar(0, INT64),
    }
}
