"""How cube.py exports its copies."""

from __future__ import annotations

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Any

from emulator.library.c_api import FUNCTIONS
from emulator.library.copies import bursts
from emulator.library.copies.moves import only_paths
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.profiles import DAV_3510, Space

Form = Callable[..., None]
"""One overload: it takes the kernel, the two pointers and then only numbers."""

_SPACES = {"gm": Space.GM, "ub": Space.UB, "l1": Space.L1, "bt": Space.BIAS, "fb": Space.FIXBUF}
_SPACES |= {"l0a": Space.L0A, "l0b": Space.L0B, "l0c": Space.L0C}


def overload(names: str, carry_out: Form) -> Form:
    """A form with these parameters after the two pointers. `carry_out` gets their values."""
    listed = ["kernel", "dst", "src", *names.split()]
    parameters = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in listed])

    def form(*args: Any, **named: Any) -> None:
        is_plain = len(args) == len(listed) and not named
        carry_out(*(args if is_plain else parameters.bind(*args, **named).args))

    form.__signature__ = parameters  # type: ignore[attr-defined]
    return form


def export_copy(name: str, older: list[Form], newer: list[Form] | None = None) -> None:
    """Adds `asc_copy_NAME` and its `_sync` twin. The overloads of dav-2201 and of dav-3510
    are told apart by their number of arguments; `name` starts with the path, as in `gm2ub`."""
    path = name.split("_")[0]
    spaces = next(
        (a, b) for x, a in _SPACES.items() for y, b in _SPACES.items() if path == f"{x}2{y}"
    )
    by_count = [
        {len(signature(form).parameters) - 3: form for form in forms}
        for forms in (older, older if newer is None else newer)
    ]

    def copy(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: Any, **named: Any) -> None:
        is_newer, count = kernel.profile is DAV_3510, len(numbers) + len(named)
        form = by_count[is_newer].get(count)
        if form is None:
            form = by_count[not is_newer].get(count)
            if form is None:
                counts = " or ".join(
                    str(n + 2) for n in by_count[is_newer] or by_count[not is_newer]
                )
                raise BadArgument(f"`asc_copy_{name}` takes {counts} arguments, not {count + 2}")
            kernel.lacks(f"`asc_copy_{name}` with {count + 2} arguments")
        if (src.space, dst.space) != spaces:
            only_paths(dst, src, f"`asc_copy_{name}`", spaces)
        form(kernel, dst, src, *numbers, **named)

    FUNCTIONS[f"asc_copy_{name}"] = copy
    export_sync_twin(f"asc_copy_{name}")


def export_sync_twin(name: str) -> None:
    def call_and_wait(kernel: Kernel, *args: Any, **named: Any) -> None:
        FUNCTIONS[name](kernel, *args, **named)
        kernel.issue(BARRIER_ALL)

    FUNCTIONS[f"{name}_sync"] = call_and_wait


padded_with_strides = overload(
    """n_burst len_burst left_padding_num right_padding_num enable_constant_pad l2_cache_mode
    src_stride dst_stride""",
    lambda *given: bursts.padded_with_strides(*given[:8], *given[9:]),
)
