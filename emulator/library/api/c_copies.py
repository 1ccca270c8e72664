"""The C API's copies on a vector core, and their registers."""

from __future__ import annotations

from functools import partial

from emulator.isa.overlap import Overlap
from emulator.library.api.copy_shapes import (
    BLOCKS_WITH_GAPS,
    FIRST_BLOCKS,
    PADDED_WITH_STRIDES,
    PADDING,
    ROWS,
    c_copy,
    cache_modes,
    pointers,
)
from emulator.library.copies import arrays, bursts, loops, padded
from emulator.library.copies.params import PadCounts
from emulator.library.forms.declaring import Form, Lowering, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    CPP_TYPES,
    U8,
    U16,
    U32,
    U64,
    Number,
    T,
    dtype_of,
    scalar,
    structure,
)
from emulator.library.forms.types import BEFORE_3510, ON_3510
from emulator.library.issuer import Issuer
from emulator.machine.dtypes import DTYPES, UINT32, DType

for _path, _strides in (("gm2ub", "src_stride dst_stride"), ("ub2gm", "dst_stride src_stride")):
    c_copy(
        _path,
        FIRST_BLOCKS,
        BLOCKS_WITH_GAPS.but(on=BEFORE_3510),
        form(bursts.rows_with_strides, *U16.each(f"n_burst len_burst {_strides}"), on=ON_3510),
    )
c_copy("ub2ub", FIRST_BLOCKS, BLOCKS_WITH_GAPS)
c_copy("ub2l1", FIRST_BLOCKS, BLOCKS_WITH_GAPS, on=ON_3510)

_UNALIGNED = (
    form(bursts.first_bytes, U32("size")),
    form(bursts.padded_with_gaps, *ROWS, *PADDING, *U32.each("src_gap dst_gap"), on=BEFORE_3510),
)
_LOADS = [each.but(on=ON_3510) for each in PADDED_WITH_STRIDES]
_STORES = [
    form(bursts.rows_with_strides, *ROWS, mode, U64("dst_stride"), U32("src_stride"), on=ON_3510)
    for mode in cache_modes("store")
]
c_copy("gm2ub_align", *_UNALIGNED, *_LOADS, elements=(T, T))
c_copy("ub2gm_align", *_UNALIGNED, *_STORES, elements=(T, T))


def _storing_bits(lower: Lowering) -> list[Form]:
    """The argument's own type decides which bits are stored."""
    names = "int8 uint8 int16 uint16 float16 bfloat16 int32 uint32 float32".split()
    numbers = [Number(CPP_TYPES[name], DTYPES[name]) for name in names]
    return [
        form(lower, scalar("pad_value", deduces=True), dtype_of(), cpp=False),
        *(form(partial(lower, dtype=n.dtype), n("pad_value"), python=False) for n in numbers),
    ]


def _set_pad(kernel: Issuer, pad_value: float, dtype: DType) -> None:
    padded.set_pad_value(kernel, pad_value, dtype)


c_api("asc_set_copy_pad_val", _storing_bits(_set_pad))
_SET_WORD = form(lambda kernel, pad_val: _set_pad(kernel, pad_val, UINT32), U32("pad_val"))
c_api("asc_set_gm2ub_pad", _SET_WORD, on=ON_3510)

_LOOP_SIZES: dict[loops.Direction, Number] = {"gm2ub": U64, "ub2gm": U32}
for _way, _size in _LOOP_SIZES.items():
    _sizes = partial(loops.set_sizes, direction=_way)
    c_api(
        f"asc_set_{_way}_loop_size", form(_sizes, *_size.each("loop1_size loop2_size")), on=ON_3510
    )
    for _level in (1, 2):
        _steps = partial(loops.set_strides, direction=_way, level=_level)
        _set = form(_steps, *U64.each("src_stride dst_stride"), on=ON_3510)
        c_api(f"asc_set_{_way}_loop{_level}_stride", _set)

for _level in range(5):
    _set = form(partial(arrays.set_strides, level=_level), *U64.each("dst_stride src_stride"))
    c_api(f"asc_set_ndim_loop{_level}_stride", _set, on=ON_3510)
c_api(
    "asc_set_ndim_pad_count",
    form(arrays.set_pad_counts, structure("config", PadCounts).by_reference.mutable),
    form(arrays.set_packed_pad_counts, U64("config"), cpp=False),
    on=ON_3510,
)
c_api("asc_set_ndim_pad_value", _storing_bits(arrays.set_pad_value), on=ON_3510)
c_api("asc_ndim_copy_dci", form(arrays.invalidate_cache), on=ON_3510)
c_api(
    "asc_ndim_copy_gm2ub",
    (
        form(
            arrays.copy_by_registers,
            *pointers("gm2ub", (T, T)),
            *(U32(f"loop{level}_size") for level in range(5)),
            *(U8("loop0_lp_count"), U8("loop0_rp_count"), BOOL("padding_mode"), mode),
        )
        for mode in cache_modes("load")
    ),
    on=ON_3510,
    overlap=Overlap.WRITES_APART,
)
