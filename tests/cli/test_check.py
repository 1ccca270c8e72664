"""`ascdbg check`: its exit status, its JSON, and a short message for each way to fail."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import COMMAND, SAMPLES, ascdbg, ascdbg_process, assert_calm, batch

RUNS = "double[1](x, y, 8)\n"
OVERRUNS = "double[1](x, y, 9)\n"
OVERFLOWS = "x[0] = 1 << 30\n" + RUNS


@pytest.mark.parametrize(
    "text, options, status",
    [
        (RUNS, [], 0),
        (RUNS + "sys.exit(0)", [], 0),
        (RUNS + "sys.exit(7)", [], 3),
        (RUNS + "sys.exit('bad')", [], 3),
        (RUNS + "assert False", [], 3),
        (OVERFLOWS, [], 0),
        (OVERFLOWS, ["--strict"], 1),
        (OVERRUNS + "sys.exit(7)", [], 1),
        (OVERRUNS, ["--ignore", "out-of-bounds"], 0),
        (OVERRUNS + "asc.no_such_api()", [], 2),
        (RUNS, ["--max-ticks", "5", "--ignore", "tick-limit"], 2),
    ],
)
def test_exit_status(check, text, options, status):
    assert check(text, *options)[0].status == status


def test_json(check):
    outcome, report = check("print('hello')\n" + OVERRUNS + "sys.exit(7)", "--arch", "ASCEND910b4")
    assert outcome.out == "hello\n"
    facts = {key: report[key] for key in ("schema", "arch", "launches", "program_exit")}
    assert facts == {"schema": 1, "arch": "dav-2201", "launches": 1, "program_exit": 7}
    site = report["findings"][0]["sites"][0]
    assert (Path(site["file"]).name, site["line"], site["core"]) == ("main.py", 8, 0)
    assert (site["block"], site["pipe"]) == (0, "S") and 0 < site["tick"] <= report["ticks"]


def kernel(body):
    return f"@asc.jit\ndef kernel(x):\n    {body}\nkernel[1](x)\n"


@pytest.mark.parametrize(
    "text, status, words",
    [
        ("def broken(:\n", 2, ["main.py:11", "SyntaxError"]),
        (kernel("x[0] = {}['key']"), 3, ["main.py:13", "KeyError"]),
        (kernel("asc.no_such_api(x)"), 2, ["main.py:13", "unsupported", "no_such_api"]),
        (kernel("kernel(x)"), 3, ["main.py:13", "recursion"]),
        (kernel("while True: pass"), 1, ["main.py:13", "deadlock"]),
        ("", 0, ["launched no kernel"]),
        ("double[0](x, y, 8)", 3, ["main.py:11", "not 0"]),
        ("double[-3](x, y, 8)", 3, ["main.py:11", "not -3"]),
        ("double[10**12](x, y, 8)", 3, ["main.py:11", "65"]),
        ("double[1](x, y)", 3, ["main.py:11", "count"]),
        ("double[1](x, 'y', 8)", 3, ["main.py:11", "str"]),
        (kernel("asc.c_api.ubuf(asc.float32, 1 << 30)"), 1, ["main.py:13", "does not fit"]),
    ],
)
def test_a_failure_is_short_and_names_the_line(check, text, status, words):
    outcome, _ = check(text)
    assert_calm(outcome)
    assert outcome.status == status, outcome.err
    assert all(word in outcome.err for word in words), outcome.err
    assert len(outcome.err.splitlines()) < 15


@pytest.mark.parametrize("command", [["check"], ["record"], ["explore"], ["--batch"], ["replay"]])
@pytest.mark.parametrize("name", ["missing.py", "folder.py", "notes.txt"])
def test_what_is_no_program_is_named(command, name):
    Path("folder.py").mkdir()
    Path("notes.txt").write_text("hello")
    outcome = ascdbg(*command, name)
    assert_calm(outcome)
    assert outcome.status == 2 and name in outcome.err


def test_json_is_written_though_nothing_ran():
    assert ascdbg("check", "missing.py", "--json", "result.json").status == 2
    assert "no such file" in json.loads(Path("result.json").read_text())["error"]


def test_json_never_overwrites_a_program(write):
    before = Path(write(RUNS)).read_text()
    assert ascdbg("check", "--json", "main.py", "main.py").status == 2
    assert Path("main.py").read_text() == before


@pytest.mark.parametrize(
    "options", [["--arch", "x\x1b[2J"], ["--ignore", "rase"], ["--seed", "a"], ["--nope\x1b[2J"]]
)
def test_a_bad_option_is_refused(write, options):
    outcome = ascdbg("check", write("print('ran')"), *options)
    assert_calm(outcome)
    assert (outcome.status, outcome.out) == (2, "") and outcome.err


def test_the_debugger_off_a_terminal_points_elsewhere(write):
    outcome = ascdbg_process(write(RUNS))
    assert outcome.status == 2 and "--batch" in outcome.err and "check" in outcome.err


def test_a_program_that_launches_nothing_cannot_be_debugged(write):
    outcome = batch(write("print('only this')"), "continue")
    assert outcome.status == 2 and "no kernel" in outcome.err and "only this" in outcome.text


def test_a_failed_command_fails_the_batch_and_the_rest_still_run(write):
    outcome = batch(write(RUNS), "print nope", "print x[1]")
    assert outcome.status == 2 and [one["ok"] for one in outcome.lines] == [False, True]


@pytest.mark.parametrize("command", [["check"], ["--batch", "-ex", "continue"]])
def test_a_closed_pipe_is_quiet(write, command):
    reader, writer = os.pipe()
    os.close(reader)
    program = write(RUNS + "for i in range(10**5): print(i)")
    with open(writer, "wb") as closed:
        done = subprocess.run([*COMMAND, *command, program], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_internal_error_is_owned_and_the_run_is_kept(write, monkeypatch):
    def broken(*arguments):
        raise IndexError("ours")

    monkeypatch.setattr("emulator.checks.bounds.at_instruction", broken)
    outcome = ascdbg("record", write(OVERRUNS), "-o", "run.ascrec")
    assert outcome.status == 2 and "fault in ascdbg" in outcome.err and "run.ascrec" in outcome.err
    assert batch("run.ascrec", "goto end", "print x[7]").lines[1]["value"] == 7


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_settings_in_pyproject(check, encoding):
    table = '# 设置\n[tool.ascdbg]\narch = "Ascend910B4"\nignore = ["out-of-bounds"]\n'
    Path("pyproject.toml").write_text(table, encoding, newline="\r\n")
    outcome, report = check(OVERRUNS)
    assert (outcome.status, report["arch"]) == (0, "dav-2201")
    assert check(RUNS, "--arch", "dav-3510")[1]["arch"] == "dav-3510"


@pytest.mark.parametrize(
    "line", ['arch = "x"', "ignore = 3", 'ignore = ["rase"]', "ignor = []", "="]
)
def test_bad_settings_name_their_file(check, line):
    Path("pyproject.toml").write_text(f"[tool.ascdbg]\n{line}\n")
    outcome, _ = check(RUNS)
    assert outcome.status == 2 and "pyproject.toml" in outcome.err


def test_version_and_shell_completion():
    assert ascdbg("--version").out.startswith("ascdbg 0.")
    asked = {"COMP_WORDS": "ascdbg check --arch dav-35", "COMP_CWORD": "3"}
    outcome = ascdbg_process(env=os.environ | asked | {"_ASCDBG_COMPLETE": "bash_complete"})
    assert outcome.out == "plain,dav-3510\n"


def test_dirty_state_exposes_a_missing_init():
    source = (SAMPLES / "leftover_mode_fixed.py").read_text()
    assert ascdbg("check", SAMPLES / "leftover_mode_fixed.py", "--dirty-state").status == 0
    Path("careless.py").write_text(source.replace("c.asc_init()", "pass"))
    assert ascdbg("check", "careless.py").status == 0
    assert "error[state-inherited]" in ascdbg("check", "careless.py", "--dirty-state").err


def test_apis_tells_the_architectures_apart():
    rows = {line.split()[0]: line.split()[1:] for line in ascdbg("apis").out.splitlines() if line}
    for name in ("asc.c_api.asc_atomic_sub", "asc_atomic_sub", "AscendC::Mutex::Lock"):
        assert rows[name][:2] == ["yes", "-"]
