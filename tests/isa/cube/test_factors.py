"""The quick ways to a product's operands, against plain NumPy."""

import ml_dtypes
import numpy as np
import pytest

from emulator.isa.composite.matmul import BlockProduct, nibbles
from emulator.isa.cube.factors import widened
from emulator.isa.cube.fractals import Axis
from emulator.machine.layout import assign
from emulator.machine.memory import Memory, MemoryInfo
from emulator.machine.profiles import Space


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, np.int8])
def test_every_code_is_widened_in_any_order(dtype):
    size = np.dtype(dtype).itemsize
    codes = np.arange(1 << 8 * size, dtype=f"u{size}").view(dtype)
    for stored in (codes.reshape(16, -1).T, codes.reshape(4, -1, 16).transpose(1, 0, 2)):
        with np.errstate(invalid="ignore"):
            expected = stored.astype(np.float32)
        np.testing.assert_array_equal(widened(np.dtype(dtype).name, stored), expected)


def stored(matrix, transposed):
    """A matrix of int4 in a memory, two to a byte along its rows, and its axes."""
    rows = matrix.T if transposed else matrix
    even = np.pad(rows, ((0, 0), (0, rows.shape[1] % 2))) & 15
    data = (even[:, ::2] | even[:, 1::2] << 4).astype(np.uint8)
    memory = Memory(MemoryInfo(0, Space.L1, data.size, "L1"))
    memory.data[:] = data.ravel()
    axes = Axis(len(rows), data.shape[1]), nibbles(rows.shape[1])
    return memory, axes[::-1] if transposed else axes


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), [(16, 32, 64), (5, 7, 9), (2, 1, 2), (6, 16, 300)])
def test_a_product_of_4_bit_matrices(transposed, m, n, k):
    random = np.random.default_rng(0)
    a, b = random.integers(-8, 8, (m, k)), random.integers(-8, 8, (n, k))
    (in_a, left), (in_b, right) = stored(a, transposed), stored(b, not transposed)
    op = BlockProduct("int4", "int4", m, n, k, "NZ", "zero", 32, left=left, right=right)
    inputs = [read.layout.read(each, 0) for read, each in zip(op.reads, (in_a, in_b), strict=True)]
    np.testing.assert_array_equal(op.compute(*inputs).reshape(m, n), a @ b.T)


def test_rows_move_as_items_even_within_one_array():
    quick, plain = np.arange(8192, dtype=np.uint16), np.arange(8192, dtype=np.uint16)
    assign(quick.reshape(16, 32, 16).transpose(1, 0, 2), quick.reshape(32, 16, 16))
    plain.reshape(16, 32, 16).transpose(1, 0, 2)[...] = plain.copy().reshape(32, 16, 16)
    np.testing.assert_array_equal(quick, plain)
