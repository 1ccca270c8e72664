from pathlib import Path

import numpy as np
import pytest

import sample_kernels


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("accesses", [100, 2, 2, 17, 6, 7, 6, 7, 8, 9, 0, 0, 14, 77, 15, 14]),
        ("arrays", [17 + 2, *range(1, 32)]),
        ("mixed", [10, 11, 10, 11, 20, 20]),
        ("handoff", [1, 42, 42, 0, 0, 0]),
        ("in-order", [1234, 0, 0, 0, 0, 0]),
        ("groups", [1 + 2, 11 + 12, 0, 0, 0, 0]),
        ("delay", [1, 0, 0, 0, 0, 0]),
        ("filling", [0, 2.5, 2.5, 2.5, 4]),
        ("choosing", [3.5, 256, 257, 3, 3]),
    ],
)
def test_kernels_compute_without_findings(check, part, expected):
    outcome = check("language.asc", part)
    assert (outcome.numbers, outcome.codes) == (expected, [])


def test_polling_for_a_flag_that_nobody_sets_is_a_deadlock(check):
    [finding] = check("language.asc", "no-signal").faults
    assert finding.code == "deadlock" and "polls `p`" in finding.message


def test_a_read_before_the_group_barrier_races(check):
    assert check("language.asc", "late-wait").codes == ["race"]


def test_printf_widens_half_and_dump_tensor_shows_memory(check):
    assert check("language.asc", "printing").output.splitlines() == [
        "block 0 has 0.0",
        "block 1 has 1.0",
        "DumpTensor: desc=5, addr=0x0, data_type=float16, position=GM, dump_size=2",
        "[0.000000, 1.000000]",
    ]


# With a = 1, 2, 3, ... and b = 2 everywhere.
FORMS = {
    "Sub": 5 - 2,
    "Div": 5 / 2,
    "ShiftRight": 12 >> 3,
    "rounded": 2,
    "Cast": 7,
    "counted": 103,
    "uncounted": 4,
    "Select": 2,
    "SelectScalar": 9,
    "WholeReduceSum": 65 + 66 + 67 + 68,
    "BlockReduceMax": 16,
    "PairReduceSum": 3 + 4,
    "RepeatReduceSum": 65 + 66 + 67,
    "ReduceRepeat": 65,
    "GetAccVal": 10,
    "Gather": 4,
    "Brcb": 2,
    "GatherMask": 5,
    "Sort32": 32,
    "ScalarCast": 3,
    "DataCopyPad": 7,
}


def shown(outcome):
    pairs = (line.split("=") for line in outcome.output.splitlines() if "=" in line)
    return {name: float(value) for name, value in pairs}


def test_each_overload_reaches_the_library_on_2201(check):
    outcome = check("forms.asc", arch="dav-2201")
    assert (outcome.faults, outcome.result.message) == ([], "")
    assert shown(outcome) == FORMS
    a, b = (np.arange(512) % 7).reshape(2, 16, 16)
    assert outcome.numbers == (a @ b).ravel().tolist()


def test_each_overload_reaches_the_library_on_3510(check):
    outcome = check("forms.asc", arch="dav-3510")
    assert (outcome.faults, outcome.result.message) == ([], "")
    assert shown(outcome) == FORMS | {"Subs": 10 - 1, "Divs": 1 / 2, "DeInterleave": 2}


@pytest.mark.parametrize(
    ("fault", "codes"),
    list(
        enumerate(
            [
                [],
                ["race"],
                ["deadlock"],
                ["out-of-bounds"],
                ["short-copy"],
                ["uninit-read"],
                ["state-left"],
                ["dcache-lost-write"],
            ]
        )
    ),
)
def test_python_and_cpp_agree(check, fault, codes):
    cpp, python = check("twin.asc", str(fault)), check("twin.py", str(fault))
    assert cpp.codes == python.codes == codes
    assert [(f.code, f.tick, f.count) for f in cpp.faults] == [
        (f.code, f.tick, f.count) for f in python.faults
    ]
    assert cpp.result.ticks == python.result.ticks
    assert cpp.output.replace("-nan", "nan").split() == python.output.split()
    if not codes:
        assert cpp.numbers[:96] == (2 * np.arange(96) + np.arange(96) // 48).tolist()


@pytest.mark.parametrize("name", ["cpp_add", "cpp_tickets"])
def test_samples_pass_their_own_check(check, name):
    outcome = check(Path(sample_kernels.__file__).with_name(f"{name}.asc"))
    assert outcome.output.startswith("0 of ") and outcome.result.status(strict=True) == 0
