import numpy as np
import pytest

from tests.library.advanced.arrays import FLOATS, INTEGERS, NEW, WIDE, assert_close, blank, random


def logistic(x):
    return (1 + np.tanh(x / 2)) / 2


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def faster_gelu_v2(x):
    return x * (
        np.sign(x) * (-0.1444 * (np.clip(abs(0.7071 * x), 0, 1.769) - 1.769) ** 2 + 0.5) + 0.5
    )


FUNCTIONS = {
    "Sigmoid": (FLOATS, logistic),
    "Silu": (FLOATS, lambda x: x * logistic(x)),
    "Gelu": (FLOATS, gelu),
    "FasterGelu": (FLOATS, lambda x: x * logistic(1.702 * x)),
    "FasterGeluV2": (FLOATS, faster_gelu_v2),
    "Log2": (FLOATS, np.log2),
    "Log10": (FLOATS, np.log10),
    "Rint": (FLOATS, np.rint),
    "Sign": ([np.int64], np.sign),
    "GeGLU": (FLOATS, lambda a, b: a * gelu(b)),
    "ReGlu": (WIDE, lambda a, b: a * (b > 0) * b),
    "Fmod": (FLOATS, lambda a, b: a - np.trunc(a / b) * b),
    "Hypot": (WIDE, lambda a, b: np.sqrt(a * a + b * b)),
    "Fma": (FLOATS, lambda a, b, c: a * b + c),
    "BitwiseAnd": (INTEGERS, lambda a, b: a & b),
    "BitwiseOr": (INTEGERS, lambda a, b: a | b),
    "BitwiseXor": (INTEGERS, lambda a, b: a ^ b),
    "BitwiseNot": (INTEGERS, lambda a: ~a),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_of_tensors(call, name):
    dtypes, reference = FUNCTIONS[name]
    arity = getattr(reference, "nin", None) or reference.__code__.co_argcount
    for dtype in dtypes:
        sources, y = [random(dtype, 160, seed=n) for n in range(arity)], blank(dtype, 160)
        assert call(name, y, *sources, 131, arch=NEW) == []
        with np.errstate(invalid="ignore"):
            exact = (each[:131].astype(float if dtype in WIDE else dtype) for each in sources)
            assert_close(y[:131], reference(*exact))
        assert (y[131:] == 7).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_with_a_number(call, dtype):
    x, y, z = random(dtype, 48), blank(dtype, 48), blank(dtype, 48)
    exact = x.astype(float)
    for name, arguments, expected in [
        ("Swish", (x, 48, 1.5), exact * logistic(1.5 * exact)),
        ("ClampMax", (x, 1.0, 48), np.minimum(exact, 1)),
        ("ClampMin", (x, 1.0, 48), np.maximum(exact, 1)),
        ("Power", (x, 2.0, 48), exact**2),
        ("Power", (2.0, x, 48), 2**exact),
    ]:
        assert call(name, y, *arguments) == []
        assert_close(y, expected)
    assert call("SinCos", y, z, x, 48, arch=NEW) == []
    assert_close(np.stack([y, z]), [np.sin(exact), np.cos(exact)])


@pytest.mark.parametrize("dtype", [*WIDE, *INTEGERS])
def test_logic_clamp_and_where(call, dtype):
    a, b = (np.trunc(random(dtype, 64, seed=n).astype(float)).astype(dtype) for n in (0, 1))
    flags, y = np.zeros(64, bool), blank(dtype, 64)
    for name, sources, expected in [
        ("LogicalAnd", (a, b), (a != 0) & (b != 0)),
        ("LogicalOr", (a, b), (a != 0) | (b != 0)),
        ("LogicalXor", (a, b), (a != 0) != (b != 0)),
        ("LogicalNot", (a,), a == 0),
        ("LogicalOrs", (0, b), b != 0),
        ("LogicalAnds", (a, b), (a != 0) & (b[0] != 0)),
    ]:
        assert call(name, flags, *sources, 64, arch=NEW) == []
        np.testing.assert_array_equal(flags, expected)
    assert call("Clamp", y, a, b, 2, 64, arch=NEW) == []
    assert_close(y, np.minimum(np.maximum(a, b), 2))
    assert call("Where", y, 5, b, flags, 64, arch=NEW) == []
    assert_close(y, np.where(flags, 5, b))


@pytest.mark.parametrize("dtype", FLOATS)
def test_classes_of_floats(call, dtype):
    x = np.array([0, np.inf, -np.inf, np.nan] * 8, dtype)
    for name, expected in {"IsInf": "0110", "IsNan": "0001", "IsFinite": "1000"}.items():
        for y in blank(dtype, 32), blank(np.uint8, 32):
            assert call(name, y, x, 32, arch=NEW) == []
            assert_close(y, list(map(int, expected)) * 8)


@pytest.mark.parametrize("dtype", FLOATS)
def test_select_and_drop_out_skip_the_masks_padding(call, dtype):
    x, y, room = random(dtype, 3, 16), blank(dtype, 3, 16), blank(np.uint8, 2048)
    mask = random(np.float32, 3, 32) > 0
    info = {"firstAxis": 3, "srcLastAxis": 16, "maskLastAxis": 32}
    assert call("Select", y, x, -9.0, mask, room, info, is_reuse_mask=False) == []
    assert_close(y, np.where(mask[:, :16], -9, x))
    assert call("Select", y, -9.0, x, mask, room, info, is_reuse_mask=False) == []
    assert_close(y, np.where(mask[:, :16], x, -9))
    assert call("DropOut", y, x, mask, 0.5, info) == []
    assert_close(y, x * mask[:, :16] * 2)
    bits = np.packbits(mask[:, :16], axis=1, bitorder="little")
    for rows, mode in (np.pad(bits, ((0, 0), (0, 30))), 4), (bits, 3), (bits, 0):
        y[:] = 7
        assert (
            call("DropOut", y, x, rows, 0.5, info | {"maskLastAxis": rows.shape[1]}, mode=mode)
            == []
        )
        assert_close(y, x * mask[:, :16] * 2)
