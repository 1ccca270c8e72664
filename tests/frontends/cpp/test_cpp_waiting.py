"""Which reads of a C++ kernel poll, and what dumps and prints hold in order."""

import re
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("programs") / "waiting.asc"


def cases(kernel):
    titles = re.findall(rf"// {kernel}: (.*)", PROGRAM.read_text())
    return pytest.mark.parametrize("number", range(len(titles)), ids=titles)


@pytest.fixture
def twins(check):
    """The faulty twin's outcome and the fixed one's, which must be silent."""

    def run(kernel, number):
        faulty, fixed = (check(PROGRAM, kernel, str(number), f, arch="dav-3510") for f in "01")
        assert [finding.message for finding in fixed.faults] == []
        assert faulty.codes == ["race"]
        return faulty, fixed

    return run


@cases("spin")
def test_a_spin_orders_only_what_was_written_before_its_flag(twins, number):
    twins("spin", number)


@cases("search")
def test_a_loop_that_gets_somewhere_does_not_poll(twins, number):
    twins("search", number)


@cases("lock")
def test_a_spin_lock_guards_only_until_it_is_released(twins, number):
    twins("lock", number)


@cases("show")
def test_a_race_that_a_print_holds_in_order_is_reported(twins, number):
    faulty, fixed = twins("show", number)
    assert "only the debugging" in faulty.faults[0].notes[1]
    assert "1, 2" in faulty.output and "1, 2" in fixed.output
