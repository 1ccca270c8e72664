"""No output replaces an input, and no other file is replaced in silence."""

import os
from pathlib import Path

import numpy as np
import pytest

import ascdbg as api
from tests.support import ascdbg, batch

RUNS = "double[1](x, y, 8)\n"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def inputs(write):
    assert ascdbg("record", write(RUNS + "open('table.txt').close()"), "-o", "old").status
    Path("headers").mkdir()
    texts = {
        "commands": "goto end\n",
        "table.txt": "1 2 3",
        "given": "an argument",
        "main.asc": '#include "a.h"\n',
        "other.cpp": "",
        "headers/a.h": "#include <b.def>\n",
        "headers/b.def": "int b;",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    np.zeros(8, np.int32).tofile("golden.bin")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    "command, victim",
    [
        ("main.py --batch -x commands --json {}", "commands"),
        ("replay old --batch --json {}", "old"),
        ("check main.py --json {}", "main.py"),
        ("record main.py -o {}", "main.py"),
        ("explore main.py --json {}", "table.txt"),
        ("check main.py --json {} -- --data=given", "given"),
        ("check main.py --expect y=golden.bin --json {}", "golden.bin"),
        ("check main.py --expect y=golden.bin --record {}", "golden.bin"),
        ("record main.asc --source other.cpp -o {}", "other.cpp"),
        ("check main.asc -I headers --json {}", "headers/b.def"),
        ("record main.py -o old --json {}", "old"),
    ],
)
def test_an_output_that_is_an_input_is_refused(inputs, command, victim, link):
    if link:
        link(victim, victim := "link.json" if "--json" in command else "link.ascrec")
    before = contents()
    outcome = ascdbg(*command.format(victim).split())
    assert outcome.status == 2 and "would overwrite" in outcome.err
    assert contents() == before


def test_two_outputs_cannot_share_a_new_name_but_may_share_a_device(write):
    assert ascdbg("record", write(RUNS), "-o", "out", "--json", "./out").status == 2
    assert not Path("out").exists()
    assert ascdbg("record", "main.py", "-o", os.devnull, "--json", os.devnull).status == 0
    outcome = ascdbg("main.py", "--batch", "--json", "t.json", "-ex", "trace t.json")
    assert outcome.status == 2 and "would overwrite the JSON" in outcome.err


def test_the_api_keeps_the_program(write):
    Path("run.ascrec").symlink_to(write(RUNS))
    before = contents()
    with pytest.raises(OSError, match="would overwrite the program"):
        api.check("main.py", record="run.ascrec")
    assert contents() == before


@pytest.mark.parametrize("command", ["dump y y.npy", "trace t.json", "save run.ascrec"])
def test_a_command_says_when_it_replaces_a_file(write, command):
    first, second = batch(write(RUNS), command, command).lines
    assert first["ok"] and "replacing" not in first["text"]
    assert second["ok"] and "replacing" in second["text"]
    (path := Path(command.split()[-1])).unlink()
    path.symlink_to("main.py")
    before = contents()
    assert not batch("main.py", command).lines[0]["ok"] and contents() == before


def test_dump_keeps_the_golden_data_of_the_session(write):
    np.save("golden.npy", np.ones(8, np.int32))
    _, refusal = batch(write(RUNS), "expect y golden.npy", "dump y golden.npy").lines
    assert "would overwrite golden data" in refusal["text"] and np.load("golden.npy").all()


@pytest.mark.parametrize("mebibytes", [2, 9])
def test_a_subprocess_output_is_kept_or_said_to_be_cut(write, mebibytes):
    outcome = ascdbg(write(f"os.write(1, b'.' * ({mebibytes} << 20))\n{RUNS}"), "--batch")
    assert outcome.out.count(".") == min(mebibytes, 8) << 20
    assert ("is not kept" in outcome.out) == (mebibytes > 8)
