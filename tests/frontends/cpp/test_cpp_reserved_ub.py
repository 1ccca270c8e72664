"""The compiler's options that free the top of UB. The sizes are those of the vendor's pages."""

import shutil
from pathlib import Path

import pytest

import ascdbg as api
from emulator.frontends.loaded.project import Project, Request
from emulator.library.api import all_apis
from tests.support import ascdbg

ASC, STACK = "--cce-disable-asc-reserved-ubuf", "--cce-disable-vf-stack-reserved-ubuf"
KB = 1024
SCRIPT = """
import sys
import asc

@asc.jit(bisheng_options=tuple(sys.argv[2:]))
def fill(length):
    pipe, buffer = asc.TPipe(), asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(buffer, length)
    asc.duplicate(buffer.get(asc.float32)[length // 4 - 8 :], 1.0, 8)

fill[1](int(sys.argv[1]))
"""
PROGRAM = """#include "kernel_operator.h"
using namespace AscendC;
#if !defined(__ASC_DISABLE_RESERVED_UBUF__) || !defined(__ASC_DISABLE_VF_STACK_RESERVED__)
#error the options define these
#endif
__global__ __vector__ void fill(uint32_t more)
{
    LocalTensor<float> top(TPosition::VECCALC, ASC_UB_SIZE - 32 + more, 8);
    Duplicate(top, 1.0f, 8);
    printf("%d %d %d\\n", int(ASC_UB_SIZE), int(GetRuntimeUBSize()), int(TOTAL_UB_SIZE));
}
int main(int, char** words) { fill<<<1, nullptr>>>(atoi(words[1])); }
"""
CALLS = """#include "kernel_operator.h"
using namespace AscendC;
#if __NPU_ARCH__ == 3510
__simd_vf__ void Show(__ubuf__ float* x) { asc_dump_ubuf(x, 0, 8); }  // dav-3510
#endif
__global__ __vector__ void calls()
{
    LocalTensor<float> x(TPosition::VECCALC, 0, 64), y(TPosition::VECCALC, 256, 64);
    LocalTensor<uint8_t> bits(TPosition::VECCALC, 512, 32), room(TPosition::VECCALC, 1024, 4096);
    Duplicate(x, 1.0f, 64);
    Add(y, x, x, 64);
    Add(y, x, x, 64, 1, BinaryRepeatParams());  // dav-3510
    Compare(bits, x, y, CMPMODE::LT, 64, 1, BinaryRepeatParams());
    Select(y, bits, x, x, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64);  // dav-2201
    WholeReduceSum(y, x, 64, 1, 1, 1, 8);  // dav-3510
    Sign(y, x, room, 64);  // dav-2201
#if __NPU_ARCH__ == 3510
    asc_vf_call<Show>((__ubuf__ float*)x.GetPhyAddr());
#endif
}
int main() { calls<<<1, nullptr>>>(); }
"""
FORBIDDEN = {
    "dav-2201": "AddDeqRelu Select Digamma Lgamma Power Sign LayerNorm DropOut SelectWithBytesMask",
    "dav-3510": """Copy Exp Ln Abs Reciprocal Sqrt Rsqrt Relu Add Sub Mul Div Max Min Adds Muls Maxs
        Mins LeakyRelu Subs Divs Not And Or ShiftLeft ShiftRight Ands Ors Axpy CastDequant CastDeq
        AddRelu AddReluCast AddDeqRelu SubRelu SubReluCast MulAddDst MulCast FusedMulAdd
        FusedMulAddRelu MulAddRelu Compare Compares CompareScalar Select GatherMask Cast Duplicate
        ReduceRepeat ReduceDataBlock ReducePairElem BlockReduceMax BlockReduceMin BlockReduceSum
        PairReduceSum RepeatReduceSum WholeReduceMax WholeReduceMin WholeReduceSum
        AscendAntiQuant AdjustSoftMaxRes TopK""",
}


@pytest.fixture
def script(tmp_path):
    (tmp_path / "a.py").write_text(SCRIPT)
    return tmp_path / "a.py"


def codes(script, *arguments, **options):
    return {each.code for each in api.check(script, map(str, arguments), **options).findings}


