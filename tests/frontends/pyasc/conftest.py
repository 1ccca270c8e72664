from textwrap import dedent

import pytest

from emulator.frontends.program import Program
from emulator.frontends.pyasc import runner


@pytest.fixture
def program(run, tmp_path):
    """Runs source text as a program on `run`, and gives its `Exit`."""

    def start(text):
        path = tmp_path / "main.py"
        path.write_text("import asc\nimport numpy as np\n" + dedent(text), encoding="utf-8")
        return runner.run(run.machine, Program(str(path)))

    return start
