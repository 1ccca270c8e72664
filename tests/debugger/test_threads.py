"""The focus on one SIMT thread."""

import re

import numpy as np
import pytest

import ascdbg as package
from tests.debugger.inner import answers_to, recorder, values
from tests.debugger.threads import INPUT, LINE, PROGRAM, mirrored
from tests.support import ascdbg, batch

NAMES = {number: name for name, number in LINE.items()}
BEFORE = ["shared", "own", "load", "call twice"]
AFTER = ["share", "barrier", "other", "store", "atomic", "mirror returns"]
RACE, DIVERGENT, CRASH, STUCK = "0123"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return recorder(PROGRAM, tmp_path_factory)


@pytest.fixture
def run(recording):
    def run(*commands, kernel="mirror", options=(), fails=False):
        return answers_to(recording(kernel, *options), commands, 2 * fails)

    return run


def to(name, condition=""):
    return [f"tbreak {LINE[name]} {condition}", "continue"]


def places(answers):
    return [NAMES.get(each["stop"]["line"]) for each in answers if "stop" in each]


def threads(answers):
    return [each["stop"].get("thread") for each in answers if "stop" in each]


def listed(answer):
    """The rows of `info threads`, without their asides."""
    rows = (" ".join(row.split()) for row in answer["text"].splitlines()[1:])
    return [row.partition(" in ")[0] for row in rows]


@pytest.mark.parametrize("options", [(), ("--seed", "3")])
def test_steps_follow_one_thread_across_a_barrier_both_ways(run, options):
    path = [*BEFORE, "double", "twice returns", *AFTER]
    answers = run("thread 37", *["step"] * len(path), *["rs"] * (len(path) - 1), options=options)
    assert places(answers) == path + path[-2::-1]
    assert set(threads(answers)) == {37}


def test_next_and_finish_pass_over_calls_and_over_other_threads_breakpoints(run):
    path = [*BEFORE, *AFTER]
    others = f"break {LINE['double']} if $thread != 37"
    answers = run(others, "thread 37", *["next"] * len(path), *["rn"] * (len(path) - 1))
    assert places(answers) == path + path[-2::-1]
    answers = run(*to("double", "thread 37"), "finish", "rs", "rf", "finish", "rs", "rf", "step")
    assert places(answers)[1:4] == ["share", "twice returns", "call twice"]
    assert "thread 37 (5, 2, 0) of block 0 has ended" in answers[5]["text"]
    assert "has not begun" in answers[7]["text"]
    assert (places(answers)[-1], set(threads(answers))) == ("shared", {37})


def test_a_launch_opens_before_its_first_line(run):
    answers = run("info threads", "print in[2]", *to("shared"), "break launch", "rc", "bt")
    assert listed(answers[0]) == ["> 0 · not begun", "1-63 · not begun 63 threads"]
    assert values(answers) == [INPUT[2]]
    assert (places(answers), threads(answers)) == (["shared", "mirror"], [0, 0])
    assert answers[-2]["stop"]["reason"] == "breakpoint"
    assert answers[-1]["text"] == f"> #0  mirror at threads.asc:{LINE['mirror']}"


@pytest.mark.parametrize(
    "condition",
    [
        "threadIdx.x == 5 && threadIdx.y == 2 && blockIdx.x == 1",
        "blockIdx.x * 64 + threadIdx.y * blockDim.x + threadIdx.x == 101",
        "own == 37 && blockIdx.x == gridDim.x - 1",
        "!(own != 37 && threadIdx.x == 99 && 1) && $thread == 37 && $block",
        "threadIdx.x == 99 && own < 0 || value == 608",
        "threadIdx.x - 5 < 1 && (own - 64) / 2 == -13 && shared[own] > 400",
    ],
)
def test_a_condition_chooses_the_thread(run, condition):
    names = "$thread", "threadIdx.y", "blockIdx.x", "blockDim.x", "value", "shared"
    answers = run(f"break {LINE['other']} if {condition}", "c", *(f"p {n}" for n in names), "c")
    assert values(answers) == [37, 2, 1, 16, 2 * INPUT[101], mirrored(1)[::-1].tolist()]
    assert answers[-1]["stop"]["reason"] == "end"


