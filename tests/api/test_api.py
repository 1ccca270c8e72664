"""The public Python API. Later releases must keep all of this working."""

import sys

import numpy as np
import pytest

import ascdbg
from tests.support import SAMPLES


def test_check_and_replay(tmp_path):
    path = tmp_path / "run.ascrec"
    result = ascdbg.check(SAMPLES / "lost_tail.py", arch="Ascend910B4", seed=3, record=path)
    finding = result.findings[0]
    assert (result.arch, result.launches, finding.code) == ("dav-2201", 1, "short-copy")
    assert (finding.severity, result.status(strict=True)) == ("warning", 1)
    assert isinstance(finding.sites[0], ascdbg.FindingSite)
    with ascdbg.open_recording(path) as run:
        assert (run.ticks, run.findings, run.is_partial) == (result.ticks, result.findings, False)
        assert run.evaluate("$tick", tick=3) == 3
        for wrong in ({"tick": run.ticks + 1}, {"core": 999}):
            with pytest.raises(ValueError):
                run.evaluate("1", **wrong)


def test_check_passes_arguments_and_ignores_codes(tmp_path):
    ascdbg.check(SAMPLES / "wrong_tile.py", [tmp_path / "golden.npy"])
    assert np.load(tmp_path / "golden.npy")[1] == 1001
    assert ascdbg.check(SAMPLES / "race.py", ignore=["race"]).findings == []


def test_a_program_that_cannot_run_is_a_result_and_a_bad_option_is_an_error():
    result = ascdbg.check("missing.py")
    assert (result.could_not_run, result.status()) == (True, 2) and "no such" in result.message
    for options in ({"arch": "x"}, {"ignore": ["rase"]}, {"max_ticks": 0}):
        with pytest.raises(ValueError):
            ascdbg.check(SAMPLES / "race.py", **options)


def test_emulate_raises_on_a_deadlock_and_keeps_the_recording(tmp_path):
    path = tmp_path / "run.ascrec"
    with pytest.raises(ascdbg.LaunchError, match="deadlock"), ascdbg.emulate(record=path) as device:
        import asc

        @asc.jit
        def waits(x):
            asc.wait_flag(asc.HardEvent.MTE2_V, 0)

        waits[1](np.zeros(1, np.int32))
    assert [finding.code for finding in device.findings] == ["deadlock"]
    assert "asc" not in sys.modules
    with ascdbg.open_recording(path) as run:
        assert run.ticks == device.ticks and "deadlock" in run.command("continue")


def test_what_is_no_recording_is_refused():
    with pytest.raises(ascdbg.RecordingError):
        ascdbg.open_recording(SAMPLES / "race.py")
