"""An operator's gtest files, in a small repository that is laid out as the vendor's are."""

import shutil
from pathlib import Path

import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run
from tests.support import ascdbg

pytest.importorskip("ziglang")

REPOSITORY = Path(__file__).with_name("repository")
OPERATOR = REPOSITORY / "math/shift"
TEST = OPERATOR / "tests/ut/op_kernel/test_shift.cpp"


def only(name):
    return f"--gtest_filter={name}"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in REPOSITORY.rglob("*")}


def test_a_folder_runs_with_the_projects_choices_and_stays_as_it_was():
    before = contents()
    outcome = ascdbg("check", OPERATOR, "--", only("*good*"))
    assert outcome.status == 0 and "no findings in 6 launches" in outcome.err, outcome.text
    assert (
        "ascdbg: test_shift.cpp: Ascend910B1, automatic synchronisation off, "
        "-DDTYPE_X=float, -DCORES=2, DTYPE_Y=float (a guess)\n"
    ) in outcome.err
    assert outcome.out.count("[       OK ]") == 7 and outcome.out.count("the suite begins") == 1
    assert "value 4\n[       OK ] Two/Values.good_each/1" in outcome.out
    assert "[  SKIPPED ] Plain.good_skip" in outcome.out and "DISABLED" not in outcome.out
    assert contents() == before


def test_each_finding_names_its_test_and_none_hides_the_later_tests(check):
    outcome = check(TEST, only("Shift.*-*good*"))
    found = {(each.test, each.code, each.severity) for each in outcome.result.findings}
    assert found == {
        ("Shift.stuck", "deadlock", "error"),
        ("Shift.racy", "race", "error"),
        ("Shift.idle", "assumption", "note"),
        ("Shift.overruns", "out-of-bounds", "error"),
        ("Shift.leaks", "leak", "note"),
        ("Shift.wrong_results", "command-failed", "warning"),
    }
    messages = {each.code: each.message for each in outcome.result.findings}
    assert messages["out-of-bounds"] == "the host wrote up to byte 36 of `workspace`, which has 32"
    assert messages["leak"] == "`kept` (64 bytes) is never freed"
    assert messages["command-failed"] == "`compare_data.py` reports a failure"
    assert outcome.result.message.startswith("in the test Shift.crashes: a null pointer")
    assert "[  FAILED  ] Shift.stuck" in outcome.output


def test_the_users_options_win():
    arguments = Program(str(TEST), (only("Shift.racy"),))
    assert Run(Settings(auto_sync=True)).execute(arguments).findings == []
    result = Run(Settings(arch="Ascend910B4")).execute(arguments)
    assert (result.arch, [each.code for each in result.findings]) == ("dav-2201", ["race"])


def test_commands_that_fail_are_reported_once(check):
    module, folder = check(TEST, only("Scripts.*")).result.findings
    assert "needs the Python module `not_installed`" in module.message
    assert folder.message == "`cp -r absent ./` failed with status 1"


def test_a_failed_assertion_fails_the_program(check):
    outcome = check(TEST, only("Plain.asserts"))
    assert outcome.result.status() == 3
    assert "Expected: 2 + 2 < 3, actual: 4 vs 3\na remark\n" in outcome.output
    assert outcome.output.count(": Failure") == 2 and "not reached" not in outcome.output


def test_a_recording_keeps_the_test_and_the_hosts_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorded = ascdbg("record", OPERATOR, "--", only("*.good_twice:*.racy"))
    assert recorded.status == 1 and "note: in the test Shift.racy" in recorded.err
    commands = "break Muls on core 1", "continue 2", "print input[15]", "delete", "continue"
    words = [word for command in commands for word in ("-ex", command)]
    replayed = ascdbg("replay", "shift.ascrec", "--batch", *words)
    assert "input[15] = 10" in replayed.out and "Shift.racy" in replayed.out, replayed.text


def test_explore_takes_a_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ascdbg("explore", TEST, "--", only("*.good_twice")).status == 0


def test_an_operator_without_its_repository_is_told_what_is_missing(tmp_path):
    shutil.copytree(OPERATOR, tmp_path / "shift")
    outcome = ascdbg("check", tmp_path / "shift")
    assert outcome.status == 2 and "'data_utils.h' file not found" in outcome.err


def test_a_folder_without_tests_is_refused():
    outcome = ascdbg("check", REPOSITORY / "math/tools")
    assert outcome.status == 2 and "no kernel test" in outcome.err


def test_a_tiling_key_is_packed_from_template_arguments(check):
    outcome = check(TEST, only("Keys.*"))
    assert outcome.result.status() == 0, outcome.output
    assert "argument 4 is none of its declared values" in outcome.output
    assert "[       OK ] Keys.from_template_arguments" in outcome.output
