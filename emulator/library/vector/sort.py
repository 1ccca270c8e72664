"""Sorting, merging and region proposals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from emulator.isa.vector.sort import PAIR_BYTES, PROPOSAL_ELEMENTS, Merge, Sort
from emulator.library.copies.moves import move
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.tensor import Tensor
from emulator.library.vector import results
from emulator.library.vector.extent import MAX_COUNT, repeat_count, whole
from emulator.library.vector.listed import one_type
from emulator.library.vector.params import MrgSort4Info, MrgSortSrcList
from emulator.library.vector.rearrange import rearrange_of
from emulator.machine.dtypes import UINT16, DType

_sort_of = lru_cache(maxsize=64)(Sort)
_merge_of = lru_cache(maxsize=64)(Merge)

PAIRS, PROPOSALS = 32, 16
"""Records in one repeat."""


def _has_proposals(kernel: Issuer) -> bool:
    return kernel.profile.name.startswith(("dav-2002", "dav-1001"))


def _sort_pairs(kernel: Issuer, tensors: tuple[Tensor, ...], groups: int, size: int) -> None:
    dtype, indices = tensors[0].dtype, tensors[2]
    if indices.dtype.size != 4:
        raise BadArgument(f"indices are uint32, and `{indices.buffer.name}` is {indices.dtype}")
    if groups * size:
        kernel.run(_sort_of(dtype.name, False, groups, size), *(t.operand for t in tensors))


def sort32(kernel: Issuer, dst: Tensor, src0: Tensor, src1: Tensor, repeat_time: int) -> None:
    _sort_pairs(kernel, (dst, src0, src1), repeat_count(repeat_time), PAIRS)


def sort(
    kernel: Issuer,
    dst: Tensor,
    concat: Tensor,
    index: Tensor,
    tmp: Tensor,
    repeat_time: int,
    is_full_sort: bool = False,
) -> None:
    if _has_proposals(kernel):
        raise Unsupported(f"`{kernel.api}` of region proposals", "use rp_sort16")
    repeats = repeat_count(repeat_time)
    groups, size = (1, repeats * PAIRS) if is_full_sort else (repeats, PAIRS)
    _sort_pairs(kernel, (dst, concat, index), groups, size)
    if is_full_sort and repeats:  # Every round of merging ends with this copy.
        results.library_barrier(kernel)
        move(kernel, tmp, dst, (size * PAIR_BYTES // dst.dtype.size,))
        results.library_barrier(kernel)


def rp_sort16(kernel: Issuer, dst: Tensor, src: Tensor, repeat_time: int) -> None:
    dtype = dst.dtype
    if repeat_count(repeat_time):
        kernel.run(_sort_of(dtype.name, True, repeat_time, PROPOSALS), dst.operand, src.operand)


def _merge(
    kernel: Issuer, dst: Tensor, src: MrgSortSrcList, params: MrgSort4Info, proposals: bool
) -> None:
    if params.valid_bit not in (3, 7, 15):
        raise BadArgument(f"`valid_bit` is {params.valid_bit}, and must be 3, 7 or 15")
    count = params.valid_bit.bit_length()
    lists = [tensor for tensor in (src.src1, src.src2, src.src3, src.src4)[:count] if tensor]
    lengths = tuple(whole("a list's length", n, 0, 4095) for n in params.element_lengths[:count])
    if len(lists) < count or len(lengths) < count:
        raise BadArgument(f"`valid_bit` is {params.valid_bit}, so {count} lists must be given")
    dtype = one_type(dst, *lists)
    repeats, stops = repeat_count(params.repeat_times), bool(params.if_exhausted_suspension)
    if stops or count < 4 or len(set(lengths)) > 1:
        repeats = min(repeats, 1)
    if whole("the number of records", repeats * sum(lengths), 0, MAX_COUNT):
        op = _merge_of(dtype.name, proposals, lengths, repeats, stops)
        register = results.register(kernel, results.MERGED)
        kernel.run(op, dst.operand, register.operand, *(tensor.operand for tensor in lists))


def mrg_sort(kernel: Issuer, dst: Tensor, sort_list: MrgSortSrcList, params: MrgSort4Info) -> None:
    _merge(kernel, dst, sort_list, params, proposals=False)


def mrg_sort4(kernel: Issuer, dst: Tensor, src: MrgSortSrcList, params: MrgSort4Info) -> None:
    _merge(kernel, dst, src, params, proposals=True)


def mrg_sort_counting(
    kernel: Kernel,
    dst: Tensor,
    sort_list: MrgSortSrcList,
    element_count_list: Sequence[int],
    valid_bit: int,
    repeat_time: int,
    is_exhausted_suspension: bool = False,
) -> tuple[int, ...] | None:
    """If it stops at a list's end, returns what C++ stores in `sorted_num`."""
    params = MrgSort4Info(element_count_list, is_exhausted_suspension, valid_bit, repeat_time)
    _merge(kernel, dst, sort_list, params, _has_proposals(kernel))
    return get_mrg_sort_result(kernel) if is_exhausted_suspension else None


def get_mrg_sort_result(kernel: Kernel) -> tuple[int, ...]:
    results.await_results(kernel)
    return tuple(results.read(kernel, results.MERGED, UINT16, n) for n in range(4))


def get_sort_len(kernel: Issuer, elem_count: int, dtype: DType) -> int:
    """The elements that so many sorted records take. GetSortOffset is the same."""
    return elem_count * (PROPOSAL_ELEMENTS if _has_proposals(kernel) else PAIR_BYTES // dtype.size)


def _move_field(
    kernel: Issuer, fills: bool, dst: Tensor, src: Tensor, repeats: int, field: int
) -> None:
    dtype = dst.dtype
    shape = (repeat_count(repeats) * PROPOSALS,)
    strided, offset = (
        (PROPOSAL_ELEMENTS * dtype.size,),
        whole("mode_number", field, 0, 5) * dtype.size,
    )
    if fills:
        op = rearrange_of("fill proposals,", dtype.name, shape, (strided, None), (offset, 0))
    else:
        op = rearrange_of("read proposals,", dtype.name, shape, (None, strided), (0, offset))
    if repeats:
        kernel.run(op, dst.operand, src.operand)


def proposal_concat(
    kernel: Issuer, dst: Tensor, src: Tensor, repeat_time: int, mode_number: int
) -> None:
    _move_field(kernel, True, dst, src, repeat_time, mode_number)


def proposal_extract(
    kernel: Issuer, dst: Tensor, src: Tensor, repeat_time: int, mode_number: int
) -> None:
    _move_field(kernel, False, dst, src, repeat_time, mode_number)
