"""SIMT's atomics, shuffles, votes, reductions and cooperative groups."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

from emulator.frontends.cpp.simt_library.threads import ATOMICS
from emulator.isa.scalar import ATOMIC_FUNCTIONS

THREADS = 128
T = np.arange(THREADS)
LANE, WARP = T % 32, T // 32
_rng = np.random.default_rng(2)
V = _rng.integers(-1000, 1000, THREADS).astype(np.int32)
F = (_rng.normal(size=THREADS) * 10.0 ** _rng.integers(-3, 4, THREADS)).astype(np.float32)

DTYPES = {f"{name}_t": np.dtype(name) for name in ("int32", "uint32", "int64", "uint64")}
DTYPES |= {"float": np.float32, "half": np.float16, "bfloat16_t": bfloat16}
PAIRS = {"half2": "half", "bfloat16x2_t": "bfloat16_t"}
OLD, VALUE, COMPARED = _rng.integers(-4, 5, (3, THREADS)).astype(np.int32)


def atomic(kind, type_, shown):
    """Each thread changes an element of its own."""
    element = PAIRS.get(type_, type_)
    old, value, compared = (
        f"{type_}{{{f'{element}(1), ' * (type_ in PAIRS)}{element}({name})}}"
        for name in ("old", "value", "compared")
    )
    return (
        f"[&] {{ auto cell = (__gm__ {type_}*)(all_cell + t); *cell = {old};"
        f" auto result = asc_atomic_{kind}(cell, {f'{compared}, ' * (kind == 'cas')}{value});"
        f" return ({shown}){'.y' * (type_ in PAIRS)}; }}()"
    )


def test_atomics_agree_with_the_scalar_units(compiled):
    cases = [(kind, type_) for kind, types in ATOMICS.items() for type_ in types]
    inputs = {"old": OLD, "value": VALUE, "compared": COMPARED, "cell": np.zeros(THREADS, "u8")}
    expressions = [atomic(*case, shown) for case in cases for shown in ("*cell", "result")]
    results = compiled(expressions, inputs)()
    assert not results.findings
    for kind, type_ in cases:
        dtype = np.dtype(DTYPES[PAIRS.get(type_, type_)])
        old, *operands = (x.astype(dtype) for x in (OLD, *[COMPARED] * (kind == "cas"), VALUE))
        returned = np.nan if type_ in PAIRS.values() else old
        for shown, want in (
            ("*cell", ATOMIC_FUNCTIONS[kind](old, *operands)),
            ("result", returned),
        ):
            expression = atomic(kind, type_, shown)
            if dtype.kind in "iu":
                assert_array_equal(results.integers(expression, dtype), want, expression)
            else:
                assert_array_equal(results.floats(expression), np.float64(want), expression)


def over(groups, reduce, values):
    """What `reduce` makes of each thread's group."""
    return np.array([reduce(values[groups == group]) for group in groups])


def bits(votes):
    return sum(int(vote) << at for at, vote in enumerate(votes))


def rank_in(groups):
    return np.array([(groups[:t] == groups[t]).sum() for t in T])


def from_rank(groups, ranks):
    members = [V[groups == group] for group in groups]
    return [x[r] if 0 <= r < len(x) else own for x, r, own in zip(members, ranks, V, strict=True)]


SIDES = WARP * 2 + (V > 0)
THIRDS = WARP * 2 + (T % 3 == 0)
SETUP = """namespace cg = cooperative_groups;
    __ubuf__ cg::block_tile_memory<128> scratch;
    auto block = cg::this_thread_block(scratch);
    auto eight = cg::tiled_partition<8>(block);
    auto wide = cg::tiled_partition<64>(block);
    auto side = cg::binary_partition(cg::tiled_partition<32>(wide), v > 0);
    __ubuf__ int shared[128];
    auto next_in = [&](const auto& group) {
        shared[t] = v;
        group.sync();
        int found = shared[t - group.thread_rank() + (group.thread_rank() + 1) % group.size()];
        block.sync();
        return found;
    };"""
