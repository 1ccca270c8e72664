"""A sample with one synchronising call spoilt is reported, unless no schedule can tell.

Each sample asserts its own result, so a run that goes wrong or hangs shows without the checks.
With ASCDBG_THOROUGH=1 every mutant runs, the C++ samples' too, and `-s` prints the counts.
"""

import io
import os
from collections import Counter
from contextlib import redirect_stdout

import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run
from tests.checks.mutants import mutants_of
from tests.support import SAMPLES

THOROUGH = bool(os.environ.get("ASCDBG_THOROUGH"))
SEEDS = range(20 if THOROUGH else 3)
QUICK_SHARE = 12
"""The quick run takes one mutant in so many."""


def correct_samples():
    paths = sorted(SAMPLES.glob("[a-z]*.*" if THOROUGH else "[a-z]*.py"))
    return [path for path in paths if "Faulty" not in path.read_text("utf-8").partition("\n")[0]]


def execute(path, **settings):
    with redirect_stdout(io.StringIO()):
        return Run(Settings(max_ticks=100_000, **settings)).execute(Program(str(path)))


def is_reported(result):
    return any(finding.severity != "note" for finding in result.findings)


def verdict_on(path, arch):
    result = execute(path, arch=arch)
    if result.could_not_run or any(word in result.message for word in ("NameError", "Unbound")):
        return "does not build"
    if is_reported(result) and not THOROUGH:
        return "reported"
    reruns = (execute(path, arch=arch, seed=seed, garbage=0xFF) for seed in SEEDS)
    goes_wrong = result.program_exit or any(rerun.program_exit for rerun in reruns)
    if is_reported(result):
        return "reported, goes wrong" if goes_wrong else "reported, passed every run"
    return "MISSED" if goes_wrong else "silent, passed every run"


@pytest.mark.parametrize("arch", ["dav-3510", "dav-2201"])
def test_every_mutant_that_can_go_wrong_is_reported(arch, tmp_path):
    samples = [path for path in correct_samples() if not is_reported(execute(path, arch=arch))]
    mutants = [(path, one) for path in samples for one in mutants_of(path.read_text("utf-8"))]
    first = arch == "dav-2201"
    counts, missed = Counter(), []
    for number, (sample, mutant) in enumerate(mutants if THOROUGH else mutants[first::QUICK_SHARE]):
        (path := tmp_path / f"{number}_{sample.name}").write_text(mutant.source, "utf-8")
        verdict = verdict_on(path, arch)
        counts[verdict] += 1
        if verdict == "MISSED":
            missed.append(f"{sample.name}, {mutant.change}")
        if not verdict.startswith("reported, goes"):
            print(f"{verdict}: {sample.name}, {mutant.change}")
    print(f"{arch}: {len(samples)} samples, {counts.total()} mutants, {dict(counts)}")
    assert not missed
    assert sum(counts[verdict] for verdict in counts if verdict.startswith("reported")) > 10
