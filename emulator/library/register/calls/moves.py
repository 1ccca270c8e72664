"""Register calls that move lanes about, or reduce them."""

from __future__ import annotations

from functools import partial

from emulator.isa.register.moves import Broadcast, Permute, Resize, Shuffle
from emulator.isa.register.ports import WIDTH
from emulator.isa.register.reductions import Histogram, PrefixCount, Reduce
from emulator.library.forms.types import FLOATS, INTS, INTS_16_32
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.register.arguments import (
    MODE,
    ZEROING,
    HighLowPart,
    MaskMergeMode,
    T,
    U,
    merges,
    real_shape,
    shape,
)
from emulator.library.register.declaring import Argument, Use, c_reg, reg
from emulator.machine.dtypes import UNSIGNED
from emulator.machine.profiles import BLOCK

_HALVES = ("low", "high")
_PART = "HighLowPart part = HighLowPart::LOWEST"


def _shuffle(name: str, dst: Argument, src: Argument) -> Use:
    op = (
        Shuffle("uint8", 1, name, of_masks=True)
        if dst.kind == "mask"
        else Shuffle(*shape(dst), name)
    )
    return Use(op, (src,), (dst,))


reg("Move", f"<{T}, class U> void(U& dst, U& src)", partial(_shuffle, "copy"), also=("Copy",))
reg("Move", "void(MaskReg& dst, MaskReg& src)", partial(_shuffle, "copy"), also=("MaskMov",))
c_reg("asc_copy", "void(vector_bool& dst, vector_bool src)", partial(_shuffle, "copy"))


def _weave(
    name: str, first: Argument, second: Argument, a: Argument, b: Argument, size: int = 0
) -> Use:
    op = Shuffle(UNSIGNED[size].name, 1, name, of_masks=True) if size else Shuffle(*shape(a), name)
    return Use(op, (a, b), (first, second))


for _name, _c_name in (("Interleave", "asc_intlv"), ("DeInterleave", "asc_deintlv")):
    _woven = partial(_weave, _name.lower())
    reg(_name, f"<{T}, class U> void(U& first, U& second, U& a, U& b)", _woven)
    _signature = "<class T> void(MaskReg& first, MaskReg& second, MaskReg& a, MaskReg& b)"
    reg(_name, _signature, _woven, constants={"size": "int sizeof(T)"}, also=(f"Mask{_name}",))
    c_reg(_c_name, "<class U> void(U& first, U& second, U a, U b)", _woven)
    _signature = "void(vector_bool& first, vector_bool& second, vector_bool a, vector_bool b)"
    for _size in (1, 2, 4):
        c_reg(f"{_c_name}_b{8 * _size}", _signature, partial(_woven, size=_size))


def _resize(dst: Argument, src: Argument, part: int, wide: Argument, narrow: Argument) -> Use:
    if wide.dtype.size != 2 * narrow.dtype.size or not (
        wide.dtype.is_int() and narrow.dtype.is_int()
    ):
        raise BadArgument(
            f"this call cannot make {dst.dtype} of {src.dtype}",
            "one integer type is twice as wide as the other",
        )
    if wide.count == 2 and part:
        raise BadArgument("a pair of registers has only the LOWEST part")
    first = part * WIDTH // wide.dtype.size
    return Use(Resize(src.dtype.name, dst.dtype.name, src.count, dst.count, first), (src,), (dst,))


def _pack(dst: Argument, src: Argument, part: int) -> Use:
    if dst.kind == "vector":
        cut = _resize(dst, src, part, src, dst)
        if src.count == 2:
            return cut
    return _shuffle(f"pack_{_HALVES[part]}", dst, src)


def _unpack(dst: Argument, src: Argument, part: int) -> Use:
    if dst.kind == "mask":
        return _shuffle(f"unpack_{_HALVES[part]}", dst, src)
    return _resize(dst, src, part, dst, src)


for _name, _lowering, _c_names in (
    ("Pack", _pack, ("asc_pack_to_low", "asc_pack_to_high", "asc_pack", "asc_pack_v2")),
    ("UnPack", _unpack, ("asc_unpack_lower", "asc_unpack_upper")),
):
    reg(_name, f"<{T}, {U}, {_PART}, class S, class V> void(S& dst, V& src)", _lowering)
    reg(_name, f"<{_PART}> void(MaskReg& dst, MaskReg& src)", _lowering, also=(f"Mask{_name}",))
    for _number, _c_name in enumerate(_c_names):
        c_reg(
            _c_name, "<class S, class V> void(S& dst, V src)", partial(_lowering, part=_number % 2)
        )


def _broadcast(
    dst: Argument, src: Argument, mask: Argument, part: int = 0, mode: MaskMergeMode = ZEROING
) -> Use:
    if part == HighLowPart.HIGHEST:
        raise Unsupported("`Duplicate` of a register's HIGHEST lane")
    merging = merges(mode, can=True)
    return Use(Broadcast(*shape(dst), merging), (mask, src, *[dst] * merging), (dst,))


reg("Duplicate", f"<{T}, {_PART}, {MODE}, class S> void(S& dst, S& src, MaskReg& mask)", _broadcast)
c_reg("asc_duplicate", "<class S> void(S& dst, S src, vector_bool mask)", _broadcast)


