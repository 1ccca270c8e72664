"""Mathematical functions of floats, of 16-bit floats and their pairs, and of integers."""

from __future__ import annotations

from collections.abc import Iterator

from emulator.frontends.cpp.simt_library.function import (
    SHORT_FLOATS,
    Function,
    in_threads_only,
    rows,
)

FROM_C_LIBRARY = """acosf acoshf asinf asinhf atan2f atanf atanhf cbrtf ceilf cosf coshf erfcf erff
    expm1f fabsf fdimf floorf fmaf fmodf hypotf j0f j1f labs ldexpf lgammaf llabs log10f log1pf
    log2f logbf logf nearbyintf nextafterf remainderf rintf roundf scalblnf scalbnf signbit sinf
    sinhf tanf tanhf tgammaf truncf y0f y1f""".split()

_UNLIKE_C = """
float expf(float x) = $flushed(__builtin_expf(x))
float exp2f(float x) = $flushed(__builtin_exp2f(x))
float exp10f(float x) = $flushed(__builtin_pow(10, x))
float powf(float x, float y) = $flushed(__builtin_powf($flushed(x), $flushed(y)))
float sqrtf(float x) = __builtin_sqrtf($flushed(x))
float copysignf(float x, float y) = y >= 0 ? __builtin_fabsf(x) : -__builtin_fabsf(x)
float fmaxf(float x, float y) = $larger_number(x, y)
float fminf(float x, float y) = $smaller_number(x, y)
float jnf(int n, float x) = n < 0 ? NAN : ::jn(n, x)
float ynf(int n, float x) = n < 0 ? NAN : ::yn(n, x)
int ilogbf(float x) = x == 0 || x != x ? INT32_MIN : __builtin_ilogbf(x)
long lrintf(float x) = $convert<long, $Round::rn>(x)
long lroundf(float x) = $convert<long, $Round::rna>(x)
long long llrintf(float x) = $convert<long long, $Round::rn>(x)
long long llroundf(float x) = $convert<long long, $Round::rna>(x)
void sincosf(float x, float* s, float* c) = *s = sinf(x), *c = cosf(x)
float frexpf(float x, int* n) = $storing(n, [=](int* own) { return std::frexp(x, own); })
float modff(float x, float* n) = $storing(n, [=](float* own) { return std::modf(x, own); })
float remquof(float x, float y, int* n) = $storing(n, [=](int* q) { return std::remquo(x, y, q); })
"""

_FLOATS = """
float rsqrtf(float x) = 1 / sqrtf(x)
float rcbrtf(float x) = 1 / __builtin_cbrt(x)
float fdividef(float x, float y) = $flushed($flushed(x) / $flushed(y))
float __fdividef(float x, float y) = fdividef(x, y)
float __saturatef(float x) = x >= 1 ? 1 : x > 0 ? x : 0
float sinpif(float x) = $sin_pi(x)
float cospif(float x) = $cos_pi(x)
float tanpif(float x) = $sin_pi(x) / $cos_pi(x)
void sincospif(float x, float* s, float* c) = void((*s = sinpif(x), *c = cospif(x)))
float rhypotf(float x, float y) = 1 / __builtin_hypot(x, y)
float norm3df(float x, float y, float z) = __builtin_hypot(__builtin_hypot(x, y), z)
float rnorm3df(float x, float y, float z) = 1 / __builtin_hypot(__builtin_hypot(x, y), z)
float norm4df(float x, float y, float z, float w) = $norm4(x, y, z, w)
float rnorm4df(float x, float y, float z, float w) = 1 / $norm4(x, y, z, w)
float normf(int n, float* a) = $norm(n, a)
float rnormf(int n, float* a) = 1 / $norm(n, a)
float erfinvf(float x) = $erf_inverse(x)
float erfcinvf(float x) = $erfc_inverse(x)
float erfcxf(float x) = $erfcx(x)
float normcdff(float x) = __builtin_erfc(-x / $ROOT_2) / 2
float normcdfinvf(float x) = 0 - $ROOT_2 * $erfc_inverse(2.0 * x)
float cyl_bessel_i0f(float x) = $bessel_i(0, x)
float cyl_bessel_i1f(float x) = $bessel_i(1, x)
"""

