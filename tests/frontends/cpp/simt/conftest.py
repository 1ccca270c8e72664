from pathlib import Path

import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run
from tests.frontends.cpp.conftest import PROGRAMS, Outcome


@pytest.fixture
def simt(capsys):
    """Runs one kernel of programs/simt_*.asc."""

    def run(program, kernel, *, faulty=False, **settings):
        path = str(PROGRAMS / f"simt_{program}.asc")
        result = Run(Settings(**{"max_ticks": 500_000} | settings)).execute(
            Program(path, (kernel, *["faulty"] * faulty))
        )
        return Outcome(result, capsys.readouterr().out)

    return run


@pytest.fixture
def marks():
    """What the comments at the ends of a finding's lines say, each with its site's thread."""

    def of(finding):
        lines = (Path(site.file).read_text().splitlines()[site.line - 1] for site in finding.sites)
        names = (line.partition("// @")[2] for line in lines)
        return [(name, site.thread) for name, site in zip(names, finding.sites, strict=True)]

    return of
