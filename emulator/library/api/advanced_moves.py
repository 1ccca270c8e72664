"""The high-level calls that fill a tensor, pad it or change its layout."""

from __future__ import annotations

from emulator.isa.overlap import Overlap
from emulator.library.advanced import filling, layouts
from emulator.library.api.advanced_shapes import DST, REUSE, SRC, TMP, high_level, overloads, record
from emulator.library.forms.declaring import internal
from emulator.library.forms.parameters import I32, U16, U32, T, array, choice
from emulator.library.forms.types import ALL, INTS_16, MOVED, Types

_APART = Overlap.APART

_SEED = array(U32("key"), 2).by_reference, array(U32("counter"), 4).by_reference
high_level(
    "PhiloxRandom",
    *(
        overloads(filling.philox, DST, *_SEED, extent, templates=(U16("rounds", 7), T))
        for extent in (U16("count"), record("params", "PhiloxRandomParams"))
    ),
    types=Types("u32 i32 f32"),
)

_SHAPES = U32.each("dst_shape src_shape")
_ANY_WIDTH = f"{ALL} e4m3 e5m2"
for _name in "Broadcast", "BroadCast":
    high_level(
        _name,
        overloads(
            filling.broadcast,
            *(DST, SRC, *(array(each, "dim", const=True) for each in _SHAPES), [TMP]),
            templates=(T, *I32.each("dim axis"), REUSE.ignored),
        ),
        types=Types(_ANY_WIDTH, f"i8 u8 b16 {MOVED}", "", f"i8 u8 {MOVED}"),
        overlap=_APART,
    )
internal(
    "BroadcastAnyRank",
    overloads(
        filling.broadcast,
        *(DST, SRC, *(array(each, filling.MOST_AXES, const=True) for each in _SHAPES), U32("dim")),
        templates=(T,),
    ),
    spelling="Broadcast",
    types=Types(_ANY_WIDTH),
    overlap=_APART,
)

_PADDED = Types(MOVED, MOVED, "", MOVED)
for _name, _lower in ("Pad", layouts.pad), ("UnPad", layouts.unpad):
    _params, _tiling = record("params", f"{_name}Params"), record("tiling", f"{_name}Tiling")
    _forms = overloads(_lower, DST, SRC, _params, [TMP], _tiling, templates=(T,))
    high_level(_name, _forms, types=_PADDED)

_HOW = choice("transpose_type", None, "TransposeType"), record("tiling", "ConfusionTransposeTiling")
for _name in "Transpose", "ConfusionTranspose":
    _forms = overloads(layouts.transpose, DST, SRC, [TMP], *_HOW, templates=(T,))
    high_level(_name, _forms, types=_PADDED | Types("i8 u8 b16"))
internal(
    "TransData",
    overloads(
        layouts.trans_data,
        *(array(I32("formats"), 2, const=True), array(I32("lengths"), 5, const=True)),
        *(DST, SRC, [TMP]),
        templates=(T,),
    ),
    types=Types(*[f"{INTS_16} f16 b16"] * 2),
    overlap=_APART,
)
