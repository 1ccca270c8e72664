"""A correctly synchronised program has one result, whatever the schedule."""

import json

import numpy as np
import pytest

from tests.history.generated import THOROUGH, generate
from tests.support import SAMPLES, ascdbg


@pytest.mark.parametrize("number", range(200 if THOROUGH else 12))
def test_every_seed_gives_what_numpy_computes(number, tmp_path):
    made, program, out = generate(number), tmp_path / "generated.py", tmp_path / "out.npz"
    program.write_text(made.source)
    for seed in (None, *range(number, number + (8 if THOROUGH else 3))):
        options = ["--arch", made.arch, *(["--seed", seed] if seed is not None else [])]
        outcome = ascdbg("check", program, "--strict", *options, "--", out)
        assert outcome.status == 0, outcome.text
        with np.load(out) as arrays:
            for name, expected in made.expected.items():
                np.testing.assert_array_equal(arrays[name], expected, f"{name}, seed {seed}")
        out.unlink()


def tickets_drawn(tmp_path, seed):
    program, report = tmp_path / "tickets.py", tmp_path / "report.json"
    program.write_text(
        "import asc, numpy as np\n"
        "@asc.jit\n"
        "def draw(counter, drawn):\n"
        "    drawn[asc.get_block_idx() * 16] = asc.atomic_add(counter, 1)\n"
        "drawn = np.zeros((6, 16), np.int32)\n"
        "draw[6](np.zeros(1, np.int32), drawn)\n"
        "print(drawn[:, 0].tolist())\n"
    )
    return tuple(json.loads(ascdbg("check", program, "--seed", seed, "--json", report).out))


def test_a_seed_picks_one_schedule_and_other_seeds_pick_others(tmp_path):
    orders = [tickets_drawn(tmp_path, seed) for seed in (1, 1, 2, 3, 4)]
    assert orders[0] == orders[1]
    assert len(set(orders)) > 2
    assert all(sorted(order) == list(range(6)) for order in orders)


def test_without_its_flag_a_kernel_computes_wrong_numbers_by_default(tmp_path):
    program = tmp_path / "no_flag.py"
    lines = (SAMPLES / "race_fixed.py").read_text().splitlines()
    program.write_text("\n".join(line for line in lines if "Event.MTE2_V" not in line))
    assert "results are wrong" in ascdbg("check", program).text
