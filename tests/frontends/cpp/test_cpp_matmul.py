"""Matmul from C++. Every case is a variant of the one kernel in programs/matmuls.cpp."""

from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascdbg
import sample_kernels

pytest.importorskip("ziglang")

FILE = Path(__file__).with_name("programs") / "matmuls.cpp"
SHAPES = [(16, 16, 32), (37, 50, 70), (300, 270, 130)]
shapes = pytest.mark.parametrize(("m", "n", "k"), SHAPES)
random = np.random.default_rng(0)


@cache
def loaded(arch):
    return ascdbg.load(FILE)


def launch(variant, shape, a, b, c, extras=(None, None), arch="dav-2201", **more):
    """Gives the faults that were found."""
    job = dict(zip("mnk", shape, strict=True), variant=variant, baseM=32, baseN=16)
    job |= {"pitchC": 0, "partStep": 0} | more
    with ascdbg.emulate(arch=arch) as device:
        loaded(arch).multiply[1](*map(np.ascontiguousarray, (a, b)), c, *extras, job)
    return [each for each in device.findings if each.severity != "note"]


def result(variant, shape, a, b, *extras, dtype=np.float32, c_shape=None, **more):
    c = np.zeros(c_shape or shape[:2], dtype)
    assert launch(variant, shape, a, b, c, (*extras, None, None)[:2], **more) == []
    return c


