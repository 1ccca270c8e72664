from contextlib import closing

import pytest

from ascdbg.commands import execute
from ascdbg.debugger import motions, sessions
from ascdbg.debugger.debugger import Debugger
from emulator.history.recording import Recording


@pytest.mark.parametrize("backwards", [False, True])
def test_going_on_after_a_pause_prints_no_line_twice(recorded, backwards):
    with closing(Debugger(Recording.open(recorded("mutex_pipeline")))) as debugger:
        sessions.begin(debugger)
        assert execute(debugger, 'dprintf in_gm on core 0, "%d", $tick').ok
        if backwards:
            motions.go_to_end(debugger)
        lines = []
        debugger.on_message = lambda text: (lines.append(text), debugger.interrupt())
        stops = [
            motions.move(debugger, motions.Motion.CONTINUE, backwards=backwards) for _ in "1234"
        ]
    # The kernel calls `in_gm` three times.
    assert len(lines) == 3
    assert [stop.reason for stop in stops] == [*["interrupt"] * 3, "start" if backwards else "end"]
