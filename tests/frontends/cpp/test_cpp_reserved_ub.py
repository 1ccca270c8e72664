"""The compiler's options that free the top of UB. The sizes are those of the vendor's pages."""

import shutil
from pathlib import Path

import pytest

import ascdbg as api
from emulator.frontends.loaded.project import Project, Request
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
