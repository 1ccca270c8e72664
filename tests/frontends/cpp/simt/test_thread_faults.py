"""Each faulty SIMT kernel gives one finding that names threads. Its twin is silent and right."""

from typing import NamedTuple

import pytest


class Case(NamedTuple):
    code: str
    sites: list[tuple[str, int | None]]
    """The comment on each line, and the thread there."""
    right: list[int] | None = None
    """What the twin prints."""
    severity: str = "error"


def reversed_tiles(tiles):
    return [64 * tile + 63 - n for tile in range(tiles) for n in range(64)]


LAUNCHES = {
    "tree": Case(
        "race", [("tree", 1), ("tree", 0)], [sum(range(n, n + 256)) for n in range(0, 1024, 256)]
    ),
    "reverse": Case("race", [("reverse_load", 32), ("reverse_store", 31)], reversed_tiles(1)),
    "count": Case("race", [("count", 4), ("count", 0)], [1000] * 4),
    "blocks": Case("race", [("blocks", 0), ("blocks", 0)], [*range(32)]),
    "equal": Case("race", [("equal", 1), ("equal", 0)], [7], "warning"),
    "bytes": Case("race", [("bytes_load", 63), ("bytes_store", 0)], [0x01010101]),
    "last_block": Case(
        "race", [("last_block_load", 0), ("last_block_store", 0)], [sum(range(2800))]
    ),
    "first_reader": Case("race", [("first_reader_store", 0), ("first_reader_load", 0)], [7] * 6),
    "first_warp": Case("race", [("first_warp_store", 63), ("first_warp_load", 0)], [7] * 64),
    "block_fence": Case("race", [("block_fence_load", 0), ("block_fence_store", 31)], [5]),
    "lock": Case("race", [("lock", 1), ("lock", 0)], [3 * sum(range(64))]),
    "swap_loop": Case("race", [("swap_loop_load", 1), ("swap_loop", 0)], [256]),
    "long_run": Case("race", [("long_run_load", 63), ("long_run_store", 0)], [2200]),
    "volatile_tree": Case("race", [("volatile_tree", 32), ("volatile_tree", 0)], [sum(range(256))]),
    "volatile_count": Case("race", [("volatile_count", 1), ("volatile_count", 31)], [32]),
    "volatile_max": Case("race", [("volatile_max", 0), ("volatile_max", 0)], [64]),
    "volatile_blocks": Case("race", [("volatile_blocks", 0), ("volatile_blocks", 0)], [*range(32)]),
    "volatile_clear": Case("race", [("volatile_add", 40), ("volatile_clear", 0)], [101]),
    "turns": Case("race", [("turns", 32), ("turns", 0)], [4]),
    "leader": Case("race", [("leader_load", 0), ("leader_store", 0)], [7] * 32),
    "refreshed": Case("race", [("refreshed_load", 0), ("refreshed_store", 0)], [10]),
    "reread": Case("dcache-stale", [("reread", 0), ("reread_store", 0), ("reread", 0)], [3] * 64),
    "own_warp": Case("deadlock", [("own_warp", 0)], [4]),
    "past_end": Case("out-of-bounds", [("past_end", 16)]),
    "before_start": Case("out-of-bounds", [("before_start", 0)]),
    "past_shared": Case("out-of-bounds", [("past_shared", 10)]),
    "null": Case("out-of-bounds", [("null", 5)]),
    "local_array": Case("out-of-bounds", [("local_array", 5), ("own", None)], [1] * 32),
    "vectors": Case("misaligned", [("vectors", 0)], [*range(4, 132)]),
    "unset": Case("uninit-read", [("unset", 0)], reversed_tiles(1)),
    "unset_total": Case("uninit-read", [("unset_total", 0)], [128]),
    "unset_sum": Case("uninit-read", [("unset_sum", 5), ("sum", None)], [32 * 6]),
    "unset_lane": Case("uninit-read", [("unset_lane", 0), ("value", None)], [9] * 32),
    "wide_index": Case("int-overflow", [("wide_index", 0)], [1] * 32, "warning"),
    "unwritten": Case("unwritten-output", [("", None), ("", None)], [*range(64)], "warning"),
    "shuffle": Case("uninit-read", [("shuffle", 12)], [*range(4, 32), *range(28, 32)]),
    "early_return": Case("divergent-barrier", [("early_return", 0)]),
    "two_barriers": Case("divergent-barrier", [("one_barrier", 0), ("other_barrier", 32)]),
    "spin": Case("deadlock", [("spin", 0)], [3, 3]),
    "plain_spin": Case("deadlock", [("plain_spin", 0)]),
    "warp_spin": Case("deadlock", [("warp_spin", 0)], [9] * 32),
    "stuck": Case("deadlock", [("stuck", 9)]),
    "counted_spin": Case("tick-limit", [("counted_spin", 0)]),
    "endless": Case("tick-limit", [("endless", 9)]),
    "divide": Case("thread-crash", [("divide", 5)]),
    "assertion": Case("thread-crash", [("assertion", 5)]),
    "recursion": Case("thread-crash", [("recursion", 5)], [3] * 32),
    "bounded": Case("bad-argument", [("bounded", None)]),
    "unbounded": Case("bad-argument", [("unbounded", None)]),
}
CALLS = {
    "after_copy": Case("race", [("load", 63), ("copy_in", None)], reversed_tiles(6)),
    "before_copy": Case("race", [("copy_out", None), ("store", 0)], reversed_tiles(6)),
    "scalar_reads": Case("race", [("scalar_reads", None), ("store", 7)], [56]),
    "scalar_writes": Case("race", [("load", 63), ("scalar_writes", None)], [*range(126, -1, -2)]),
    "two_phases": Case("race", [("store", 0), ("load", 63)], [*range(64, 128), *range(64)]),
    "other_core": Case("race", [("other_core", None), ("store", 56)], reversed_tiles(1) + [1] * 56),
    "to_pipe": Case("race", [("to_pipe", None), ("produce", 0)], [5] * 128),
    "first_core": Case("race", [("first_core", None), ("look_up", 0)], [7] * 4),
    "from_pipe": Case("race", [("consume", 0), ("from_pipe", None)], [6] * 64),
    "streams": Case("race", [("", None), ("store", 0), ("", None), ("store", 32)]),
    "erased": Case("dcache-lost-write", [("erased", None), ("store", 0)], [*range(7, -1, -1)]),
    "erased_later": Case("dcache-lost-write", [("erased_later", None), ("store", 0)]),
    "stale": Case("dcache-stale", [("stale", None), ("store", 0), ("", None)], [7]),
    "unflushed": Case("dcache-stale", [("load", 4), ("unflushed", None)], [0, 0, 0, 0, 5, 0, 0, 0]),
    "past_tensor": Case("out-of-bounds", [("load", 0)], reversed_tiles(3)),
    "scalar_pointer": Case("out-of-bounds", [("load", 0)], [*range(7, -1, -1)]),
    "dialogue": Case("deadlock", [("answer", 0)], [42]),
    "plain_call": Case("bad-argument", [("load", None)]),
}
each_case = pytest.mark.parametrize(
    ("program", "kernel", "case"),
    [
        pytest.param(program, kernel, case, id=kernel)
        for program, cases in (("launches", LAUNCHES), ("calls", CALLS))
        for kernel, case in cases.items()
    ],
)


