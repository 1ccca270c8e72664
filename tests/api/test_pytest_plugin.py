"""`pytest --ascdbg` on a user's own tests."""

import subprocess
import sys

import pytest

from tests.support import batch

TESTS = """\
import asc
import numpy as np
import pytest

@asc.jit
def fill(out, count):
    for i in range(count):
        out[i] = i

@asc.jit
def hangs(out):
    asc.wait_flag(asc.HardEvent.MTE2_V, 0)

@pytest.mark.parametrize("count", [5, 4])
def test_fill(count):
    out = np.zeros(4, np.int32)
    fill[1](out, count)
    assert out.tolist() == [0, 1, 2, 3]

def test_hang():
    hangs[1](np.zeros(4, np.int32))
"""


@pytest.fixture
def run_pytest(tmp_path):
    (tmp_path / "test_kernels.py").write_text(TESTS)

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-q", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    return run


@pytest.mark.parametrize("options", [[], ["-n", "2"]])
def test_an_error_fails_its_test_and_leaves_a_recording(run_pytest, tmp_path, options):
    output = run_pytest("--ascdbg", *options)
    assert "2 failed, 1 passed" in output
    assert "error[out-of-bounds]" in output and "error[deadlock]" in output
    overrun, hang = sorted((tmp_path / "ascdbg-failures").iterdir())
    assert f"ascdbg replay ascdbg-failures/{overrun.name}" in output
    assert batch(overrun, "continue", "print i").lines[1]["value"] == 4
    assert batch(hang, "continue").lines[0]["stop"]["reason"] == "deadlock"


def test_a_code_can_be_exempted(run_pytest):
    assert "2 passed" in run_pytest("--ascdbg", "--ascdbg-ignore", "out-of-bounds", "-k", "fill")


def test_it_does_nothing_unless_asked(run_pytest):
    assert "No module named 'asc'" in run_pytest()


CATCHES = """
def test_caught(monkeypatch):
    monkeypatch.setattr("emulator.checks.bounds.at_instruction", None)
    with pytest.raises(Exception):
        fill[1](np.zeros(4, np.int32), 5)
"""


def test_ignored_findings_are_counted_and_a_caught_internal_error_fails(run_pytest, tmp_path):
    (tmp_path / "test_kernels.py").write_text(TESTS + CATCHES)
    options = "--ascdbg", "--ascdbg-ignore", "out-of-bounds", "-k", "fill or caught"
    output = run_pytest(*options)
    assert "1 finding ignored (out-of-bounds)" in output
    assert "internal error" in output and "1 failed, 2 passed" in output
