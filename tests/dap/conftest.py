import os
import textwrap

import pytest

from tests.dap.client import Editor
from tests.support import PRELUDE, ROOT


@pytest.fixture
def editor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    editor = Editor(env=os.environ | {"PYTHONPATH": str(ROOT)})
    yield editor
    editor.close()


@pytest.fixture
def write(tmp_path):
    """Writes a program that has `double[cores](x, y, count)`, whose store is on line 8."""

    def write(text, name="main.py"):
        (tmp_path / name).write_text(PRELUDE + textwrap.dedent(text), "utf-8")
        return tmp_path / name

    return write
