"""SIMT's mathematical functions, against NumPy and the special values of their pages."""

import math
import operator
from statistics import NormalDist

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 64
_rng = np.random.default_rng(1)
X, Y, Z = (_rng.normal(size=(3, COUNT)) * 3).astype(np.float32).astype(float)
P = (_rng.random(COUNT) ** 4).astype(np.float32).astype(float)
M, N = (_rng.integers(-(2**31), 2**31, (2, COUNT)) >> _rng.integers(0, 31, (2, COUNT))).tolist()
_SHORT = np.array([X, Y, Z])
_SHORT[:2, :8] = [[nan, 1, nan, inf, 2, 0, -inf, 60000], [1, nan, nan, inf, 2, -0.0, 3, 60000]]
HALVES, BFLOATS = _SHORT.astype(np.float16), _SHORT.astype(bfloat16)
INPUTS = {name: x.astype(np.float32) for name, x in zip("xyzp", (X, Y, Z, P), strict=True)}
INPUTS |= {"m": np.array(M, np.int32), "n": np.array(N, np.int32)}
INPUTS |= dict(zip(("hx", "hy", "hz", "bx", "by", "bz"), (*HALVES, *BFLOATS), strict=True))

erfc, normal_inverse = np.vectorize(math.erfc), np.vectorize(NormalDist().inv_cdf)
_ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)[:, None]
OF_FLOATS = {
    "expf(x)": np.exp(X),
    "__expf(x)": np.exp(X),
    "exp2f(x)": 2**X,
    "exp10f(x)": 10**X,
    "powf(p, y)": P**Y,
    "sqrtf(p)": np.sqrt(P),
    "rsqrtf(p)": P**-0.5,
    "rcbrtf(x)": 1 / np.cbrt(X),
    "fdividef(x, y)": X / Y,
    "__saturatef(x)": np.clip(X, 0, 1),
    "fmaxf(x, y)": np.maximum(X, Y),
    "fminf(x, y)": np.minimum(X, Y),
    "copysignf(x, y)": np.copysign(X, Y),
    "sinpif(x)": np.sin(np.pi * X),
    "cospif(x)": np.cos(np.pi * X),
    "tanpif(x)": np.tan(np.pi * X),
    "rhypotf(x, y)": 1 / np.hypot(X, Y),
    "norm3df(x, y, z)": np.linalg.norm([X, Y, Z], axis=0),
    "rnorm3df(x, y, z)": 1 / np.linalg.norm([X, Y, Z], axis=0),
    "norm4df(x, y, z, p)": np.linalg.norm([X, Y, Z, P], axis=0),
    "rnorm4df(x, y, z, p)": 1 / np.linalg.norm([X, Y, Z, P], axis=0),
    "normf(t + 1, all_x)": np.cumsum(X * X) ** 0.5,
    "rnormf(t + 1, all_x)": np.cumsum(X * X) ** -0.5,
    "normcdff(x)": erfc(-X / 2**0.5) / 2,
    "normcdfinvf(p)": normal_inverse(P),
    "erfcinvf(p)": -normal_inverse(P / 2) / 2**0.5,
    "erfinvf(-p)": normal_inverse((1 - P) / 2) / 2**0.5,
    "erfcxf(x)": np.exp(X * X) * erfc(X),
    "cyl_bessel_i0f(x)": np.i0(X),
    "cyl_bessel_i1f(x)": (np.exp(X * np.cos(_ANGLES)) * np.cos(_ANGLES)).mean(axis=0),
    "jnf(2, x)": np.cos(2 * _ANGLES - X * np.sin(_ANGLES)).mean(axis=0),
    "(sincosf(x, all_y + t, all_z + t), all_y[t] / all_z[t])": np.tan(X),
    "(frexpf(x, all_m + t), float(all_m[t]))": np.frexp(X)[1],
    "(modff(x, all_y + t), all_y[t])": np.trunc(X),
    "(remquof(x, 4, all_m + t), float(all_m[t]))": np.rint(X / 4),
    "Simt::Atan2(x, y)": np.arctan2(X, Y),
    "Simt::Log(p)": np.log(P),
    "Simt::Mod(x, y)": np.fmod(X, Y),
    "Simt::Fma(x, y, z)": X * Y + Z,
    "Simt::Abs(x)": abs(X),
    "Simt::Min(x, y)": np.minimum(X, Y),
}