def test_other_threads_show_their_own_state_while_time_stands_still(run):
    answers = run(
        *to("double", "thread 40"),
        *("info threads", "thread 3", "print value", "bt", "thread 8,2", "bt", "print value"),
        *("print shared[39]", "info threads 39-41", "thread 50", "print own"),
        fails=True,
    )
    barrier = f"■ waiting at a barrier, line {LINE['barrier']}"
    running = f"> 40 ▶ running, line {LINE['double']}"
    assert listed(answers[2]) == [
        f"0-39 {barrier} 40 threads,",
        running,
        "41-63 · not begun 23 threads",
    ]
    assert values(answers) == [2 * INPUT[3], INPUT[40], 2 * INPUT[39]]
    assert [answers[n]["text"].count("#") for n in (5, 7)] == [1, 2]
    assert listed(answers[10]) == [f"39 {barrier}", running, "41 · not begun"]
    assert "thread 50 has not begun" in answers[-1]["text"]


def test_a_thread_that_has_ended_shows_its_last_values(run):
    answers = run(*to("store", "thread 9"), "thread 2", "print other", "rn", "rn", "print $thread")
    assert "has ended" in answers[2]["text"]
    assert values(answers) == [mirrored(0)[2], 2]
    assert places(answers)[1:] == ["mirror returns", "atomic"]


def test_atomics_and_watchpoints_stop_in_their_thread(run):
    answers = run("break atomic", "c", "c", "p zeros[1]", "p zeros[3]", "rc", "delete")
    assert (threads(answers), set(places(answers))) == ([1, 3, 1], {"atomic"})
    assert values(answers) == [mirrored(0)[1], 0]
    answers = run("watch out[100]", "c", "print own", "goto end", "rc")
    assert (threads(answers), values(answers)) == ([36, None, 36], [36])
    assert f"new = {mirrored(1)[36]}" in answers[1]["text"]
    assert "thread 36 (4, 2, 0) of block 1" in answers[1]["text"]


def test_each_thread_stops_as_it_comes_to_a_shuffle_or_a_barrier(run):
    answers = run("break asc_shfl_xor thread 3", "c", "c", "p sum", "p reach", kernel="ratios")
    assert (places(answers), values(answers)) == (["shuffle"] * 2, [-INPUT[[3, 19]].sum(), 8])
    answers = run("break asc_syncthreads if threadIdx.x == 1", "c", "c", "c", kernel="relay")
    assert (places(answers)[:2], threads(answers)) == (["gather"] * 2, [1, 1, None])


def test_break_nan_stops_at_the_store_that_first_has_one(run):
    answers = run("break nan", "c", "c", kernel="ratios")
    assert (places(answers)[0], threads(answers)) == ("ratio", [list(INPUT).index(16), None])
    assert "out[5] = -inf" in answers[1]["text"]


def test_an_access_shows_the_variables_that_its_own_line_has_changed(run):
    assert values(run("watch out[40]", "c", "print sum", kernel="ratios")) == [40]


def test_another_core_of_a_launch_of_threads_steps_into_its_own_block(run):
    answers = run("info cores", "core 1", "step", "print blockIdx.x", "info cores")
    assert (answers[2]["stop"]["core"], places(answers), values(answers)) == (1, ["shared"], [1])
    assert re.search(r"core 0 .* in its threads.*\n.*core 1 .* not begun", answers[0]["text"])
    assert re.search(r"core 0 .* finished.*\n.*core 1 .* in its threads", answers[-1]["text"])


def test_a_watched_variable_is_that_of_one_thread(run):
    answers = run(*to("call twice", "thread 7"), "watch value", "c", "c")
    assert f"old = {INPUT[7]}\nnew = {2 * INPUT[7]}" in answers[3]["text"]
    assert threads(answers) == [7, 7, None]