_INTRINSICS = """
float __expf(float x) = expf(x)
float __logf(float x) = logf(x)
float __sqrtf(float x) = sqrtf(x)
float __fabsf(float x) = fabsf(x)
float __floorf(float x) = floorf(x)
float __ceilf(float x) = ceilf(x)
float __rintf(float x) = rintf(x)
float __roundf(float x) = roundf(x)
float __powf(float x, float y) = powf(x, y)
float __fmaxf(float x, float y) = $larger(x, y)
float __fminf(float x, float y) = $smaller(x, y)
"""
"""The compiler's own, which operators call. glibc declares these names, and defines none."""

_INTEGERS = """
int __mulhi(int x, int y) = $high_product(x, y)
unsigned __umulhi(unsigned x, unsigned y) = $high_product(x, y)
long long __mul64hi(long long x, long long y) = $high_product(x, y)
unsigned long long __umul64hi(unsigned long long x, unsigned long long y) = $high_product(x, y)
long long __mul_i32toi64(int x, int y) = 1ll * x * y
unsigned long long __mul_i32toi64(unsigned x, unsigned y) = 1ull * x * y
int __mul24(int x, int y) = __builtin_bit_cast(int2, $low_24_bits(x) * $low_24_bits(y)).x
unsigned __umul24(unsigned x, unsigned y) = (x & 0xffffffull) * (y & 0xffffff) & 0xffffffff
int __hadd(int x, int y) = (0ll + x + y) >> 1
int __rhadd(int x, int y) = (1ll + x + y) >> 1
unsigned __uhadd(unsigned x, unsigned y) = (0ull + x + y) >> 1
unsigned __urhadd(unsigned x, unsigned y) = (1ull + x + y) >> 1
unsigned __sad(int x, int y, unsigned z) = (__builtin_llabs(0ll + x - y) + z) & 0xffffffff
unsigned __usad(unsigned x, unsigned y, unsigned z) = (llabs(0ll + x - y) + z) & 0xffffffff
unsigned __byte_perm(unsigned x, unsigned y, unsigned s) = $permuted(uint64_t(y) << 32 | x, s)
"""

_OF_SHORT = {
    **{name: f"__builtin_{name}(x)" for name in ("sin", "cos", "tanh", "log", "log2", "log10")},
    **{name: f"__builtin_{name}(x)" for name in ("floor", "ceil", "rint", "trunc")},
    **{name: f"{name}f(x)" for name in ("exp", "exp2", "exp10", "sqrt", "rsqrt")},
    "rcp": "1 / double(x)",
}
_ARITHMETIC = {
    "add": ("x y", "double(x) + y"),
    "sub": ("x y", "double(x) - y"),
    "mul": ("x y", "double(x) * y"),
    "div": ("x y", "fdividef(x, y)"),
    "neg": ("x", "-double(x)"),
    "abs": ("x", "__builtin_fabs(x)"),
    "fma": ("x y z", "$fused(x, y, z)"),
}
_RELATIONS = {"eq": "==", "ne": "!=", "le": "<=", "ge": ">=", "lt": "<", "gt": ">"}


def functions() -> Iterator[Function]:
    for each in rows(_UNLIKE_C):
        yield from in_threads_only(each)
    yield from rows(_FLOATS)
    yield from (each._replace(hides=True) for each in rows(_INTRINSICS))
    yield from _integers()
    for short, pair, _ in SHORT_FLOATS:
        yield from _arithmetic(short, pair)
        yield from _comparisons(short, pair)


