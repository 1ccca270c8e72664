import importlib.util
import sys

import pytest

from emulator.frontends.cpp.compiler import toolchain

KERNEL_HEADER = """\
// 核函数 <<<not a launch>>>
__global__ __vector__ void fill(__gm__ int* p)
{
    __ubuf__ int scratch[8]; /* 注释 */ scratch[INDEX] = 1;
    p[0] = 7;
}
inline void start(int* p) { fill<<<1, nullptr>>>(p); }
"""
MAIN = """\
#include <fstream>
#include "kernel.h"
#include "tiling/tiling_api.h"
int main()
{
    int *p, value;
    std::ifstream("input.txt") >> value;
    aclrtMalloc((void**)&p, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    start(p);
    aclrtSynchronizeDevice(), aclrtFree(p);
    std::ofstream("output.txt") << value + 1;
}
"""


def test_a_program_as_users_save_it_builds_once_and_runs_its_scripts(check, cache, tmp_path):
    folder, headers, cwd = (tmp_path / name for name in ("我的 算子", "my headers", "run here"))
    for made in (folder / "scripts", headers, cwd):
        made.mkdir(parents=True)
    (folder / "a b.asc").write_text(MAIN, encoding="utf-8-sig", newline="\r")
    (headers / "kernel.h").write_text(KERNEL_HEADER, encoding="utf-8-sig", newline="\r\n")
    (folder / "README.md").write_text("python3 ../scripts/verify_result.py $INDEX  # compare\n")
    (folder / "scripts/gen_data.py").write_text(
        "import sys; open('input.txt', 'w').write(sys.argv[1])"
    )
    (folder / "scripts/verify_result.py").write_text(
        "import sys; sys.exit(open('output.txt').read() != sys.argv[1])"
    )
    options = {"cwd": str(cwd), "includes": (str(headers),), "defines": ("INDEX=8",), "verify": ""}

    outcome = check(folder / "a b.asc", gen_data="7", **options)
    [site] = outcome.faults[0].sites
    assert (outcome.codes, outcome.result.program_exit) == (["out-of-bounds"], 0)
    assert (site.file, site.line) == (str(headers / "kernel.h"), 4)

    built = set((cache / "programs").iterdir())
    assert (
        "verify_result.py failed"
        in check(folder / "a b.asc", gen_data="1", **options).result.message
    )
    assert set((cache / "programs").iterdir()) == built


def test_a_compile_error_is_shown_at_the_users_line(check, tmp_path):
    program = tmp_path / "typo.asc"
    program.write_text(
        '#include "kernel_operator.h"\n'
        "__global__ __vector__ void k() { AscendC::Dataopy(1); }\n"
        "int main() { k<<<1, nullptr>>>(); }\n"
    )
    result = check(program).result
    assert result.status() == 2 and not result.findings
    assert f"{program}:2:" in result.message and "AscendC::Dataopy(1)" in result.message


def test_missing_families_are_named(check, tmp_path):
    program = tmp_path / "later.asc"
    program.write_text(
        '#include "kernel_operator.h"\n#include "lib/matmul_intf.h"\n'
        "__global__ __vector__ void k(AscendC::LocalTensor<float> t) { AscendC::Gemm(t); }\n"
        "int main() {}\n"
    )
    outcome = check(program)
    assert (outcome.codes, outcome.result.status(), outcome.result.message) == (
        ["unsupported"],
        2,
        "",
    )
    messages = " ".join(finding.message for finding in outcome.faults)
    assert "`Gemm`" in messages


def test_without_a_compiler_it_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(toolchain.BuildError, match=r"install clang 16 .* 'ascdbg\[cpp\]'"):
        toolchain.find_toolchain()


def test_an_old_clang_is_refused(tmp_path):
    clang = tmp_path / "clang++"
    clang.write_text("#!/bin/sh\necho 'Debian clang version 14.0.6'\n")
    clang.chmod(0o755)
    with pytest.raises(toolchain.BuildError, match="neither clang 16"):
        toolchain.find_toolchain(str(clang))


def test_another_system_gets_a_clear_message(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(toolchain.BuildError, match="need Linux"):
        toolchain.find_toolchain()
