"""Moving by line and by tick, in both directions. Expected values follow from styles.py."""

from pathlib import Path

import pytest

from tests.support import batch


def lines_of(answers):
    return [answer["stop"]["line"] for answer in answers if "stop" in answer]


def values_of(answers):
    return [answer["value"] for answer in answers if "value" in answer]


def test_next_stays_in_the_function_and_step_enters_calls(debug, line):
    to_call = f"until {line('call')}"
    expected = ["call", "method", "loop", "call"]
    assert lines_of(debug("styles", to_call, *["next"] * 3)) == [*map(line, expected)]
    assert lines_of(debug("styles", to_call, "step"))[1] == line("base")


@pytest.mark.parametrize("motion", ["step", "next"])
def test_going_back_retraces_every_stop(debug, motion):
    answers = debug("styles", *[motion] * 20, *[f"reverse-{motion}"] * 19)
    places = [(answer["tick"], answer["stop"]["line"]) for answer in answers]
    assert places[20:] == places[18::-1]
    assert len(set(places)) > 12


def test_locals_and_the_stack_are_those_of_the_past(debug, line):
    *_, stack, n, _, caller, _, _, i, total = debug(
        "styles",
        *("goto end", f"break {line('base')} on core 1 if n == 0", "reverse-continue"),
        *("backtrace", "print n", "up", "print n", "up", "up 2", "print i", "print total"),
    )
    assert stack["text"].count("triangle") == 4 and "first" in stack["text"].splitlines()[-1]
    assert values_of([n, caller, i, total]) == [0, 1, 3, 4]


def test_finish_and_its_reverse_leave_one_call(debug, line):
    inside = f"tbreak {line('count')}", "continue"
    assert lines_of(debug("styles", *inside, "finish"))[-1] == line("loop")
    assert lines_of(debug("styles", *inside, "reverse-finish"))[-1] == line("method")


def test_until_leaves_a_loop(debug, line):
    answers = debug("styles", f"until {line('down')}", "until", "print left")
    assert (lines_of(answers)[-1], values_of(answers)) == (line("last"), [0])


def test_counts_and_abbreviations(debug):
    assert lines_of(debug("styles", "n 3", "rn 2")) == lines_of(debug("styles", *"nnn"))[::-2]


def test_ticks(debug):
    answers = debug("styles", "stepi 5", "rsi 2", "goto 17", "print $tick", "goto start")
    assert [answer["tick"] for answer in answers] == [5, 3, 17, 17, 0]


def test_both_ends_have_the_arguments_in_scope(debug):
    answers = debug("styles", "print out[0:2]", "continue", "print copy[0]", "c", "rc", "rc")
    assert values_of(answers) == [[0, 0], 3 * 4 + 100]
    reasons = [answer["stop"]["reason"] for answer in answers if "stop" in answer]
    assert reasons == ["end", "end", "start", "start"]


def test_land_waits_for_the_copy(debug, line):
    to_next_line = f"until {line('first load')}", "next"
    *_, queued, _, landed = debug("long", *to_next_line, "print given[2]", "land", "print given[2]")
    assert queued["value"] != 3 and "pending" in queued["text"]
    assert landed["value"] == 3 and "pending" not in landed["text"]


def test_an_exception_stops_with_its_stack(debug, line):
    stop, value, _, i = debug("raises", "continue", "print value", "up", "print i")
    assert (stop["stop"]["reason"], stop["stop"]["line"]) == ("error", line("raises"))
    assert "too small" in stop["text"] and values_of([value, i]) == [2, 3]


def test_a_live_run_answers_as_its_replay_does(debug, line):
    commands = [f"break {line('walk')} if value > 3", "c 2", "bt", "info locals", "rs 4"]
    commands += ["watch out[17]", "delete 1", "c", "goto end", "why copy[0]", "rc", "info dcache"]
    live = batch(Path(__file__).with_name("styles.py"), *commands)
    assert live.lines == debug("styles", *commands)
    assert "between\ndone 112\n" in live.err


def test_another_order_is_a_branch_that_leaves_the_run_alone(debug):
    answers = debug(
        "unordered",
        *("catch off", "c", "print y[0]", "break issue Muls", "rc", "delete", "stepi MTE2"),
        *("continue", "print y[0]", "trunk", "goto end", "print y[0]"),
    )
    assert values_of(answers) == [0, 2, 0]
    assert "branch" in answers[6]["text"]


def test_a_branch_stops_where_the_program_would_have_seen_another_value(debug):
    *_, parted = debug("steered", "catch off", "goto end", "goto 1", "stepi MTE2", "continue")
    assert "sees another value than in the original run" in parted["text"]


def test_a_pipe_that_cannot_go_first_is_refused(debug):
    idle, _, blocked = debug("hang", "stepi V", "continue", "stepi MTE2", may_fail=True)
    assert not idle["ok"] and "nothing queued" in idle["text"]
    assert not blocked["ok"]