def test_why_names_each_storing_thread_and_follows_its_loads(run):
    (_, answer) = run("goto end", "why out[100]")
    sites = [(NAMES[site["line"]], site["thread"]) for site in answer["sites"]]
    assert sites == [("store", 36), ("share", 27)]
    assert f"shared[27] = {2 * INPUT[91]}, after loading in[91] = {INPUT[91]}" in answer["text"]
    assert "the host's input" in answer["text"]
    assert "not followed" in run(*to("store"), "why other")[-1]["text"]
    assert "race: `out` is written" in run("goto end", "why out[7]", kernel=RACE)[-1]["text"]


def test_steps_go_through_a_function_that_a_kernel_calls(run):
    inner = ["index", "scaled", "scale returns"]
    answers = run(
        *(*to("call"), "step", "thread 40", *["step"] * 4, *["rs"] * 4, "next"), kernel="caller"
    )
    assert places(answers) == [
        "call",
        "index",
        *inner,
        "after call",
        *inner[::-1],
        "call",
        "after call",
    ]
    assert threads(answers) == [None, 0, 40, 40, 40, None, 40, 40, 40, None, None]
    answers = run(
        *(*to("scaled", "if threadIdx.x == 40"), "p i", "p by.offset", "p to[39]", "next"),
        *("p to[40]", "up", "p i"),
        kernel="caller",
    )
    assert values(answers) == [40, 7, 10 * INPUT[39] + 7, 10 * INPUT[40] + 7, 1000]


def test_a_pointer_to_bytes_has_the_type_that_threads_take_it_as(run):
    answer = run("goto end", "print out[2:4]", kernel="caller")[-1]
    assert answer["value"] == (10 * INPUT[2:4] + 7).tolist()
    assert "(int32[2])" in answer["text"]


def test_stepping_one_thread_out_loses_no_breakpoint_of_a_later_one(run):
    answers = run(
        *(f"break {LINE['index']} if threadIdx.x % 40 == 0", "c", "next 3", "c", "c"),
        kernel="caller",
    )
    assert (places(answers)[1], threads(answers)) == ("after call", [0, None, 40, None])
    assert answers[-1]["stop"]["reason"] == "end"


def test_a_thread_is_followed_from_slice_to_slice(run):
    answers = run(
        *("thread 5", f"until {LINE['gather']}", "next", "print mine", "thread 30", "print mine"),
        *("rn", "rn", "print mine", "thread 0", "next", "info threads"),
        kernel="relay",
    )
    assert places(answers) == ["gather", "relayed", "gather", "spin", "gather"]
    ticks = [each["tick"] for each in answers if "stop" in each]
    assert ticks[0] == ticks[2] < ticks[1] == ticks[4]
    assert values(answers) == INPUT[[5, 30, 30]].tolist()
    assert listed(answers[-1])[1].startswith(f"1-39 ■ waiting at a barrier, line {LINE['gather']}")


@pytest.mark.parametrize(
    ("kernel", "place", "thread", "row"),
    [
        (RACE, "race", 41, "> 41 ▶ running"),
        (DIVERGENT, "divergent", 0, "48-63 ✓ ended"),
        (CRASH, "crash", 37, "> 37 ✗ crashed"),
        (STUCK, "stuck", 9, "> 9 ↻ spinning"),
    ],
)
def test_a_finding_focuses_its_thread(run, kernel, place, thread, row):
    answers = run("c", "p own", "c", "c", "goto finding 1", "info threads", kernel=kernel)
    assert (places(answers)[::3], threads(answers)[::3]) == ([place] * 2, [thread] * 2)
    assert answers[3]["stop"]["reason"] == "end"
    assert values(answers) == [thread]
    assert any(each.startswith(row) for each in listed(answers[-1]))


def test_each_side_of_a_race_has_its_thread(run):
    assert threads(run("goto finding 1 2", kernel=RACE)) == [7]


