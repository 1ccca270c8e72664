"""Workers of pytest-xdist share one build cache."""

import subprocess
import sys

KERNEL = """
#include "kernel_operator.h"
__global__ __vector__ void put(__gm__ int* p, int value) { *p = value; }
"""

SUITE = """
import os, time
from pathlib import Path
import numpy as np, pytest, ascdbg
from emulator.frontends.cpp.compiler.driver import Driver

@pytest.mark.parametrize("value", range(2))
def test_put(value, monkeypatch):
    link = Driver.link
    def noted(*arguments):
        Path(f"linked-{value}").touch()
        link(*arguments)
    monkeypatch.setattr(Driver, "link", noted)
    Path(f"began-{os.getpid()}").touch()
    while len(list(Path().glob("began-*"))) < 2:
        time.sleep(0.01)
    result = np.full(1, -1, np.int32)
    ascdbg.load("put.cpp").put[1](result, value)
    assert result[0] == value
"""


def test_two_workers_that_need_one_kernel_at_once_build_it_once(tmp_path):
    (tmp_path / "put.cpp").write_text(KERNEL)
    (tmp_path / "test_put.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-q", "--ascdbg", "-n", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert "2 passed" in done.stdout, done.stdout
    assert len(list(tmp_path.glob("linked-*"))) == 1