def whole(*shape, dtype=np.float16):
    """Small whole numbers, whose sums of products are exact."""
    return random.integers(-3, 4, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def padded(matrix, rows, columns):
    return np.pad(matrix, [(0, -matrix.shape[0] % rows), (0, -matrix.shape[1] % columns)])


def in_nz(matrix, width=16):
    matrix = padded(matrix, 16, width)
    return matrix.reshape(len(matrix), -1, width).swapaxes(0, 1).copy()


def in_nibbles(codes):
    codes = codes.astype(np.uint8) & 15
    return codes[:, ::2] | codes[:, 1::2] << 4


def line_of(mark):
    lines = FILE.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


@shapes
def test_formats(m, n, k):
    a, b, bias = whole(m, k), whole(k, n), whole(n, dtype=np.float32)
    expected, shape = product(a, b), (m, n, k)
    assert (result(0, shape, a, b, bias) == expected + bias).all()
    assert (result(1, shape, a.T, b.T) == expected).all()
    assert (result(2, shape, in_nz(a), in_nz(b)) == expected).all()
    assert (result(3, shape, a.T, b.T, c_shape=(n, m)) == expected.T).all()


@shapes
def test_a_scale_for_each_column(m, n, k):
    a, b = whole(m, k, dtype=np.int8), whole(k, n, dtype=np.int8)
    scales = (2.0 ** random.integers(-3, 2, n)).astype(np.float32)
    words = scales.view(np.uint32).astype(np.uint64)
    c = result(4, (m, n, k), a, b, None, words, dtype=np.float16)
    assert (c == product(a, b) * scales).all()


def test_policies_and_configurations():
    shape = m, n, k = 70, 50, 70
    a, b = whole(m, k), whole(k, n)
    is_upper = np.arange(m)[:, None] // 32 <= np.arange(n) // 16
    assert (result(5, shape, a, b) == product(a, b) * is_upper).all()
    assert (result(6, shape, a, b) == product(a, b)).all()
    assert (result(7, shape, a, b) == np.maximum(product(a, b), 0)).all()
    a, b = a[:20, :40], b[:40, :24]
    assert (result(8, (1, 1, 1), a, b, c_shape=(20, 24)) == product(a, b)).all()


@shapes
def test_four_bit_integers(m, n, k):
    a, b = random.integers(-8, 8, (m, k)), random.integers(-8, 8, (k, n))
    assert (result(9, (m, n, k), in_nibbles(a), in_nibbles(b), dtype=np.int32) == a @ b).all()


@pytest.mark.parametrize(("m", "n", "k"), [(16, 16, 64), (37, 50, 200)])
def test_a_sparse_b(m, n, k):
    a, kept = whole(m, k, dtype=np.int8), whole(n, k // 2, dtype=np.int8)
    places = np.sort(random.random((n, k // 4, 4)).argsort()[..., :2])
    dense = np.zeros((n, k // 4, 4))
    np.put_along_axis(dense, places, kept.reshape(places.shape), 2)
    codes = (places - [0, 1]).reshape(n, -1, 4)
    indices = in_nz((codes << [0, 2, 4, 6]).sum(2).astype(np.uint8), 8)
    c = result(10, (m, n, k), a, kept, None, indices, dtype=np.int32)
    assert (c == product(a, dense.reshape(n, k).T)).all()


@shapes
def test_mx_scales(m, n, k):
    a, b, shape = whole(m, k), whole(k, n), (m, n, k)
    left, right = (random.integers(126, 130, (side, -(-k // 64), 2), np.uint8) for side in (m, n))
    factors = [2.0 ** (e.reshape(len(e), -1).repeat(32, 1)[:, :k] - 127.0) for e in (left, right)]
    expected = (a * factors[0]) @ (b * factors[1].T)

    def across(scales):
        return scales.swapaxes(0, 1).copy()

    def fractals(scales):
        scales = np.pad(scales, [(0, -len(scales) % 16), (0, 0), (0, 0)])
        return scales.reshape(-1, 16, *scales.shape[1:]).swapaxes(1, 2).copy()

    eights = a.astype(ml_dtypes.float8_e4m3fn), b.astype(ml_dtypes.float8_e5m2)
    fours = (in_nibbles(each.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)) for each in (a, b))
    for variant, operands in {
        11: (*eights, left, across(right)),
        12: (*eights, across(left), right),
        13: (*fours, fractals(left), fractals(right)),
    }.items():
        assert (result(variant, shape, *operands, arch="dav-3510") == expected).all()


def test_a_wrong_pitch_or_tail_is_out_of_bounds_at_the_call():
    a, b, c = whole(20, 32), whole(32, 24), np.zeros((20, 24), np.float32)
    for shape, pitch in (((20, 24, 32), 25), ((21, 24, 32), 0)):
        faults = launch(0, shape, a, b, c, pitchC=pitch)
        places = {(each.code, each.sites[0].line) for each in faults if each.code != "uninit-read"}
        assert places == {("out-of-bounds", line_of("whole"))}


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize(
    ("variant", "m", "n", "k"), [(20, 37, 50, 70), (22, 37, 50, 70), (23, 32, 50, 48)]
)
def test_each_vector_core_gets_its_own_product(arch, variant, m, n, k):
    a, b = whole(2, m, k), whole(k, n)
    stored = np.stack([in_nz(each) for each in a]) if variant == 23 else a
    c = result(variant, (m, n, k), stored, b, c_shape=(2, m, n), partStep=m * n, arch=arch)
    assert (c == product(a, b)).all()


def test_vector_cores_that_write_the_same_part_of_c_race():
    a, b, c = whole(2, 16, 32), whole(32, 16), np.zeros((2, 16, 16), np.float32)
    (race,) = launch(20, (16, 16, 32), a, b, c, partStep=240)
    assert (race.code, race.severity, race.sites[0].line) == ("race", "error", line_of("served"))
    assert "bytes 960..1024 of `c`" in race.message
    (race,) = launch(20, (16, 16, 32), a[[0, 0]], b, c)
    assert (race.code, race.severity) == ("race", "warning")
    assert launch(21, (16, 16, 32), a, b, c) == []
    assert (c[0] == product(a[1], b)).all()


def test_several_rounds_of_batches():
    a, b = whole(2, 20, 4, 24), whole(2, 24, 4, 10)
    c = result(24, (20, 10, 24), a, b, c_shape=(2, 20, 4, 10))
    assert (c == np.einsum("bmhk,bkhn->bmhn", a.astype(float), b.astype(float))).all()


def test_cores_that_share_a_and_b_ask_for_one_product():
    a, b = whole(37, 70), whole(70, 50)
    assert (result(25, (37, 50, 70), a, b) == product(a, b)).all()


@pytest.mark.parametrize("axis", [0, 1])
def test_a_block_is_halved_between_the_vector_cores(axis):
    a, b = whole(32, 70), whole(70, 32)
    halves = np.stack(np.split(product(a, b), 2, axis))
    more = {"baseN": 32, "partStep": 512, "c_shape": halves.shape, "arch": "dav-3510"}
    assert (result(26 + axis, (32, 32, 70), a, b, **more) == halves).all()


def test_hifloat8():
    codes, values = np.array([0, 0x08, 0x10, 0x88], np.uint8), np.array([0, 1, 2, -1])
    a, b = random.integers(0, 4, (37, 70)), random.integers(0, 4, (70, 50))
    c = result(14, (37, 50, 70), codes[a], codes[b], arch="dav-3510")
    assert (c == values[a] @ values[b]).all()


SAMPLE = Path(sample_kernels.__file__).with_name("cpp_attention.asc")


def test_the_attention_sample_passes_its_own_check(check):
    outcome = check(SAMPLE)
    assert outcome.output.startswith("0 of 6400") and outcome.result.status(strict=True) == 0


def test_its_faulty_twin_races_with_the_first_product(check):
    (race,) = (each for each in check(SAMPLE, defines=("FAULTY",)).faults if each.code == "race")
    assert "`scores`" in race.message and "WaitIterateAll" in race.help
    assert not any("cross-core flag" in note for note in race.notes)
