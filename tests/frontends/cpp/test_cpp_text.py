"""Whose text is whose: sources in GBK, and our own messages beside the program's output."""

import pytest

from emulator.history.recording import Recording
from emulator.machine.sites import read_source
from tests.support import ascdbg, batch

# The first comment's bytes in GBK happen to be valid UTF-8.
LINES = ["// 模式", "int x;  /* 搬入数据 */ int y;", ""]
PROGRAM = """\
#include "kernel_operator.h"
__global__ __vector__ void k(__gm__ int* x)
{
    /* 越界的写 */ x[8] = 1;
}
int main()
{
    void* x;
    aclrtMalloc(&x, 32, ACL_MEM_MALLOC_HUGE_FIRST);
    puts("mine");
    k<<<1, nullptr>>>((int*)x);
    aclrtSynchronizeDevice(), aclrtFree(x);
}
"""


@pytest.mark.parametrize("encodings", [("gbk", "gbk"), ("utf-8", "gbk"), ("utf-8-sig", "utf-8")])
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_comments_read_alike_in_gbk_and_utf8(tmp_path, encodings, end):
    path = tmp_path / "kernel.h"
    path.write_bytes(end.join([*map(str.encode, LINES, encodings), b""]))
    assert read_source(str(path)) == "\n".join(LINES)


@pytest.fixture
def program(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/gen_data.py").touch()
    (tmp_path / "k.asc").write_bytes(PROGRAM.encode("gbk"))
    return tmp_path / "k.asc"


def test_a_finding_shows_and_underlines_a_line_in_gbk(program):
    lines = ascdbg("check", program).text.split("\n")
    (row,) = [n for n, text in enumerate(lines) if "/* 越界的写 */ x[8] = 1;" in text]
    wide_characters = 4
    assert lines[row + 1].index("^") == lines[row].index("x[8]") + wide_characters


def test_our_progress_is_shown_and_not_recorded(program, tmp_path):
    checked, debugged = tmp_path / "checked.ascrec", tmp_path / "debugged.ascrec"
    options = ("--gen-data=", "--cwd", tmp_path)
    outcomes = [
        ascdbg("record", program, *options, "-o", checked),
        batch(program, "goto end", f"save {debugged}", options=options),
    ]
    for outcome, path in zip(outcomes, (checked, debugged), strict=True):
        assert outcome.err.count("ascdbg: running gen_data.py") == 1
        recording = Recording.open(path)
        assert "".join(each.text for each in recording.outputs) == "mine\n"
        recording.close()
