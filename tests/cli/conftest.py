import json
import textwrap
from pathlib import Path

import pytest

from tests.support import PRELUDE, ascdbg


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    """Writes a program that has `double[cores](x, y, count)`, `x` and `y` before its own text."""

    def write(text, name="main.py"):
        Path(name).write_text(PRELUDE + textwrap.dedent(text), "utf-8")
        return name

    return write


@pytest.fixture
def check(write):
    """Checks such a program. Returns the outcome and the JSON."""

    def check(text, *options):
        outcome = ascdbg("check", write(text), "--json", "result.json", *options)
        assert "Traceback" not in outcome.text
        return outcome, json.loads(Path("result.json").read_text("utf-8"))

    return check