@pytest.mark.parametrize(
    ("arch", "options", "size", "beyond"),
    [
        ("dav-3510", [], 248 * KB, "out-of-bounds"),
        ("dav-3510", [ASC], 250 * KB, "out-of-bounds"),
        ("dav-3510", [STACK], 254 * KB, "out-of-bounds"),
        ("dav-3510", [ASC, STACK], 256 * KB, "out-of-bounds"),
        ("dav-2201", [STACK], 184 * KB - 256, "assumption"),
        ("dav-2201", [ASC], 192 * KB - 256, "assumption"),
    ],
)
def test_each_option_frees_its_part(script, arch, options, size, beyond):
    given = {option[2:].replace("-", "_"): True for option in options}
    assert codes(script, size, arch=arch, **given) == set()
    assert codes(script, size, *options, arch=arch) == set()
    assert codes(script, size + 32, arch=arch, **given) == {beyond}


@pytest.mark.parametrize("arch", FORBIDDEN)
def test_the_names_that_need_the_librarys_part_are_those_of_the_guide(arch):
    needing = {a.spelling for a in all_apis() if any(arch in each.reserve for each in a.forms)}
    assert needing == set(FORBIDDEN[arch].split())


@pytest.mark.parametrize("arch", FORBIDDEN)
def test_calls_that_need_the_librarys_part_are_reported_once_it_is_freed(tmp_path, arch):
    (path := tmp_path / "a.asc").write_text(CALLS)
    assert codes(path, arch=arch, cce_disable_vf_stack_reserved_ubuf=True) == set()
    findings = api.check(path, arch=arch, cce_disable_asc_reserved_ubuf=True).findings
    marked = [n for n, line in enumerate(CALLS.splitlines(), 1) if line.endswith(arch)]
    assert sorted(each.sites[0].line for each in findings) == marked
    assert all(each.code == "not-on-arch" and ASC in each.message for each in findings)


def test_the_table_sets_them_and_the_caller_wins(script):
    script.with_name("pyproject.toml").write_text(f"[tool.ascdbg]\n{STACK[2:]} = true\n")
    assert codes(script, 254 * KB) == set()
    assert codes(script, 254 * KB, cce_disable_vf_stack_reserved_ubuf=False) == {"out-of-bounds"}
    shown = ascdbg(script, "--batch", ASC, "-ex", "goto end", "-ex", "info ub", "--", 256 * KB)
    assert "262,144 of 262,144 B used" in shown.text


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_folders_option_adds_to_the_users_and_both_define_their_macros(tmp_path):
    (tmp_path / "a.asc").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\n"
        "project(p LANGUAGES ASC CXX)\nadd_executable(a a.asc)\n"
        f"target_compile_options(a PRIVATE $<$<COMPILE_LANGUAGE:ASC>:{STACK}>)\n"
    )
    fits, beyond = (ascdbg("check", tmp_path, ASC, "--", more) for more in ("0", "32"))
    assert fits.status == 0, fits.text
    assert fits.out.split()[:3] == [str(size * KB) for size in (256, 254, 248)]
    assert beyond.status == 1 and "UB has 262,144 usable bytes" in beyond.text


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("CMakeLists.txt", f"ascendc_library(k op_kernel/k.cpp)\nascendc_compile_options(k {ASC})"),
        ("op_host/CMakeLists.txt", f'add_ops_compile_options(OP_NAME K OPTIONS "-g;{ASC}")'),
        (
            "scripts/kernel/binary_config/ascendc_config.json",
            '[{"name": "K", "compute_units": ["ascend950", "ascend910b"], "compile_options":'
            f' {{"ascend950": ["{ASC}"], "ascend910b": ["{STACK}"]}}}}]',
        ),
    ],
)
def test_a_loaded_file_takes_them_from_its_project(tmp_path, file, text):
    top = tmp_path / "k"
    for name, content in {"op_kernel/k.cpp": "", ".git/HEAD": "", file: text}.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)
    project = Project(Request(Path(top, "op_kernel/k.cpp"), {}, [], []), "dav-3510", [], [])
    assert project.freed_ub == ("asc",)
    assert "__ASC_DISABLE_RESERVED_UBUF__=1" in project.units[0].defines
