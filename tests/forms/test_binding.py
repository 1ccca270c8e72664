"""What the declarations promise beyond each form's own example."""

from collections import Counter

import numpy as np
import pytest

from emulator.frontends.cpp.names import written_in_cpp
from emulator.frontends.program import Program
from emulator.library.api import all_apis
from emulator.machine.settings import Settings
from emulator.running.run import Run


def on_one_tile(asc, body):
    @asc.jit
    def kernel():
        tile = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 64)
        asc.duplicate(tile, 1.0, 64)
        body(tile)

    kernel[1]()


@pytest.mark.parametrize("counts", [(128 / 2,), (64, 128 / 2), (128 / 2, 64, 128 / 2)])
def test_no_verdict_depends_on_an_earlier_call(asc, run, counts):
    on_one_tile(asc, lambda tile: [asc.add(tile, tile, tile, count) for count in counts])
    assert [(each.code, each.count) for each in run.findings] == [
        ("bad-argument", sum(isinstance(count, float) for count in counts))
    ]


def test_nor_does_one_on_a_structures_field(asc, run):
    def body(tile):
        for blocks in (2, 4 / 2):
            asc.abs(tile, tile, 8, 1, asc.UnaryRepeatParams(1, 1, blocks, 8))

    on_one_tile(asc, body)
    assert [each.message for each in run.findings] == [
        "`dst_rep_stride` must be an integer, not float"
    ]


def test_a_cached_finding_names_the_tensors_of_its_own_call(asc, run):
    @asc.jit
    def kernel():
        wide = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 64)
        first = asc.LocalTensor(asc.float16, asc.TPosition.VECCALC, 256, 64)
        second = asc.LocalTensor(asc.float16, asc.TPosition.VECCALC, 256, 64)
        asc.abs(wide, first, 8)
        asc.abs(wide, second, 8)

    kernel[1]()
    assert [each.message.split("`")[3] for each in run.findings] == ["first", "second"]


def test_the_two_zeros_are_different_scalars(asc, run):
    seen = []

    def body(tile):
        for zero in (0.0, -0.0):
            asc.duplicate(tile, zero, 8)
            seen.append(np.signbit(float(tile.get_value(0))))

    on_one_tile(asc, body)
    assert seen == [False, True]


def test_no_python_name_is_declared_twice():
    """The compiler refuses the same in C++."""
    names = Counter(api.python for api in all_apis() if api.python)
    assert [name for name, count in names.items() if count > 1] == []


def check(tmp_path, text):
    program = tmp_path / "program.asc"
    program.write_text(f'#include "kernel_operator.h"\n{text}\nint main() {{}}\n')
    return Run(Settings(arch="dav-2201")).execute(Program(str(program)))


def test_the_listed_names_exist_and_calls_have_the_vendors_types(tmp_path):
    usings = " ".join(f"using ::{name};" for name in written_in_cpp())
    result = check(
        tmp_path,
        f"""#include "lib/matmul_intf.h"
        namespace listed {{ {usings} }}
        using Floats = const AscendC::LocalTensor<float>&;
        template <void (*function)(Floats, Floats, Floats, const int32_t&)> struct Takes {{}};
        Takes<AscendC::Add> add;
        Takes<AscendC::Div<float>> divide;
        void (*in_c)(__ubuf__ half*, __ubuf__ half*, half, uint32_t) = asc_mul_scalar;""",
    )
    assert (result.message, result.findings) == ("", [])


def test_a_wrong_call_of_the_c_api_does_not_compile(tmp_path):
    result = check(tmp_path, "__aicore__ void f(__ubuf__ float* p) { asc_mul_scalar(p, p); }")
    assert result.could_not_run and "program.asc:2" in result.message
    assert "no matching function for call to 'asc_mul_scalar'" in result.message
