"""Programs, command files and arrays as people really have them."""

import json
from pathlib import Path

import pytest

from tests.support import PRELUDE, ascdbg, ascdbg_process, assert_calm, batch

PROGRAM = """\
import asc
import numpy as np

@asc.jit
def 加一(输入):
    for i in range(5):
        输入[i] = i  # 越界 x[i] [/b]

print("结果 x[i] [/b]")
加一[1](np.zeros(4, np.int32))
"""
SAVED = {
    "plain": PROGRAM.encode(),
    "crlf and bom": PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs": PROGRAM.replace("    ", "\t").encode(),
    "coding line": ("# coding: gbk\n" + PROGRAM.replace("\n\n", "\n", 1)).encode("gbk"),
    "no last newline": PROGRAM.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_program_reads_the_same_however_it_was_saved(form):
    (path := Path("my 内核 [v2]", "add $HOME.py")).parent.mkdir()
    path.write_bytes(SAVED[form])
    outcome = ascdbg("record", path, "-o", "run.ascrec", "--json", "result.json")
    (finding,) = json.loads(Path("result.json").read_text())["findings"]
    assert (finding["code"], finding["sites"][0]["line"]) == ("out-of-bounds", 7)
    assert outcome.out == "结果 x[i] [/b]\n"
    assert "输入[i] = i  # 越界 x[i] [/b]\n" in outcome.err and "`输入`" in outcome.err
    answers = batch(
        "run.ascrec", "break add $HOME.py:7 if i == 3", "c", "print len(输入) + i"
    ).lines
    assert answers[1]["text"].endswith("# 越界 x[i] [/b]") and answers[2]["value"] == 7


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_a_program_that_python_cannot_read_says_why(encoding):
    Path("main.py").write_bytes(PROGRAM.encode(encoding))
    outcome = ascdbg("check", "main.py")
    assert_calm(outcome)
    assert outcome.status == 2 and "UTF-8" in outcome.err


def test_command_files(write):
    program, text = write("double[1](x, y, 8)"), "# 注释\r\n\r\n\tgoto end \r\nprint y[3]\r\n"
    Path("命令 [1].txt").write_text(text, "utf-8-sig", newline="")
    outcome = ascdbg(program, "--batch", "-ex", "print y[3]", "-x", "命令 [1].txt")
    assert outcome.status == 0 and outcome.out.index("y[3] = 0") < outcome.out.index("y[3] = 6")
    Path("wide.txt").write_text(text, "utf-16")
    assert "save it as UTF-8" in ascdbg(program, "--batch", "-x", "wide.txt").err


HOST = """
import argparse, logging, threading
import sibling
parser = argparse.ArgumentParser()
parser.add_argument("--count", type=int)
count = parser.parse_args().count
logging.basicConfig(level=logging.INFO)
worker = threading.Thread(target=lambda: double[1](x, y, count))
worker.start()
worker.join()
logging.info("%s %s %s %s", __name__, y.sum(), sibling.NAME, os.path.basename(os.getcwd()))
sys.exit(0)
"""


@pytest.mark.parametrize("command", [["check"], ["--batch", "-ex", "continue"]])
def test_an_ordinary_host_from_another_directory(command):
    for folder in ("code", "elsewhere"):
        Path(folder).mkdir()
    Path("code/sibling.py").write_text("NAME = 'beside'")
    Path("code/main.py").write_text(PRELUDE + HOST)
    outcome = ascdbg_process(*command, "../code/main.py", "--", "--count", "4", cwd="elsewhere")
    assert outcome.status == 0 and "INFO:root:__main__ 12 beside elsewhere" in outcome.err


@pytest.mark.parametrize(
    "host",
    [
        "double[1](x[:0], y[:0], 0)",
        "double[1](x[::2], y[::-2], 4)\nassert y.tolist() == [0, 12, 0, 8, 0, 4, 0, 0]",
        "x.flags.writeable = False\ndouble[1](x, y, 8)\nassert (y == 2 * x).all()",
        "double[1](x, x, 8)\nassert x[7] == 14",
        "x = np.asfortranarray(x.reshape(2, 4))\ndouble[1](x, y, 8)\nassert y[1] == 2",
    ],
)
def test_awkward_arrays_give_the_right_result(check, host):
    outcome, _ = check(host)
    assert outcome.status == 0, outcome.err


def test_writing_to_a_read_only_array_is_named(check):
    outcome, _ = check("y.flags.writeable = False\ndouble[1](x, y, 8)")
    assert outcome.status == 3 and "`y`" in outcome.err and "read-only" in outcome.err


def test_escape_sequences_in_output_and_source_stay_text(write):
    program = write("print('\\x1b[2J')\ndouble[1](x, y, 8)\nassert False  # \x1b[2J")
    outcome = batch(program, "continue", "list 13")
    assert_calm(outcome)
    assert "\\x1b[2J" in outcome.err
