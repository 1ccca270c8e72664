from dataclasses import dataclass
from pathlib import Path

import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Result, Run

PROGRAMS = Path(__file__).with_name("programs")


@dataclass
class Outcome:
    result: Result
    output: str

    @property
    def faults(self):
        return [finding for finding in self.result.findings if finding.severity != "note"]

    @property
    def codes(self):
        return sorted({finding.code for finding in self.faults})

    @property
    def numbers(self):
        """The last line of the output."""
        return [float(word) for word in self.output.splitlines()[-1].split()]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _own_cache(cache, monkeypatch):
    monkeypatch.setenv("ASCDBG_CACHE", str(cache))


@pytest.fixture
def programs():
    return PROGRAMS


@pytest.fixture
def check(capsys):
    """Runs a program, by its path or its name under programs/, with every check."""

    def run(name, *arguments, arch=None, max_ticks=50_000, **options):
        program = Program(str(PROGRAMS / name), arguments, **options)
        result = Run(Settings(arch=arch, max_ticks=max_ticks)).execute(program)
        return Outcome(result, capsys.readouterr().out)

    return run


@pytest.fixture
def line_of():
    """The number of the line of failures.asc that ends with a comment."""
    lines = (PROGRAMS / "failures.asc").read_text().splitlines()
    return lambda mark: next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


@pytest.fixture
def check_text(check, tmp_path):
    """Runs a program that is given as text, under the name a.asc."""

    def run(text, **options):
        (tmp_path / "a.asc").write_text(text)
        return check(tmp_path / "a.asc", **options)

    return run
