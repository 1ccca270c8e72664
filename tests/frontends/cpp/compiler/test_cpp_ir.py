"""Reading LLVM's IR, and following a read's value through a function."""

import pytest

from emulator.frontends.cpp.compiler.ir import Module

TEXT = """\
%"struct.Pair<a, b>" = type { i8, [3 x i32], ptr }
%packed = type <{ i8, i64 }>

define void @"sum up"(ptr noundef dereferenceable(24) %0, i32 %1) !dbg !1 {
  %3 = alloca i32, align 4
  %4 = alloca i32, align 4
  %5 = call noundef i32 @read(ptr noundef align 8 dereferenceable(24) %0, i64 0), !dbg !2
  store i32 %5, ptr %3, align 4
  store i32 %1, ptr %4, align 4
  br label %6

6:
  %7 = load i32, ptr %3, align 4
  %8 = zext i32 %7 to i64
  invoke void @use(i64 %8, ptr getelementptr inbounds (i8, ptr @table, i64 4))
          to label %9 unwind label %13, !dbg !3

9:
  %10 = load volatile i32, ptr %4, align 4
  call void @other(i32 %10)
  switch i32 %10, label %6 [
    i32 0, label %11
  ]

11:
  %12 = phi i1 [ false, %9 ]
  ret void

13:
  unreachable
}
"""


@pytest.fixture
def function():
    return Module(TEXT).functions['@"sum up"']


def test_blocks_know_their_successors_and_loops(function):
    blocks = function.blocks
    assert list(blocks) == ["2", "6", "9", "11", "13"]
    assert blocks["9"].successors == [blocks["6"], blocks["11"]]
    assert function.loops == {blocks["6"]: {blocks["6"], blocks["9"]}}


def test_instructions_know_their_operands_and_users(function):
    (use,) = function.users["%8"]
    assert (use.callee, use.location) == ("@use", "!3")
    assert [operand.value for operand in use.operands] == ["%8", "@table"]
    assert function.definitions["%8"].operands == [("i32", "%7")]
    assert function.definitions["%10"].type == "i32"
    assert function.definitions["%12"].labels == ["9"]


def test_types_are_laid_out_as_in_c():
    layout = Module(TEXT).layout
    assert layout('%"struct.Pair<a, b>"')[:3] == (24, 8, ((0, "i8"), (4, "[3 x i32]"), (16, "ptr")))
    assert layout("[2 x %packed]").size == 18
