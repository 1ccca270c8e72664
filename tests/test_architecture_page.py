"""The worked examples in docs/architecture.md work."""

import re
from dataclasses import dataclass

import numpy as np
import pytest

from emulator.frontends.pyasc.calls import api
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine import instruction
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.findings import SEVERITIES, at_instruction
from emulator.machine.instruction import Access, Instruction, Kind, Operation
from emulator.machine.layout import packed
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import BLOCK, Pipe
from tests.support import ROOT

IMPORTED = (
    *(Access, BadArgument, Instruction, Kernel, Kind, Machine, Observer, Operation, Pipe, Tensor),
    *(at_instruction, dataclass, dtype_named, packed),
)


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.setattr(instruction, "OPERATIONS", {})
    monkeypatch.setitem(SEVERITIES, "nan-store", "warning")
    names = {one.__name__: one for one in IMPORTED} | {"Array": Array, "BLOCK": BLOCK, "np": np}
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    return names


@pytest.mark.parametrize(
    ("first", "waits", "codes"),
    [(1, True, []), (np.nan, True, ["nan-store"]), (1, False, ["race"])],
)
def test_the_new_instruction_and_the_new_check(asc, run, examples, first, waits, codes):
    negate = api(examples["negate"])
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
