"""Register calls that reach UB at any address, by indices or by address registers; and squeezes."""

import numpy as np
import pytest

from tests.library.register.cases import Case, padded

DECLARATIONS = """
constexpr auto COUNTED = Reg::GatherMaskMode::STORE_REG;
constexpr auto STAY = PostLiteral::POST_MODE_NORMAL;
constexpr auto AR = SpecialPurposeReg::AR;
using Words = RegTensor<uint32_t>;
"""
CASES = []
LINK = "UnalignReg u; "
ORDER = np.random.default_rng(1).permutation(256)


def add(types, codes, reference, **given):
    CASES.extend(Case(types, code, reference, given) for code in codes.split("|"))


def put(y, start, values):
    return {"y": np.r_[y[:start], values, y[start + len(values) :]]}


add("f32", "Load(d, x + 3)|asc_load(d, x + 3)", lambda x: x[3:67])
add("i64", "Load(d, x + 1)", lambda x: x[1:33])
add(
    "i8",
    f"{LINK}LoadUnAlignPre(u, x + 5); LoadUnAlign(d, u, x + 5); LoadUnAlign(e, u, x + 261)"
    f"|{LINK}asc_loadunalign_pre(u, x + 5); asc_loadunalign(d, u, x + 5);"
    " asc_loadunalign(e, u, x + 261)",
    lambda x: {"d": x[5:261], "e": x[261:517]},
)
add(
    "f16",
    f"{LINK}DataCopyUnAlignPre(u, ++x); DataCopyUnAlign(d, u, x, 50); DataCopyUnAlign(e, u, x, 0)"
    f"|{LINK}asc_loadunalign_pre(u, ++x); asc_loadunalign_postupdate(d, u, x, 50);"
    " asc_loadunalign_postupdate(e, u, x, 0)",
    lambda x: {"d": x[1:129], "e": x[51:179]},
)
add("2i64", f"{LINK}LoadUnAlignPre(u, ++x); LoadUnAlign(d, u, x, 64)", lambda x: x[1:65])
add(
    "u16",
    f"{LINK}AddrReg at = CreateAddrReg<T>(2, 3, 1, 5); LoadUnAlignPre(u, x, at);"
    " LoadUnAlign(d, u, x, at, 0)",
    lambda x: x[11:139],
)

add("f32", "Store(y + 3, a)|asc_store(y + 3, a)", lambda y, a: put(y, 3, a))
add("u8", "Store(y + 31, a, 2)|asc_store(y + 31, a, 2)", lambda y, a: put(y, 31, a[:2]))
add("2u64", "Store(y + 1, a, 40)", lambda y, a: put(y, 1, a[:40]))
add(
    "i16",
    f"{LINK}++y; StoreUnAlign(y, a, u, 3); StoreUnAlign(y, b, u, 100); StoreUnAlignPost(y, u, 0)"
    f"|{LINK}++y; DataCopyUnAlign(y, a, u, 3); DataCopyUnAlign(y, b, u, 100); y -= 32;"
    " DataCopyUnAlignPost<T, STAY>(y, u, 32)"
    f"|{LINK}asc_storeunalign(y + 1, u, a, 3); asc_storeunalign(y + 4, u, b, 100);"
    " asc_storeunalign_post(y, u, 104)"
    f"|{LINK}++y; asc_storeunalign_postupdate(y, u, a, 3);"
    " asc_storeunalign_postupdate(y, u, b, 100); asc_storeunalign_post_postupdate(y, u, 0)",
    lambda y, a, b: put(y, 1, np.r_[a[:3], b[:100]]),
)
add(
    "f32",
    f"{LINK}AddrReg at; ++y; for (uint16_t i = 0; i < 2; i++)"
    " { at = CreateAddrReg<T>(i, 64); StoreUnAlign(y, a, u, at); } StoreUnAlignPost(y, u, at)",
    lambda y, a: put(y, 1, np.r_[a, a]),
)


def masks_after_a_few(y, p, q):
    bits = np.r_[p[:: y.itemsize], q[:: y.itemsize]]
    return put(y, 8, np.packbits(bits, bitorder="little").view(y.dtype))


for _type in ("u16", "u32"):
    add(
        _type,
        f"{LINK}y += 8; StoreUnAlign(y, p, u); StoreUnAlign(y, q, u);"
        " StoreUnAlignPost(y, u, 0)"
        f"|{LINK}y += 8; asc_storeunalign_postupdate(y, u, p);"
        " asc_storeunalign_postupdate(y, u, q); asc_storeunalign_post(y, u, 0)",
        masks_after_a_few,
    )

for _type in ("u16", "u32"):
    _gathers = "Gather(d, x, b, m)|DataCopyGather(d, x, b, m)|asc_gather(d, x, b, m)"
    add(_type, _gathers, lambda x, b, m: x[b] * m, b=ORDER)
add("u64", "Gather(d, x, b, m)", lambda x, b, m: x[b] * m, b=ORDER % 128)
add("2u64", "Gather(d, x, b, m)", lambda x, b, m: x[b] * m, b=ORDER % 128)
add("u64", "Gather(d, x, (Words&)b, m)", lambda x, b, m: x[b.view("u4")[:32]] * m, b=ORDER % 128)
add(
    "u16>i16",
    "Gather(d, (__ubuf__ int8_t*)x, b, m)",
    lambda x, b, m: x.view("u1")[b] * m,
    b=ORDER * 3,
)
add(
    "u32",
    "GatherB(d, x, b, m)|DataCopyGatherB(d, x, b, m)|asc_gather_datablock(d, x, b, m)",
    lambda x, b, m: (x.reshape(-1, 8)[b[:8] // 32] * m[:8, None]).ravel(),
    b=ORDER % 32 * 32,
)
add(
    "u32",
    "asc_gather_datablock(d, x, b)",
    lambda x, b: x.reshape(-1, 8)[b[:8] // 32].ravel(),
    b=ORDER % 32 * 32,
)


def scattered(y, a, b, m):
    y = y.copy()
    y[b[m]] = a[m]
    return {"y": y}


for _type in ("u16", "u32"):
    _scatters = "Scatter(y, a, b, m)|asc_scatter(y, a, b, m)|asc_scatter(a, y, b, m)"
    add(_type, _scatters, scattered, b=ORDER)
add("2u64", "DataCopyScatter(y, a, b, m)", scattered, b=ORDER[ORDER < 128])
add("u16>u8", "Scatter(y, (RegTensor<R>&)a, b, m)", scattered, b=ORDER * 3)

for _type in ("i8", "f16", "f32"):
    _squeezes = "Squeeze(d, a, m)|Reg::GatherMask(d, a, m)|asc_squeeze(d, a, m)"
    add(_type, _squeezes, lambda a, m: padded(a[m], len(a)))
add(
    "f16",
    f"{LINK}Reg::ClearSpr<AR>(); Squeeze<T, COUNTED>(d, a, m); StoreUnAlign(y, d, u);"
    " Squeeze<T, COUNTED>(d, b, m); StoreUnAlign(y, d, u); StoreUnAlignPost(y, u)"
    f"|{LINK}asc_clear_ar_spr(); asc_squeeze_with_status(d, a, m);"
    " asc_storeunalign_postupdate(y, u, d); asc_squeeze_v2(d, b, m);"
    " asc_storeunalign_postupdate(y, u, d); asc_storeunalign_post(y, u)",
    lambda y, a, b, m: put(y, 0, np.r_[a[m], b[m]]),
)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_gives_the_reference(outcome, case):
    outcome.check(case)


def test_none_has_a_finding(outcome):
    assert outcome.faults == []