def _permute(dst: Argument, src: Argument, indices: Argument) -> Use:
    if indices.dtype.size != src.dtype.size or src.dtype.size > 4:
        raise BadArgument("the indices and the elements must be equally wide, up to 32 bits")
    return Use(Permute(*shape(dst)), (src, indices), (dst,))


reg("Gather", f"<{T}, {U}, class S, class V> void(S& dst, S& src, V& indices)", _permute)
c_reg("asc_gather", "<class S, class V> void(S& dst, S src, V indices)", _permute)

_REDUCTIONS = ("sum", "max", "min")
"""In the order of ReduceType."""
_REDUCED = f"{INTS_16_32} {FLOATS}"


def _reduce(
    span: str,
    function: int,
    dst: Argument,
    src: Argument,
    mask: Argument,
    mode: MaskMergeMode = ZEROING,
) -> Use:
    merges(mode)
    name, result = _REDUCTIONS[function], src.dtype.name
    if name == "sum" and src.dtype.is_int() and src.dtype.size == 2:
        result = result.replace("16", "32")
        if span == "block" and dst.dtype is src.dtype:
            raise Unsupported(f"the sums of blocks of {src.dtype}, in a register of {dst.dtype}")
    if (dst.dtype.name, dst.count) != (result, src.count):
        raise BadArgument(f"the {name} of {src.dtype} is {result}, not {dst.dtype}")
    spans = {"pair": 2 * src.dtype.size, "block": BLOCK, "all": WIDTH * src.count}
    op = Reduce(*real_shape(src), name, result, spans[span] // src.dtype.size)
    return Use(op, (mask, src), (dst,))


_ONE_TYPE = f"{T}, {MODE}, class U> void(U& dst, U src, MaskReg mask)"
_TWO_TYPES = f"{T}, {U}, {MODE}, class S, class V> void(S& dst, V src, MaskReg mask)"
_IN_C = "<class S, class V> void(S& dst, V src, vector_bool mask)"
_BY_TYPE, _FUNCTION = (
    "<ReduceType type = ReduceType::SUM, ",
    {"function": "int static_cast<int>(type)"},
)
_whole, _blocks, _pairs = (partial(_reduce, span) for span in ("all", "block", "pair"))

reg("Reduce", _BY_TYPE + _TWO_TYPES, _whole, types=f"{_REDUCED} i64 u64", constants=_FUNCTION)
for _signature in (_ONE_TYPE, _TWO_TYPES):
    reg("ReduceDataBlock", _BY_TYPE + _signature, _blocks, types=_REDUCED, constants=_FUNCTION)
for _number, _name in enumerate(_REDUCTIONS):
    _signature = "<" + (_TWO_TYPES if _name == "sum" else _ONE_TYPE)
    reg(f"Reduce{_name.title()}", _signature, partial(_whole, _number), types=f"{_REDUCED} i64 u64")
    reg(
        f"Reduce{_name.title()}WithDataBlock",
        f"<{_ONE_TYPE}",
        partial(_blocks, _number),
        types=_REDUCED,
    )
    c_reg(f"asc_reduce_{_name}", _IN_C, partial(_whole, _number), types=_REDUCED)
    c_reg(f"asc_reduce_{_name}_datablock", _IN_C, partial(_blocks, _number), types=_REDUCED)
reg(
    "PairReduceElem",
    f"<PairReduce type = PairReduce::SUM, {_ONE_TYPE}",
    partial(_pairs, 0),
    types=FLOATS,
)
reg("PairReduceSum", f"<{_ONE_TYPE}", partial(_pairs, 0), types=FLOATS)
c_reg("asc_pair_reduce_sum", _IN_C, partial(_pairs, 0), types=FLOATS)


def _prefix_count(dst: Argument, mask: Argument) -> Use:
    return Use(PrefixCount(*shape(dst)), (mask,), (dst,))


_COUNTS = INTS.removesuffix(" i64 u64")
reg(
    "Unsqueeze",
    f"<{T}, class U> void(U& dst, MaskReg& mask)",
    _prefix_count,
    types=_COUNTS,
    also=("PrefixSum",),
)
c_reg("asc_unsqueeze", "<class U> void(U& dst, vector_bool mask)", _prefix_count, types=_COUNTS)


def _histogram(dst: Argument, src: Argument, mask: Argument, half: int, cumulative: bool) -> Use:
    if src.dtype.name != "uint8" or half > 1:
        raise BadArgument("a histogram counts uint8 values, in BIN0 or BIN1")
    return Use(Histogram(half, cumulative), (mask, src, dst), (dst,))


reg(
    "Histograms",
    f"<{T}, {U}, HistogramsBinType mode, HistogramsType type, class S, class V>"
    " void(V& dst, S& src, MaskReg& mask)",
    _histogram,
    types="u16",
    constants={
        "half": "int static_cast<int>(mode)",
        "cumulative": "bool type == HistogramsType::ACCUMULATE",
    },
)
for _name in ("frequency", "cumulative"):
    for _half in range(2):
        c_reg(
            f"asc_{_name}_histogram_bin{_half}",
            "void(vector_uint16_t& dst, vector_uint8_t src, vector_bool mask)",
            partial(_histogram, half=_half, cumulative=_name == "cumulative"),
        )
