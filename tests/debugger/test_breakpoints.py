"""Breakpoints and watchpoints, in both directions."""

import pytest


def stops(answers, reason="breakpoint"):
    return [one for one in answers if one.get("stop", {}).get("reason") == reason]


def ticks(answers):
    return [(one["tick"], one["stop"]["core"], one["stop"]["line"]) for one in answers]


# mutex_pipeline has 4 cores of 4 tiles, each with 3 locks, 3 copies and an add.
# atomic_sub has 4 cores of 2 atomics. In `styles`, 3 cores walk 4 times.
@pytest.mark.parametrize(
    "name, spec, count",
    [
        ("mutex_pipeline", "lock", 48),
        ("mutex_pipeline", "Lock on core 2", 12),
        ("mutex_pipeline", "unlock 1", 24),
        ("mutex_pipeline", "DataCopy if i == 3", 12),
        ("mutex_pipeline", "issue data_copy on core 0", 12),
        ("mutex_pipeline", "ADD", 16),
        ("mutex_pipeline", "atomic", 0),
        ("atomic_sub", "atomic", 8),
        ("atomic_sub", "asc_atomic_sub", 8),
        ("styles", "walk", 12),
        ("styles", "walk if value > 12 and $core != 1", 3),
        ("styles", "second", 1),
        ("race_fixed", "flag", 2 * (4 + 2 + 1)),
    ],
)
def test_a_breakpoint_stops_once_each_time_both_ways(debug, name, spec, count):
    rounds = count + 1
    answers = debug(name, f"break {spec}", *["continue"] * rounds, *["reverse-continue"] * rounds)
    forwards, backwards = stops(answers[: rounds + 1]), stops(answers[rounds + 1 :])
    assert len(forwards) == count
    assert ticks(backwards) == ticks(forwards)[::-1]


def test_an_operation_stops_before_it_takes_effect(debug):
    _, stop, before, _, after = debug(
        "atomic_sub", "break atomic", "continue", "print stock[0]", "stepi", "print stock[0]"
    )
    assert stop["stop"]["pipe"] == "S" and (before["value"], after["value"]) == (100, 97)


def test_a_copy_that_accumulates_is_an_atomic_and_its_setter_is_not(debug):
    answers = debug("atomic_add", "break atomic", "c", "delete", "break SetAtomicAdd", "rc")
    assert [one["stop"]["pipe"] for one in stops(answers)] == ["MTE3", "S"]


def test_an_instruction_shows_the_locals_that_it_was_issued_with(debug):
    _, _, i, pipes = debug("mutex_pipeline", "break add", "continue", "print i", "info pipes")
    assert i["value"] == 0 and "#3" in pipes["text"]


def test_managing_breakpoints(debug, line):
    answers = debug(
        "styles",
        *(f"break {line('call')} on core 0", "ignore 1 1", "c", "print i"),
        *("condition 1 i == 3", "c", "print i", "disable 1", "rc", "enable", "c", "print i"),
        *("delete 1", f"tbreak {line('loop')}", "c", "info breakpoints"),
    )
    assert [one["value"] for one in answers if "value" in one] == [1, 3, 3]
    assert answers[8]["stop"]["reason"] == "start"
    assert str(line("loop")) not in answers[-1]["text"]


def test_a_line_that_is_no_stop_moves_on(debug, line):
    placed, stop = debug("styles", f"break styles.py:{line('loop') - 1}", "continue")
    assert f"moved to line {line('loop')}" in placed["text"]
    assert stop["stop"]["line"] == line("loop")


def test_a_watchpoint_stops_after_the_write_from_far_away(debug, line):
    *_, stop, value, _, read = debug(
        "long", "goto end", "watch y[5]", "reverse-continue", "print y[5]", "rwatch x[5]", "rc"
    )
    assert (stop["stop"]["reason"], stop["stop"]["line"]) == ("watchpoint", line("only store"))
    assert value["value"] == 6 and read["stop"]["line"] == line("first load")


def test_watching_a_variable(debug, line):
    answers = debug("styles", f"until {line('loop')}", "watch total", *["c", "print total"] * 3)
    assert [one["value"] for one in answers if "value" in one] == [1, 4, 10]


def test_watching_a_register(debug):
    answers = debug("atomic_add", "watch $atomic_type on core 0", *["c", "p $atomic_type"] * 4)
    int32 = 4  # SetCtrlSpr's page
    assert [one["value"] for one in answers if "value" in one][-2:] == [int32, 0]


def test_nan_stops_where_it_is_made_and_not_where_it_is_passed_on(debug, line):
    answers = debug("not_a_number", "break nan", "c", "c", "c")
    assert [one["stop"]["line"] for one in stops(answers)] == [line("infinite"), line("negative")]


def test_an_error_stops_continue_unless_told_otherwise(debug):
    (stop,) = debug("race", "continue")
    assert stop["stop"]["reason"] == "finding" and not stop["stop"]["finding"]["knock_on"]
    assert debug("race", "catch off", "continue")[1]["stop"]["reason"] != "finding"


@pytest.mark.parametrize(
    "command, words",
    [
        ("break DataCpy", "did you mean"),
        ("break 9999", "9999"),
        ("break nowhere.py:3", "nowhere.py"),
        ("break lock on core x", "core"),
        ("break lock if (", "("),
        ("watch missing[0]", "missing"),
        ("delete 7", "no breakpoint 7"),
        ("contnue", "did you mean `continue`"),
    ],
)
def test_a_mistake_is_named_and_sets_nothing(debug, command, words):
    refusal, end = debug("mutex_pipeline", command, "continue", may_fail=True)
    assert not refusal["ok"] and words in refusal["text"]
    assert end["stop"]["reason"] == "end"
