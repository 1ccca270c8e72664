import json
import subprocess
import sys
from pathlib import Path

import pytest

import sample_kernels

ADD = Path(sample_kernels.__file__).with_name("cpp_add.asc")


def line(text):
    return next(n for n, each in enumerate(ADD.read_text().splitlines(), 1) if text in each)


@pytest.fixture
def debug(tmp_path):
    """The answer to each command of a batch session."""

    def run(program, *commands, arguments=()):
        answers = tmp_path / "answers.json"
        options = [word for command in commands for word in ("-ex", command)]
        command = ["-m", "ascdbg", program, "--batch", "--json", answers, *options, *arguments]
        subprocess.run([sys.executable, *command], capture_output=True, check=True, timeout=600)
        return [json.loads(answer) for answer in answers.read_text().splitlines()]

    return run


def test_stepping_breakpoints_and_variables_work_both_ways_and_in_a_replay(debug, tmp_path):
    recording = tmp_path / "add.ascrec"
    _, _, stop, stack, *values, back, offset, moved, at_add, x, _, _, why, _ = debug(
        ADD,
        "break CopyOut on core 1 if offset == 128",
        "next",
        "continue",
        "backtrace",
        *("print tileLength * CORES", "print this->tiles", "print xGm[1]"),
        "reverse-step",
        "print tile",
        f"break {line('void Compute()')}",
        "tbreak Add on core 1",
        "reverse-continue",
        "delete",
        "goto end",
        "why adder.zGm[3]",
        f"save {recording}",
    )
    assert stop["stop"]["line"] == line("zLocal = zQueue.template DeQue")
    assert [word for word in stack["text"].split() if "::" in word] == [
        "Adder::CopyOut",
        "Adder::Process",
    ]
    assert [each["value"] for each in values] == [512, 4, 513]
    assert (back["stop"]["line"], offset["value"]) == (line("CopyOut(tile"), 1)
    assert f"moved to line {line('xLocal = xQueue.template DeQue')}" in moved["text"]
    assert at_add["ok"] and x["stop"]["reason"] == "breakpoint"
    assert line("AscendC::Add(") in [site["line"] for site in why["sites"]]

    *_, share = debug(
        recording, "delete", "goto start", f"until {line('xGm.SetGlobal')}", "print share"
    )
    assert share["value"] == 512


def test_the_history_before_a_crash_can_be_examined(debug, programs, line_of):
    crash, pointer, back, fault = debug(
        programs / "failures.asc",
        *("continue", "print pointer", "reverse-step", "print fault"),
        arguments=("--", "null"),
    )
    assert (crash["stop"]["reason"], crash["stop"]["line"]) == ("error", line_of("dereference"))
    assert "nullptr" in pointer["text"] and "NULL_POINTER" in fault["text"]
    assert back["stop"]["line"] == line_of("caller")


def test_why_follows_a_scalar_through_variables_to_its_reads(debug, programs):
    program = programs / "waiting.asc"
    lines = program.read_text().splitlines()
    store = next(number for number, text in enumerate(lines, 1) if "doubled + x[7]" in text)
    commands = f"break {store}", "continue", "next", "next", "why y[0]"
    *_, why = debug(program, *commands, arguments=("--", "feed", "0", "0"))
    shown = {lines[site["line"] - 1].strip() for site in why["sites"]}
    assert "int32_t used = m.table.GetValue(2);" in shown
    assert "int32_t unused = m.table.GetValue(5);" not in shown


def test_why_passes_through_two_matmuls_to_one_row(debug):
    commands = (
        "break IterateAll",
        "continue",
        "delete",
        "goto end",
        "why ((float*)out)[99 * 64 + 3]",
    )
    _, stop, _, _, why = debug(ADD.with_name("cpp_attention.asc"), *commands)
    assert "qk.IterateAll" in stop["text"]
    assert "q[6336:6400] = " in why["text"] and "v[3, 67, " in why["text"]
