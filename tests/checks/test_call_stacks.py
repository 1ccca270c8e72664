"""Every site of a finding says who called it."""

import json

import numpy as np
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


PYTHON_SCALARS = """\
import asc
import numpy as np

@asc.jit
def narrow(n):
    return n.cast(asc.uint8)  # narrow

@asc.jit
def put(y, index):
    y[index] = 1  # put

@asc.jit
def fill(y, n):
    put(y, narrow(n - 256))
    index = narrow(n)  # narrows
    put(y, index)  # puts

@asc.jit
def kernel(y, n):
    fill(y, n)  # kernel

kernel[1](np.zeros(16, np.int32), 257)
"""
CPP_SCALARS = """\
#include "kernel_operator.h"
#include "acl/acl.h"
__aicore__ uint8_t narrow(int n) { return n; }  // narrow
__aicore__ void put(__gm__ int* y, int index) { y[index] = 1; }  // put
__aicore__ int square(int n) { return n * n; }  // square
__aicore__ void choose(__gm__ int* y, int& flag) { if (flag) y[0] = 2; }  // choose
__aicore__ int pick(int* table, int index) { return table[index]; }  // pick
__aicore__ void fill(__gm__ int* y, int n)
{
    put(y, narrow(n - 256));
    int index = narrow(n);  // narrows
    put(y, index);  // puts
    square(n * 256);  // squares
    int flag;  // flag
    choose(y, flag);  // chooses
    int table[2] = {};  // table
    pick(table, n - 255);  // picks
}
__global__ __vector__ void kernel(__gm__ int* y, int n) { fill(y, n); }  // kernel
int main()
{
    int* y;
    aclrtMalloc((void**)&y, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    kernel<<<1>>>(y, 257);
    aclrtSynchronizeDevice();
    aclrtFree(y);
}
"""
NARROWED = ("int-overflow", ["narrow narrows kernel", "put puts kernel"])
ONLY_IN_CPP = [
    ("int-overflow", ["square squares kernel"]),
    ("uninit-read", ["choose chooses kernel", "flag kernel"]),
    ("out-of-bounds", ["pick picks kernel", "table kernel"]),
]
FIXES = {
    "= narrow(n)": "= narrow(n - 255)",
    "n * 256": "n",
    "int flag;": "int flag = 0;",
    "table, n - 255": "table, 1",
}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [("main.py", PYTHON_SCALARS, [NARROWED]), ("main.asc", CPP_SCALARS, [NARROWED, *ONLY_IN_CPP])],
    ids=["py", "c"],
)
def test_each_site_of_a_scalar_fault_has_its_own_stack(tmp_path, name, text, expected):
    program, report = tmp_path / name, tmp_path / "out.json"
    program.write_text(text)
    marks = ["", *(line.rpartition(" ")[2] for line in text.splitlines())]

    def path(site):
        return " ".join(marks[each["line"]] for each in [site, *site["stack"]])

    ascdbg("check", program, "--json", report)
    findings = json.loads(report.read_text())["findings"]
    found = [(finding["code"], [*map(path, finding["sites"])]) for finding in findings]
    assert sorted(found) == sorted(expected)

    for wrong, right in FIXES.items():
        text = text.replace(wrong, right)
    program.write_text(text)
    assert ascdbg("check", program, "--strict").status == 0


def test_a_race_within_a_helper_is_mended_between_its_calls(asc, run):
    @asc.jit
    def move(dst, src):
        asc.data_copy(dst, src, 8)

    @asc.jit
    def kernel(x, fixed):
        tile, tensor = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 8), asc.GlobalTensor()
        tensor.set_global_buffer(x)
        move(tile, tensor)
        if fixed:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        move(tensor[8:], tile)

    kernel[1](np.zeros(16, np.int32), 1)
    assert run.codes == []
    kernel[1](np.zeros(16, np.int32), 0)
    (race,) = [each for each in run.findings if each.code == "race"]
    before, after = (f"test_call_stacks.py:{site.stack[0].line}" for site in race.sites)
    assert after != before and f"after {after}, and wait for it before {before}" in race.help
