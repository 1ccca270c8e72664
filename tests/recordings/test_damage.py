"""Cut, corrupted and crafted files: damage is named, and never misread."""

import random

import pytest

from tests.recordings import anatomy
from tests.recordings.anatomy import frozen
from tests.recordings.crafting import TOUR, crafted
from tests.support import PRELUDE, THOROUGH, ascdbg, assert_calm

CUTS, CORRUPTIONS, CRAFTED = (200, 2000, 2000) if THOROUGH else (25, 150, 60)
TARGETS = ["session", "scalar_atomics", "cpp_atomics", "dma_atomics", "deadlock", "cube"]


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A recording of several launches, one of them in several segments."""
    folder = tmp_path_factory.mktemp("long")
    host = """
for count in (8, 1000, 8):
    x, y = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    double[1](x, y, count)
    print("done", count)
"""
    (folder / "main.py").write_text(PRELUDE + host)
    assert ascdbg("record", folder / "main.py", "-o", folder / "whole.ascrec").status == 0
    return (folder / "whole.ascrec").read_bytes()


def test_a_cut_file_opens_up_to_its_last_complete_segment(replay, long_run):
    parts, state = anatomy.taken_apart(long_run), ("print y[0:8]", "info dcache", "print x[0:8]")
    edges = {chunk.end + near for chunk in parts for near in (-1, 0, 1)} if THOROUGH else set()
    spread = {len(long_run) * n // CUTS for n in range(CUTS)}
    lengths = sorted({0, 7, 16, len(long_run) - 1, *spread, *edges} & {*range(len(long_run))})
    summaries = [chunk for chunk in parts if chunk.kind == anatomy.SUMMARY]
    expected = {}
    for length in lengths:
        ticks = sum(chunk.value.get("ticks", 0) for chunk in summaries if chunk.end <= length)
        outcome = replay(long_run[:length], "goto end", f"goto {ticks}", *state)
        assert_calm(outcome)
        assert ("partial" if length else "empty") in outcome.text, length
        assert outcome.status == (0 if ticks else 2), length
        if ticks:
            if ticks not in expected:
                expected[ticks] = replay(long_run, f"goto {ticks}", *state).lines[1:]
            assert outcome.lines[0]["tick"] == ticks
            assert outcome.lines[2:] == expected[ticks], length
    assert len(expected) >= 3


def corrupted(data, chance):
    data, at = bytearray(data), chance.randrange(len(data))
    length, other = chance.choice([1, 2, 4, 16, 512]), chance.randrange(len(data))
    match chance.randrange(7):
        case 0 | 1:
            data[at] ^= 1 << chance.randrange(8)
        case 2:
            data[at : at + length] = chance.randbytes(length)
        case 3:
            data[at : at + length] = chance.choice([b"\0", b"\xff"]) * length
        case 4:
            data[at:at] = chance.randbytes(length)
        case 5:
            del data[at : at + length]
        case 6:
            data[at : at + length] = data[other : other + length]
    return bytes(data)


def test_a_corrupted_file_is_named_so_or_reads_the_same(replay):
    commands, named = ("goto end", "info tensors", "info findings", "goto 20", "info pipes"), 0
    intact = {name: replay(frozen(name), *commands) for name in TARGETS}
    for seed in range(CORRUPTIONS):
        chance = random.Random(seed)
        name = chance.choice(TARGETS)
        outcome = replay(corrupted(frozen(name), chance), *commands)
        assert_calm(outcome)
        if outcome.status == 2 and not outcome.lines:
            assert "damaged" in outcome.err or "partial" in outcome.err, seed
            named += 1
        else:
            # Bytes missing from the last chunks cannot be told from a cut.
            assert outcome == intact[name] or "partial" in outcome.err, seed
    assert named > 0.9 * CORRUPTIONS


def test_damage_in_the_far_part_of_a_large_file_is_named_when_it_is_read(replay, monkeypatch):
    monkeypatch.setattr("emulator.history.recording.CHECKED_AT_ONCE", 0)
    data = bytearray(frozen("vector"))
    for chunk in anatomy.taken_apart(data):
        if chunk.kind == anatomy.PAGES:
            data[chunk.end - 10] ^= 1
    outcome = replay(data, "print x[0]")
    assert outcome.status == 2 and "damaged at byte" in outcome.err


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda data: data.replace(b"\r\n", b"\n"), "send it as binary"),
        (lambda data: data.replace(b"\n", b"\r\n"), "send it as binary"),
        (lambda data: data + b"\n", "something follows its end"),
        (lambda data: data + data, "damaged at byte"),
        (lambda data: b"import asc\n", "not an ascdbg recording"),
    ],
)
def test_mishaps_in_sending(replay, change, words):
    outcome = replay(change(frozen("session")))
    assert outcome.status == 2 and words in outcome.err


def test_a_crafted_file_with_valid_checksums_does_no_harm(replay):
    refused = 0
    for seed in range(CRAFTED):
        chance = random.Random(seed)
        outcome = replay(crafted(frozen(chance.choice(TARGETS)), chance), *TOUR)
        assert_calm(outcome, seed)
        refused += not outcome.lines
    assert 0 < refused < CRAFTED
