"""Copies between GM, UB and L1. dav-3510 often counts bytes where dav-2201 counts blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, make_dataclass
from functools import partial
from inspect import Parameter, Signature, signature
from typing import Any

from emulator.isa.padded_copy import bits_of
from emulator.library import format_copies, padded_copies, state
from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.copies import copy_blocks
from emulator.library.copy_params import (
    U12,
    U21,
    U32,
    U40,
    DataCopyParams,
    NdDmaConfig,
    NdDmaLoopInfo,
    NdDmaParams,
)
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.moves import move, only_paths, whole_blocks
from emulator.library.padded_copies import Rows, load_rows, local_pitch, store_rows
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8, UNSIGNED, DType
from emulator.machine.profiles import BLOCK, DAV_3510, Space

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


def _fitting(src: Tensor, length: int) -> Tensor:
    """These calls take `void*`: the pointer's type only words what the debugger shows."""
    return src.at(dtype=UINT8) if length % src.dtype.size else src


def first_blocks(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    if length := whole_blocks(kernel, within("size", size, 0, U32)):
        move(kernel, dst, src, (length // src.dtype.size,), typed=False)


def blocks_with_gaps(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    copy_blocks(kernel, dst, src, DataCopyParams(n_burst, len_burst, src_gap, dst_gap), typed=False)


def checked_rows(kernel: Kernel, dst: Tensor, rows: Rows) -> Rows:
    within("n_burst", rows.number, 0, U12)
    within("len_burst", rows.length, 0, U21)
    within("dst_stride", rows.dst_pitch, 0, U40)
    within("src_stride", rows.src_pitch, 0, U40)
    local = rows.src_pitch if dst.space is Space.GM else rows.dst_pitch
    if rows.number > 1 and local % BLOCK and local != rows.length:
        kernel.report(
            "misaligned",
            f"rows lie {local} bytes apart in local memory, which is no multiple of {BLOCK}",
            help="round the stride up, or make it the length of a row",
        )
    return rows


def _move_rows(kernel: Kernel, dst: Tensor, src: Tensor, rows: Rows) -> None:
    checked_rows(kernel, dst, rows)
    if dst.space is Space.GM:
        store_rows(kernel, dst, _fitting(src, rows.length), rows, typed=False)
    else:
        load_rows(kernel, dst, _fitting(src, rows.length), rows)


def _first_bytes(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    if size % BLOCK or not 0 < size <= U21:
        _move_rows(kernel, dst, src, Rows(1, size, 0, 0))
    else:
        move(kernel, dst, src, (size // src.dtype.size,), typed=False, unaligned=True)


def _load_with_strides(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_stride: int,
    dst_stride: int,
) -> None:
    _move_rows(kernel, dst, src, Rows(n_burst, len_burst, dst_stride, src_stride))


def _store_with_strides(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    dst_stride: int,
    src_stride: int,
) -> None:
    _move_rows(kernel, dst, src, Rows(n_burst, len_burst, dst_stride, src_stride))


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
    _move_rows(kernel, dst, src, Rows(n_burst, len_burst, dst_stride, src_stride))


def _padded_with_gaps(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    left_padding_num: int,
    right_padding_num: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    """As in DataCopyPad, which is the same instruction, a gap in GM counts bytes."""
    left, right = left_padding_num, right_padding_num
    padded = len_burst + (left + right) * src.dtype.size
    if dst.space is Space.GM:
        rows = Rows(n_burst, len_burst, len_burst + dst_gap, local_pitch(padded, src_gap))
        _move_rows(kernel, dst, src, rows)
        if left or right:
            kernel.assume("padding on a copy into GM only widens the rows in UB")
    else:
        rows = Rows(n_burst, len_burst, local_pitch(padded, dst_gap), len_burst + src_gap)
        load_rows(kernel, dst, src, checked_rows(kernel, dst, rows), left, right)


def padded_with_strides(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    left_padding_num: int,
    right_padding_num: int,
    enable_constant_pad: bool,
    l2_cache_mode: int,
    src_stride: int,
    dst_stride: int,
) -> None:
    rows = checked_rows(kernel, dst, Rows(n_burst, len_burst, dst_stride, src_stride))
    left, right = left_padding_num, right_padding_num
    load_rows(kernel, dst, src, rows, left, right, constant=bool(enable_constant_pad))


_IN_BLOCKS: list[Form] = [first_blocks, blocks_with_gaps]

export_copy("gm2ub", _IN_BLOCKS, [first_blocks, _load_with_strides])
export_copy("ub2gm", _IN_BLOCKS, [first_blocks, _store_with_strides])
export_copy("gm2ub_align", [_first_bytes, _padded_with_gaps], [_first_bytes, padded_with_strides])
export_copy(
    "ub2gm_align", [_first_bytes, _padded_with_gaps], [_first_bytes, _store_with_cache_mode]
)
export_copy("ub2ub", _IN_BLOCKS)
export_copy("ub2l1", [], _IN_BLOCKS)


@exported
def asc_set_copy_pad_val(kernel: Kernel, pad_value: float, dtype: DType) -> None:
    """`dtype` is the type of the argument, which picks the overload."""
    padded_copies.set_pad_value(kernel, pad_value, dtype)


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
    format_copies.copy_array(kernel, dst, src, params, config)


FUNCTIONS["asc_ndim_copy_dci"] = format_copies.nd_dma_dci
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
