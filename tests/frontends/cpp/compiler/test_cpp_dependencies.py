"""A build follows the files that the compiler reads, however it finds them."""

import os
from pathlib import Path

import pytest

from emulator.frontends.cpp.compiler.toolchain import find_toolchain

KERNEL = """\
#pragma once
__global__ __vector__ void fill()
{
    __ubuf__ int scratch[8];
    scratch[%d] = 1;
}
"""
MAIN = "%s\nint main() { fill<<<1, nullptr>>>(); }\n"


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("头 文件").mkdir()


@pytest.mark.parametrize(
    ("include", "variable"),
    [
        ('#define NAME "头 文件/k.h"\n#include NAME', None),
        ("#include <k.h>", "CPATH"),
        ("#include <k.h>", "CPLUS_INCLUDE_PATH"),
        ('#include "link.h"\n#include "linked/k.h"', None),
    ],
)
def test_an_edited_header_is_rebuilt_rewritten_and_shown(
    check, tmp_path, monkeypatch, include, variable
):
    header = tmp_path / "头 文件/k.h"
    Path("link.h").symlink_to(header)
    Path("linked").symlink_to(header.parent)
    Path("a.asc").write_text(MAIN % include, "utf-8")
    if variable:
        monkeypatch.setenv(variable, "头 文件")
    header.write_text(KERNEL % 7)
    assert check(tmp_path / "a.asc").result.status() == 0
    header.write_text(KERNEL % 8)
    [fault] = check(tmp_path / "a.asc").faults
    assert (fault.code, fault.sites[0].file, fault.sites[0].line) == (
        "out-of-bounds",
        str(header),
        5,
    )


def test_a_header_that_appears_is_noticed(check, tmp_path):
    Path("头 文件/value.h").write_text("int value = 1;")
    Path("a.asc").write_text(
        '#include "value.h"\nint main() {\n#if __has_include("more.h")\nvalue += 10;\n#endif\n'
        'printf("%d\\n", value); }'
    )

    def printed():
        return check(tmp_path / "a.asc", includes=("头 文件",)).numbers

    assert printed() == [1]
    Path("value.h").write_text("int value = 2;")
    assert printed() == [2]
    Path("more.h").touch()
    assert printed() == [12]


def test_precompiled_headers_take_no_name_from_the_program(check, tmp_path):
    Path("a.asc").write_text(
        '#include "kernel_operator.h"\nusing namespace std;\nint cout = N, setw = 2;\n'
        'int main() { T sum = cout + setw; printf("%d\\n", sum); }'
    )
    assert check(tmp_path / "a.asc", defines=("N=3", "T=int")).numbers == [5]


def test_a_missing_header_is_shown_where_it_is_included(check, tmp_path):
    Path("a.h").write_text('\n#include "nowhere.h"\n')
    Path("a.asc").write_text('#include "a.h"\n')
    message = check(tmp_path / "a.asc").result.message
    assert f"{tmp_path}/a.h:2:" in message and '2 | #include "nowhere.h"' in message


def test_the_compiler_may_have_a_relative_path(check, tmp_path):
    compiler = os.path.relpath(find_toolchain().command[0])
    Path("a.asc").write_text('int main() { puts("4"); }')
    assert check(tmp_path / "a.asc", compiler=compiler).numbers == [4]
