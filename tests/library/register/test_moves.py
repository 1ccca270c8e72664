"""Register calls that move or reduce lanes, masks, and the distributions of loads and stores."""

import numpy as np
import pytest

from tests.library.register.cases import Case, padded, spread, woven

DECLARATIONS = """
constexpr auto HIGH = HighLowPart::HIGHEST;
constexpr auto POST = PostLiteral::POST_MODE_UPDATE, STAY = PostLiteral::POST_MODE_NORMAL;
constexpr auto BLOCKS = DataCopyMode::DATA_BLOCK_COPY;
"""
CASES = []


def add(types, names, arguments, reference, *more):
    CASES.extend(Case(types, f"{name}({arguments})", reference, *more) for name in names.split("|"))


def interleaved(a, b):
    return dict(zip("de", np.split(woven(a, b), 2), strict=True))


def deinterleaved(a, b):
    return {"d": np.r_[a, b][0::2], "e": np.r_[a, b][1::2]}


def in_groups(function, bits):
    def reference(p, q):
        found = function(p.view(f"u{bits}"), q.view(f"u{bits}"))
        return {name: found[old].copy().view(bool) for name, old in ("rd", "se")}

    return reference


add("f32", "Move|Copy", "d, a", lambda a: a)
add("f16", "Interleave|asc_intlv", "d, e, a, b", interleaved)
add("2i64", "Interleave", "d, e, a, b", interleaved)
add("u8", "DeInterleave|asc_deintlv", "d, e, a, b", deinterleaved)
add("f32", "Interleave<T>|MaskInterleave<T>|asc_intlv_b32", "r, s, p, q", in_groups(interleaved, 4))
add(
    "f16",
    "DeInterleave<T>|MaskDeInterleave<T>|asc_deintlv_b16",
    "r, s, p, q",
    in_groups(deinterleaved, 2),
)
add("i32>u16", "Pack|asc_pack_to_low|asc_pack", "d, a", lambda a: padded(a, 128))
add("u16>u8", "Pack<R, T, HIGH>|asc_pack_to_high|asc_pack_v2", "d, a", lambda a: np.r_[a * 0, a])
add("i64>u32", "Pack", "d, a", lambda a: padded(a, 64))
add("2i64>u32", "Pack", "d, a", lambda a: a)
add("i8>i16", "UnPack|asc_unpack_lower", "d, a", lambda a: a[:128])
add("u16>u32", "UnPack<R, T, HIGH>|asc_unpack_upper", "d, a", lambda a: a[64:])
add("i32>2i64", "UnPack", "d, a", lambda a: a)
add("f32", "Duplicate|asc_duplicate", "d, a, m", lambda a, m: np.where(m, a[0], 0))
add(
    "2i64",
    "Duplicate<T, HighLowPart::LOWEST, MaskMergeMode::MERGING>",
    "d, a, m",
    lambda a, d, m: np.where(m, a[0], d),
)
add("u16", "Gather|asc_gather", "d, a, b", lambda a, b: a[b % 128])
add("i16", "Unsqueeze|PrefixSum|asc_unsqueeze", "d, m", lambda m: [m[:n].sum() for n in range(128)])

for _half in range(2):
    for _type, _name, _counts in (
        ("FREQUENCY", "frequency", np.equal),
        ("ACCUMULATE", "cumulative", np.less_equal),
    ):
        add(
            "u8>u16",
            f"Histograms<T, R, HistogramsBinType::BIN{_half}, HistogramsType::{_type}>"
            f"|asc_{_name}_histogram_bin{_half}",
            "d, a, m",
            (lambda bins, counts: lambda a, d, m: d + counts(a[m], bins[:, None]).sum(axis=1))(
                np.arange(128) + 128 * _half, _counts
            ),
        )


def pairwise(values):
    half = len(values) // 2
    return pairwise(values[:half]) + pairwise(values[half:]) if half else values[0]


def sums(groups):
    def reference(a, d, m):
        parts = np.split(np.where(m, a, 0).astype(d.dtype), groups)
        return padded(np.array([pairwise(part) for part in parts]), len(d))

    return reference


