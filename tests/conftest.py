"""Fixtures for writing kernels inside tests:

def test_copy(asc, device):
    run = device(arch="dav-2201")  # Optional: without it, launches go to a dav-3510.

    @asc.jit
    def kernel(x): ...

    kernel[1](array)
    assert run.codes == []
"""

import sys
from contextlib import ExitStack

import pytest

from emulator import checks
from emulator.frontends.pyasc.modules import installed
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings


class Device:
    def __init__(self, settings):
        self.machine = Machine(settings)
        checks.watch(self.machine)

    @property
    def findings(self):
        return self.machine.findings.all

    @property
    def codes(self):
        """The codes of the errors and warnings so far, sorted."""
        return sorted({finding.code for finding in self.findings if finding.severity != "note"})

    def registers(self, core=0):
        return self.machine.core(core).registers


@pytest.fixture
def device():
    """Call it with `Settings` fields; later launches go to the device that it returns."""
    with ExitStack() as stack:

        def make(**settings):
            made = Device(Settings(**settings))
            stack.enter_context(installed(made.machine))
            return made

        yield make


@pytest.fixture
def run(device):
    """The device that launches go to until `device` is called."""
    return device()


@pytest.fixture
def asc(run):
    return sys.modules["asc"]
