"""From a wrong element to its line, through lists of tensors, members and references."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import ascdbg, batch

pytest.importorskip("ziglang")

FILE = Path(__file__).with_name("trails.cpp")
SCRIPT = f"""\
import ascdbg, numpy as np
kernels = ascdbg.load({str(FILE)!r})
for name in ("by_hand", "by_macro"):
    tensors = [np.zeros(8, np.float32), np.arange(8, dtype=np.float32)]
    kernels[name][1](tensors, np.array([3, 5], np.float32), 1.5)
kernels.overlapping[1](np.arange(32, dtype=np.float32), np.zeros(24, np.float32))
"""


def line_of(mark):
    lines = FILE.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


TO_SCALING = f"until trails.cpp:{line_of('scaling')}"


@pytest.fixture(scope="module")
def debug(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trails")
    (folder / "script.py").write_text(SCRIPT)
    ascdbg("record", folder / "script.py", "-o", folder / "run.ascrec")
    return lambda *commands: [one["text"] for one in batch(folder / "run.ascrec", *commands).lines]


def test_the_tensors_of_a_list_have_names(debug, tmp_path):
    np.save(golden := tmp_path / "golden.npy", np.arange(8, dtype=np.float32) * 9)
    wrong, hidden = debug(f"expect tensors[1] {golden}", "print tensors[2]")
    assert "tensors[1][1] = 15.0, expected 9.0" in wrong
    assert hidden == "tensors[2] = 30.0"
    why = debug("until by_macro", "reverse-stepi", "why tensors[1][2]")[-1]
    assert "tensors[1][2] = 2.0: the host's input" in why and "scalar 15.0" in why
    assert "read scales[1] = 5.0" in why and "scales[1] = 3.0" not in why


def test_a_list_is_no_tensor(debug, tmp_path):
    np.save(golden := tmp_path / "golden.npy", np.zeros(8, np.float32))
    whole, past = debug(f"expect tensors {golden}", "print tensors[2]")
    assert "such as `tensors[0]`" in whole and "the list has 2 tensors" in past


def test_why_says_when_it_is_asked_too_early(debug):
    written, untouched = debug("why tensors[1][2]", "why tensors[0][2]")
    assert "writes there later" in written and "later" not in untouched


@pytest.mark.parametrize("kernel", ["by_hand", "by_macro"])
@pytest.mark.parametrize(
    ("part", "mark", "value"),
    [
        ("gain", "gain", "3.0"),
        ("this->gain", "gain", "3.0"),
        ("chosen.step", "step", "1"),
        ("counts[count - 7]", "count", "8"),
    ],
)
def test_a_part_is_watched_back_to_the_line_that_set_it(debug, kernel, part, mark, value):
    start = [TO_SCALING] * (1 + (kernel == "by_macro"))
    stop = debug(*start, f"watch {part}", "reverse-continue")[-1]
    assert f"new = {value}\n" in stop and f"// {mark}" in stop


def test_why_blames_a_race_only_on_the_rounds_that_race(debug):
    _, alone, shared = debug("goto end", "why y[0]", "why y[8]")
    assert "race" not in alone and "x[0] = 0.0: the host's input" in alone
    assert "race with" in shared
