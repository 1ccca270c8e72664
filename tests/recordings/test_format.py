"""Recordings that people already have keep opening, and keep their meaning."""

import re
from contextlib import closing

import numpy as np
import pytest

import ascdbg
from emulator.history import chunks
from emulator.history.recording import Recording
from emulator.history.timeline import Timeline
from tests.recordings import anatomy, layout
from tests.recordings.anatomy import FROZEN, FROZEN_2, frozen

EVERY_FILE = pytest.mark.parametrize(
    "path",
    sorted(FROZEN.parent.glob("format_*/*.ascrec")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
BOTH_FORMATS = pytest.mark.parametrize("folder", [FROZEN, FROZEN_2], ids=lambda path: path.name)


def test_stored_names_and_numbers_do_not_change():
    pinned, current = layout.pinned(), layout.current()
    assert layout.faults(pinned, current) == []
    assert current - pinned == set(), "pin these with `python -m tests.recordings.freeze`"


def test_the_pin_tells_a_safe_change_from_a_harmful_one():
    old = {"copy", "copy.dtype: str"}
    assert not layout.faults(old, old | {'copy.form: str = ""', "new", "new.size: int"})
    assert layout.faults(old, old | {"copy.form: str"})
    assert layout.faults(old, {"copy", "copy.type: str"})


def test_each_version_has_frozen_files():
    for version in range(1, chunks.VERSION + 1):
        assert list(FROZEN.with_name(f"format_{version}").glob("*.ascrec"))


@EVERY_FILE
def test_a_frozen_run_replays_bit_for_bit(path):
    with closing(Recording.open(path)) as recording:
        assert recording.end is not None
        timeline = Timeline(recording)
        for segment in recording.segments:
            if segment.launch:
                timeline.seek(segment.end)
        assert timeline.machine.tick == recording.ticks > 0
        assert timeline.divergences == []


def test_a_replay_that_differs_from_the_run_says_so(replay):
    parts = anatomy.taken_apart(frozen("vector"))
    for code, fields in anatomy.first(parts, anatomy.EVENTS)[0]:
        if code == "elementwise":
            fields["function"] = "sub"
    assert "this replay differs from what" in replay(anatomy.put_together(parts), "goto end").text


@EVERY_FILE
def test_a_frozen_file_names_no_machine(path):
    texts = []
    for chunk in anatomy.taken_apart(path.read_bytes()):
        anatomy.with_texts(chunk.value, texts.append)
    assert [text for text in texts if re.search(r"^/\w|[ (\"]/\w+/\w", text)] == []


def results(name, *variables, folder=FROZEN):
    with ascdbg.open_recording(folder / f"{name}.ascrec") as run:
        return [np.array(run.evaluate(variable)) for variable in variables]


@BOTH_FORMATS
def test_vector(folder):
    (z,) = results("vector", "z", folder=folder)
    np.testing.assert_array_equal(z, np.arange(2048) + 0.5)


@BOTH_FORMATS
def test_softmax(folder):
    x, y = results("softmax", "x", "y", folder=folder)
    powers = np.exp(x.astype(float)).reshape(16, 256)
    np.testing.assert_allclose(y, (powers / powers.sum(1, keepdims=True)).ravel(), rtol=1e-5)


@BOTH_FORMATS
def test_cube(folder):
    arrays = results("cube", "x", "w", "residual", "y", folder=folder)
    x, w, residual, y = (array.astype(float) for array in arrays)
    product = x.reshape(32, 64) @ w.reshape(32, 64).T
    assert product.std() > 1
    np.testing.assert_allclose(y, product.ravel() + residual, atol=1e-4)


@BOTH_FORMATS
def test_calls_whose_data_decides_their_bytes(folder):
    x, offsets, y = results("indirect", "x", "offsets", "y", folder=folder)
    gathered, scattered, compacted, records = y.astype(np.float32).reshape(4, 64)
    places, chosen = offsets // 4, np.flatnonzero(0x00F000F1 >> np.arange(64) % 32 & 1)
    np.testing.assert_array_equal(gathered, x[places])
    np.testing.assert_array_equal(scattered[places], x)
    np.testing.assert_array_equal(compacted, np.pad(x[chosen], (0, 64 - len(chosen))))
    np.testing.assert_array_equal(records[::2], np.sort(x[:32])[::-1])
    sources = {3: places[3], 64 + places[3]: 3, 128 + 3: chosen[3]}
    with ascdbg.open_recording(folder / "indirect.ascrec") as run:
        run.command("goto end")
        for element, source in sources.items():
            assert re.findall(r"← (x\S+)", run.command(f"why y[{element}]")) == [f"x[{source}]"]


def test_atomics():
    assert results("scalar_atomics", "stock[0]") == [100 - 4 * 2 * 3]
    for name, width in (("dma_atomics", 64), ("cpp_atomics", 16)):
        (total,) = results(name, "total")
        np.testing.assert_array_equal(total, np.arange(4 * width).reshape(4, width).sum(0))


@BOTH_FORMATS
def test_cpp_vector(folder):
    arrays = results("cpp_vector", "x", "y", "z", folder=folder)
    x, y, z = (array.view(np.float32) for array in arrays)
    assert x.any() and y.any()
    np.testing.assert_array_equal(z, x + y)


def test_a_deadlock_keeps_its_finding_and_its_source(replay):
    (stop,) = replay(frozen("deadlock"), "continue").lines
    assert stop["stop"]["reason"] == "deadlock"
    assert "asc.wait_flag" in stop["text"]


def test_a_session_opens_where_its_author_stopped(replay):
    commands = "print i", "info breakpoints", "info bookmarks", "play all", "print i"
    where, points, marks, played, again = replay(frozen("session"), *commands).lines
    assert where["value"] == again["value"] == 2
    assert where["tick"] == again["tick"] > 0
    assert "break muls if i == 2" in points["text"] and "watch y[0]" in points["text"]
    assert "the tile is gone" in marks["text"]
    assert "i = 2" in played["text"]


@pytest.mark.parametrize("version", [3, 1000, (1 << 32) - 1])
def test_a_newer_version_is_refused(replay, version):
    outcome = replay(anatomy.file_header(version) + frozen("vector")[anatomy.FILE_HEADER :])
    assert outcome.status == 2
    assert f"version {version}, newer than this ascdbg's 2: upgrade ascdbg\n" in outcome.err


def test_an_instruction_of_a_later_release_is_named(replay):
    parts = anatomy.taken_apart(frozen("vector"))
    anatomy.first(parts, anatomy.EVENTS)[0][0][0] = "teleport"
    outcome = replay(anatomy.put_together(parts), "goto end")
    assert outcome.status == 2 and "`teleport`; a newer ascdbg may know it" in outcome.err


def test_regular_data_is_compressed(asc, tmp_path):
    with ascdbg.emulate(record=tmp_path / "run.ascrec"):

        @asc.jit
        def kernel(x):
            x[0] = 2

        kernel[1](np.ones(1 << 20, np.int32))
    assert (tmp_path / "run.ascrec").stat().st_size < (4 << 20) / 50
