import numpy as np
import pytest

from emulator.frontends.program import Program
from emulator.machine.settings import Settings
from emulator.running.run import Run

pytest.importorskip("ziglang")


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_progressions_and_the_librarys_internal_names(check, arch):
    outcome = check("internals.asc", arch=arch)
    assert (outcome.result.message, outcome.faults) == ("", [])
    ramp = np.arange(64)
    assert [[*map(float, line.split())] for line in outcome.output.splitlines()] == [
        *([*3 + np.arange(count) / 2] for count in (5, 30, 203)),
        *([*ramp + 100 * (ramp < length)] for length in (10, 64)),
        [*np.arange(256).reshape(16, 16).T.flat],
        [7] * 2000,
    ]


@pytest.mark.parametrize(("used", "codes"), [(11, []), (12, ["uninit-read"])])
def test_a_selection_is_unset_only_where_its_own_bit_is(check, used, codes):
    assert check("internals.asc", "chosen", str(used), arch="dav-2201").codes == codes


@pytest.mark.parametrize(("second", "severity"), [("0", "warning"), ("1", "error")])
def test_two_fills_race_harmlessly_if_their_values_are_equal(programs, second, severity):
    program = Program(str(programs / "internals.asc"), ("fills", second))
    findings = Run(Settings(arch="dav-2201", auto_sync=False)).execute(program).findings
    assert [(each.code, each.severity) for each in findings] == [("race", severity)]
