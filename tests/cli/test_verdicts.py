"""A clean verdict is given only for a run that was checked, with its own project's settings."""

import json
import runpy
from pathlib import Path

import pytest

import ascdbg as api
from tests.support import PRELUDE, ascdbg, batch

OVERRUNS = "double[1](x, y, 9)\n"
IGNORING = '[tool.ascdbg]\nignore = ["out-of-bounds"]\n'
SWALLOWS = "try:\n    double[1](x, y, 9)\nexcept Exception:\n    pass\n"


def lay_out(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    "files, status",
    [
        ({"outer/inner/pyproject.toml": IGNORING}, 0),
        ({"outer/pyproject.toml": IGNORING}, 0),
        ({"here/pyproject.toml": IGNORING}, 1),
        ({"outer/pyproject.toml": IGNORING, "outer/inner/pyproject.toml": "[project]\n"}, 1),
        ({"outer/pyproject.toml": IGNORING, "outer/inner/.git/HEAD": ""}, 1),
    ],
)
def test_settings_come_from_the_programs_own_project(files, status, monkeypatch):
    lay_out(files | {"outer/inner/src/main.py": PRELUDE + OVERRUNS, "here/below/empty": ""})
    monkeypatch.chdir("here/below")
    Path("link.py").symlink_to(program := "../../outer/inner/src/main.py")
    assert ascdbg("check", program).status == ascdbg("check", "link.py").status == status
    assert api.check(program).status() == status


def test_emulate_takes_the_settings_of_the_script_that_calls_it():
    Path("pyproject.toml").write_text(IGNORING)
    with api.emulate() as device:
        import asc
        import numpy as np

        @asc.jit
        def store(out):
            out[4] = 1

        store[1](np.zeros(4, np.int32))
    assert [finding.code for finding in device.findings] == ["out-of-bounds"]


@pytest.mark.parametrize("command", [["check"], ["record"], ["explore", "--runs", "2"]])
def test_ignored_findings_are_counted(write, command):
    outcome = ascdbg(*command, write(OVERRUNS), "--ignore", "out-of-bounds", "--json", "-")
    assert "; 2 findings ignored (out-of-bounds)" in outcome.err
    assert (outcome.status, json.loads(outcome.out)["ignored"]) == (0, 2)
    assert "ignored" not in ascdbg(*command, write("double[1](x, y, 8)")).err


@pytest.fixture
def broken_check(monkeypatch):
    monkeypatch.setattr("emulator.checks.bounds.at_instruction", lambda *arguments: 1 / 0)


@pytest.mark.parametrize("host", [OVERRUNS, SWALLOWS])
def test_an_internal_error_is_no_verdict(write, broken_check, host):
    for command in (["check"], ["record"], ["explore", "--runs", "2"]):
        outcome = ascdbg(*command, write(host))
        assert outcome.status == 2 and "internal error" in outcome.err
        assert "no findings" not in outcome.err and "no verdict" in outcome.err
    assert "no verdict" in batch("main.ascrec", "info findings").lines[0]["text"]
    assert api.check("main.py").status() == 2


def test_an_internal_error_that_a_script_catches_is_raised_again(write, broken_check):
    with pytest.raises(api.LaunchError, match="internal error"), api.emulate():
        runpy.run_path(write(SWALLOWS))


def test_strict_fails_a_run_with_no_launch(write):
    for command in ("check", "record", "explore"):
        assert ascdbg(command, write("")).status == 0
        assert ascdbg(command, write(""), "--strict").status == 1
    assert api.check("main.py").status(strict=True) == 1
    assert ascdbg("check", write("sys.exit(4)"), "--strict").status == 3