OF_WARPS = {
    "asc_shfl(v, 21, 16)": V[T // 16 * 16 + 5],
    "asc_shfl_up(v, 2, 16)": V[np.where(T % 16 < 2, T, T - 2)],
    "asc_shfl_down(int64_t(v) << 32, 3, 8) >> 32": V[np.where(T % 8 > 4, T, T + 3)],
    "asc_shfl_xor(v, 5)": V[T ^ 5],
    "asc_shfl_xor(v, 16, 16)": V[np.where(LANE < 16, T, T - 16)],
    "int(asc_shfl(make_half2(1, v), 0).y)": V[WARP * 32],
    "Simt::WarpShflDownSync(v, 31)": V[np.where(LANE, T, T + 31)],
    "asc_ballot(v > 0)": over(WARP, bits, V > 0),
    "asc_any(v > 950)": over(WARP, any, V > 950),
    "asc_all(v < 950)": over(WARP, all, V < 950),
    "t % 3 ? 0 : asc_activemask()": over(WARP, bits, T % 3 == 0) * (T % 3 == 0),
    "t % 3 ? 0 : asc_all(1)": T % 3 == 0,
    "asc_reduce_add(v)": over(WARP, sum, V),
    "asc_reduce_min(uint32_t(v))": over(WARP, min, V.astype(np.uint32)),
    "t % 3 ? asc_reduce_max(v - 2000) : 0": over(THIRDS, max, V - 2000) * (T % 3 > 0),
    "uint32_t(lanemask_le())": (2 << LANE) - 1,
    "uint32_t(lanemask_gt())": 2**32 - (2 << LANE),
    "uint32_t(lanemask_ge() ^ lanemask_eq())": 2**32 - (2 << LANE),
    "eight.thread_rank() + 100 * eight.meta_group_rank()": T % 8 + T // 8 * 100,
    "eight.meta_group_size()": 16,
    "eight.shfl(v, 3)": V[T // 8 * 8 + 3],
    "eight.shfl_xor(v, 1)": V[T ^ 1],
    "eight.ballot(v > 0)": over(T // 8, bits, V > 0),
    "next_in(eight)": V[T // 8 * 8 + (T + 1) % 8],
    "next_in(cg::tiled_partition(block, 4))": V[T // 4 * 4 + (T + 1) % 4],
    "next_in(wide)": V[T // 64 * 64 + (T + 1) % 64],
    "wide.shfl(v, 40)": V[T // 64 * 64 + 40],
    "wide.any(t == 100)": T >= 64,
    "wide.all(t != 3)": T >= 64,
    "side.thread_rank()": rank_in(SIDES),
    "side.size()": over(SIDES, len, V),
    "side.shfl_up(v, 1)": from_rank(SIDES, rank_in(SIDES) - 1),
    "side.shfl_down(v, 2)": from_rank(SIDES, rank_in(SIDES) + 2),
    "cg::tiled_partition(side, 4).shfl(v, 0)": from_rank(SIDES, rank_in(SIDES) // 4 * 4),
    "t % 3 ? 0 : cg::coalesced_threads().thread_rank()": rank_in(THIRDS) * (T % 3 == 0),
    "__isGlobal(all_v) + 2 * __isUbuf(shared) + 4 * __isLocal(&v) + 8 * __isUbuf(all_v)": 7,
    "asc_ldcg(all_v + t) + asc_ldca(all_v + t)": 2 * V,
}


@pytest.fixture(scope="module")
def results(compiled):
    return compiled([*OF_WARPS, "asc_reduce_add(f)"], {"v": V, "f": F}, SETUP)()


def test_what_the_threads_of_a_group_exchange(results):
    assert not results.findings
    for expression, want in OF_WARPS.items():
        assert_array_equal(results.integers(expression), want, expression)


def test_floats_are_summed_as_a_tree(results):
    sums = F
    for _ in range(5):
        sums = sums[0::2] + sums[1::2]
    assert_array_equal(results.floats("asc_reduce_add(f)"), sums[WARP])


def test_arguments_that_the_pages_rule_out_are_reported(compiled):
    expressions = "asc_shfl(v, 0, 12)", "asc_atomic_exch(wide + t, 1)", "tile.ballot(1)"
    setup = """__ubuf__ uint64_t wide[128];
    wide[t] = 0;
    __ubuf__ cooperative_groups::block_tile_memory<> scratch;
    auto tile = cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block(scratch));"""  # noqa: E501
    findings = compiled(expressions, {"v": V}, setup)().findings
    assert [finding.code for finding in findings] == ["bad-argument"] * 3
    for finding, words in zip(findings, ("width", "only in GM", "no ballot"), strict=True):
        assert words in finding.message
