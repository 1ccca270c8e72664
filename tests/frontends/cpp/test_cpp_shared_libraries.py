"""What the operators' shared libraries expect of a compiler and its headers."""

import pytest

from emulator.frontends.cpp.projects.operators import Operator

pytest.importorskip("ziglang")

PROGRAM = """#include "kernel_operator.h"
#include "register/op_def_registry.h"
#include "securec.h"
#include "version/asc_devkit_version.h"
template <class T> struct Plain {};
template <class T, int group = 0> struct Grouped {};
template <class... T> struct Kind { static constexpr int VALUE = 0; };
template <class T> struct Kind<Plain<T>> { static constexpr int VALUE = 1; };
template <typename U, template <typename, int...> typename T>
struct Kind<T<U>> { static constexpr int VALUE = 2; };

__global__ __aicore__ void bits()
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)
    set_ctrl(sbitset0(sbitset1(get_ctrl(), 59), 60));
    printf("%d ", int(get_ctrl() >> 59));
    set_ctrl(sbitset1(sbitset0(get_ctrl(), 59), 60));
}

int main()
{
    bits<<<1>>>();
    aclrtSynchronizeStream(nullptr);
    char text[8];
    int whole = snprintf_s(text, 8, 7, "%d", 123), cut = snprintf_s(text, 8, 2, "%d", 456);
    printf("%d %d %s %d ", whole, cut, text, ASC_DEVKIT_MAJOR);
    printf("%d %d\\n", Kind<Plain<int>>::VALUE, Kind<Grouped<int>>::VALUE);
}
"""


def test_names_and_specialisations(check_text):
    outcome = check_text(PROGRAM)
    assert (outcome.result.message, outcome.faults) == ("", [])
    assert [*map(int, outcome.output.split())] == [1, 3, -1, 45, 9, 1, 2]


def test_an_operator_with_its_own_test_helpers_is_not_the_repository(tmp_path):
    operator = tmp_path / "math/add"
    (operator / "tests/ut/op_kernel").mkdir(parents=True)
    (operator / "tests/ut/op_kernel/data_utils.h").touch()
    (tmp_path / "build.sh").touch()
    assert Operator(operator).top == tmp_path
