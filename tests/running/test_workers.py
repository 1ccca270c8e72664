"""Launches in worker processes are checked and counted like any other."""

import json
import multiprocessing
import runpy
import shutil
import subprocess
import sys
from multiprocessing import shared_memory
from pathlib import Path

import numpy as np
import pytest

import ascdbg
from emulator.running.workers import supervisor
from tests.support import ascdbg_process, assert_calm

PROGRAM = Path(__file__).with_name("programs") / "workers.py"
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def check(tmp_path):
    def run(*arguments, command=("check",)):
        report = tmp_path / "report.json"
        outcome = ascdbg_process(
            *command, PROGRAM, "--json", report, "--", *arguments, timeout=90, cwd=tmp_path
        )
        assert_calm(outcome)
        return outcome, json.loads(report.read_text())

    return run


def codes(report):
    return [finding["code"] for finding in report["findings"]]


@pytest.mark.parametrize(
    "how",
    ["pool fork", "pool spawn", "executor forkserver", "nested spawn", "stray fork", "torch fork"],
)
def test_a_race_in_workers_is_one_finding(check, how):
    if "torch" in how:
        pytest.importorskip("torch")
    outcome, report = check(*how.split(), "race")
    assert (outcome.status, codes(report), report["launches"]) == (1, ["race"], 2)
    assert report["findings"][0]["count"] == 2


@pytest.mark.parametrize("how", ["pool spawn", "executor fork", "queue fork"])
def test_the_fixed_twin_counts_as_it_does_without_workers(check, how):
    with ascdbg.emulate() as alone:
        runpy.run_path(str(PROGRAM))["launch"]("none")
    outcome, report = check(*how.split(), "none")
    assert outcome.out == "Total(value=64.0) Total(value=64.0)\n"
    assert (outcome.status, codes(report)) == (0, [])
    assert (report["launches"], report["ticks"]) == (2, 2 * alone.ticks)


@pytest.mark.parametrize(
    ("how", "code", "status"),
    [
        ("pool fork deadlock", "deadlock", 1),
        ("executor spawn deadlock", "deadlock", 1),
        ("queue fork deadlock", "deadlock", 1),
        ("nested fork deadlock", "deadlock", 1),
        ("pool fork unsupported", "unsupported", 2),
        ("pool fork unsupported-on-host", "unsupported", 2),
    ],
)
def test_a_launch_that_cannot_go_on_ends_the_program(check, how, code, status):
    outcome, report = check(*how.split())
    assert (outcome.status, codes(report)) == (status, [code])


@pytest.mark.parametrize("command", ["record", "explore"])
def test_one_history_cannot_hold_workers(check, command):
    outcome, report = check("pool", "fork", "none", command=[command])
    assert (outcome.status, codes(report)) == (2, ["unsupported"])
    assert "in a worker process" in outcome.err


def test_ignored_findings_of_workers_are_counted():
    result = ascdbg.check(PROGRAM, ["pool", "fork", "race"], ignore=["race"])
    assert (result.findings, [one.code for one in result.ignored]) == ([], ["race"])


def test_a_process_that_outlives_the_program_is_mentioned(monkeypatch):
    monkeypatch.setattr(supervisor, "PATIENCE", 0.01)
    result = ascdbg.check(PROGRAM, ["stray", "fork", "none"])
    assert ["still running" in one.message for one in result.findings] == [True]


def in_fork(function, *arguments):
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def test_emulate_follows_its_workers():
    with ascdbg.emulate() as run:
        launch = runpy.run_path(str(PROGRAM))["launch"]
        in_fork(launch, "race").join()
        assert [one.code for one in run.findings] == ["race"] and run.ticks
    with pytest.raises(ascdbg.LaunchError, match="deadlock"), ascdbg.emulate():
        in_fork(launch, "deadlock")
        FORK.Event().wait(60)


def test_a_worker_of_a_run_that_has_ended_may_not_launch():
    go = FORK.Event()
    with ascdbg.emulate():
        launch = runpy.run_path(str(PROGRAM))["launch"]
        late = in_fork(lambda: go.wait() and launch("none"))
    go.set()
    late.join()
    assert late.exitcode == 1


def test_workers_that_share_an_array_keep_each_others_results():
    memory, both_began = shared_memory.SharedMemory(create=True, size=8), FORK.Barrier(2)
    shared = np.ndarray(2, np.int32, memory.buf)
    with ascdbg.emulate():

        @sys.modules["asc"].jit
        def kernel(x, index):
            both_began.wait(60)
            x[index] = 7

        for process in [in_fork(kernel[1], shared, index) for index in (0, 1)]:
            process.join()
    memory.unlink()
    assert shared.tolist() == [7, 7]


TESTS = """
import multiprocessing
import pytest
from workers import launch

@pytest.fixture(scope="session", params=["fork", "spawn"])
def pool(request):
    with multiprocessing.get_context(request.param).Pool(1) as pool:
        yield pool

@pytest.mark.parametrize("fault", ["race", "none", "race", "deadlock", "none"])
def test_launch(pool, fault):
    pool.apply(launch, [fault])
"""


def test_the_pytest_plugin_blames_the_test_that_used_the_worker(tmp_path):
    shutil.copy(PROGRAM, tmp_path)
    (tmp_path / "test_pool.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "--ascdbg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert done.stdout.startswith("F.FF.F.FF. "), done.stdout
    assert done.stdout.count("it happened in a worker process") >= 6
