"""Copies between GM, UB and L1. dav-3510 often counts bytes where dav-2201 counts blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, make_dataclass
from functools import partial
from inspect import Parameter, Signature, signature
from typing import Any

from emulator.isa.padded_copy import bits_of
from emulator.library import state
from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.copies import arrays, bursts, padded
from emulator.library.copies.bursts import blocks_with_gaps, first_blocks
from emulator.library.copies.moves import only_paths
from emulator.library.copies.params import (
    NdDmaConfig,
    NdDmaLoopInfo,
    NdDmaParams,
)
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UNSIGNED, DType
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


def _store_with_strides(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    dst_stride: int,
    src_stride: int,
) -> None:
    bursts.rows_with_strides(kernel, dst, src, n_burst, len_burst, src_stride, dst_stride)


def _store_with_cache_mode(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    l2_cache_mode: int,
    dst_stride: int,
    src_stride: int,
) -> None:
    bursts.rows_with_strides(kernel, dst, src, n_burst, len_burst, src_stride, dst_stride)


padded_with_strides = overload(
    """n_burst len_burst left_padding_num right_padding_num enable_constant_pad l2_cache_mode
    src_stride dst_stride""",
    lambda *given: bursts.padded_with_strides(*given[:8], *given[9:]),
)
_IN_BLOCKS: list[Form] = [first_blocks, blocks_with_gaps]

export_copy("gm2ub", _IN_BLOCKS, [first_blocks, bursts.rows_with_strides])
export_copy("ub2gm", _IN_BLOCKS, [first_blocks, _store_with_strides])
export_copy(
    "gm2ub_align",
    [bursts.first_bytes, bursts.padded_with_gaps],
    [bursts.first_bytes, padded_with_strides],
)
export_copy(
    "ub2gm_align",
    [bursts.first_bytes, bursts.padded_with_gaps],
    [bursts.first_bytes, _store_with_cache_mode],
)
export_copy("ub2ub", _IN_BLOCKS)
export_copy("ub2l1", [], _IN_BLOCKS)


@exported
def asc_set_copy_pad_val(kernel: Kernel, pad_value: float, dtype: DType) -> None:
    """`dtype` is the type of the argument, which picks the overload."""
    padded.set_pad_value(kernel, pad_value, dtype)


PadCounts = make_dataclass(
    "asc_ndim_pad_count_config",
    [(f"loop{level}_{side}_count", int, 0) for level in range(1, 5) for side in ("lp", "rp")],
)


def _set_ndim_strides(kernel: Kernel, dst_stride: int, src_stride: int, *, level: int) -> None:
    strides = {f"ndim{level}_dst_stride": dst_stride, f"ndim{level}_src_stride": src_stride}
    kernel.set_registers(**strides)


for _level in range(5):
    FUNCTIONS[f"asc_set_ndim_loop{_level}_stride"] = partial(_set_ndim_strides, level=_level)


@exported
def asc_set_ndim_pad_count(kernel: Kernel, config: Any) -> None:
    """Takes `PadCounts`, or its eight bytes as a number."""
    if not isinstance(config, int):
        counts = bytes(within("a padding count", count, 0, 255) for count in astuple(config))
        config = int.from_bytes(counts, "little")
    kernel.set_registers(ndim_padding=config)


@exported
def asc_set_ndim_pad_value(kernel: Kernel, pad_value: float, dtype: DType) -> None:
    kernel.set_registers(ndim_pad_value=bits_of(pad_value, dtype))


def _array(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    *sizes, left, right, is_constant, _ = numbers
    registers, dtype = kernel.core.registers, src.dtype
    read, written = (
        [int(registers.get(f"ndim{level}_{side}_stride")) for level in range(5)]
        for side in ("src", "dst")
    )
    counts = [left, right, *int(registers.get("ndim_padding")).to_bytes(8, "little")]
    loops = NdDmaLoopInfo(read, written, sizes, counts[::2], counts[1::2])
    value = dtype.unpack(UNSIGNED[dtype.size].pack(registers.get("ndim_pad_value")))
    params, config = NdDmaParams(loops, value), NdDmaConfig(not is_constant)
    arrays.copy_array(kernel, dst, src, params, config)


FUNCTIONS["asc_ndim_copy_dci"] = arrays.nd_dma_dci
FUNCTIONS["asc_ndim_copy_gm2ub"] = overload(
    """loop0_size loop1_size loop2_size loop3_size loop4_size loop0_lp_count loop0_rp_count
    padding_mode l2_cache_mode""",
    _array,
)


def _loop_setters(direction: state.Direction) -> dict[str, Callable[..., None]]:
    def sizes(kernel: Kernel, loop1_size: int, loop2_size: int) -> None:
        state.set_loop_sizes(kernel, direction, loop1_size, loop2_size)

    def strides(kernel: Kernel, src_stride: int, dst_stride: int, *, level: int) -> None:
        state.set_loop_strides(kernel, direction, level, src_stride, dst_stride)

    return {
        f"asc_set_{direction}_loop_size": sizes,
        f"asc_set_{direction}_loop1_stride": partial(strides, level=1),
        f"asc_set_{direction}_loop2_stride": partial(strides, level=2),
    }


FUNCTIONS.update(_loop_setters("gm2ub") | _loop_setters("ub2gm"))
