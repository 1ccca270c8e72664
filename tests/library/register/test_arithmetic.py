"""Register calls that compute each lane on its own."""

import operator

import numpy as np
import pytest

from tests.library.register.cases import Case, spread

DECLARATIONS = """
constexpr auto KEEP = MaskMergeMode::MERGING, ZERO = MaskMergeMode::ZEROING;
constexpr DivSpecificMode fine_div = {ZERO, false, DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr DivSpecificMode exact_div = {ZERO, true};
constexpr ExpSpecificMode fine_exp = {ZERO, ExpAlgo::PRECISION_1ULP_FTZ_FALSE};
constexpr SqrtSpecificMode exact_sqrt = {ZERO, true};
"""
POSITIVE = {"a": np.linspace(0.1, 90, 64)}
AMOUNTS = {"b": [0, 1, 3, 7, 15, 31, 40, 70, 2]}
FEW = {"a": [1, 2, 3], "b": [3, 2, 1, 2]}


def wide(values):
    return values.astype(float if values.dtype.kind not in "iu" else object)


def wrapped(values, like):
    return (values % (1 << 8 * like.itemsize)).astype(f"u{like.itemsize}").view(like.dtype)


def zeroing(types, names, arguments, function, **more):
    """A case for each name and type. The function takes `a`, `b` and `d` as exact numbers."""

    def reference(a, b, d, m):
        values = function(wide(a), wide(b), wide(d))
        return np.where(m, wrapped(values, d) if d.dtype.kind in "iu" else values, 0)

    first, *others = names.split()
    calls = [(each, first) for each in types.split()] + [(types.split()[0], n) for n in others]
    return [Case(each, f"{name}(d, {arguments}, m)", reference, **more) for each, name in calls]


def quotient(a, b, d):
    return abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)


