"""Every site of a finding says who called it."""

import json

import pytest

from tests.support import ascdbg

PYTHON = """\
import asc
import numpy as np

@asc.jit
def put(y, index):
    y[index] = 1  # put

@asc.jit
def fill(y, index):
    put(y, 0)
    put(y, index)  # fill

@asc.jit
def kernel(y):
    fill(y, 1)
    fill(y, 64)  # kernel

kernel[1](np.zeros(16, np.int32))
"""
CPP = """\
#include "kernel_operator.h"
#include "acl/acl.h"
__aicore__ void put(__gm__ int* y, int index) { y[index] = 1; }  // put
__aicore__ void fill(__gm__ int* y, int index)
{
    put(y, 0);
    put(y, index);  // fill
}
__global__ __vector__ void kernel(__gm__ int* y)
{
    fill(y, 1);
    fill(y, 64);  // kernel
}
int main()
{
    int* y;
    aclrtMalloc((void**)&y, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    kernel<<<1>>>(y);
    aclrtSynchronizeDevice();
    aclrtFree(y);
}
"""


@pytest.mark.parametrize(
    ("name", "text"), [("main.py", PYTHON), ("main.asc", CPP)], ids=["py", "c"]
)
def test_the_stack_is_that_of_the_faulty_call(tmp_path, name, text):
    program, report, recording = tmp_path / name, tmp_path / "out.json", tmp_path / "run.ascrec"
    program.write_text(text)
    lines = {line.split()[-1]: n for n, line in enumerate(text.splitlines(), 1) if line}
    outcome = ascdbg("check", program, "--json", report, "--record", recording)
    (finding,) = json.loads(report.read_text())["findings"]
    assert finding["sites"][0]["line"] == lines["put"]
    assert finding["sites"][0]["stack"] == [
        {"function": function, "file": str(program), "line": lines[function]}
        for function in ("fill", "kernel")
    ]
    said = f"called from fill ({name}:{lines['fill']}) ← kernel ({name}:{lines['kernel']})"
    assert said in outcome.err
    assert said in ascdbg(recording, "--batch", "-ex", "continue").text

    program.write_text(text.replace("(y, 64);" if ";" in text else "(y, 64)", "(y, 2);"))
    assert ascdbg("check", program).status == 0
