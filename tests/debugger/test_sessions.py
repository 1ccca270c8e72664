"""A saved session is a bug report: it opens where its author stopped, and plays what they did."""

from pathlib import Path

from tests.support import SAMPLES, batch

AUTHOR = [
    *("break add on core 1", "continue 2", "bookmark second 第二 [/b]", "watch z[0]", "disable 2"),
    *("dump x kept.npy", "continue", "print i", "save report.ascrec"),
]


def test_a_replay_opens_where_the_author_stopped():
    author = batch(SAMPLES / "mutex_pipeline.py", *AUTHOR).lines
    i, points, mark, again, _, stop = batch(
        "report.ascrec", "print i", "info breakpoints", "goto second", "p i", "p i", "continue"
    ).lines
    assert (i["value"], i["tick"]) == (2, author[-1]["tick"])
    assert "add on core 1" in points["text"] and "z[0]" in points["text"]
    assert "第二 [/b]" in mark["text"] and again["value"] == 1
    assert stop["tick"] == author[-1]["tick"]


def test_play_repeats_the_commands_but_writes_no_file(debug):
    author = debug("mutex_pipeline", *AUTHOR)
    Path("kept.npy").unlink()
    _, second, rest = batch("report.ascrec", "play", "play", "play all").lines
    assert second["tick"] == author[1]["tick"] and rest["tick"] == author[-1]["tick"]
    assert "i = 2" in rest["text"] and "skipped" in rest["text"]
    assert not Path("kept.npy").exists()


def test_a_branch_can_be_saved(debug):
    branch = "break issue DataCopy", "c 2", "delete", "stepi MTE2"
    debug("unordered", *branch, "save branch.ascrec")
    assert batch("branch.ascrec", "goto end", "print y[0]").lines[1]["value"] == 2
