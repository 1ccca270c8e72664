"""The host and each kind of core see the macros of their own pass."""

import pytest

from emulator.frontends.cpp.compiler.driver import Driver
from tests.support import ascdbg

LAUNCH = "\nint main() { k<<<1, nullptr>>>(); }\n"


@pytest.mark.parametrize(("arch", "core"), [(2201, 220), (3510, 310)])
def test_no_function_or_variable_is_merged_across_passes(check, arch, core):
    outcome = check("passes.asc", "kinds", arch=f"dav-{arch}")
    assert (outcome.codes, outcome.result.launches) == ([], 1)
    assert outcome.output.splitlines()[:-1] == ["constructed", "host 0 0 0 0"]
    assert outcome.numbers[:6] == [10, 1, 1, 1, arch, core]
    assert outcome.numbers[16:22] == [20, 2, 2, 2, arch, core]


def test_an_array_outside_functions_is_allocated_once(check):
    outcome = check("passes.asc", "arrays")
    assert (outcome.codes, outcome.numbers[:4]) == ([], [5, 6, 0, 32])


def test_a_device_function_may_use_what_the_host_does_not_see(check):
    assert check("passes.asc", "overlooked").numbers[0] == 3 + 2 + 4


def test_a_type_is_inferred_from_both_passes(check):
    outcome = check("passes.asc", "inferred")
    assert (outcome.codes, outcome.numbers[::16]) == ([], [1, 2, 2])


def test_the_debugger_stops_in_the_branch_of_one_kind_of_core(programs):
    program = programs / "passes.asc"
    line = program.read_text().splitlines().index("    out[0] = 1;") + 1
    commands = f"break {line}", "continue", "print IS_HOST", "print KINDS[1]"
    script = [word for command in commands for word in ("-ex", command)]
    outcome = ascdbg(program, "--batch", *script, "--json", "-", "--", "inferred")
    assert outcome.lines[1]["stop"]["line"] == line
    assert outcome.lines[2]["value"] == 0 and outcome.lines[3]["value"] in (10, 20)  # no host's


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("{}", 1),
        ("{\n#ifdef __DAV_M200__\nelsewhere();\n#endif\n}", 1),
        ("{ if ASCEND_IS_AIV {} }", 2),
        ("{\n#ifdef __DAV_CUBE__\n#error no kernel needs this pass\n#endif\n}", 1),
    ],
)
def test_a_pass_is_compiled_only_if_it_differs_and_is_needed(check_text, monkeypatch, body, passes):
    commands, run = [], Driver.run
    monkeypatch.setattr(Driver, "run", lambda *words: (commands.append(words), run(*words)))
    text = f'#include "kernel_operator.h"\n__global__ __vector__ void k() {body}{LAUNCH}'
    assert check_text(text).result.status() == 0
    assert sum("-include-pch" in command for command in commands) == passes


def test_an_error_in_a_cores_pass_is_shown(check_text):
    text = "__global__ __cube__ void k() {\n#ifdef __DAV_CUBE__\nnothing();\n#endif\n}"
    assert "a.asc:3:1: error" in check_text(text + LAUNCH).result.message


def test_a_kernel_that_only_the_host_sees_is_refused(check_text):
    text = f"#ifndef __NPU_ARCH__\n__global__ __vector__ void k() {{}}{LAUNCH}#endif\n"
    assert "launches `k`, which the pass for vector cores" in check_text(text).result.message


def test_static_kernels_of_two_files_stay_apart(check_text, tmp_path):
    kernel = 'static __global__ __vector__ void k() { printf("%%d ", %d + g_coreType); }\n'
    (tmp_path / "b.asc").write_text(kernel % 20 + "void other() { k<<<1, nullptr>>>(); }")
    main = "void other();\nint main() { k<<<1, nullptr>>>(); other(); }"
    assert check_text(kernel % 10 + main, sources=(str(tmp_path / "b.asc"),)).numbers == [12, 22]


def test_template_may_precede_a_call_without_arguments(check_text):
    text = (
        '#include "kernel_operator.h"\ntemplate <class T> struct Op {\n'
        "AscendC::TQue<AscendC::TPosition::VECIN, 1> queue;\n"
        "void Put(AscendC::LocalTensor<T> t) { this->queue.template EnQue(t); } };\nint main() {}"
    )
    assert check_text(text).result.status() == 0
