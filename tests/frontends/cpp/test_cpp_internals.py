import numpy as np
import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run

pytest.importorskip("ziglang")


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_progressions_and_the_librarys_internal_names(check, arch):
    outcome = check("internals.asc", arch=arch)
    assert (outcome.result.message, outcome.faults) == ("", [])
    ramp = np.arange(64)
    assert [[*map(float, line.split())] for line in outcome.output.splitlines()] == [
        *([*3 + np.arange(count) / 2] for count in (5, 30, 203)),
        *([*ramp + 100 * (ramp < length)] for length in (10, 64)),
        [*np.arange(256).reshape(16, 16).T.flat],
        [7] * 2000,
    ]


@pytest.mark.parametrize(("used", "codes"), [(11, []), (12, ["uninit-read"])])
def test_a_selection_is_unset_only_where_its_own_bit_is(check, used, codes):
    assert check("internals.asc", "chosen", str(used), arch="dav-2201").codes == codes


@pytest.mark.parametrize(("second", "severity"), [("0", "warning"), ("1", "error")])
def test_two_fills_race_harmlessly_if_their_values_are_equal(programs, second, severity):
    program = Program(str(programs / "internals.asc"), ("fills", second))
    findings = Run(Settings(arch="dav-2201", auto_sync=False)).execute(program).findings
    assert [(each.code, each.severity) for each in findings] == [("race", severity)]
    assert findings[0].help.endswith("wait for it before that line runs again")


@pytest.mark.parametrize(("used", "expected"), [("64", []), ("72", ["warning"])])
def test_set_buffer_len_bounds_the_accesses_in_elements(programs, used, expected):
    program = Program(str(programs / "internals.asc"), ("bounded", used))
    result = Run(Settings(arch="dav-2201")).execute(program)
    assert result.launches == 1 and [each.severity for each in result.findings] == expected
    assert all("32 bytes past the size given" in each.message for each in result.findings)


def test_a_program_may_define_a_form_that_its_product_lacks(check_text):
    """It also takes each GatherMask's count, into an unset variable, just before the next."""
    text = """#include "kernel_operator.h"
    using namespace AscendC;
    template <class T>
    void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count)
    {
        uint64_t kept;
        for (uint8_t pattern : {1, 7}) {
            GatherMask(dst, src, pattern, true, count, {1, 1, 8, 8}, kept);
            PipeBarrier<PIPE_V>();
        }
        if (kept != count) printf("kept too few");
    }
    __global__ __vector__ void kernel()
    {
        LocalTensor<float> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 256, 64);
        Duplicate(a, 3.0f, 64);
        PipeBarrier<PIPE_ALL>();
        Copy(b, a, 64);
        PipeBarrier<PIPE_ALL>();
        printf("%f\\n", b.GetValue(63));
    }
    int main() { kernel<<<1, nullptr>>>(), aclrtSynchronizeDevice(); }"""
    outcome = check_text(text, arch="dav-2201")
    assert (outcome.faults, outcome.numbers) == ([], [3])


def test_a_tpipe_gives_the_same_mutex_ids_as_the_plain_calls(check_text):
    text = """#include "kernel_operator.h"
    using namespace AscendC;
    __global__ __vector__ void ids()
    {
        TPipe pipe;
        const MutexID first = pipe.AllocMutexID(), second = AllocMutexID();
        pipe.ReleaseMutexID(second);
        printf("%d %d %d", first, second, pipe.AllocMutexID());
    }
    int main() { ids<<<1>>>(); aclrtSynchronizeDevice(); }"""
    outcome = check_text(text, arch="dav-3510")
    assert (outcome.codes, outcome.numbers) == ([], [0, 1, 1])


def test_each_tensor_of_a_declaration_has_its_name(check_text):
    text = """#include "kernel_operator.h"
    using namespace AscendC;
    __aicore__ auto made()
    {
        return LocalTensor<float>(TPosition::VECCALC, 512, 8);
    }
    __global__ __vector__ void names()
    {
        LocalTensor<float> first(TPosition::VECCALC, 0, 8), second(TPosition::VECCALC, 256, 8);
        Duplicate(first, 1.0f, 16);
        Duplicate(second, 1.0f, 16);
        Duplicate(made(), 1.0f, 16);
    }
    int main() { names<<<1>>>(); aclrtSynchronizeDevice(); }"""
    first, second, returned = (each.message for each in check_text(text).faults)
    assert "`first`" in first and "`second`" in second and "the buffer from" in returned


def test_the_vendors_own_standard_library(check):
    outcome = check("std_names.asc")
    assert (outcome.result.message, outcome.faults) == ("", [])
    assert [*map(float, outcome.output.split())] == [6, 2.5, 6.25]
