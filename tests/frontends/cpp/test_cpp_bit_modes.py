"""Loads into L0 whose parameters are packed into the instruction's words."""

import numpy as np
import pytest

import ascdbg

pytest.importorskip("ziglang")

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
__global__ __cube__ void convolve(__gm__ half* x, __gm__ half* w, __gm__ float* y)
{
    GlobalTensor<half> image, weights;
    GlobalTensor<float> out;
    image.SetGlobalBuffer(x), weights.SetGlobalBuffer(w), out.SetGlobalBuffer(y);
    LocalTensor<half> a1(TPosition::A1, 0, 576), b1;
    b1.SetAddr({1536, 2048, nullptr, static_cast<uint8_t>(TPosition::B1)});
    LocalTensor<half> a2(TPosition::A2, 0, 512), b2(TPosition::B2, 0, 512);
    LocalTensor<float> c(TPosition::CO1, 0, 256);
    DataCopy(a1, image, 576), DataCopy(b1, weights, 768);
    PipeBarrier<PIPE_ALL>();

    uint8_t pads[4] = {};
    SetFmatrix(4, 9, pads, FmatrixMode::FMATRIX_LEFT);
    Load3DBitModeParam windows;
    windows.SetConfig0(32 | 16 << 16);
    windows.SetConfig1(2 | 1 << 6 | 2 << 12 | 1 << 20 | 1 << 28 | 1ull << 36);
    windows.SetChannelSize(99), windows.SetChannelSize(16);
    LoadData<TPosition::A2, TPosition::A1, half>(a2, a1, windows);
    Load2DBitModeParam matrix(LoadData2DParamsV2(0, 1, 1, 2, 1, 1, false, 0));
    LoadData<TPosition::B2, TPosition::B1, half>(b2, b1, matrix);
    PipeBarrier<PIPE_ALL>();

    MmadParams product;
    product.m = product.n = 16, product.k = 32;
    Mmad(c, a2, b2, product);
    PipeBarrier<PIPE_ALL>();
    Fixpipe(out, c, FixpipeParamsV220(16, 16, 16, 16, false));
}
"""


def test_a_convolution_with_a_stride(run, tmp_path):
    (tmp_path / "convolve.asc").write_text(KERNEL)
    random = np.random.default_rng(0)
    x, w = (random.integers(-4, 5, shape).astype("f2") for shape in ((4, 9, 16), (3, 16, 16)))
    y = np.zeros((4, 4, 16), "f4")
    ascdbg.load(tmp_path / "convolve.asc").convolve[1](x, w, y)
    assert run.codes == []
    assert (y == x[:, 0:8:2] @ w[1].T + x[:, 1:8:2] @ w[2].T).all()
