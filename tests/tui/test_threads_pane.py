"""The pane of SIMT threads."""

import pytest

from tests.debugger.threads import LINE, PROGRAM
from tests.tui.driver import LARGE, SMALL, opened


@pytest.mark.parametrize("size", [LARGE, SMALL])
async def test_it_comes_forward_in_a_function_and_moves_the_focus(size):
    async with opened(PROGRAM, size, arguments=["mirror"]) as user:
        pane = user.app.workspace.panes["Threads"]
        await user.command(f"tbreak {LINE['share']} thread 40", "continue")
        await user.press("N", "n")
        assert pane.is_shown
        assert "core 0 thread 40" in user.status
        for words in ("■ waiting at a barrier", "▶ running", "· not begun"):
            assert words in user.pane("Threads")
        await user.click("0-39", "Threads")
        assert f"thread 0  threads.asc:{LINE['barrier']}" in user.status
        await user.show("Threads")
        await user.press("right", "right", "right", "left", "n")
        assert f"thread 2  threads.asc:{LINE['other']}" in user.status
        assert "✓ ended" in user.pane("Threads")
        await user.press("1")
        await user.command("goto end")
        assert not pane.is_shown
