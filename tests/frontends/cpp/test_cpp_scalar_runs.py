"""Accesses that the child serves give what they give one by one: values, ticks and findings."""

import os

import pytest

from emulator.frontends.cpp.child import Child
from emulator.frontends.program import Program
from emulator.machine.pipes import Pipes
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.settings import Settings
from emulator.running.run import Run

SEEDS = range(400 if os.environ.get("ASCDBG_THOROUGH") else 10)


@pytest.fixture
def both_ways(capsys, monkeypatch):
    """Runs a program with windows and without, compares, and returns the result and the output."""

    def run(path, *arguments, **settings):
        def once():
            program = Program(str(path), tuple(map(str, arguments)))
            result = Run(Settings(**{"max_ticks": 60_000} | settings)).execute(program)
            return result, capsys.readouterr().out

        served = once()
        with monkeypatch.context() as patch:
            patch.setattr(ScalarUnit, "accesses_left", lambda unit: 0)
            assert served == once()
        assert not served[0].could_not_run, served[0].message
        return served

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_kernel(both_ways, programs, seed):
    carelessness, blocks = (0, 1, 3, 9)[seed % 4], 1 + seed % 3
    arch = "dav-3510" if seed % 5 else "dav-2201"
    auto_sync = seed % 7 != 6
    result, _ = both_ways(
        programs / "scalar_runs.asc", seed, carelessness, blocks, arch=arch, auto_sync=auto_sync
    )
    if auto_sync and not carelessness:
        assert result.findings == []


FAULTS = {
    "": [],
    "race-before": ["race"],
    "race-after": ["race"],
    "race-with-a-load": ["race"],
    "past-the-end": ["out-of-bounds"],
    "past-the-size": ["out-of-bounds"],
    "into-another-array": ["out-of-bounds"],
    "unwritten": ["uninit-read"],
    "left-unwritten": ["uninit-read"],
    "stale": ["dcache-stale"],
    "endless": ["tick-limit"],
    "stuck": ["deadlock"],
    "shared-signal": ["race"],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_in_the_middle_of_a_loop(both_ways, programs, fault):
    path = programs / "scalar_run_faults.asc"
    result, _ = both_ways(path, list(FAULTS).index(fault), max_ticks=20_001)
    assert sorted({finding.code for finding in result.findings}) == FAULTS[fault]
    lines = path.read_text().splitlines()
    marked = {n for n, text in enumerate(lines, 1) if fault in text.partition("// ")[2].split()}
    assert not fault or marked & {site.line for site in result.findings[0].sites}


def test_a_stored_nan_keeps_its_bits(both_ways, programs):
    _, output = both_ways(programs / "scalar_run_faults.asc", 0)
    assert output.split() == [f"{0x7C01 + n:x}" for n in range(512)]


def test_a_loop_takes_few_round_trips_and_instructions(check, monkeypatch):
    counts = {"resume": 0, "execute": 0}

    def count(owner, name):
        method = getattr(owner, name)

        def counted(*arguments):
            counts[name] += 1
            return method(*arguments)

        monkeypatch.setattr(owner, name, counted)

    count(Child, "resume")
    count(Pipes, "execute")
    accesses = check("scalar_run_faults.asc", "0").result.ticks // 2
    assert accesses > 3000
    assert counts["resume"] < accesses / 30
    assert counts["execute"] < accesses / 2  # Those in GM.
