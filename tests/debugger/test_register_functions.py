"""Positions inside a register function."""

from contextlib import closing

import numpy as np
import pytest

import ascdbg as package
from emulator.history.moments import Within, after_step
from emulator.history.recording import Recording
from emulator.history.timeline import Timeline
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Space
from tests.debugger.functions import LINE, PROGRAM, squares, sums
from tests.debugger.inner import answers_to, recorder, values
from tests.support import ROOT, ascdbg, batch

NAMES = {number: name for name, number in LINE.items()}
ROUND = ["loop", "mask", "load", "muls", "call square", "square", "square returns", "store"]
SCALE = [*ROUND * 3, "loop", "scale returns"]
SCOPE = [
    *("all", "wide", "zero", "divide"),
    *["rows", "rest", "load part", "adds", "add"] * 3,
    *("rows", "store sum"),
]
TO_CALL = [f"tbreak {LINE['call']} on core 0", "continue"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return recorder(PROGRAM, tmp_path_factory)


@pytest.fixture
def run(recording):
    def run(*commands, fault="none"):
        return answers_to(recording(fault), commands)

    return run


def to(name, condition=""):
    return [f"tbreak {LINE[name]} on core 0 {condition}", "continue"]


def places(answers):
    return [NAMES.get(each["stop"]["line"]) for each in answers if "stop" in each]


def test_steps_follow_the_source_both_ways(run):
    path = ["call", *SCALE, "after call", "scope", *SCOPE, "after scope"]
    moves = len(path) - 1
    answers = run(*TO_CALL, *["step"] * moves, *["reverse-step"] * moves)
    assert places(answers) == path + path[-2::-1]
    ticks = [each["tick"] for each in answers[1:]]
    assert ticks == ticks[::-1]


def test_next_passes_over_calls_and_goes_through_a_scope(run):
    path = ["call", "after call", "scope", *SCOPE, "after scope"]
    moves = len(path) - 1
    assert places(run(*TO_CALL, *["next"] * moves, *["rn"] * moves)) == path + path[-2::-1]
    around = ["call square", "store", "call square", "muls"]
    assert places(run(*to("call square"), "next", "rn", "rn")) == around


def test_finish_shows_what_the_function_stored(run):
    answers = run(*to("square"), "finish", "finish", "print yLocal[0:168]", "backtrace", "next")
    assert places(answers) == ["square", "store", "call", "after call"]
    assert values(answers) == [squares(0).tolist()]
    assert "write pending" not in answers[-3]["text"] and "scale" not in answers[-2]["text"]
    assert "only queued" in answers[-1]["text"]
    assert places(run(*to("square"), "rf", "rf", "rf"))[:3] == ["square", "call square", "call"]


def test_until_leaves_a_loop_or_goes_to_a_line(run):
    assert places(run(*to("store"), "until"))[1] == "scale returns"
    commands = f"until {LINE['muls']}", "until Mul", f"until {LINE['after call']}"
    assert places(run(*TO_CALL, *commands)) == ["call", "muls", "square", "after call"]


def test_continuing_after_stepping_in_misses_no_line_and_repeats_none(run):
    breaks = [f"break {LINE[name]} on core 0" for name in ("store", "after call", "store sum")]
    answers = run(*TO_CALL, *breaks, "step", *["continue"] * 6)
    assert places(answers)[2:-1] == ["store"] * 3 + ["after call", "store sum"]
    assert answers[-1]["stop"]["reason"] == "end"


@pytest.mark.parametrize(
    ("spec", "name"),
    [(LINE["muls"], "muls"), ("Muls", "muls"), ("square", "square"), ("Mul", "square")],
)
def test_a_breakpoint_stops_once_each_time_both_ways(run, spec, name):
    there_and_back = ["continue", "print $core * 3 + i"] * 6 + ["rc", "print $core * 3 + i"] * 5
    answers = run(f"break {spec}", *there_and_back, "rc")
    assert places(answers)[:-1] == [name] * 11
    assert values(answers) == [0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0]
    assert answers[-1]["stop"]["reason"] == "start"


def test_a_call_that_has_not_run_yet_is_known_by_name(run):
    assert run("break UnPack", "break asc_loadalign_brc", "continue")[2]["stop"]["reason"] == "end"


def test_a_call_that_makes_two_registers_is_one_stop(run):
    answers = run("break Duplicate on core 0", "continue", "continue", "rc", "stepi", "print wide")
    assert places(answers) == ["wide", "zero", "wide", "wide"]
    assert values(answers) == [[3 << 40] * 64]


@pytest.mark.parametrize("condition", ["left == 40", "in[1] == 65", "y[1] > 0 && y[65] == 0"])
def test_a_condition_sees_variables_lanes_and_memory(run, condition):
    answers = run(
        f"break {LINE['muls']} on core 0 if {condition}", "c", "print i", "c", "rc", "p i"
    )
    assert values(answers) == [1, 1] and answers[3]["stop"]["reason"] == "end"


def test_memory_is_as_the_steps_so_far_have_left_it(run):
    look = "print y[0:168]"
    answers = run(*to("store", "if i == 1"), look, "next", look, "rn", look, "p y[0]", "p y[64]")
    for seen, stored in zip(values(answers), (64, 128, 64), strict=False):
        np.testing.assert_array_equal(seen, squares(0) * (np.arange(168) < stored))
    assert ["write pending" in each["text"] for each in answers[-2:]] == [False, True]


def test_a_watchpoint_stops_after_the_step_both_ways(run):
    answers = run(*TO_CALL, "watch yLocal[70]", "c", "p i", "c", "rc", "p i")
    for stop in (answers[3], answers[6]):
        assert (stop["stop"]["line"], stop["stop"]["step"]) == (LINE["store"], 10)
        assert f"old = 0.0\nnew = {squares(0)[70]}" in stop["text"]
    answers = run(*TO_CALL, "rwatch yLocal[70]", "c", "p row")
    assert (places(answers)[-1], values(answers)) == ("load part", [1])


def test_a_watched_variable_stops_at_each_change(run):
    answers = run(*to("scope"), "watch rest", *["c", "p rest"] * 3, "c", "rc", "p rest")
    assert values(answers) == [104, 40, 0, 0] and answers[-3]["stop"]["reason"] == "end"
    answers = run(*to("muls"), "watch out[1]", *["c", "p out[1]"] * 3)
    assert values(answers) == [0.5, 0.25, 32.5]


def test_the_stack_and_its_variables(run):
    look = "backtrace", "p value[3]", "up", "p by.factor * pitch", "p x[5]", "up", "p xs[7]"
    answers = run("tbreak square on core 1 if i == 2", "continue", *look)
    assert [line.split()[-3:] for line in answers[2]["text"].splitlines()] == [
        [function, "at", f"functions.asc:{LINE[name]}"]
        for function, name in (
            ("square", "square"),
            ("scale", "call square"),
            ("functions", "call"),
        )
    ]
    assert values(answers) == [131 * 1.5, 96, 5, 7]


def test_registers_show_masked_changed_and_undefined_lanes(run):
    answers = run(*to("load", "if i == 2"), "next", "info vregs", "next", "info vregs out", "p out")
    loaded, scaled = answers[3]["text"], answers[5]["text"]
    assert "*in     float32[64]  lanes 40-63 undefined" in loaded
    assert " 167* " in loaded and loaded.count("?") == 24 + 1
    assert "spare  ? never written" in loaded and "mask[64]  lanes 0-39 on" in loaded
    assert "lanes 40-63 masked off" in scaled and "undefined" not in scaled
    assert (scaled.count("0/"), scaled.count("*")) == (24, 40 + 1)
    assert values(answers) == [[*np.arange(128, 168) * 0.5, *[0] * 24]]
    assert "not in a register function" in run("info vregs")[0]["text"]


def test_why_goes_through_registers_to_the_input(run):
    _, why = run("goto end", "why sums[50]")
    lines = ["copy out", "store sum", "add", "adds", "rest", "load part", "zero"]
    lines += ["store", "square", "muls", "load", "copy in"]
    assert [NAMES[site["line"]] for site in why["sites"]] == lines
    assert f"sums[50] = {sums(0)[50]}" in why["text"] and "masked off" in why["text"]
    assert "out[50] = 57.0 ← in[50] = 114.0, scalar 0.5" in why["text"]
    assert why["text"].endswith("[50.0, 114.0]: the host's input")


def test_why_from_inside_sees_only_the_steps_so_far(run):
    *_, lane, later, spare = run(
        *to("store", "if i == 1"), "why out[2]", "why y[66]", "why spare[0]"
    )
    assert [NAMES[site["line"]] for site in lane["sites"]] == ["square", "muls", "load", "copy in"]
    assert "input[66] = 66.0: the host's input" in lane["text"]
    assert "are not followed" in run(*to("store"), "why left")[2]["text"]
    assert "never written" in later["text"] and "nothing has written" in spare["text"]


def test_a_finding_stops_on_its_step(run):
    commands = "c", "p i", "c", "rc", "p i", "goto start", "goto finding 2", "p sum[0]"
    answers = run(*commands, fault="overrun")
    assert places(answers) == ["store", "store sum", "store", None, "store sum"]
    assert "`goto finding 2` goes back to that step" in answers[2]["text"]
    assert values(answers)[:2] == [2, 2] and "undefined" in answers[-1]["text"]
    assert answers[0]["tick"] == answers[0]["stop"]["finding"]["sites"][0]["tick"]


def test_break_nan_names_the_call_that_made_it(run):
    answers = run("break nan", "continue", "print isnan(part[0])", fault="division")
    assert (places(answers), values(answers)) == (["divide"], [True])
    assert run("break nan", "continue")[1]["stop"]["reason"] == "end"


def test_a_function_that_never_ends_has_a_history(run):
    commands = "c", "rs", "backtrace", f"break {LINE['add']} if row == 5", "rc", "print sum"
    answers = run(*commands, fault="endless")
    assert answers[0]["stop"]["finding"]["code"] == "tick-limit"
    assert places(answers)[1] in SCOPE and values(answers) == [sums(0).tolist()]


def test_bookmarks_and_sessions_keep_the_step(run):
    look = "print i", "print out[1]", "print y[65]"
    answers = run(*to("store", "if i == 1"), "stepi", "bookmark b", *look, "save kept.ascrec")
    again = batch("kept.ascrec", *look, "goto end", "goto b", *look, "rs").lines
    assert values(again) == values(answers) * 2 == [1, squares(0)[65], squares(0)[65]] * 2
    assert places(again)[1:] == ["store", "store"]


def test_a_live_run_steps_as_its_replay_does(run):
    commands = *TO_CALL, "step 12", "info vregs", "finish", "next 4", "info locals"
    live = batch(PROGRAM, *commands).lines
    assert [each["text"] for each in live] == [each["text"] for each in run(*commands)]


def test_the_steps_of_random_functions_add_up_to_what_they_did():
    program = ROOT / "tests/frontends/cpp/programs/random_registers.asc"
    ascdbg("record", "-o", "random.ascrec", program, "--", 0, 60)
    with closing(Recording.open("random.ascrec")) as recording:
        timeline, compared = Timeline(recording), 0

        def ub_at(position):
            timeline.seek(position)
            return timeline.read(timeline.local_memory(0, Space.UB), 0, 1 << 16)

        for index, event, tick in timeline.events(0, recording.events):
            if isinstance(event, Instruction) and event.op.sites and event.executed == tick:
                count, before, after = timeline.inside(index).count, ub_at(index), ub_at(index + 1)
                half_way = ub_at(Within(index, after_step(count // 2 + 1)))
                assert ub_at(Within(index, after_step(count))) == after
                assert ub_at(Within(index, after_step(count // 2 + 1))) == half_way
                assert ub_at(index) == before
                compared += before != half_way != after
        assert compared > 20 and not timeline.divergences


def test_the_python_api(recording, run):
    tick = run(*to("store"))[1]["tick"]
    with package.open_recording(recording("none")) as replay:
        np.testing.assert_array_equal(replay.evaluate("in", tick=tick, step=2), np.arange(64))
        replay.evaluate("i", tick=tick, step=13)
        registers = replay.vector_registers()
        assert list(registers) == ["in", "out", "spare", "mask"]
        np.testing.assert_array_equal(registers["out"].masked, np.arange(64) >= 40)
        np.testing.assert_array_equal(registers["in"].undefined, np.arange(64) >= 40)
        with pytest.raises(ValueError, match="has steps 1 to 15"):
            replay.evaluate("i", tick=tick, step=16)
        with pytest.raises(ValueError, match="no function executes in tick 1"):
            replay.evaluate("i", tick=1, step=1)