SPECIAL = {
    "expf(-90)": 0,
    "sqrtf(1e-40f)": 0,
    "fdividef(1e-40f, 1e-40f)": nan,
    "copysignf(2, -0.0f)": 2,
    "copysignf(2, NAN)": -2,
    "1 / fmaxf(-0.0f, 0.0f)": inf,
    "1 / fminf(0.0f, -0.0f)": -inf,
    "fmaxf(NAN, 1)": 1,
    "jnf(-1, 1)": nan,
    "double(ilogbf(NAN))": -(2**31),
    "double(lroundf(NAN))": 0,
    "double(lroundf(2.5))": 3,
    "double(llrintf(2.5))": 2,
    "__saturatef(NAN)": 0,
    "sinpif(3)": 0,
    "cospif(2.5)": 0,
    "cospif(3e38f)": nan,
    "erfinvf(1)": inf,
    "erfinvf(1.5)": nan,
    "erfcinvf(2)": -inf,
    "erfcxf(ASCRT_INF_F)": 0,
    "erfcxf(-ASCRT_INF_F)": inf,
    "normcdfinvf(0)": -inf,
    "cyl_bessel_i1f(-200)": -inf,
    "cyl_bessel_i0f(NAN)": nan,
    "norm3df(NAN, 1, -ASCRT_INF_F)": inf,
    "ASCRT_MAX_NORMAL_FP16": 65504,
    "ASCRT_MIN_DENORM_BF16": 2.0**-133,
    "ASCRT_SQRT_2_OVER_PI_F": np.float32((2 / np.pi) ** 0.5),
    # The product lies halfway between two numbers, and only a fused sum sees what tips it.
    "__hfma(bfloat16_t(17), bfloat16_t(17), bfloat16_t(1e-30f))": 290,
    "double(sizeof(float3) + alignof(long4) + alignof(half2))": 16 + 32 + 4,
}


def _signed(x, bits):
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _bytes_chosen(m, n):
    pool = (m % 2**32).to_bytes(4, "little") + (n % 2**32).to_bytes(4, "little")
    return int.from_bytes(bytes(pool[n >> shift & 7] for shift in (0, 4, 8, 12)), "little")


OF_INTEGERS = {
    "__mulhi(m, n)": lambda m, n: m * n >> 32,
    "__umulhi(m, n)": lambda m, n: (m % 2**32) * (n % 2**32) >> 32,
    "__mul64hi(m * 65536ll, n * 65536ll)": lambda m, n: m * n >> 32,
    "__umul64hi(m, n)": lambda m, n: _signed((m % 2**64) * (n % 2**64) >> 64, 64),
    "__mul_i32toi64(m, n)": operator.mul,
    "__mul24(m, n)": lambda m, n: _signed(_signed(m, 24) * _signed(n, 24), 32),
    "__umul24(m, n)": lambda m, n: (m % 2**24) * (n % 2**24) % 2**32,
    "__hadd(m, n)": lambda m, n: (m + n) // 2,
    "__rhadd(m, n)": lambda m, n: (m + n + 1) // 2,
    "__uhadd(m, n)": lambda m, n: (m % 2**32 + n % 2**32) // 2,
    "__urhadd(m, n)": lambda m, n: (m % 2**32 + n % 2**32 + 1) // 2,
    "__sad(m, n, 7)": lambda m, n: abs(m - n) + 7,
    "__usad(m, n, 0)": lambda m, n: abs(m % 2**32 - n % 2**32),
    "__byte_perm(m, n, n)": _bytes_chosen,
    "__brev(unsigned(m))": lambda m, n: int(f"{m % 2**32:032b}"[::-1], 2),
    "__popc(uint64_t(m))": lambda m, n: (m % 2**64).bit_count(),
    "__clz(m)": lambda m, n: 32 - (m % 2**32).bit_length(),
    "__clz(int64_t(m))": lambda m, n: 64 - (m % 2**64).bit_length(),
    "__ffs(m)": lambda m, n: (m & -m).bit_length(),
    "clz(m) + 100 * bcnt1(n)": lambda m, n: (
        64 - (m % 2**64).bit_length() + 100 * (n % 2**64).bit_count()
    ),
    "umax(m, n)": lambda m, n: max(m % 2**32, n % 2**32),
    "llmin(m, n)": min,
    "quotient(uint32_t(m & INT32_MAX), t * t + 1)": None,
    "quotient(uint64_t(m) >> 1, uint64_t(t) * 987654321987 + 1)": None,
}
SETUP = """auto quotient = [](auto x, auto divisor) {
        decltype(x) magic, shift;
        GetUintDivMagicAndShift(magic, shift, divisor);
        return Simt::UintDiv(x, magic, shift);
    };
    half2 hx2{hy, hx}, hy2{hz, hy}, hz2{hx, hz};
    bfloat16x2_t bx2{by, bx}, by2{bz, by}, bz2{bx, bz};"""

