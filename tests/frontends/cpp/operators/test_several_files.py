"""A folder's test files share the CPUs, and give what they give in turn."""

import os
import re
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from emulator.frontends.cpp import processes
from tests.support import COMMAND, ascdbg

pytest.importorskip("ziglang")

TEST = """
#include <unistd.h>
#include "gtest/gtest.h"
#include "tikicpulib.h"
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, GM_ADDR space, GM_ADDR tiling);

void launch(int key)
{
    uint8_t* memory[3];
    for (uint8_t*& each : memory) each = (uint8_t*)AscendC::GmAlloc(128);
    auto tiling = (ShiftTiling*)AscendC::GmAlloc(sizeof(ShiftTiling));
    *tiling = {2, {{2, 5}}};
    ICPU_SET_TILING_KEY(key);
    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    ICPU_RUN_KF(shift, CORES, memory[0], memory[1], memory[2], (uint8_t*)tiling);
    for (uint8_t* each : {memory[0], memory[1], memory[2], (uint8_t*)tiling}) AscendC::GmFree(each);
}

// With MEETING set, each file says who runs it, and waits for a file of that name.
TEST(NAME, meets)
{
    fprintf(stderr, "this is NAME\\n");
    if (!getenv("MEETING")) return;
    const std::string place = getenv("MEETING");
    FILE* file = fopen((place + "/NAME").c_str(), "w");
    fprintf(file, "%d %d", getpid(), getppid()), fclose(file);
    while (access((place + "/" + getenv("AWAITED")).c_str(), F_OK)) usleep(10000);
}
TEST(NAME, racy) { launch(2); }
TEST(NAME, stuck) { launch(3); }
TEST(NAME, last) { launch(1); EXPECT_EQ(std::string("NAME"), "first"); }
"""


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    top = tmp_path_factory.mktemp("files") / "repository"
    shutil.copytree(Path(__file__).with_name("repository"), top)
    tests = top / "math/shift/tests/ut/op_kernel"
    for file, name in (("test_shift.cpp", "first"), ("test_shift_more.cpp", "second")):
        (tests / file).write_text(TEST.replace("NAME", name))
    return top / "math/shift"


def on_cpus(count, monkeypatch, *arguments):
    monkeypatch.setattr(processes, "cpus", lambda: count)
    outcome = ascdbg(*arguments)
    return outcome.status, outcome.out, re.sub(r"ascdbg: still compiling.*\n", "", outcome.err)


def test_two_files_run_at_once_and_report_as_in_turn(operator, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("MEETING", str(tmp_path))
        patch.setenv("AWAITED", "second")  # So the first cannot end before the second begins.
        together = on_cpus(2, monkeypatch, "check", operator, "--json", tmp_path / "together.json")
    in_turn = on_cpus(1, monkeypatch, "check", operator, "--json", tmp_path / "in_turn.json")
    assert together == in_turn
    assert (tmp_path / "together.json").read_text() == (tmp_path / "in_turn.json").read_text()
    status, out, err = together
    assert status == 1 and "[  FAILED  ] second.last" in out and "[       OK ] first.last" in out
    assert (out + err).count("error[race]") == 1 and (out + err).count("error[deadlock]") == 2

    recorded = tmp_path / "recorded.json"
    on_cpus(2, monkeypatch, "record", operator, "-o", tmp_path / "a.ascrec", "--json", recorded)
    assert recorded.read_text() == (tmp_path / "in_turn.json").read_text()


@pytest.mark.skipif(processes.cpus() < 2, reason="it takes two CPUs")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_helper_outlives_the_run(operator, tmp_path, number):
    environment = os.environ | {"MEETING": str(tmp_path), "AWAITED": "nobody"}
    command, note = [*COMMAND, "check", operator], tmp_path / "second"
    # A shell's background jobs inherit an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, preexec_fn=heed
    ) as run:
        while not (note.exists() and note.read_text()):
            assert run.poll() is None
            time.sleep(0.02)
        run.send_signal(number)

    def is_alive(process):
        try:
            return ") Z " not in Path(f"/proc/{process}/stat").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_alive, note.read_text().split())):
        assert time.monotonic() < deadline
        time.sleep(0.02)