CASES = [
    *zeroing("f32 f16 b16 i8 u16 i64 2i64", "Add asc_add", "a, b", lambda a, b, d: a + b),
    *zeroing("f16 u8 2u64", "Sub asc_sub", "a, b", lambda a, b, d: a - b),
    *zeroing("f32 b16 i16 2i64", "Mul asc_mul", "a, b", lambda a, b, d: a * b),
    *zeroing("f32", "Div asc_div", "a, b", lambda a, b, d: a / b),
    *zeroing("i32 2i64", "Div", "a, b", quotient, given={"b": [7, -3, 1000]}),
    *zeroing("f32 b16 u8 i64", "Max asc_max", "a, b", lambda a, b, d: np.maximum(a, b)),
    *zeroing("f16 i8", "Min asc_min", "a, b", lambda a, b, d: np.minimum(a, b)),
    *zeroing("u16 2i64", "And asc_and", "a, b", lambda a, b, d: a & b),
    *zeroing("i8", "Or asc_or", "a, b", lambda a, b, d: a | b),
    *zeroing("u32", "Xor asc_xor", "a, b", lambda a, b, d: a ^ b),
    *zeroing("f32", "Prelu asc_prelu", "a, b", lambda a, b, d: np.where(a > 0, a, a * b)),
    *zeroing("f16", "AbsSub FusedAbsSub asc_abs_sub", "a, b", lambda a, b, d: abs(a - b)),
    *zeroing("f32 i16", "MulAddDst Mula", "a, b", lambda a, b, d: a * b + d),
    *zeroing("f32", "MulDstAdd FusedMulDstAdd asc_madd", "a, b", lambda a, b, d: d * a + b),
    *zeroing("i16 2i64", "ShiftLeft asc_shiftleft", "a, b", lambda a, b, d: a << b, given=AMOUNTS),
    *zeroing(
        "i32 i8 2i64", "ShiftRight asc_shiftright", "a, b", lambda a, b, d: a >> b, given=AMOUNTS
    ),
    *zeroing("f32 i8 2i64", "Abs asc_abs", "a", lambda a, b, d: abs(a)),
    *zeroing("f16 i64", "Neg asc_neg", "a", lambda a, b, d: -a),
    *zeroing("f32 i32", "Relu asc_relu", "a", lambda a, b, d: np.maximum(a, 0)),
    *zeroing("u16", "Not asc_not", "a", lambda a, b, d: ~a),
    *zeroing("f32", "Exp asc_exp", "a", lambda a, b, d: np.exp(a), close=True),
    *zeroing("f32 f16", "Sqrt asc_sqrt", "a", lambda a, b, d: np.sqrt(a)),
    *zeroing("f32", "Ln Log asc_ln", "a", lambda a, b, d: np.log(a), given=POSITIVE, close=True),
    *zeroing("f16", "Log2", "a", lambda a, b, d: np.log2(a), given=POSITIVE, close=True),
    *zeroing("f32", "Log10", "a", lambda a, b, d: np.log10(a), given=POSITIVE, close=True),
    *zeroing("f32 b16 i8 2i64", "Adds asc_add_scalar", "a, T(-3)", lambda a, b, d: a - 3),
    *zeroing("f16 u32", "Muls asc_mul_scalar", "a, 3", lambda a, b, d: a * 3),
    *zeroing("f32", "Maxs asc_max_scalar", "a, 0.5f", lambda a, b, d: np.maximum(a, 0.5)),
    *zeroing("i16", "Mins asc_min_scalar", "a, 9", lambda a, b, d: np.minimum(a, 9)),
    *zeroing("f32", "LeakyRelu asc_leakyrelu", "a, 0.25f", lambda a, b, d: np.maximum(a, a / 4)),
    *zeroing("f32", "Axpy asc_axpy", "a, 3.0f", lambda a, b, d: 3 * a + d),
    *zeroing("u32 i64", "ShiftLefts asc_shiftleft_scalar", "a, int16_t(5)", lambda a, b, d: a << 5),
    *zeroing(
        "i16 u16", "ShiftRights asc_shiftright_scalar", "a, int16_t(5)", lambda a, b, d: a >> 5
    ),
    *zeroing("i8", "ShiftRights", "a, int16_t(256)", lambda a, b, d: a >> 256),
    *zeroing("f16 2i64", "Duplicate asc_duplicate_scalar", "T(7)", lambda a, b, d: a * 0 + 7),
    Case(
        "f32",
        "asc_and(d, a, b, m)",
        lambda a, b, m: np.where(m, a.view("u4") & b.view("u4"), 0).view("f4"),
    ),
    Case("f32", "Add<T, KEEP>(d, a, b, m)", lambda a, b, d, m: np.where(m, a + b, d)),
    Case("2i64", "Max<T, KEEP>(d, a, b, m)", lambda a, b, d, m: np.where(m, np.maximum(a, b), d)),
    Case("u8", "Duplicate<T, KEEP>(d, 5, m)", lambda d, m: np.where(m, 5, d)),
    *(
        Case("f16", f"{name}(d, a, m)", lambda a, d, m: np.where(m, a, d))
        for name in ("Move", "Copy", "asc_copy")
    ),
    *(
        Case(t, f"{name}(d, a, b, m)", lambda a, b, m: np.where(m, a, b))
        for t, name in (("f32", "Select"), ("2u64", "Select"), ("i8", "asc_select"))
    ),
    Case("b16", "Duplicate(d, 1.5f)", lambda: 1.5),
    Case("i32", "asc_duplicate_scalar(d, -2)", lambda: -2),
    Case("i8", "Arange(d, 100)", lambda: np.arange(100, 356)),
    Case("2i64", "Arange(d, 1ll << 40)", lambda: np.arange(64) + 2**40),
    Case("f32", "Arange<T, IndexOrder::DECREASE_ORDER>(d, 0.5f)", lambda: np.arange(63.5, 0, -1)),
    Case("i16", "asc_arange(d, 10)", lambda: np.arange(10, 138)),
    Case("i16", "asc_arange_descend(d, 10)", lambda: np.arange(137, 9, -1)),
]