_UNARY = {"exp2": np.exp2, "exp10": lambda x: 10**x, "rsqrt": lambda x: 1 / np.sqrt(x)}
_UNARY |= {"rcp": np.reciprocal}
_NAMED_ALIKE = "sin cos tanh exp log log2 log10 sqrt floor ceil rint trunc"
_UNARY |= {name: getattr(np, name) for name in _NAMED_ALIKE.split()}
_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
OF_SHORT = {
    **{f"h{name}(@x)": lambda x, y, z, f=f: f(x) for name, f in _UNARY.items()},
    **{f"h2{name}(@x2).y": lambda x, y, z, f=f: f(x) for name, f in _UNARY.items()},
    **{f"__h{name}(@x, @y)": lambda x, y, z, f=f: f(x, y) for name, f in _ARITHMETIC.items()},
    **{f"__h{name}x2(@x2, @y2).x": lambda x, y, z, f=f: f(y, z) for name, f in _ARITHMETIC.items()},
    "__hfma(@x, @y, @z)": lambda x, y, z: x * y + z,
    "__hfmax2_relu(@x2, @y2, @z2).y": lambda x, y, z: np.maximum(x * y + z, 0),
    "__hnegx2(@x2).y": lambda x, y, z: -x,
    "__habs(@x)": lambda x, y, z: abs(x),
    "__hmax(@x, @y)": lambda x, y, z: np.fmax(x, y),
    "__hmin(@x, @y)": lambda x, y, z: np.fmin(x, y),
    "__hmax_nan(@x, @y)": lambda x, y, z: np.maximum(x, y),
    "__hminx2(@x2, @y2).y": lambda x, y, z: np.minimum(x, y),
    "__isnanx2(@x2).y": lambda x, y, z: np.isnan(x),
    "(@x2 * @y2).y": lambda x, y, z: x * y,
    "@x / @y": lambda x, y, z: x / y,
    "[&] { volatile auto a = @y, b = a; a = @x; a -= b; auto c = a; return c; }()": (
        lambda x, y, z: x - y
    ),
}
RELATIONS = ("eq", "ne", "le", "ge", "lt", "gt")
COMPARISONS = "__h{}(@x, @y)", "__hb{}x2(@x2, @y2)", "__h{}x2(@x2, @y2).y", "__h{}x2_mask(@x2, @y2)"
SHORT = pytest.mark.parametrize(("letter", "values"), [("h", HALVES), ("b", BFLOATS)])


@pytest.fixture(scope="module")
def launch(compiled):
    comparisons = [x.format(name + u) for x in COMPARISONS for name in RELATIONS for u in ("", "u")]
    short = [x.replace("@", letter) for x in (*OF_SHORT, *comparisons) for letter in "hb"]
    return compiled([*OF_FLOATS, *SPECIAL, *OF_INTEGERS, *short], INPUTS, SETUP)


@pytest.fixture(scope="module")
def results(launch):
    return launch()


def test_functions_of_floats(results):
    assert not results.findings
    for expression, want in OF_FLOATS.items():
        assert_allclose(results.floats(expression), want, 2e-7, 1e-15, err_msg=expression)


def test_special_values(results):
    for expression, want in SPECIAL.items():
        assert_array_equal(results.floats(expression), want, expression)


def test_functions_of_integers(results):
    quotients = [
        [m % 2**31 // (t * t + 1) for t, m in enumerate(M)],
        [m % 2**64 // 2 // (t * 987654321987 + 1) for t, m in enumerate(M)],
    ]
    for expression, function in OF_INTEGERS.items():
        want = list(map(function, M, N)) if function else quotients.pop(0)
        assert results.integers(expression).tolist() == want, expression


@SHORT
def test_functions_of_short_floats_round_once(results, letter, values):
    for expression, function in OF_SHORT.items():
        want = function(*values.astype(float)).astype(values.dtype).astype(float)
        assert_array_equal(results.floats(expression.replace("@", letter)), want, expression)


def test_ctrl_saturates_half_and_not_bfloat16(launch):
    results = launch(ctrl=[48])
    assert_array_equal(results.floats("__hadd(hx, hy)")[[0, 3, 7]], [0, 65504, 65504])
    assert_array_equal(results.floats("__hadd(bx, by)")[[0, 3]], [nan, inf])


@SHORT
@pytest.mark.parametrize("unordered", ["", "u"])
def test_comparisons(results, letter, values, unordered):
    x, y, z = values.astype(float)
    for relation in RELATIONS:
        low, high = (
            np.where(np.isnan(a) | np.isnan(b), bool(unordered), getattr(operator, relation)(a, b))
            for a, b in ((y, z), (x, y))
        )
        one, both, pair, mask = (
            each.format(relation + unordered).replace("@", letter) for each in COMPARISONS
        )
        assert_array_equal(results.integers(one), x != y if one == "__hne(hx, hy)" else high, one)
        assert_array_equal(results.integers(both), low & high, both)
        assert_array_equal(results.floats(pair), high, pair)
        assert_array_equal(results.integers(mask), low * 0xFFFF + high * 0xFFFF0000, mask)
