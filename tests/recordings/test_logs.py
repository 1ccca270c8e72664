"""Large operations and values lie in LOG chunks, once, and within limits."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
from msgspec import msgpack

import ascdbg
from emulator.frontends.pyasc import current
from emulator.history.chunks import RecordingError
from emulator.history.recording import Recording
from emulator.history.timeline import Timeline
from emulator.machine.dtypes import UINT8
from emulator.machine.instruction import Access, Operation
from emulator.machine.layout import packed
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Site
from tests.recordings import anatomy
from tests.recordings.anatomy import LOG

SIZE, CALLS = 1 << 15, 3000
PATTERN, SHIFT = np.random.default_rng(0).integers(0, 256, (2, SIZE), np.uint8)


@dataclass(eq=False)
class Patterned(Operation, code="test_patterned"):
    """Adds its pattern and the instruction's value to its operand."""

    pattern: bytes
    sites: tuple[int, ...] = ()
    pipe = Pipe.S

    def __post_init__(self):
        self.declare(Access(0, packed(UINT8, len(self.pattern)), writes=True))

    def execute(self, core, instruction):
        (write,), operands = self.writes, instruction.operands
        added = sum(np.frombuffer(data, np.uint8) for data in (self.pattern, instruction.value))
        write.store(operands, write.load(operands) + added)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "run.ascrec"
    with ascdbg.emulate(record=path):
        import asc

        op = Patterned(PATTERN.tobytes(), (Site("inner.asc", 7).id,))

        def issue(x):
            for _ in range(CALLS):
                current.kernel().issue(op, (x.operand,), SHIFT.tobytes())

        @asc.jit
        def kernel(x):
            issue(x)

        kernel[1](np.zeros(SIZE, np.uint8))
    return path


def replayed(path):
    with closing(Recording.open(path)) as recording:
        timeline = Timeline(recording)
        timeline.seek(recording.events)
        memory = timeline.memory(recording.launches[0].launch.arguments["x"].memory)
        return recording, np.frombuffer(timeline.read(memory, 0, SIZE), np.uint8)


def test_each_is_stored_once_and_replays(recorded):
    recording, x = replayed(recorded)
    np.testing.assert_array_equal(x, (PATTERN.astype(int) + SHIFT) * CALLS % 256)
    assert sum(bool(entry.launch) for entry in recording.segments) > 2
    assert [chunk.kind for chunk in anatomy.taken_apart(recorded.read_bytes())].count(LOG) == 2
    assert "inner.asc:7" in [site.place for site in recording.sites.values()]


def with_fields(recorded, folder, change):
    chunks = anatomy.taken_apart(recorded.read_bytes())
    chunk = next(one for one in chunks if one.kind == LOG and len(one.value) > SIZE)
    chunk.value = msgpack.encode(msgpack.decode(chunk.value) | change)
    (folder / "changed.ascrec").write_bytes(anatomy.put_together(chunks))
    return folder / "changed.ascrec"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sites": [1 << 30]}, "a step of no source"),
        ({"sites": [[]] * (1 << 21)}, "over 1,048,576 bytes besides its logs"),
        ({"pattern": bytes(1 << 26)}, "more than the limit of 67,108,864 bytes"),
        ({"pattern": "text"}, "contradicts itself"),
    ],
    ids=["site", "structure", "size", "type"],
)
def test_a_wrong_log_is_refused(recorded, tmp_path, change, message):
    with pytest.raises(RecordingError, match=message):
        replayed(with_fields(recorded, tmp_path, change))


def test_the_logs_of_a_segment_are_limited_in_all(recorded, monkeypatch):
    monkeypatch.setattr("emulator.history.decoding.MAX_LOGS", SIZE)
    with pytest.raises(RecordingError, match="passes the limit of 32,768 log bytes"):
        replayed(recorded)
