"""`why`, `expect`, `dump` and `trace`."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import SAMPLES, ascdbg

X = np.arange(768, dtype=np.float32)
"""The first input of wrong_tile; the second is 1,000 times that."""


def why(debug, name, expression):
    answer = debug(name, "goto end", f"why {expression}")[1]
    return [site["line"] for site in answer["sites"]], answer["text"]


def test_why_crosses_launches_and_the_dcache(debug, line):
    lines, text = why(debug, "styles", "copy[0]")
    assert lines[0] == line("second") and line("walk") in lines
    assert "out[3] = 12" in text


def test_why_lists_every_atomic(debug):
    lines, text = why(debug, "atomic_sub", "stock[0]")
    assert lines.count(lines[0]) == 8 and "stock[0:2] = [100, 3]: the host's input" in text


def inputs(text):
    return {line.split()[0] for line in text.splitlines() if line.endswith("the host's input")}


def test_why_follows_a_scalar_argument_and_says_where_it_stops(debug):
    assert inputs(why(debug, "through_scalars", "y[4]")[1]) == {"x[4:6]"}
    _, constant = why(debug, "through_scalars", "y[9]")
    assert not inputs(constant) and "no read of memory is known behind it" in constant


def test_why_takes_a_variable(debug, line):
    names = "totals.best", "firsts[1 - 1]", "count", "total", "count + 1"
    commands = f"break {line('scalars are set')}", "continue", *(f"why {one}" for one in names)
    *_, best, first, count, total, sum_ = debug("through_scalars", *commands, may_fail=True)
    assert best["text"].startswith("totals.best = 12.0") and inputs(best["text"]) == {"x[5]"}
    assert inputs(first["text"]) == {"x[3]"}
    assert "`watch count`" in count["text"]
    assert "only the latest 64 reads" in total["text"] and inputs(total["text"]) == {"x[32:40]"}
    assert not sum_["ok"]


def test_why_ends_at_undefined_bytes(debug):
    assert "sums[0]: never written" in why(debug, "unset_sum", "y[0]")[1]


def test_why_does_not_credit_what_an_earlier_block_left_on_the_core(debug, line):
    lines, text = why(debug, "leftovers", "y[0]")
    assert lines == [line("left over")] and "never written" in text


def test_why_names_a_race(debug, line):
    lines, text = why(debug, "unordered", "y[0]")
    assert lines[:2] == [line("racing store"), line("racing read")]
    assert f"race with faults.py:{line('racing load')}" in text


def test_why_names_the_core_that_overwrote(debug, line):
    lines, text = why(debug, "overlapping", "y[30]")
    assert lines[0] == line("shared end") and "race with" in text and "core 1" in text


@pytest.mark.parametrize("file", ["golden.npy", "gold en [1].bin"])
def test_expect_groups_mismatches_by_their_writer(debug, file):
    np.save("golden.npy", X * 1001)
    (X * 1001).tofile("gold en [1].bin")
    (answer,) = debug("wrong_tile", f'expect z "{file}"')
    (site,) = answer["sites"]
    assert "128 of 768" in answer["text"] and (site["core"], site["iteration"]) == (1, 2)
    assert answer["tick"] == site["tick"]
    (answer,) = debug("wrong_tile_fixed", f'expect z "{file}"')
    assert answer["sites"] == [] and "stop" not in answer


def test_expect_says_that_nothing_wrote(debug):
    np.save("golden.npy", np.r_[np.arange(1, 25), np.arange(33, 65), np.ones(8)].astype("f4"))
    assert "8 that nothing wrote" in debug("overlapping", "expect y golden.npy")[0]["text"]


def test_tolerances(debug):
    np.save("golden.npy", X * 1001 + 50)
    strict, loose = debug("wrong_tile_fixed", "expect z golden.npy", "expect z golden.npy atol=51")
    assert strict["sites"] and not loose["sites"]


@pytest.mark.parametrize(
    "contents, words",
    [(b"", "cannot read"), (b"1, 2, 3\r\n", "cannot read"), (np.ones(5), "5"), (None, "no such")],
)
def test_bad_golden_data_is_named(debug, contents, words):
    if isinstance(contents, bytes):
        Path("golden.npy").write_bytes(contents)
    elif contents is not None:
        np.save("golden.npy", contents)
    (answer,) = debug("wrong_tile", "expect z golden.npy", may_fail=True)
    assert not answer["ok"] and words in answer["text"]


def test_golden_data_is_never_unpickled(debug):
    np.save("golden.npy", np.array([Path("x")] * 768, object))
    assert not debug("wrong_tile", "expect z golden.npy", may_fail=True)[0]["ok"]


@pytest.mark.parametrize("name, status", [("wrong_tile", 1), ("wrong_tile_fixed", 0)])
def test_check_expects_too(name, status):
    np.save("golden.npy", X * 1001)
    outcome = ascdbg("check", SAMPLES / f"{name}.py", "--expect", "z", "golden.npy")
    assert outcome.status == status and ("error[mismatch]" in outcome.err) == bool(status)


def test_dump(debug):
    debug("wrong_tile_fixed", "dump z before.npy", "goto end", "dump z[8:16] * 2 after.bin")
    assert not np.load("before.npy").any()
    np.testing.assert_array_equal(np.fromfile("after.bin", np.float32), X[8:16] * 2002)


def test_trace_has_a_slice_for_each_instruction_and_an_arrow_for_each_flag(debug):
    debug("race_fixed", "trace run.json")
    events = json.loads(Path("run.json").read_text())["traceEvents"]
    threads = {one["args"]["name"] for one in events if one["name"] == "thread_name"}
    slices = [one["name"] for one in events if one["ph"] == "X"]
    assert threads >= {"V", "MTE2", "MTE3"}
    assert sum(name.startswith("mul") for name in slices) == 4
    starts, ends = ({one["id"]: one["ts"] for one in events if one["ph"] == ph} for ph in "sf")
    assert len(starts) == 4 + 2 + 1 and all(starts[key] < ends[key] for key in starts)


def test_a_part_of_a_python_variable_can_be_watched(debug, line):
    start = f"break {line('scalars are set')}", "continue", "watch totals.best"
    stop = debug("through_scalars", *start, "reverse-continue")[-1]
    assert "new = 12.0" in stop["text"] and ".best =" in stop["text"]