@each_case
def test_a_fault_gives_one_finding(simt, marks, program, kernel, case):
    findings = simt(program, kernel, faulty=True).result.findings
    found = [(each.code, marks(each), each.severity) for each in findings]
    assert found == [(case.code, case.sites, case.severity)]


@each_case
def test_the_twin_is_silent_and_right_in_another_order_too(simt, program, kernel, case):
    outcome = simt(program, kernel, seed=1 if case.code in ("race", "deadlock") else None)
    assert (outcome.result.findings, outcome.result.program_exit) == ([], 0)
    if case.right:
        assert outcome.numbers == case.right


def test_a_load_that_is_early_for_another_block_is_first_of_all_a_race(simt, marks):
    findings = simt("launches", "next_block", faulty=True).faults
    (cause,) = [each for each in findings if not each.knock_on]
    assert (cause.code, marks(cause)) == ("race", [("next_block_store", 0), ("next_block_load", 0)])
    assert simt("launches", "next_block").codes == []


@pytest.mark.parametrize(
    ("kernel", "limit", "right"),
    [
        ("first_reader", "witnesses.MOST_ON_ROSTERS", [7] * 6),
        ("warp_sums", "older_pairs.MOST_EXTRA_PAIRS", [32] * 64),
    ],
)
def test_pairs_that_were_not_compared_are_told_of(simt, monkeypatch, kernel, limit, right):
    outcome = simt("launches", kernel)
    assert (outcome.result.findings, outcome.numbers) == ([], right)
    monkeypatch.setattr(f"emulator.checks.threads.{limit}", 16)
    assert [each.code for each in simt("launches", kernel).result.findings] == ["assumption"]


def test_a_pipe_is_told_of_the_users_that_it_did_not_meet(simt, monkeypatch):
    monkeypatch.setattr("emulator.checks.threads.witnesses.MOST_ON_ROSTERS", 16)
    findings = simt("calls", "first_core", faulty=True).result.findings
    assert [each.code for each in findings] == ["assumption"]
    assert simt("calls", "first_core").result.findings == []


def test_threads_cannot_use_a_freed_tensor(simt, marks):
    findings = simt("calls", "refill", faulty=True).faults
    (cause,) = [each for each in findings if not each.knock_on]
    assert (cause.code, marks(cause)) == ("queue-misuse", [("load", 0), ("early_free", None)])
    assert {each.code for each in findings} == {"queue-misuse", "race"}
    twin = simt("calls", "refill")
    assert (twin.codes, twin.numbers) == ([], reversed_tiles(3))


def test_loops_that_only_look_like_spins_end(simt):
    outcome = simt("launches", "patient")
    assert (outcome.codes, outcome.numbers) == ([], [7])


@pytest.mark.parametrize("seed", [None, 1])
def test_lanes_join_again_for_volatile_accesses(simt, seed):
    outcome = simt("launches", "rejoin", seed=seed)
    assert (outcome.codes, outcome.numbers) == ([], [sum(range(n + 1)) + 1032 for n in range(32)])


def test_a_missing_flag_belongs_after_the_call(simt):
    (finding,) = simt("calls", "before_copy", faulty=True).faults
    assert f"V_MTE3 after line {finding.sites[1].stack[0].line}," in finding.help


def test_a_divergent_barrier_lists_the_groups(simt):
    (finding,) = simt("launches", "early_return", faulty=True).faults
    assert finding.sites[0].label == "threads 0 to 49 wait here"
    assert "threads 50 to 63 have returned" in finding.notes


def test_a_crash_fails_the_program(simt):
    result = simt("launches", "divide", faulty=True).result
    assert result.program_exit == 136
    assert "thread 5 of block 0: integer division by zero" in result.message


def test_a_block_needs_a_thread(simt):
    assert simt("launches", "no_threads").codes == ["bad-argument"]
