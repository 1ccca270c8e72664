"""A search skips the segments in which a condition never holds, and no others."""

import pytest

from emulator.history import recorder, timeline
from tests.support import ascdbg, batch

PYTHON = """\
import asc


@asc.jit
def kernel():
    tile = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 8)
    for i in range(200):
        twice = 2 * i
        asc.duplicate(tile, twice, 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)

kernel[2]()
"""
CPP = """\
#include "acl/acl.h"
#include "kernel_operator.h"
#define ROUND (rounds + 1)
struct Filler {
    int rounds = 0;
    __aicore__ void Fill(AscendC::LocalTensor<int32_t> tile, int twice)
    {
        rounds++;
        AscendC::Duplicate(tile, twice, 8);
    }
};
__global__ __vector__ void kernel()
{
    AscendC::LocalTensor<int32_t> tile(AscendC::TPosition::VECCALC, 0, 8);
    Filler filler;
    for (int i = 0; i < 200; i++) {
        filler.Fill(tile, 2 * i);
    }
}
int main()
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    kernel<<<2, nullptr>>>();
    aclrtSynchronizeDevice();
}
"""
IN_BOTH = [
    ("9 if twice == 14", 2),
    ("9 if twice < 0", 0),
    ("9 if i == 150 and $core == 1", 1),
    ("9 on core 0 if i % 100 == 7", 2),
    ("Duplicate if twice == 300", 2),
    ("issue Duplicate if i == 77", 2),
    ("Duplicate if $iteration == 120", 2),
    ("9 if $block == 1 and i == 3", 1),
]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sifting")

    def record(name):
        path = folder / f"{name}.ascrec"
        if name.endswith(".asc"):
            pytest.importorskip("ziglang")
        if not path.exists():
            (folder / name).write_text(PYTHON if name.endswith(".py") else CPP)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(recorder, "SEGMENT_TICKS", 20)
                patch.setattr("emulator.machine.scheduler.TURN", 20)
                assert ascdbg("record", "-o", path, folder / name).status == 0
        return path

    return record


@pytest.mark.parametrize(
    "name, spec, count",
    [
        *((name, *case) for name in ("a.py", "a.asc") for case in IN_BOTH),
        ("a.py", "9 if tile[0] == 50", 2),
        ("a.asc", "9 if rounds == 60", 2),
        ("a.asc", "9 if this->rounds == 60 || twice == 0", 4),
        ("a.asc", "Duplicate if ROUND == 60", 2),
    ],
)
def test_a_condition_stops_as_often_as_it_holds(recordings, name, spec, count):
    moves = ["continue"] * (count + 1) + ["reverse-continue"] * (count + 1)
    answers = batch(recordings(name), f"break {spec}", *moves).lines[1:]
    reasons = [answer["stop"]["reason"] for answer in answers]
    assert reasons == [*["breakpoint"] * count, "end", *["breakpoint"] * count, "start"]


@pytest.mark.parametrize("name", ["a.py", "a.asc"])
@pytest.mark.parametrize("place", ["9", "Duplicate"])
def test_segments_are_not_decoded_for_a_condition_that_fails(recordings, monkeypatch, name, place):
    path, decoded, decode = recordings(name), set(), timeline.Segment

    def spy(recording, entry, memory_of):
        decoded.add(entry.index)
        return decode(recording, entry, memory_of)

    monkeypatch.setattr(timeline, "Segment", spy)

    def segments_for(condition):
        decoded.clear()
        assert batch(path, f"break {place} if {condition}", "continue").status == 0
        return len(decoded)

    assert 2 * segments_for("twice < 0") < segments_for("$tick < 0")
