"""The cube's sample kernels are clean, and each breaks as its own docstring says."""

import re
import runpy
from pathlib import Path

import pytest

import sample_kernels

FOLDER = Path(sample_kernels.__file__).parent
NEEDED_LINES = {"split_k_matmul": "set_atomic_add", "mixed_cube_vector": "cross_core_wait_flag"}


@pytest.mark.parametrize("name", NEEDED_LINES)
@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("settings", [{}, {"seed": 1, "dirty_state": True, "garbage": 255}])
def test_a_sample_is_correct_and_clean(device, capsys, name, arch, settings):
    run = device(arch=arch, **settings)
    runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    assert "correct" in capsys.readouterr().out
    assert run.findings == []


@pytest.mark.parametrize(("name", "call"), NEEDED_LINES.items())
def test_a_sample_races_without_its_key_line(run, tmp_path, name, call):
    broken = tmp_path / "broken.py"
    source = (FOLDER / f"{name}.py").read_text()
    broken.write_text(re.sub(rf"(asc\.{call}|np\.testing\.\w+)\(.*", "pass", source))
    runpy.run_path(str(broken), run_name="__main__")
    assert "race" in run.codes