TINY = {"a": [2.0**-126, 2.0**-125, 2.0**-130, 2.0**-140], "b": [4, 2.0**-127, 2.0**-20, 2.0**-145]}
CASES += [
    Case("f32", "Div(d, a, b, all)", lambda: [0, np.inf, 0, np.nan] * 16, TINY),
    Case("f32", "Div<T, &exact_div>(d, a, b, all)", lambda: [0, np.inf, 0, np.nan] * 16, TINY),
    Case("f32", "Div<T, &fine_div>(d, a, b, all)", lambda a, b: a / b, TINY),
    Case("f32", "Sqrt(d, a, all)", lambda a: np.sqrt(a) * (a >= 2.0**-126), TINY),
    Case("f32", "Sqrt<T, &exact_sqrt>(d, a, all)", lambda a: np.sqrt(a), TINY),
    Case("f16", "Exp(d, a, all)", lambda: 0, {"a": [-10, -16.640625]}),
    Case("f16", "Exp<T, &fine_exp>(d, a, all)", lambda: 2.0**-24, {"a": [-16.640625]}),
]

EXTREMES = {"a": [65504, np.nan, -np.inf, 1]}
CASES += [
    Case("f16", "Add(d, a, a, all)", lambda: [np.inf, np.nan, -np.inf, 2] * 32, EXTREMES),
    Case(
        "f16",
        "Add(d, a, a, all)",
        lambda: [65504, 0, -65504, 2] * 32,
        EXTREMES,
        "SetCtrlSpr<48, 48>(0);",
    ),
    Case(
        "i16",
        "Add(d, a, b, all)",
        lambda a, b: (wide(a) + b).clip(-32768, 32767),
        {},
        "SetCtrlSpr<53, 53>(1);",
    ),
]


def halves(a, b, m):
    product = wide(a) * wide(b) * m
    return {"d": wrapped(product, a), "e": wrapped(product >> 32, a)}


def carried(subtracts, takes_carry):
    def reference(a, b, p, m):
        x, y, carry = a.view("u4").astype(int), b.view("u4").astype(int), p[::4]
        total = x - y - takes_carry * ~carry if subtracts else x + y + takes_carry * carry
        return {"d": total * m, "r": spread(m & (total >= 0 if subtracts else total >= 2**32))}

    return reference


CASES += [
    Case("i32", "Mull(d, e, a, b, m)", halves),
    Case("u32", "asc_mull(d, e, a, b, m)", halves),
]
for _subtracts, _name in enumerate(("Add", "Sub")):
    _near = {"a": [0, 5, -1], "b": [5, 0, -1, -6]}
    for _call in (_name, f"{_name}CarryOut", f"asc_{_name.lower()}"):
        CASES.append(Case("i32", f"{_call}(r, d, a, b, m)", carried(_subtracts, False), _near))
    for _call in (f"{_name}C", f"{_name}CarryOuts", f"asc_{_name.lower()}c"):
        CASES.append(Case("i32", f"{_call}(r, d, a, b, p, m)", carried(_subtracts, True), _near))


def comparisons(name):
    holds, mode = getattr(operator, name), f"<T, CMPMODE::{name.upper()}>"
    for types, call in (("f32", f"Compare{mode}"), ("i8", f"asc_{name}")):
        yield Case(types, f"{call}(r, a, b, m)", lambda a, b, m: spread(holds(a, b) & m), FEW)
    for types, call in (("i64", f"Compares{mode}"), ("f16", f"asc_{name}_scalar")):
        yield Case(types, f"{call}(r, a, 2, m)", lambda a, m: spread(holds(a, 2) & m), FEW)


CASES += [case for name in ("lt", "le", "eq", "ne", "ge", "gt") for case in comparisons(name)]
CASES.append(
    Case("2i64", "CompareScalar<T, CMPMODE::LT>(r, a, 5, m)", lambda a, m: spread((a < 5) & m))
)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_result(outcome, case):
    outcome.check(case)


def test_nothing_is_reported(outcome):
    assert outcome.faults == []
