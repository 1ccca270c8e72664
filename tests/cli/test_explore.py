"""`ascdbg explore` tells the causes of varying results apart."""

import json
from pathlib import Path

import pytest

from tests.support import SAMPLES, ascdbg_process, batch

FLOAT_SUM = """
@asc.jit
def total(parts, out):
    asc.c_api.asc_atomic_add(out, parts[asc.get_block_idx()])

total[4](np.array([1e8, 1, -1e8, 1], np.float32), np.zeros(1, np.float32))
"""
TICKETS = """
@asc.jit
def draw(counter, out):
    out[16 * asc.get_block_idx()] = asc.c_api.asc_atomic_add(counter, 1)

draw[4](np.zeros(1, np.int32), np.zeros(64, np.int32))
"""


def explore(program, *options):
    outcome = ascdbg_process("explore", program, "--json", "found.json", "--runs", 12, *options)
    report = json.loads(Path("found.json").read_text())
    causes = [one["cause"] for launch in report["varying"] for one in launch["causes"]]
    return outcome, report, causes


@pytest.mark.parametrize(
    "name, cause",
    [("race", "race"), ("unset_sum", "uninitialised"), ("leftover_mode", "inherited-state")],
)
def test_a_faulty_sample_varies_and_its_twin_does_not(name, cause):
    outcome, report, causes = explore(SAMPLES / f"{name}.py")
    assert (outcome.status, causes, report["runs"]) == (1, [cause], 12) and report["outcomes"] > 1
    outcome, report, causes = explore(SAMPLES / f"{name}_fixed.py", "-o", "unused")
    assert (outcome.status, report["outcomes"], report["findings"]) == (0, 1, [])
    assert not Path("unused").exists()


@pytest.mark.parametrize("text, cause", [(FLOAT_SUM, "atomic-order"), (TICKETS, "arrival-order")])
def test_the_order_of_atomics_is_no_error(write, text, cause):
    outcome, _, causes = explore(write(text), "--runs", 30)
    assert (outcome.status, causes) == (0, [cause])


def test_the_two_recordings_open_where_they_part():
    Path("race.1a.ascrec").write_text("mine")
    _, report, _ = explore(SAMPLES / "race.py")
    seen = [batch(path, "print tile[1]", "list").lines for path in report["recordings"]]
    assert sorted(lines[0]["value"] for lines in seen) == [1, 257]
    assert [lines[0]["tick"] for lines in seen] == [site["tick"] for site in report["parting"]]
    assert Path("race.1a.ascrec").read_text() == "mine"


def test_the_host_runs_once_and_random_inputs_are_no_variation(write):
    host = "x[:] = np.random.default_rng().integers(99, size=8)\ndouble[1](x, y, 8)\nprint('once')"
    outcome, report, _ = explore(write(host))
    assert (outcome.out, report["outcomes"]) == ("once\n", 1)
