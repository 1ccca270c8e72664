"""Types and modes that a register call lacks."""

from contextlib import nullcontext

import pytest

import ascdbg
from emulator.machine.launch import LaunchEnded

pytest.importorskip("ziglang")

REFUSED = {
    "Sub<float, MaskMergeMode::MERGING>(f, f, f, m)": ("bad-argument", "no MERGING mode"),
    "Exp(i, i, m)": ("bad-argument", "`Exp` cannot take int32_t"),
    "Cast<float, half, castTrait>(f, h, m)": ("bad-argument", "layout cannot be UNKNOWN"),
    "Cast<int32_t, float, odd>(i, f, m)": ("bad-argument", "lacks this rounding mode"),
    "Cast<half, int32_t, odd>(h, i, m)": ("bad-argument", "no conversion from int32 to float16"),
    "Reduce(f, h, m)": ("bad-argument", "the sum of float16 is float16, not float32"),
    "Pack(h, i)": ("bad-argument", "cannot make float16 of int32"),
    "MaskGenWithRegTensor<half, 16>(m, h)": ("bad-argument", "has 16 parts"),
    "LoadAlign<float, LoadDist::DIST_DINTLV_B32>(f, ub)": ("bad-argument", "DIST_DINTLV_B32"),
    "Add(c, c, c, m)": ("unsupported", "complex64"),
    "Duplicate(c, 1.0f)": ("unsupported", "complex64"),
    "Abs(f, c, m)": ("unsupported", "complex64"),
    "Duplicate<float, HighLowPart::HIGHEST>(f, f, m)": ("unsupported", "HIGHEST"),
}
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
constexpr CastTrait odd = {RegLayout::ZERO, SatMode::SAT, MaskMergeMode::ZEROING,
                           RoundMode::CAST_ODD};
__global__ __vector__ void refused(int which)
{
    __ubuf__ float ub[128];
    __VEC_SCOPE__ {
        RegTensor<float> f; RegTensor<half> h; RegTensor<int32_t> i; RegTensor<complex64> c;
        MaskReg m = CreateMask<float>();
        CALLS
        Duplicate(f, 1.0f);
        StoreAlign(ub, f, m);
    }
}
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    file = tmp_path_factory.mktemp("refused") / "refused.asc"
    calls = (f"if (which == {number}) {call};" for number, call in enumerate(REFUSED))
    file.write_text(KERNEL.replace("CALLS", "\n".join(calls)))
    with ascdbg.emulate():
        return ascdbg.load(file)


@pytest.mark.parametrize("call", REFUSED)
def test_it_is_named(kernels, run, call):
    code, words = REFUSED[call]
    with pytest.raises(LaunchEnded) if code == "unsupported" else nullcontext():
        kernels.refused[1](list(REFUSED).index(call))
    (finding,) = run.findings
    assert finding.code == code and words in finding.message
