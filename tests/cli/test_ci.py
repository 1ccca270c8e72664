"""`--sarif` and `--baseline`."""

import json
from pathlib import Path

import pytest

from tests.support import SAMPLES, ascdbg, assert_calm

OVERRUN = """
@asc.jit
def fill(y):
    y[8] = 1

fill[1](y)
"""
ANOTHER = OVERRUN.replace("fill", "fill_again")


@pytest.fixture
def baseline(check):
    outcome, _ = check(OVERRUN)
    assert outcome.status == 1
    return Path("result.json").rename("baseline.json")


def test_a_known_finding_is_counted_and_fails_nothing_wherever_it_moves(check, baseline):
    moved = "\n\n# 说明\n" + OVERRUN.replace("y[8] = 1", "if True:\n        y[8]  =  1  # to do")
    outcome, report = check(moved, "--baseline", baseline, "--strict")
    assert outcome.status == 0
    assert "no new findings" in outcome.err and "1 in the baseline" in outcome.err
    assert [(f["code"], f["in_baseline"]) for f in report["findings"]] == [("out-of-bounds", True)]


def test_a_copy_of_the_faulty_line_is_new(check, baseline):
    outcome, report = check(OVERRUN + ANOTHER, "--baseline", baseline)
    assert outcome.status == 1 and "1 error" in outcome.err
    lines = {f["in_baseline"]: f["sites"][0]["line"] for f in report["findings"]}
    assert lines == {True: 14, False: 20}


def test_a_new_knock_on_of_an_old_cause_is_shown_in_full(check):
    def freed_early(uses):
        return f"""
@asc.jit
def fill(y):
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1)
    pipe.init_buffer(queue, 1, 256)
    tile = queue.alloc_tensor(asc.int32)
    queue.free_tensor(tile)
    asc.duplicate(tile, 1, 64)
    {uses}

fill[1](y)
"""

    check(freed_early("pass"))
    baseline = Path("result.json").rename("baseline.json")
    outcome, _ = check(freed_early("asc.duplicate(tile, 2, 64)"), "--baseline", baseline)
    assert outcome.status == 1 and "1 error" in outcome.err
    assert "asc.duplicate(tile, 2, 64)" in outcome.err


def test_another_fault_in_its_place_is_new(check, baseline):
    assert check(OVERRUN.replace("y[8]", "y[9]"), "--baseline", baseline)[0].status == 1


def test_a_baseline_cannot_excuse_a_run_that_did_not_finish(check):
    endless = "@asc.jit\ndef count(y):\n    while True:\n        y[0] += 1\n\ncount[1](y)"
    check(endless, "--max-ticks", "100")
    baseline = Path("result.json").rename("baseline.json")
    assert check(endless, "--max-ticks", "100", "--baseline", baseline)[0].status == 2


def test_a_baseline_as_an_editor_saves_it(check, baseline):
    baseline.write_bytes(baseline.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert check(OVERRUN, "--baseline", baseline)[0].status == 0


@pytest.mark.parametrize("data", [b"", b"[]", b'{"findings": [{}]}', b"\xff\xfe{", None])
def test_a_bad_baseline_is_refused_before_the_run(write, data):
    if data is not None:
        Path("baseline.json").write_bytes(data)
    outcome = ascdbg("check", write("print('ran')"), "--baseline", "baseline.json")
    assert_calm(outcome)
    assert outcome.status == 2 and "baseline" in outcome.err and "ran" not in outcome.out


@pytest.mark.parametrize("option", ["--json", "--sarif"])
def test_no_report_replaces_the_baseline(baseline, option):
    before = baseline.read_bytes()
    assert ascdbg("check", "main.py", "--baseline", baseline, option, baseline).status == 2
    assert baseline.read_bytes() == before


def sarif_of(*arguments):
    ascdbg("check", *arguments, "--sarif", "report.sarif")
    (run,) = json.loads(Path("report.sarif").read_text("utf-8"))["runs"]
    return run


def test_sarif_points_at_both_sides_from_the_top_of_the_repository(monkeypatch, tmp_path):
    folder = tmp_path / "算子 a"
    folder.mkdir()
    (tmp_path / ".git").mkdir()
    text = (SAMPLES / "race.py").read_text("utf-8")
    (folder / "race.py").write_text(text, "utf-8")
    monkeypatch.chdir(folder)
    run = sarif_of("race.py")
    result = run["results"][0]
    assert (result["ruleId"], result["level"]) == ("race", "error")
    assert "race" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert result["relatedLocations"]
    for location in (*result["locations"], *result["relatedLocations"]):
        place = location["physicalLocation"]
        assert place["artifactLocation"]["uri"] == "%E7%AE%97%E5%AD%90%20a/race.py"
        region = place["region"]
        line = text.splitlines()[region["startLine"] - 1]
        assert line[region["startColumn"] - 1 :].startswith("asc")


def test_sarif_says_what_is_new_and_when_there_is_no_verdict(write, baseline):
    run = sarif_of(write(OVERRUN + ANOTHER), "--baseline", baseline)
    assert sorted(each["baselineState"] for each in run["results"]) == ["new", "unchanged"]
    assert run["invocations"][0]["executionSuccessful"]
    assert not sarif_of(write("def broken("))["invocations"][0]["executionSuccessful"]
