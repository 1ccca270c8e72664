"""The older spellings, in `AscendC::Simt`. builtin.h has those with template arguments."""

from __future__ import annotations

from collections.abc import Iterator

from emulator.frontends.cpp.simt_library.function import Function, arguments, rows
from emulator.frontends.cpp.simt_library.threads import ATOMICS

_AS_FLOATS = {
    "T x": """Acos Acosh Asin Asinh Atan Atanh Cbrt Ceil Cos Cosh Cospi Erf Erfc Erfcinv Erfcx
        Erfinv Exp Exp10 Exp2 Expm1 Floor J0 J1 Lgamma Log Log10 Log1p Log2 Logb NearbyInt Normcdf
        Rcbrt Rint Round Rsqrt Sin Sinh Sinpi Sqrt Tan Tanh Tanpi Tgamma Trunc Y0 Y1""",
    "T x, T y": "Atan2 CopySign Fdim Hypot NextAfter Pow Remainder Rhypot",
    "T x, T y, T z": "Norm3d Rnorm3d",
    "T x, T y, T z, T w": "Norm4d Rnorm4d",
}
"""Each is the function of floats whose name is the same in lower case, with an `f` at its end."""

_PLAIN = """
int32_t GetWarpSize() = warpSize
uint32_t GetBlockIdx() = blockIdx.x
uint32_t GetBlockNum() = gridDim.x
void ThreadBarrier() = asc_syncthreads()
void ThreadFence() = asc_threadfence()
int32_t WarpAllSync(int32_t predicate) = asc_all(predicate)
int32_t WarpAnySync(int32_t predicate) = asc_any(predicate)
uint32_t WarpBallotSync(int32_t predicate) = asc_ballot(predicate)
uint32_t WarpActiveMask() = asc_activemask()
"""

_OF_ONE_TYPE = """
T Abs(T x) = x <= 0 ? T(0 - x) : x
T Max(T x, T y) = $larger_number(x, y)
T Min(T x, T y) = $smaller_number(x, y)
T Fma(T x, T y, T z) = $fused(x, y, z)
T Mod(T x, T y) = fmodf(x, y)
T CylBesselI0(T x) = cyl_bessel_i0f(x)
T CylBesselI1(T x) = cyl_bessel_i1f(x)
int Ilogb(T x) = ilogbf(x)
void Sincos(T x, T& s, T& c) = void((s = Sin(x), c = Cos(x)))
void Sincospi(T x, T& s, T& c) = void((s = Sinpi(x), c = Cospi(x)))
bool IsNan(T x) = __builtin_isnan(float(x))
bool IsInf(T x) = __builtin_isinf(float(x))
bool IsFinite(T x) = __builtin_isfinite(float(x))
T UintDiv(T dividend, T magic, T shift) = (dividend + $high_product(dividend, magic)) >> shift
T MulHi(T x, T y) = $high_product(x, y)
T Brev(T x) = __brev(x)
T BytePerm(T x, T y, T s) = __byte_perm(x, y, s)
int32_t Clz(T x) = __clz(std::make_signed_t<T>(x))
int32_t Popc(T x) = __popc(x)
int32_t Ffs(T x) = __ffs(x)
T WarpShflSync(T value, int32_t lane, int32_t width = warpSize) = asc_shfl(value, lane, width)
T WarpShflUpSync(T value, uint32_t by, int32_t width = warpSize) = asc_shfl_up(value, by, width)
T WarpShflDownSync(T value, uint32_t by, int32_t width = warpSize) = asc_shfl_down(value, by, width)
T WarpShflXorSync(T value, int32_t by, int32_t width = warpSize) = asc_shfl_xor(value, by, width)
T WarpReduceAddSync(T value) = asc_reduce_add(value)
T WarpReduceMaxSync(T value) = asc_reduce_max(value)
T WarpReduceMinSync(T value) = asc_reduce_min(value)
"""

_OF_TWO_TYPES = """
T RemQuo(T x, T y, U* quotient) = remquof(x, y, quotient)
T ScaLbn(T x, U n) = scalblnf(x, n)
T Ldexp(T x, U n) = ldexpf(x, n)
T Frexp(T x, U& n) = frexpf(x, &n)
U Jn(T n, U x) = jnf(n, x)
U Yn(T n, U x) = ynf(n, x)
U Norm(T n, U* a) = normf(n, a)
U Rnorm(T n, U* a) = rnormf(n, a)
"""


def functions() -> Iterator[Function]:
    for parameters, names in _AS_FLOATS.items():
        for name in names.split():
            value = f"::{name.lower()}f({arguments(parameters)})"
            yield Function("T", name, parameters, value, "class T")
    yield from rows(_PLAIN, templates="")
    yield from rows(_OF_ONE_TYPE, "class T")
    yield from rows(_OF_TWO_TYPES, "class T, class U")
    for kind in ATOMICS:
        parameters = f"T* address, {'T compare, ' * (kind == 'cas')}T value"
        value = f"asc_atomic_{kind}({arguments(parameters)})"
        yield Function("T", f"Atomic{kind.title()}", parameters, value, "class T")
