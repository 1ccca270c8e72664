import numpy as np
import pytest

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
