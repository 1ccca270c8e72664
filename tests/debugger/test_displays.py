"""`display` and `dprintf`."""

import pytest

from tests.support import batch


def lines(answer):
    return answer["text"].split("\n")


def test_a_display_shows_at_each_stop_where_it_is_in_scope(debug, line):
    _, _, first, _, second, elsewhere, listed, _, after = debug(
        "styles",
        f"break {line('call')} on core 0 if i >= 2",
        "continue",
        "display total",
        "display/x i * 8",
        "continue",
        "goto start",
        "info display",
        "undisplay 1",
        "continue",
    )
    assert first["text"] == "1: total = 1"
    assert lines(second)[-2:] == ["1: total = 4", "2: /x i * 8 = 0x18"]
    assert "total" not in elsewhere["text"]
    assert lines(listed) == ["1: total = <not in scope>", "2: /x i * 8 = <not in scope>"]
    assert lines(after)[-1] == "2: /x i * 8 = 0x10" and "1: total" not in after["text"]


def test_dprintf_prints_in_both_directions_and_does_not_stop(debug, line):
    format_ = r'"i=%d, %04.1f %#x %s 100%%\n", i, total, -max(i, 1), out[0:2]'
    _, forwards, backwards, listed = debug(
        "styles",
        f"dprintf {line('call')} on core 1 if i < 3, {format_}",
        "continue",
        "reverse-continue",
        "info breakpoints",
    )
    wanted = ["i=0, 00.0 0xffffffff [", "i=1, 00.0 0xffffffff [", "i=2, 01.0 0xfffffffe ["]
    assert [text[:22] for text in lines(forwards)[:3]] == wanted
    assert lines(forwards)[0].endswith("] 100%") and forwards["stop"]["reason"] == "end"
    assert lines(backwards)[:3] == lines(forwards)[2::-1]
    assert "dprintf" in listed["text"] and "hit 6 times" in listed["text"]


def test_both_are_saved_with_a_session(debug, line):
    debug(
        "styles", "display rounds + 1", f'dprintf {line("second")}, "%d", out[3]', "save s.ascrec"
    )
    shown, ran, added = batch("s.ascrec", "display", "continue", "display $core").lines
    assert shown["text"] == "1: rounds + 1 = 5"
    assert lines(ran)[0].isdigit() and added["text"].startswith("2: ")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("display rouds", "rounds"),
        ("undisplay 3", "no display 3"),
        ("dprintf triangle", "FORMAT"),
        ('dprintf triangle, "%d %d", n', "takes 2"),
        ('dprintf triangle, "%n", n', "no conversion"),
        ('dprintf triangle, "%d", nn', "no variable `nn`"),
    ],
)
def test_mistakes_are_refused_at_once(debug, command, reason):
    (answer,) = debug("styles", command, may_fail=True)
    assert not answer["ok"] and reason in answer["text"]
