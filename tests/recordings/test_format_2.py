"""Frozen recordings with steps inside their instructions: what they hold, and wrong ones."""

import random

import numpy as np
import pytest

import ascdbg
from ascdbg.views import VIEWS
from emulator.machine.lines import ROW
from tests.debugger.functions import squares, sums
from tests.recordings import anatomy
from tests.recordings.anatomy import EVENT_LIST, EVENTS, FROZEN_2, LOG, LOGS, SESSION
from tests.recordings.crafting import NUMBERS, crafted
from tests.support import THOROUGH, assert_calm

CRAFTED = 300 if THOROUGH else 20
INSIDE = [
    *("catch off", "break StoreAlign", "break atomic", "break 29 if i == 1", "continue"),
    *("backtrace", "stepi", *(f"info {topic}" for topic in VIEWS), "why y[1]", "why out[1]"),
    *("watch left", "watch i", "step 9", "reverse-continue", "reverse-next 3", "finish", "next"),
    *("continue 5", "info locals", "goto end", "why sums[3]", "why bins[1]", "reverse-step 9"),
]


def frozen(name):
    return (FROZEN_2 / f"{name}.ascrec").read_bytes()


def opened(name):
    return ascdbg.open_recording(FROZEN_2 / f"{name}.ascrec")


def values(outcome):
    assert outcome.status == 0, outcome.err
    return [answer["value"] for answer in outcome.lines if "value" in answer]


def test_register_functions(replay):
    with opened("registers") as run:
        assert not run.is_partial
        np.testing.assert_array_equal(run.evaluate("output.view(float32)"), [*sums(0), *sums(1)])
    commands = "break square on core 1 if i == 2", "continue", "p value[0:40]", "finish", "p left"
    seen = values(replay(frozen("registers"), *commands, "next", "print y[0:168]"))
    assert seen == [(np.arange(128, 168) * 1.5).tolist(), 0, squares(1).tolist()]


def test_rows_that_a_register_function_normalised():
    with opened("registers_norm") as run:
        x, y = (run.evaluate(name).reshape(4, 104) for name in "xy")
    assert x.any()
    np.testing.assert_allclose(y, x / np.linalg.norm(x, axis=1, keepdims=True), rtol=1e-6)


def test_a_register_function_that_was_cut_off(replay):
    commands = "continue", "break Add if row == 1000", "reverse-continue", "print sum"
    assert values(replay(frozen("registers_cut_off"), *commands)) == [sums(0).tolist()]


def test_a_session_inside_a_function(replay):
    look = "print i", "print y[130]"
    seen = values(replay(frozen("session"), *look, "goto stored", *look, "print out[2]"))
    assert seen == [2, squares(0)[130], 1, 0, squares(0)[66]]


def test_threads(replay):
    numbers = np.arange(512) ** 2
    with opened("threads") as run:
        np.testing.assert_array_equal(run.evaluate("bins"), np.bincount(numbers % 8, minlength=8))
        answers = numbers[:4] + 50 * numbers[:8].sum()
        np.testing.assert_array_equal(run.evaluate("answers"), np.tile(answers, 2))
    commands = "break atomic on core 1 if i == 203", "continue", "print bin", "print threadIdx.x"
    assert values(replay(frozen("threads"), *commands)) == [203**2 % 8, 203 % 64]


def test_a_branch_repeats_a_slice_only_if_it_reads_the_same(replay):
    early = "tbreak 40", "continue", "stepi V"
    same = replay(frozen("threads"), *early, "goto end", "print answers[1]")
    assert values(same) == [7001] and "on a branch" in same.text
    assert "reads other values" in replay(frozen("threads"), *early, "stepi V", "continue").text


def test_a_scalar_loop(replay):
    with opened("scalars") as run:
        np.testing.assert_array_equal(run.evaluate("y"), np.arange(64).cumsum())
    commands = "tbreak 22", "continue", "watch local[9]", "continue", "print i", "print local[8:11]"
    assert values(replay(frozen("scalars"), *commands)) == [9, [36, 45, 10]]


def logs_of_lines(chunks):
    """Each list that holds the rows of one, or their chunk's offset, as its first item."""
    bodies = (chunk.value for chunk in chunks if chunk.kind == EVENTS)
    events = (event for body in bodies for event in body[EVENT_LIST] if isinstance(event, list))
    return [event[LOGS][1] for event in events if event[LOGS:] and event[LOGS] and event[LOGS][1]]


def with_wrong_rows(data, chance):
    chunks = anatomy.taken_apart(data)
    logs = {chunk.offset: chunk.value for chunk in chunks if chunk.kind == LOG}
    for lines in logs_of_lines(chunks):
        rows = np.frombuffer(logs.get(lines[0], lines[0]), ROW).copy()
        for _ in range(chance.choice([0, 1, 5])):
            column = rows[chance.choice(ROW.names)]
            wrong = chance.choice(
                [chance.choice(NUMBERS), chance.randrange(16), int(chance.choice(column))]
            )
            column[chance.randrange(len(rows))] = wrong % (1 << 8 * column.itemsize)
        lines[0] = rows.tobytes()
    return anatomy.put_together(chunks)


@pytest.mark.parametrize("craft", [crafted, with_wrong_rows])
def test_a_crafted_file_does_no_harm(replay, craft):
    refused = 0
    for seed in range(CRAFTED):
        chance = random.Random(seed)
        data = craft(frozen(chance.choice(["registers", "session", "threads"])), chance)
        outcome = replay(data, *INSIDE)
        assert_calm(outcome, seed)
        refused += "damaged" in outcome.err
    assert 0 < refused < CRAFTED


@pytest.mark.parametrize(
    ("rows", "words"),
    [(b"\0" * 15, "contradicts itself"), (1 << 40, "fails its checksum"), (bytes(16), "no source")],
)
def test_wrong_lines_are_named_and_spare_the_rest(replay, rows, words):
    chunks = anatomy.taken_apart(frozen("registers"))
    for lines in logs_of_lines(chunks):
        lines[0], lines[1] = rows, [site for site in lines[1] if site]
    commands = "break square", "continue", "delete", "goto end", "print sums[3]"
    outcome = replay(anatomy.put_together(chunks), *commands)
    assert words in outcome.err and outcome.lines[-1]["value"] == sums(0)[3]


def test_a_damaged_log_is_named_with_its_offset(replay):
    data = bytearray(frozen("registers_cut_off"))
    chunk = next(each for each in anatomy.taken_apart(data) if each.kind == LOG)
    data[chunk.end - 10] ^= 1
    outcome = replay(data)
    assert outcome.status == 2 and f"damaged at byte {chunk.offset:,}" in outcome.err


@pytest.mark.parametrize("moment", [-5, 1 << 23, 1 << 40])
def test_a_session_outside_its_function_is_refused(replay, moment):
    chunks = anatomy.taken_apart(frozen("session"))
    anatomy.first(chunks, SESSION)["moment"] = moment
    outcome = replay(anatomy.put_together(chunks), "backtrace")
    assert outcome.status == 2 and "outside its instruction" in outcome.err