def _integers() -> Iterator[Function]:
    yield from rows(_INTEGERS)
    for prefix, type_ in (("u", "unsigned"), ("ll", "long long"), ("ull", "unsigned long long")):
        for name in ("max", "min"):
            yield Function(type_, prefix + name, f"{type_} x, {type_} y", f"{name}(x, y)")
    for type_, bits in (("int", 32), ("long", 64), ("long long", 64)):
        yield from rows(f"""
            unsigned {type_} __brev(unsigned {type_} x) = __builtin_bitreverse{bits}(x)
            int __popc(unsigned {type_} x) = __builtin_popcountll(x)
            int __ffs({type_} x) = __builtin_ffsll(x)
            int __clz({type_} x) = x > 0 ? __builtin_clzll(x) - {64 - bits} : x ? 0 : {bits}
        """)


def _with_pair(
    short: str, pair: str, names: tuple[str, str], operands: str, value: str
) -> Iterator[Function]:
    """A function of single numbers, and one that applies it to each half of pairs."""
    one, both = (", ".join(f"{type_} {x}" for x in operands.split()) for type_ in (short, pair))
    yield Function(short, names[0], one, f"$narrowed<{short}>({value})")
    halves = (", ".join(f"{x}.{half}" for x in operands.split()) for half in "xy")
    yield Function(pair, names[1], both, "{" + ", ".join(f"{names[0]}({x})" for x in halves) + "}")


def _arithmetic(short: str, pair: str) -> Iterator[Function]:
    for name, value in _OF_SHORT.items():
        yield from _with_pair(short, pair, (f"h{name}", f"h2{name}"), "x", value)
    for name, (operands, value) in _ARITHMETIC.items():
        yield from _with_pair(short, pair, (f"__h{name}", f"__h{name}x2"), operands, value)
    positive = "$larger<double>(__hfma(x, y, z), 0)"
    yield from _with_pair(short, pair, ("__hfma_relu", "__hfmax2_relu"), "x y z", positive)
    for name, helper in (("max", "$larger"), ("min", "$smaller")):
        names = f"__h{name}_nan", f"__h{name}x2_nan"
        yield from _with_pair(short, pair, names, "x y", f"{helper}(x, y)")
        yield Function(short, f"__h{name}", f"{short} x, {short} y", f"{helper}_number(x, y)")
        yield Function(pair, f"__h{name}x2", f"{pair} x, {pair} y", f"{names[1]}(x, y)")
    parts = "__hfma(-x.y, y.y, __hfma(x.x, y.x, z.x)), __hfma(x.y, y.x, __hfma(x.x, y.y, z.y))"
    yield Function(pair, "__hcmadd", f"{pair} x, {pair} y, {pair} z", f"{{{parts}}}")


def _comparisons(short: str, pair: str) -> Iterator[Function]:
    yield from rows(f"""
        bool __hisnan({short} x) = x != x
        bool __hisinf({short} x) = __builtin_isinf(float(x))
        {pair} __isnanx2({pair} x) = {{{short}(x.x != x.x), {short}(x.y != x.y)}}
    """)
    for name in ("isnan", "isinf", "isfinite"):
        only = f"class T, std::enable_if_t<std::is_same_v<T, {short}>, int> = 0"
        yield Function("bool", name, "T x", f"__builtin_{name}(float(x))", only)
    for relation, symbol in _RELATIONS.items():
        for name, form in (
            (relation, f"!__builtin_isunordered({{0}}, {{1}}) && {{0}} {symbol} {{1}}"),
            (f"{relation}u", f"__builtin_isunordered({{0}}, {{1}}) || {{0}} {symbol} {{1}}"),
        ):
            one, low, high = (
                form.format(f"float(x{part})", f"float(y{part})") for part in ("", ".x", ".y")
            )
            if (name, short) == ("ne", "half"):  # Its page alone says that a NaN is unequal.
                one = "x != y"
            pairs, mask = f"{pair} x, {pair} y", f"({low}) * 0xffffu | ({high}) * 0xffff0000u"
            yield Function("bool", f"__h{name}", f"{short} x, {short} y", one)
            yield Function("bool", f"__hb{name}x2", pairs, f"({low}) && ({high})")
            yield Function(pair, f"__h{name}x2", pairs, f"{{{short}({low}), {short}({high})}}")
            yield Function("unsigned", f"__h{name}x2_mask", pairs, mask)
