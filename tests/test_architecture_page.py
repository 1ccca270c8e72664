"""The worked examples in docs/architecture.md work."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from emulator.frontends.catalogue import catalogue
from emulator.frontends.program import Program
from emulator.frontends.pyasc.binding import function_of
from emulator.library.api import FAMILIES, declared, family, shapes
from emulator.library.forms import declaring, parameters, types
from emulator.library.issuer import Issuer
from emulator.library.tensor import Tensor
from emulator.library.vector.elementwise import computing
from emulator.machine import instruction
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.findings import SEVERITIES, at_instruction
from emulator.machine.instruction import Access, Instruction, Kind, Operation
from emulator.machine.layout import packed
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import BLOCK, Pipe
from emulator.machine.settings import Settings
from emulator.running.run import Run
from tests.support import ROOT

IMPORTED = (
    *(Access, Instruction, Issuer, Kind, Machine, Observer, Operation, Pipe, Tensor),
    *(at_instruction, dataclass, dtype_named, packed, computing),
)


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.setattr(instruction, "OPERATIONS", {})
    monkeypatch.setitem(SEVERITIES, "nan-store", "warning")
    names = {one.__name__: one for one in IMPORTED} | {"Array": Array, "BLOCK": BLOCK, "np": np}
    names |= vars(shapes) | vars(declaring) | vars(parameters) | vars(types)
    names[declaring.DECLARED] = family(FAMILIES[0])
    known = len(family(FAMILIES[0]))
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    yield names
    del family(FAMILIES[0])[known:]


@pytest.mark.parametrize(
    ("first", "waits", "codes"),
    [(1, True, []), (np.nan, True, ["nan-store"]), (1, False, ["race"])],
)
def test_the_new_instruction_and_the_new_check(asc, run, examples, first, waits, codes):
    negate = function_of(declared("Flip"))
    run.machine.observers.append(examples["NanStores"](run.machine))

    @asc.jit
    def kernel(x, y):
        x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
        x_gm.set_global_buffer(x)
        y_gm.set_global_buffer(y)
        tile = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 8)
        asc.data_copy(tile, x_gm, 8)
        asc.set_flag(asc.HardEvent.MTE2_V, 0)
        asc.wait_flag(asc.HardEvent.MTE2_V, 0)
        negate(tile, tile, 8)
        event = asc.HardEvent.V_MTE3 if waits else asc.HardEvent.MTE2_MTE3
        asc.set_flag(event, 0)
        asc.wait_flag(event, 0)
        asc.data_copy(y_gm, tile, 8)

    x, y = np.array([first, *range(7)], np.float32), np.zeros(8, np.float32)
    kernel[1](x, y)
    assert run.codes == codes
    if waits:
        np.testing.assert_array_equal(y, -x)


NEGATING = """
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void negate()
{
    LocalTensor<float> x(TPosition::VECCALC, 0, 8);
    Duplicate(x, 2.0f, 8);
    Negate(x, x, 4);
    PipeBarrier<PIPE_ALL>();
    asc_negate_sync((__ubuf__ float*)0, (__ubuf__ float*)0, 1);
    printf("%.0f %.0f %.0f", x.GetValue(0), x.GetValue(1), x.GetValue(7));
}
int main() { negate<<<1>>>(); aclrtSynchronizeDevice(); }
"""


def test_the_new_call_works_in_cpp_and_is_listed(examples, tmp_path, capsys):
    program = tmp_path / "negate.asc"
    program.write_text(NEGATING)
    result = Run(Settings(arch="dav-2201")).execute(Program(str(program)))
    assert (result.findings, capsys.readouterr().out) == ([], "2 -2 2")
    listed = {arch: {e.name: e for e in catalogue(arch)} for arch in ("dav-2201", "dav-2002")}
    assert listed["dav-2201"]["AscendC::Negate"].types == ["float16", "float32"]
    assert listed["dav-2002"]["AscendC::Negate"].status == "not-on-arch"
