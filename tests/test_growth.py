"""Cost grows no faster than the job. Work is counted in lines run, and memory in bytes held."""

import gc
import io
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from emulator.checks.definedness import Definedness
from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.program import Program
from emulator.history.recording import Recording
from emulator.history.timeline import Timeline
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings
from emulator.machine.sites import Site
from emulator.running.run import Run
from tests.support import ROOT

WORKLOADS = ROOT / "tests/benchmarks/workloads"
MB = 1 << 20


def execute(file, shape, size, write=None):
    run = Run(Settings())
    if write:
        run.record("growth", write)
    result = run.execute(Program(str(WORKLOADS / file), (shape, str(size))))
    assert run.machine.launches, result.message
    return {finding.code for finding in result.findings if finding.severity != "note"}


def lines_run(shape, size, codes, file="growth.py", inside="emulator/checks"):
    lines, folder = 0, str(ROOT / inside)

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count if frame.f_code.co_filename.startswith(folder) else None

    before = sys.gettrace()
    sys.settrace(count)
    try:
        assert execute(file, shape, size) == codes
    finally:
        sys.settrace(before)
    return lines


def peak(*workload):
    """With no help from the collector of cycles, which may not run for a long time."""
    gc.disable()
    tracemalloc.start()
    try:
        assert execute(*workload) == set()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize(
    ("shape", "codes"),
    [
        ("windows", set()),
        ("strided_windows", set()),
        ("suffixes", set()),
        ("suffixes_in_gm", set()),
        ("prefixes", set()),
        ("prefixes_then_loads", set()),
        ("racing_suffixes", {"race"}),
        ("one_tile", {"race"}),
        ("one_element", {"race"}),
        ("one_sum", set()),
        ("one_counter", set()),
    ],
)
def test_later_steps_take_no_more_work_than_earlier_ones(shape, codes):
    execute("growth.py", shape, 400)  # so that every measured run finds the caches equally full
    first, second, third = (lines_run(shape, size, codes) for size in (100, 200, 400))
    assert third - second < 2.3 * (second - first)


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        ("asc.adds(a, a, 1, 64)", set()),
        ("asc.adds(a[8 * {n}], a[8 * {n}], 1, 4096)", set()),
        ("asc.duplicate(a, {n}, 64); asc.adds(a[64], a, 1, 8)", set()),
        ("asc.data_copy(a, gm, 64); asc.pipe_barrier(asc.PipeID.PIPE_MTE2)", set()),
        ("asc.data_copy(a, gm[{n}], 64)", {"race"}),
    ],
)
def test_later_lines_take_no_more_work_than_earlier_ones(tmp_path, line, codes):
    def work(lines):
        (path := tmp_path / f"lines{lines}.py").write_text(
            "import asc, numpy as np\n"
            "@asc.jit\n"
            "def kernel(x):\n"
            "    a, gm = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC), asc.GlobalTensor()\n"
            "    gm.set_global_buffer(x)\n"
            + "".join(f"    {line.format(n=n)}\n" for n in range(lines))
            + "kernel[1](np.arange(1024, dtype=np.int32))\n"
        )
        return lines_run("", 0, codes, path)

    first, second, third = map(work, (100, 200, 400))
    assert third - second < 2.5 * (second - first)


@pytest.mark.parametrize("inside", ["emulator/checks", "emulator/frontends/cpp/host.py"])
def test_live_allocations_do_not_slow_copies_and_launches(inside):
    few, many = (lines_run("allocations", n, set(), "growth.asc", inside) for n in (50, 200))
    assert many < 4.2 * few


@pytest.mark.parametrize("shape", ["scalars", "scalars_backwards", "scalars_past_the_cache"])
def test_a_scalar_access_is_kept_in_a_few_bytes(shape):
    execute("growth.py", shape, 1)
    few, many = (peak("growth.py", shape, size) for size in (3072, 6144))
    arrays = 2 * 2 * 8 * 4  # For each round: x and y, on the host and on the device.
    assert (many - few) / 3072 < arrays + 128


@pytest.mark.parametrize(("file", "shape"), [("growth.py", "launches"), ("growth.asc", "frees")])
def test_freed_memory_is_given_back_at_once(file, shape):
    execute(file, shape, 1)
    assert peak(file, shape, 6) - peak(file, shape, 2) < 2 * MB


def test_a_vast_allocation_that_is_barely_touched_costs_little():
    file = io.BytesIO()
    execute("growth.asc", "untouched", 1)
    assert peak("growth.asc", "untouched", 16 << 10, file.write) < 16 * MB
    assert file.tell() < MB


def test_a_vast_allocation_tells_written_bytes_from_the_rest(run):
    memory = run.machine.allocate(16 << 30, "vast").memory
    run.machine.upload(memory, 10 << 30, np.array([7, 8], np.uint8))
    around = slice((10 << 30) - 1, (10 << 30) + 3)
    assert memory.data[around].tolist() == [0, 7, 8, 0]
    assert run.machine.observer(Definedness).written(memory)[around].tolist() == [0, 1, 1, 0]


def test_addresses_last_for_many_allocations_and_tell_them_apart():
    addresses, site = GlobalAddresses(Machine(Settings())), Site("", 0)
    bases = [addresses.allocate(64, str(number), site) for number in range(70_000)]
    for number in range(0, len(bases), 7):
        for offset in (-1000, 0, 1000):
            allocation, found = addresses.nearest(bases[number] + offset)
            assert (allocation.buffer.name, found) == (str(number), offset)


def test_a_recording_stores_unchanged_bytes_once(asc, tmp_path):
    (path := tmp_path / "changes.py").write_text(
        "import asc, numpy as np\n"
        "@asc.jit\n"
        "def copy_first(x, y):\n"
        "    y[0] = x[0]\n"
        "x = np.random.default_rng(0).integers(0, 256, (2 << 20) + 5, np.uint8)\n"
        "for n in range(20):\n"
        "    x[n * 100_001] = n\n"
        "    copy_first[1](x, np.zeros(1, np.uint8))\n"
    )
    run, file = Run(Settings()), io.BytesIO()
    run.record("changes", file.write)
    assert run.execute(Program(str(path))).status() == 0
    assert file.tell() < 1.25 * 2 * MB
    x = np.random.default_rng(0).integers(0, 256, (2 << 20) + 5, np.uint8)
    with closing(Recording(file)) as recording:
        recording.scan()
        timeline = Timeline(recording)
        assert len(recording.launches) == 20
        for n, span in enumerate(recording.launches):
            x[n * 100_001] = n
            timeline.seek(span.end)
            memory = timeline.memory(span.launch.arguments["x"].memory)
            assert timeline.read(memory, 0, len(x)) == x.tobytes()
        assert timeline.divergences == []
