from pathlib import Path

import numpy as np
import pytest

import sample_kernels
from emulator.frontends.program import Exit, Program
from emulator.frontends.pyasc import runner
from emulator.isa.composite.rows import RmsNorm, Softmax
from emulator.machine.instruction import Operation


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(0, 3, shape).astype(dtype)


def softmax_of(x):
    powers = np.exp(x.astype(np.float64))
    return powers / powers.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("valid", [48, 41])
def test_softmax(asc, chip, in_ub, dtype, valid):
    x = random(5, 48, dtype=dtype)
    y, total, peak = np.ones_like(x), np.zeros((5, 8), np.float32), np.zeros((5, 8), np.float32)

    def body(y, total, peak, x):
        x.set_shape_info(asc.ShapeInfo((5, 48), (5, valid)))
        asc.adv.softmax(y, total, peak, x, asc.adv.SoftmaxTiling())

    in_ub(body, y, total, peak, x)
    x = x[:, :valid].astype(np.float64)
    np.testing.assert_allclose(y[:, :valid], softmax_of(x), rtol=1e-3, atol=1e-7)
    assert (peak == x.max(axis=1, keepdims=True)).all()
    np.testing.assert_allclose(total[:, 7], np.exp(x - peak[:, :1]).sum(axis=1), rtol=1e-6)
    assert chip.codes == []


def test_softmax_in_nz_with_its_shape_from_the_tiling(asc, in_ub):
    x = random(16, 32)
    nz = x.reshape(16, 2, 16).transpose(1, 0, 2).copy()
    tiling = asc.adv.SoftmaxTiling(src_m=16, src_k=32)

    def body(x, total, peak):
        asc.adv.softmax(x, total, peak, x, tiling, data_format_nz=True)

    in_ub(body, nz, np.zeros(128, np.float32), np.zeros(128, np.float32))
    np.testing.assert_allclose(nz.transpose(1, 0, 2).reshape(16, 32), softmax_of(x), rtol=1e-5)


def test_softmax_without_a_shape_is_refused(asc, run, in_ub):
    arrays = [np.zeros(8, np.float32) for _ in range(4)]
    in_ub(lambda *tensors: asc.adv.softmax(*tensors, asc.adv.SoftmaxTiling()), *arrays)
    assert run.codes == ["bad-argument"]


@pytest.mark.parametrize("mode", [0, 1])
def test_two_flash_steps_make_one_softmax(asc, run, in_ub, mode):
    x = random(8, 64)
    first, second = x[:, :32].copy(), x[:, 32:].copy()
    total, peak, factor = (np.zeros((8, 1 if mode else 8), np.float32) for _ in range(3))

    def body(first, second, total, peak, factor):
        shape, config = asc.adv.SoftMaxShapeInfo(8, 32, 8, 32), asc.adv.SoftmaxConfig(mode=mode)
        for part in first, second:
            operands = part, total, peak, part, factor, total, peak, asc.adv.SoftmaxTiling()
            asc.adv.softmax_flash_v2(*operands, shape, is_update=part is second, config=config)

    in_ub(body, first, second, total, peak, factor)
    whole = np.hstack([first * factor[:, -1:], second]) / total[:, -1:]
    np.testing.assert_allclose(whole, softmax_of(x), rtol=1e-5)
    assert run.codes == []


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_rmsnorm_leaves_the_padding_out(asc, chip, in_ub, dtype):
    x, gamma = random(6, 32, dtype=dtype), random(32, dtype=dtype)
    y = np.zeros_like(x)
    tiling = asc.adv.RmsNormTiling(
        b_length=2, s_length=3, h_length=32, original_h_length=25, reciprocal_of_h_length=1 / 25
    )
    in_ub(lambda y, x, gamma: asc.adv.rmsnorm(y, x, gamma, 0.25, tiling), y, x, gamma)
    x = x[:, :25].astype(np.float64)
    expected = x / np.sqrt((x**2).mean(axis=1, keepdims=True) + 0.25) * gamma[:25]
    np.testing.assert_allclose(y[:, :25], expected, rtol=1e-3)
    assert chip.codes == []


@pytest.mark.parametrize(
    "op",
    [
        RmsNorm("float32", 3, 8, 6, False, 0.1, 0.2),
        Softmax("float32", 3, 8, 6, False, ("float32",) * 6, divides=False),
    ],
)
def test_one_input_marks_only_its_row_or_column(op):
    for read in op.reads:
        marked = np.zeros(read.layout.shape, np.int32)
        marked.flat[-1] = 1
        for write in op.writes:
            expected = np.zeros(write.layout.shape, np.int32)
            if marked.ndim == 1:
                expected[:, 5] = 1
            else:
                expected[2, : 6 if write.operand == 0 else None] = 1
            for spread in (type(op).spread, Operation.spread):
                found = spread(op, write, {read: marked.reshape(-1)})
                np.testing.assert_array_equal(found, expected.reshape(-1))


def test_the_softmax_sample(chip):
    path = Path(sample_kernels.__file__).with_name("softmax.py")
    assert runner.run(chip.machine, Program(str(path))) == Exit()
    assert chip.findings == []
