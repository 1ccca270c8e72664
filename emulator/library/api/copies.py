"""The copies of the basic API, and their registers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

from emulator.isa.overlap import Overlap
from emulator.library.copies import accumulator, arrays, blocks, loops, nz, padded, slices
from emulator.library.copies.params import (
    DataCopyEnhancedParams,
    DataCopyExtParams,
    DataCopyMVType,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Dn2NzParams,
    LoopModeParams,
    Nd2NzParams,
    NdDmaConfig,
    NdDmaParams,
    Nz2NdParamsFull,
    PaddingMode,
    SliceInfo,
)
from emulator.library.cube import fixpipe
from emulator.library.cube.params import DataCopyCO12DstParams
from emulator.library.enums import TPosition
from emulator.library.forms.declaring import Form, Lowering, api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    U8,
    U32,
    Parameter,
    R,
    T,
    U,
    array,
    choice,
    dtype_of,
    in_gm,
    local,
    scalar,
    structure,
)
from emulator.library.forms.types import EVERYWHERE, ON_3510, Types, having
from emulator.library.issuer import Issuer
from emulator.machine.profiles import Space

_LOAD = local("dst"), in_gm("src")
_STORE = in_gm("dst"), local("src")
_LOCAL = local("dst"), local("src")
_CONVERTING = local("dst"), local("src", U)


def _described(
    lower: Lowering,
    tensors: Sequence[Parameter],
    params: Parameter,
    *more: Parameter,
    templates: Sequence[str | Parameter] = (),
    **options: Any,
) -> Form:
    """A copy that a structure describes. Whatever its keyword, the lowering gets it as `params`."""

    def by_structure(kernel: Issuer, **arguments: Any) -> None:
        lower(kernel, params=arguments.pop(params.name), **arguments)

    elements = dict.fromkeys(each.element for each in tensors)
    return form(by_structure, *tensors, params, *more, templates=(*elements, *templates), **options)


def _given(name: str, kind: type, cpp: str = "") -> Parameter:
    return structure(name, kind, cpp).by_reference


def _intri(kind: type, cpp: str = "") -> Parameter:
    return _given("intri_params", kind, cpp)


_COUNT, _BLOCKS = U32("count"), _given("repeat_params", DataCopyParams)
_ENHANCED = _given("enhanced_params", DataCopyEnhancedParams)
_SMALL_C0 = BOOL("enable_small_c0", False)
_SLICES = [array(structure(f"slice_list{n}", SliceInfo), "dim_value", const=True) for n in (1, 2)]
_ARRAY = _intri(NdDmaParams, "NdDmaParams<T, dim>")
_CONFIG = _given("config", NdDmaConfig).optional(NdDmaConfig(), "kDefaultNdDmaConfig")

api(
    "DataCopy",
    (
        form(blocks.copy_elements, *tensors, _COUNT, templates=(T,))
        for tensors in (_LOAD, _STORE, _LOCAL)
    ),
    # Python takes the first form that fits, and only this one lets the bias table widen its data.
    (
        _described(blocks.copy_blocks, tensors, *params)
        for params in ([_BLOCKS], [_intri(DataCopyParams), _ENHANCED])
        for tensors in (_CONVERTING, _LOAD, _STORE, _LOCAL)
    ),
    _described(blocks.copy_blocks, _CONVERTING, _intri(DataCopyParams), cpp=False),
    _described(blocks.copy_blocks, _CONVERTING, _BLOCKS, _ENHANCED, cpp=False),
    _described(
        blocks.copy_to_sub_block,
        *(_LOCAL, _BLOCKS, U8("sub_block_id")),
        direct=True,
        cpp=False,
        on=ON_3510,
    ),
    _described(nz.nd_to_nz, _LOAD, _intri(Nd2NzParams), templates=[_SMALL_C0]),
    _described(nz.nd_to_nz, _LOCAL, _intri(Nd2NzParams)),
    _described(nz.dn_to_nz, _LOAD, _intri(Dn2NzParams), templates=[_SMALL_C0], on=ON_3510),
    _described(nz.nz_to_nd, _STORE, _intri(Nz2NdParamsFull)),
    (
        _described(fixpipe.data_copy, (dst, local("src", U)), _intri(DataCopyCO12DstParams)).but(
            direct=True
        )
        for dst in (in_gm("dst"), local("dst"))
    ),
    (
        form(slices.copy_slices, *each, *_SLICES, U32("dim_value", 1), templates=(T,), direct=True)
        for each in (_LOAD, _STORE)
    ),
    _described(
        arrays.copy_array,
        *(_LOAD, _ARRAY),
        templates=(U8("dim").ignored, _CONFIG),
        python=(*_LOAD, _ARRAY, _CONFIG.optional(None)),
        on=ON_3510,
    ),
    py=True,
    effect="copy",
    overlap=Overlap.WRITES_APART,
)
api("NdDmaDci", form(arrays.invalidate_cache), py=True, on=ON_3510)

_SUB_BLOCK = U8("sub_block_id", 0)
api(
    "DataCopyL1ToUB",
    form(blocks.copy_elements_to_sub_block, *_LOCAL, _COUNT, templates=(T, _SUB_BLOCK)),
    _described(blocks.copy_to_sub_block, _LOCAL, _BLOCKS, templates=[_SUB_BLOCK]),
    direct=True,
    effect="copy",
    on=ON_3510,
)

_ROWS = [_given("data_copy_params", kind) for kind in (DataCopyExtParams, DataCopyParams)]
_PADDINGS = [
    _given("pad_params", DataCopyPadExtParams, "DataCopyPadExtParams<T>"),
    _given("pad_params", DataCopyPadParams),
]
_MODE = [choice("mode", PaddingMode).optional(PaddingMode.Normal)]
api(
    "DataCopyPad",
    (
        # C++ cannot mix a structure that is `Ext` with one that is not.
        _described(padded.load, _LOAD, _ROWS[a], _PADDINGS[b], templates=_MODE, cpp=a == b)
        for a, b in product((0, 1), (0, 1))
    ),
    (_described(padded.store, _STORE, rows, templates=_MODE) for rows in _ROWS),
    (
        _described(padded.into_nz, _LOCAL, rows, _given("nd2nz_params", Nd2NzParams))
        for rows in _ROWS
    ),
    py=True,
    effect="copy",
    overlap=Overlap.WRITES_APART,
    on=EVERYWHERE - {"dav-2002", "dav-2002-vec", "dav-1001"},
)

_VALUE = scalar("padding_value", deduces=True)
_POSITION = choice("pos", TPosition).optional(TPosition.MAX).ignored
api(
    "SetPadValue",
    form(padded.set_pad_value, _VALUE, templates=(dtype_of(), _POSITION)),
    python=(_VALUE, _POSITION.optional(None), dtype_of()),
    py=True,
)

_DIRECTION, _HAVING_LOOPS = choice("type", DataCopyMVType), having("loop_registers")
_SET_LOOPS = form(loops.set_loop_mode_para, _given("loop_params", LoopModeParams), _DIRECTION)
api("SetLoopModePara", _SET_LOOPS, py=True, on=_HAVING_LOOPS)
api("ResetLoopModePara", form(loops.reset_loop_mode_para, _DIRECTION), py=True, on=_HAVING_LOOPS)

api(
    "BroadCastVecToMM",
    form(
        accumulator.broadcast,
        local("dst", R, Space.L0C),
        local("src", T, Space.UB),
        I32("block_count"),
        *U8.each("block_len src_gap dst_gap"),
        templates=(R, T),
    ),
    types=Types("", "", "", "f16 f32 i32"),
)