def test_bookmarks_and_saved_sessions_keep_the_thread(run, tmp_path):
    saved = tmp_path / "saved.ascrec"
    answers = run(
        *(*to("other", "thread 9"), "thread 20", "bookmark here", "goto end", "goto here"),
        *("thread 21", f"break {LINE['store']} thread 30", f"save {saved}"),
    )
    assert threads(answers) == [9, None, 20]
    answers = batch(saved, "print own", "continue", "goto here", "print own").lines
    assert (values(answers), threads(answers)) == ([21, 20], [30, 20])


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (["thread 99999"], "this block has threads 0 to 63"),
        (["thread 16,0"], "as 16 × 4 × 1"),
        (["thread -1"], "is no thread"),
        (["thread two"], "is no thread"),
        (["info threads 9-2"], "names no threads"),
        (["break 17 thread 2048"], "is no thread"),
        (["break 17 if threadIdx.w"], "`w`"),
        (["goto end", "thread 1"], "not in a SIMT function"),
        (["goto end", "print $thread"], "only a SIMT thread has it"),
        (["core 1", "print threadIdx.x"], "only a SIMT thread has it"),
    ],
)
def test_bad_input_gets_a_clear_message(run, commands, message):
    assert message in run(*commands, fails=True)[-1]["text"]


def test_a_live_run_stops_as_its_recording_does(run):
    script = ["thread 7", f"until {LINE['relayed']}", "print mine", "rn", "rn"]
    words = [word for command in script for word in ("-ex", command)]
    answers = ascdbg(PROGRAM, "--batch", "--json", "-", *words, "--", "relay").lines
    assert answers == run(*script, kernel="relay")
    assert (places(answers), values(answers)) == (["relayed", "gather", "spin"], [INPUT[7]])


def test_the_python_api_has_threads(recording):
    with package.open_recording(recording("mirror")) as replay:
        replay.command(f"break {LINE['store']} thread 9")
        replay.command("continue")
        tick = int(replay.command("print $tick").split()[-1])
        assert [(group.threads, group.state, group.line) for group in replay.threads()] == [
            (tuple(range(9)), "ended", None),
            ((9,), "running", LINE["store"]),
            (tuple(range(10, 64)), "ready", LINE["barrier"]),
        ]
        assert replay.evaluate("value", tick=tick, step=128, thread=12) == 2 * INPUT[12]
        with pytest.raises(ValueError, match="not in a SIMT function"):
            replay.evaluate("1", thread=0)
        assert replay.threads() == []


def test_a_long_launch_keeps_the_lines_of_first_warps_and_of_named_threads(run):
    total = INPUT + np.arange(100).sum()
    answers = run(
        *(*to("sum", "if blockIdx.x == 7 && threadIdx.x == 31 && round == 9"), "print sum"),
        *(*to("total", "if blockIdx.x == 7 && threadIdx.x == 900"), "print sum"),
        *(*to("total", "if blockIdx.x == 7 && threadIdx.x == 901"), "info threads", "rs", "s"),
        *("p out[7 * 2048 + 900]", f"break {LINE['sum']} thread 902", "c", "rc"),
        *("thread 901", "delete", "goto start", *to("total", "thread 901"), "print sum"),
        *to("total", "if own == 6 * 2048 + 50"),
        kernel="lengthy",
        options=("--keep-threads", "900,1000-1001"),
    )
    (*answers, _, missed) = answers
    assert missed["stop"]["reason"] == "end" and "may have been passed unseen" in missed["text"]
    assert values(answers) == [INPUT[31] + np.arange(9).sum(), total[900], total[900], total[901]]
    assert places(answers)[:5] == ["sum", "total", "total", "begin sum", "total"]
    assert ["not kept" in answers[n]["text"] for n in (1, 4, 7)] == [False, False, True]
    assert "`--keep-threads 901` keeps them" in answers[7]["text"]
    assert listed(answers[8])[0].startswith("0-900 ✓ ended")
    assert "may have been passed unseen" in answers[13]["text"]


@pytest.mark.parametrize("given", ["2048", "9-2", "one", ""])
def test_threads_to_keep_must_exist(given):
    outcome = ascdbg("record", "--keep-threads", given, PROGRAM)
    assert outcome.status == 2
    assert "is no thread" in outcome.err
    with pytest.raises(ValueError, match="numbers from 0 to 2047"):
        package.check(PROGRAM, keep_threads=[2048 if given == "2048" else given])