def extreme(choose):
    def reference(a, m):
        index = np.flatnonzero(m)[choose(a[m])]
        return padded(np.r_[a[[index]], np.array([index], f"u{a.itemsize}").view(a.dtype)], len(a))

    return reference


def extremes(choose):
    return lambda a, m: padded(
        np.array([choose(x[k]) for x, k in zip(np.split(a, 8), np.split(m, 8), strict=True)]),
        len(a),
    )


add("f16", "Reduce|ReduceSum|asc_reduce_sum", "d, a, m", sums(1))
add("i16>i32", "Reduce<ReduceType::SUM>", "d, a, m", sums(1))
add("2i64", "Reduce", "d, a, m", sums(1))
add("f32", "ReduceDataBlock|ReduceSumWithDataBlock|asc_reduce_sum_datablock", "d, a, m", sums(8))
add("u16>u32", "ReduceDataBlock", "d, a, m", sums(8))
add("f32", "PairReduceElem|PairReduceSum|asc_pair_reduce_sum", "d, a, m", sums(32))
for _name, _index, _value in (("Max", np.argmax, np.max), ("Min", np.argmin, np.min)):
    _type, _c = f"<ReduceType::{_name.upper()}>", f"asc_reduce_{_name.lower()}"
    add("f32", f"Reduce{_type}|Reduce{_name}|{_c}", "d, a, m", extreme(_index))
    add("i64", f"Reduce{_type}", "d, a, m", extreme(_index), {"a": [3, -9, 5, 5, -9]})
    add(
        "i16",
        f"ReduceDataBlock{_type}|Reduce{_name}WithDataBlock|{_c}_datablock",
        "d, a, m",
        extremes(_value),
    )
add("f32", "ReduceMax", "d, a, m", extreme(np.argmax), {"a": [1, 2, 3, np.nan]})
add(
    "f16",
    "ReduceMax",
    "d, a, all",
    lambda: padded(np.array([0, 2**-23]), 128),
    {"a": [1, 2, np.nan]},
    "SetCtrlSpr<48, 48>(0);",
)
add("i32", "ReduceMin", "d, a, m", lambda a: padded(np.array([2**31 - 1]), 64), {"m": [0]})

add("u8", "And|MaskAnd|asc_and", "r, p, q, m", lambda p, q, m: p & q & m)
add("u8", "Or|MaskOr|asc_or", "r, p, q, m", lambda p, q, m: (p | q) & m)
add("u8", "Xor|MaskXor|asc_xor", "r, p, q, m", lambda p, q, m: (p ^ q) & m)
add("u8", "Select|MaskSel|asc_select", "r, p, q, m", lambda p, q, m: np.where(m, p, q))
add("u8", "Not|MaskNot|asc_not", "r, p, m", lambda p, m: ~p & m)
add("u8", "Move|MaskMov|asc_copy", "r, p, m", lambda p, m: p & m)
add("u8", "Move|MaskMov|asc_copy", "r, p", lambda p: p)
add("u8", "Pack|MaskPack|asc_pack_to_low", "r, p", lambda p: padded(p[::2], 256))
add("u8", "Pack<HIGH>|asc_pack_to_high", "r, p", lambda p: np.r_[[0] * 128, p[::2]])
add("u8", "UnPack|MaskUnPack|asc_unpack_lower", "r, p", lambda p: spread(p[:128]))
add("u8", "UnPack<HIGH>|asc_unpack_upper", "r, p", lambda p: spread(p[128:]))


def bits_of(values):
    return np.unpackbits(values.view("u1"), bitorder="little")


def lowest(count, lanes):
    return lambda: spread(np.arange(lanes) < count)


add("u16", "MaskGenWithRegTensor<T, 3>", "r, a", lambda a: bits_of(a)[384:512].repeat(2))
add("u32", "asc_copy", "r, a, 31", lambda a: bits_of(a)[-64:].repeat(4))
for _name, _count in {
    "ALL": 128,
    "VL3": 3,
    "VL8": 8,
    "VL64": 64,
    "H": 64,
    "Q": 32,
    "ALLF": 0,
}.items():
    add("f16", f"r = CreateMask<T, MaskPattern::{_name}>", "", lowest(_count, 128))
