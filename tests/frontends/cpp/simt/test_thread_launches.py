"""What threads compute, and how they are launched, ordered and replayed."""

import json
from itertools import product

import pytest

from emulator.machine.settings import PURE_SIMT
from tests.frontends.cpp.conftest import PROGRAMS
from tests.support import ascdbg, batch

LAUNCHES = PROGRAMS / "simt_launches.asc"


def test_threads_and_blocks_have_three_dimensions(simt):
    indexes = product(range(2), range(3), range(2), range(3), range(2), range(4))
    assert simt("launches", "indexes").numbers == [int("".join(map(str, n))) for n in indexes]


@pytest.mark.parametrize("seed", [None, 1])
def test_lanes_are_active_together_where_their_paths_are_the_same(simt, seed):
    def in_round(round_):
        return [lane for lane in range(32) if lane % 4 >= round_ and lane % 8 != 3]

    counts = [[len(in_round(n)) for n in range(4) if lane in in_round(n)] for lane in range(32)]
    in_loop = [int("".join(f"{count:02}" for count in each) or 0) for each in counts]
    assert simt("launches", "paths", seed=seed).numbers == in_loop + [5] * 5 + [27] * 27 + [32] * 32


@pytest.mark.parametrize("seed", [None, 1])
def test_a_warp_makes_its_volatile_accesses_in_step(simt, seed):
    outcome = simt("launches", "in_step", seed=seed)
    assert outcome.numbers == [sum(range(n // 32 * 32, n + 1)) for n in range(64)]
    assert outcome.codes == []


def test_arguments_are_copied_at_the_call(simt):
    outcome = simt("calls", "by_value")
    assert outcome.numbers == [1200 + 10 * min(n, 2) + block for block in (0, 1) for n in range(4)]
    assert outcome.codes == []


def test_a_conversion_to_an_integer_saturates(simt):
    assert simt("launches", "convert").numbers == [2**31 - 1, -(2**31), 0, -2]


def test_threads_print_in_their_order(simt):
    assert simt("launches", "print").output.splitlines() == [
        f"block {block} thread {n} reads {32 * block + n}" for block in (0, 1) for n in (0, 1)
    ]


def test_a_seed_orders_the_threads(simt):
    usual, one, again, other = (
        simt("launches", "tickets", seed=n).numbers for n in (None, 1, 1, 2)
    )
    assert usual == sorted(one) == sorted(other) == [*range(64)]
    assert one == again and len({*map(tuple, (usual, one, other))}) == 3


def test_a_seed_loses_the_updates_of_a_race(simt):
    assert sum(simt("launches", "count", faulty=True, seed=1).numbers) < 4000


def test_two_settings_launch_threads_with_a_dim3_or_the_option(simt):
    assert simt("launches", "two_sizes").numbers == [64]
    assert simt("launches", "two_settings").codes == ["bad-argument"]
    assert simt("launches", "two_settings", forced_includes=(PURE_SIMT,)).numbers == [64]


def test_the_option_comes_from_the_command_line_or_from_cmake(tmp_path):
    (tmp_path / "a.asc").write_text(
        '__global__ void hello() { printf("hi"); }\nint main() { hello<<<1, 3>>>(); }\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\n"
        "project(a LANGUAGES ASC CXX)\nadd_executable(a a.asc)\n"
        "target_compile_options(a PRIVATE --npu-arch=dav-3510 --enable-simt)\n"
    )
    assert ascdbg("check", tmp_path / "a.asc", "--enable-simt").out == "hihihi"
    assert ascdbg("check", tmp_path).out == "hihihi"


def test_a_site_in_json_has_its_thread(tmp_path):
    ascdbg("check", LAUNCHES, "--json", tmp_path / "a.json", "--", "reverse", "faulty")
    (finding,) = json.loads((tmp_path / "a.json").read_text())["findings"]
    assert [site["thread"] for site in finding["sites"]] == [32, 31]


def test_explore_finds_a_result_that_depends_on_the_order_of_threads(tmp_path):
    report = tmp_path / "a.json"
    varying = ascdbg("explore", LAUNCHES, "-o", tmp_path, "--json", report, "--", "count", "faulty")
    assert "a: tick 3 reads zeros[" in varying.text
    one, other = json.loads(report.read_text())["parting"]
    assert (one["line"], one["thread"]) == (other["line"], other["thread"])
    assert LAUNCHES.read_text().splitlines()[one["line"] - 1].endswith("// @count")
    assert one["label"] != other["label"]
    assert ascdbg("explore", LAUNCHES, "--", "count").status == 0


@pytest.mark.parametrize(
    ("arguments", "expression", "value"),
    [
        (["tree"], "out[3]", sum(range(768, 1024))),
        (["long_run"], "zeros[5]", 5000),
        (["spin"], "out[1]", 3),
        (["divide", "faulty"], "out[5]", 5),
    ],
)
def test_a_recording_replays_without_a_compiler(
    tmp_path, monkeypatch, arguments, expression, value
):
    ascdbg("record", LAUNCHES, "-o", tmp_path / "a.ascrec", "--", *arguments)
    monkeypatch.setattr("subprocess.Popen", None)
    outcome = batch(tmp_path / "a.ascrec", "goto end", f"print {expression}")
    assert outcome.lines[1]["value"] == value and "differs" not in outcome.text, outcome.text
