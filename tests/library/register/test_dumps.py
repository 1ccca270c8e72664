import pytest

import ascdbg

pytest.importorskip("ziglang")

KERNEL = """#include "kernel_operator.h"
using namespace AscendC::Reg;
__global__ __vector__ void dumps(uint32_t count)
{
    __ubuf__ int32_t ub[64];
    __VEC_SCOPE__ {
        RegTensor<int32_t> x;
        MaskReg all = CreateMask<int32_t>();
        asc_dump_reg<int32_t>(x, 1, 1);
        Arange(x, 5);
        asc_dump<int32_t>(x, 2, count);
        StoreAlign(ub, x, all);
        asc_dump_ubuf<int32_t>(ub + 8, 3, 2);
    }
    asc_dump(ub + 16, 4, 1);
}
"""


def test_a_dump_shows_the_functions_earlier_steps(run, tmp_path, capsys):
    (tmp_path / "dumps.asc").write_text(KERNEL)
    kernel = ascdbg.load(tmp_path / "dumps.asc").dumps[1]
    kernel(3)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1::2] == ["[-1]", "[5, 6, 7]", "[13, 14]", "[21]"] and run.codes == []
    assert "desc=2" in lines[2] and "position=REG" in lines[2]
    kernel(65)
    assert run.codes == ["bad-argument"]