add("i64", "r = CreateMask<T, MaskPattern::H>", "", lowest(16, 32))
add("i64", "r = CreateMask<T, MaskPattern::H, RegTraitNumTwo>", "", lowest(32, 64))
add("f32", "r = CreateMask<T, MaskPattern::M3>", "", lambda: spread(np.arange(64) % 3 == 0))
add("u8", "r = asc_create_mask_b8", "PAT_M4", lambda: np.arange(256) % 4 == 0)
add("f32", "r = asc_create_mask_b32", "PAT_VL16", lowest(16, 64))
for _call, _lanes in (
    ("UpdateMask<int64_t>", 32),
    ("UpdateMask<int64_t, RegTraitNumTwo>", 64),
    ("asc_update_mask_b16", 128),
):
    add("u8", f"uint32_t n = {_lanes + 5}; r = {_call}(n); r = {_call}", "n", lowest(5, _lanes))
    add("u8", f"uint32_t n = 5; r = {_call}(n); r = {_call}", "n", lowest(0, _lanes))
add("u8", "uint32_t n = 70; plt_b32(n, POST_UPDATE); r = plt_b32", "n, POST_UPDATE", lowest(6, 64))
VECTOR_MASK, VECTOR_BITS = "SetVectorMask<half>(6, 9);", bits_of(np.array([9, 6]))
add("f16", "r = MoveMask<T>", "", lambda: VECTOR_BITS.repeat(2), {}, VECTOR_MASK)
add("f32", "r = asc_get_mask_spr_b32", "", lambda: VECTOR_BITS[:64].repeat(4), {}, VECTOR_MASK)


def load(types, dist, c_names, reference, arguments="d, x"):
    names = [
        f"LoadAlign<T, LoadDist::DIST_{dist}>",
        *(f"asc_loadalign{n}" for n in c_names.split()),
    ]
    add(types, "|".join(names), arguments, reference)


load("f32", "BRC_B32", "_brc_elem _brc", lambda x: x[3], "d, x + 3")
load("u8", "BRC_B8", "", lambda x: x[3], "d, x + 3")
load("u8", "BRC_B16", "", lambda x: np.tile(x[:2], 128))
load("f16", "US_B16", "_upsample", lambda x: x[:64].repeat(2))
load("i8", "DS_B8", "_downsample", lambda x: x[:512:2])
load("u16", "UNPACK_B16", "_unpack", lambda x: woven(x, x * 0)[:128])
load("u32", "UNPACK_B32", "", lambda x: woven(x, x * 0)[:64])
load("u8", "UNPACK4_B8", "_unpack4 _unpack_v2", lambda x: x[:64].astype("u4").view("u1"))
load("f32", "BLK", "_brc_datablock _brc_v2", lambda x: np.tile(x[:8], 8))
load("f16", "E2B_B16", "_brc_elem2datablock _brc_v3", lambda x: x[8:16].repeat(16), "d, x + 8")
load("f32", "DINTLV_B32", "_deintlv", lambda x: deinterleaved(x[:64], x[64:128]), "d, e, x")
add("f32", "LoadAlign|DataCopy|asc_loadalign", "d, x, CreateAddrReg<T>(2, 8)", lambda x: x[16:80])
add("f16", "asc_loadalign", "d, x, 16", lambda x: x[16:144])
add(
    "f32",
    "LoadAlign<T, POST>(d, x, 8); LoadAlign<T, POST>"
    "|asc_loadalign_postupdate(d, x, 8); asc_loadalign_postupdate",
    "d, x, 64",
    lambda x: x[8:72],
)
add("2i64", "DataCopy<T, POST>(d, x, 4); DataCopy", "d, x", lambda x: x[4:68])
CASES.append(Case("2i64>u32", "Move(d, (RegTensor<R>&)a.reg[1])", lambda a: a >> 32))


def blocks_loaded(x, m):
    return np.where(m.reshape(8, 8).any(axis=1)[:, None], x.reshape(-1, 8)[1:25:3], 0).ravel()


