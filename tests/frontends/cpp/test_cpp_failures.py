import os
import select
import subprocess
import sys

import pytest


def test_the_fixed_twin_reports_nothing(check):
    result = check("failures.asc", "clean").result
    assert (result.findings, result.program_exit) == ([], 0)


def test_a_fork_that_leaves_the_device_alone_is_fine(check):
    result = check("failures.asc", "fork").result
    assert (result.findings, result.program_exit) == ([], 0)


@pytest.mark.parametrize("mode", ["fork-launches", "fork-outlives"])
def test_a_fork_that_launches_is_refused(check, line_of, mode):
    result = check("failures.asc", mode).result
    (finding,) = result.findings
    assert "forked process" in finding.message and result.status() == 2
    assert finding.sites[0].line == line_of("fork-launches")


def test_the_exit_status_passes_through(check):
    assert check("failures.asc", "status").result.program_exit == 5


@pytest.mark.parametrize(
    ("mode", "marks", "words"),
    [
        ("null", ["dereference", "caller"], "kernel crashed on core 0: a null pointer"),
        ("stack-overflow", ["stack-overflow"], "stack overflow"),
        ("assert", ["assert"], "`fault != ASSERT` failed"),
        ("host-dereference", ["host-dereference"], "device pointer (byte 4 of `device`)"),
        ("host-libc", ["host-libc"], "host dereferenced a device pointer"),
        ("throw", ["throw"], "aborted"),
    ],
)
def test_a_crash_names_the_lines(check, line_of, mode, marks, words):
    result = check("failures.asc", mode).result
    headline, *stack = result.message.splitlines()
    assert words in headline and result.status() == 3
    assert [line.split(",")[0].strip() for line in stack] == [
        f"failures.asc:{line_of(mark)}" for mark in marks
    ]


@pytest.mark.parametrize(
    ("mode", "code", "words"),
    [
        ("spin", "deadlock", "never ends"),
        ("count", "tick-limit", "without issuing an instruction"),
        ("host-spin", "tick-limit", "on the host"),
        ("unset-tensor", "out-of-bounds", "`GlobalTensor` here points at no memory"),
        ("overrun-array", "out-of-bounds", "past the end of `first`"),
        ("host-pointer", "out-of-bounds", "outside the device's memory"),
        ("undefined", "uninit-read", "`data`"),
        ("no-blocks", "bad-argument", "not 0"),
        ("overrun", "out-of-bounds", "bytes 0..64 of `device`, which has 32"),
        ("leak", "leak", "`device` (32 bytes)"),
        ("double-free", "bad-free", "freed twice"),
        ("use-after-free", "out-of-bounds", "after it was freed"),
    ],
)
def test_a_fault_is_found_at_its_line(check, line_of, mode, code, words):
    [finding] = check("failures.asc", mode).faults
    mark = {"undefined": "divide"}.get(mode, mode)
    assert (finding.code, finding.sites[0].line) == (code, line_of(mark))
    assert words in finding.message


def test_the_program_dies_with_a_killed_ascdbg(programs):
    command = [sys.executable, "-m", "ascdbg", "check", programs / "failures.asc", "--", "sleep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ascdbg:
        try:
            program = os.pidfd_open(int(ascdbg.stdout.readline()))
        finally:
            ascdbg.kill()
    has_ended, _, _ = select.select([program], [], [], 60)
    os.close(program)
    assert has_ended
