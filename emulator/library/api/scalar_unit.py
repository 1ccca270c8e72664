"""Scalar accesses and atomics, cache control, bit counts, and what a kernel knows of itself."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from emulator.isa.scalar import CacheFlush, CacheScope
from emulator.library import scalar as accesses
from emulator.library import system
from emulator.library.enums import CacheLine, DcciDst
from emulator.library.forms.declaring import Form, api, builtin, c_api, form, internal
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    I64,
    U64,
    Number,
    Parameter,
    T,
    choice,
    in_gm,
    local,
    pointer,
    scalar,
    text,
)
from emulator.library.forms.types import BEFORE_3510, EVERYWHERE, ON_3510, Types, having
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import scalars
from emulator.machine.profiles import Space


def _query(lower: Callable[[Kernel], int], python_returns: Number | None = None) -> Form:
    return form(lower, returns=I64, python_returns=python_returns)


_BLOCK, _BLOCKS = _query(lambda kernel: kernel.task.block, I32), _query(system.get_block_num, I32)
api("GetBlockIdx", _query(system.get_block_idx, I32), py=True)
api("GetBlockNum", _BLOCKS, py=True)
api("GetSubBlockIdx", _query(system.get_sub_block_idx), py=True)
api("GetSubBlockNum", _query(system.get_sub_block_num, I32), py=True)
api("GetTaskRatio", _query(system.get_sub_block_num), py=True)
api("GetTaskRation", _query(system.get_sub_block_num))
api("GetSystemCycle", _query(system.get_system_cycle), py=True, effect="clock")
builtin("get_block_idx", _BLOCK)
builtin("get_block_num", _BLOCKS)
c_api("asc_get_block_idx", _BLOCK)
c_api("asc_get_block_num", _BLOCKS)
c_api("asc_get_sub_block_id", _query(system.get_sub_block_idx, I32))
c_api("asc_get_sub_block_num", _query(system.get_sub_block_num, I32))
c_api("asc_get_core_id", _query(lambda kernel: kernel.core.index))
c_api("asc_get_system_cycle", _query(system.get_system_cycle), effect="clock")

# A kernel that uses the cube and asks for its core's kind has work for vector cores too.
internal("IsCube", form(system.ascend_is_aic, returns=BOOL), core="vector")
api("Trap", form(system.trap), py=True, direct=True)
_FAIL = form(system.fail_assertion, text("condition"), direct=True)
internal("AssertionFailed", _FAIL, spelling="ascendc_assert")

_VALUE, _BIT = U64("value_in"), (I32("count_value"),)
for _name, _older, _count in (
    ("GetBitCount", "ScalarGetCountOfValue", form(scalars.bit_count, _VALUE, templates=_BIT)),
    ("GetSFFValue", "ScalarGetSFFValue", form(scalars.first_bit, _VALUE, templates=_BIT)),
    ("CountLeadingZero", "ScalarCountLeadingZero", form(scalars.leading_zeros, _VALUE)),
):
    api(_name, _count, returns=I64)
    api(_older, _count, py=True, returns=I64)
api("CountBitsCntSameAsSignBit", form(scalars.sign_bits, I64("value_in")), py=True, returns=I64)


def _get_value(kernel: Kernel, tensor: Tensor, index: int) -> bytes:
    return accesses.load_bytes(kernel, tensor.at(index), 1)


for _element in ((local("tensor"), U64("index")), (in_gm("tensor"), U64("index"))):
    internal("GetValue", form(_get_value, *_element, returns=T), effect="read")
    internal(
        "SetValue",
        form(accesses.store_element, *_element, scalar("value"), direct=True),
        effect="write",
    )


def _store_uncached(kernel: Kernel, addr: Tensor, value: float) -> None:
    accesses.store(kernel, addr, 0, value, bypass=True)


_ADDRESS = pointer("addr")
_LOAD = form(
    lambda kernel, addr: accesses.load(kernel, addr, bypass=True),
    _ADDRESS,
    returns=T,
    reads=True,
    effect="read",
)
_STORE = form(_store_uncached, _ADDRESS, scalar("value"), direct=True, effect="write")
api("ReadGmByPassDCache", _LOAD)
api("WriteGmByPassDCache", _STORE)
c_api("asc_load_dev", _LOAD)
c_api("asc_store_dev", _STORE)


def _atomic(function: str, types: str, *values: str) -> Form:
    def lower(kernel: Kernel, address: Tensor, **numbers: float) -> Any:
        return accesses.atomic(kernel, function, address, *(numbers[name] for name in values))

    operands = pointer("address", T, Space.GM), *map(scalar, values)
    options = {"types": Types.everywhere(types), "on": having("scalar_atomics")}
    return form(lower, *operands, templates=(T,), returns=T, reads=True, effect="atomic", **options)


_UNSIGNED = "u32 u64"
_INTEGERS = f"{_UNSIGNED} i32 i64"
_NUMBERS = f"{_INTEGERS} f32"
for _name in ("add", "max", "min"):
    api(f"Atomic{_name.title()}", _atomic(_name, _NUMBERS, "value"), py=True)
api("AtomicExch", _atomic("exch", _UNSIGNED, "value"), py=True)
api("AtomicCas", _atomic("cas", _UNSIGNED, "value", "new_value"), py=True)
c_api("asc_atomic_cas", _atomic("cas", _NUMBERS, "compare", "val"))
for _names, _types in (
    ("add sub max min exch", _NUMBERS),
    ("and or xor", _INTEGERS),
    ("inc dec", _UNSIGNED),
):
    for _name in _names.split():
        c_api(f"asc_atomic_{_name}", _atomic(_name, _types, "val"))

_ENTIRE, _LINES = choice("entire_type", CacheLine), choice("dcci_dst", DcciDst)
_ANY_LINES = _LINES.optional(DcciDst.CACHELINE_OUT)


def _clean(dst: Parameter, *python: Parameter, **options: Any) -> Form:
    lower, templates = accesses.data_cache_clean_and_invalid, (T, _ENTIRE, _ANY_LINES)
    return form(
        lower, dst.may_point_nowhere, templates=templates, python=python or False, **options
    )


api(
    "DataCacheCleanAndInvalid",
    _clean(in_gm("dst"), _ENTIRE, in_gm("dst").optional(None), _LINES.optional(None)),
    _clean(local("dst")),
    # pyasc's typing stub and its code disagree about the order of the last two.
    _clean(in_gm("dst"), _ENTIRE, _LINES, in_gm("dst"), cpp=False),
    py=True,
    on=EVERYWHERE - {"dav-1001", "dav-2002-vec"},
    direct=True,
    effect="invalidate",
)
_SCOPES: dict[str, CacheScope] = {"all": "all", "out": "gm", "ub": "ub", "atomic": "atomic"}
_ONLY = {"ub": BEFORE_3510, "atomic": ON_3510}
for _name, _scope in _SCOPES.items():
    _flush = form(partial(accesses.flush_cache, scope=_scope), direct=True, effect="invalidate")
    c_api(f"asc_dcci_entire_{_name}", _flush, on=_ONLY.get(_name, EVERYWHERE))
_FLUSH_LINE = form(
    partial(accesses.flush_cache, scope="line"), pointer("dst"), direct=True, effect="invalidate"
)
c_api("asc_dcci_single", _FLUSH_LINE)
c_api("asc_ub_dcci_single", _FLUSH_LINE)
_DISCARD = form(lambda kernel: kernel.issue(CacheFlush("all", discards=True)))
c_api("asc_dci", _DISCARD, effect="invalidate")

_OFFSET = I64("cache_offset")
_PRELOAD = form(
    accesses.data_cache_preload, in_gm("src", U64), _OFFSET, direct=True, effect="synchronise"
)
api("DataCachePreload", _PRELOAD.but(templates=("class = int64_t",)), py=True)
c_api("asc_datacache_preload", _PRELOAD.but(parameters=(pointer("src", U64), _OFFSET)))