SPARSE = {"m": np.arange(256) % 88 == 0}
add("f32", "LoadAlign<T, BLOCKS>|DataCopy<T, BLOCKS>", "d, x + 8, 3, m", blocks_loaded, SPARSE)
add("f32", "LoadAlign<T, BLOCKS, STAY>|asc_loadalign", "d, x, 3, 1, m", blocks_loaded, SPARSE)
add(
    "f32",
    "LoadAlign<T, BLOCKS, POST>(d, x, 0, 1, m); LoadAlign<T, BLOCKS, POST>"
    "|asc_loadalign_postupdate(d, x, 0, 1, m); asc_loadalign_postupdate",
    "d, x, 3, 1, m",
    blocks_loaded,
    SPARSE,
)
add(
    "u8",
    "LoadAlign<T, MaskDist::DIST_US>|asc_loadalign_upsample",
    "r, x + 16",
    lambda x: bits_of(x)[128:256].repeat(2),
)
add(
    "u8",
    "DataCopy<T, MaskDist::DIST_DS>|asc_loadalign_downsample",
    "r, x",
    lambda x: bits_of(x)[:512:2],
)
add(
    "u32",
    "LoadAlign<T, POST>(r, x, 32); LoadAlign|asc_loadalign_postupdate(r, x, 32); asc_loadalign",
    "r, x",
    lambda x: bits_of(x)[256:512],
)


def written(y, values, enabled=True, places=None):
    places, y = np.arange(len(values)) if places is None else places, y.copy()
    y[places] = np.where(enabled, values, y[places])
    return y


def store(types, dist, c_names, reference, arguments="y, a, m"):
    add(types, f"StoreAlign<T, StoreDist::DIST_{dist}>", arguments, reference)
    for name in c_names.split():
        ignores_mask = name in ("_1st", "_intlv")
        add(types, f"asc_storealign{name}", arguments.removesuffix(", m" * ignores_mask), reference)


def blocks_stored(a, y, m):
    return written(y, a, m, np.arange(len(y)).reshape(-1, 16)[1:17:2].ravel())


for _types in ("u8", "f16", "i64", "2i64"):
    store(_types, "NORM", "", lambda a, y, m: written(y, a, m))
store("f16", "NORM_B32", "", lambda a, y, bits: written(y, a, bits[::4].repeat(2)))
store("f32", "FIRST_ELEMENT_B32", "_1st", lambda a, y: written(y, a[:1], places=[3]), "y + 3, a, m")
store("f16", "PACK_B32", "", lambda a, y, m: written(y, a[::2], m[::2]))
store(
    "u16", "PACK_B16", "_pack", lambda a, y, m: written(y.view("u1"), a.astype("u1"), m).view("u2")
)
store(
    "i64", "PACK_B64", "_pack", lambda a, y, m: written(y.view("i4"), a.astype("i4"), m).view("i8")
)
store(
    "u32",
    "PACK4_B32",
    "_pack_quarter _pack_v2",
    lambda a, y, m: written(y.view("u1"), a.astype("u1"), m).view("u4"),
)
store("f16", "INTLV_B16", "_intlv", lambda a, b, y: written(y, woven(a, b)), "y, a, b, m")
add(
    "f32",
    "StoreAlign<T, POST>(y, a, 64, all); DataCopy"
    "|asc_storealign_postupdate(y, a, 64, all); asc_storealign",
    "y, b, all",
    lambda a, b, y: written(y, np.r_[a, b]),
)
add(
    "f32",
    "StoreAlign|asc_storealign",
    "y, a, CreateAddrReg<T>(2, 8), m",
    lambda a, y, m: written(y, a, m, np.arange(16, 80)),
)
add("f16", "StoreAlign<T, BLOCKS>", "y + 16, a, 2, m", blocks_stored)
add("f16", "DataCopy<T, BLOCKS, STAY>|asc_storealign", "y, a, 2, 1, m", blocks_stored)
add(
    "u8",
    "StoreAlign<T, MaskDist::DIST_PACK>|asc_storealign_pack",
    "y, p",
    lambda p, y: written(y, np.packbits(p[::2], bitorder="little")),
)
add(
    "u32",
    "StoreAlign<T, POST>(y, p, 32); DataCopy",
    "y, q",
    lambda p, q, y: written(y, np.packbits(np.r_[p, q], bitorder="little").view("u4")),
)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_result(outcome, case):
    outcome.check(case)


def test_nothing_is_reported(outcome):
    assert outcome.faults == []
