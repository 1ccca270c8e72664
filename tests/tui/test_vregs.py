"""The pane of vector registers."""

import pytest

from tests.debugger.functions import LINE, PROGRAM
from tests.tui.driver import LARGE, SMALL, opened


@pytest.mark.parametrize("size", [LARGE, SMALL])
async def test_it_comes_forward_in_a_function_with_its_marked_lanes(size):
    async with opened(PROGRAM, size) as user:
        vregs = user.app.workspace.vregs
        await user.command(f"tbreak {LINE['muls']} on core 0 if i == 2", "continue")
        await user.press("n")
        assert vregs.is_shown
        for words in (
            "lanes 40-63 undefined",
            "lanes 40-63 masked off",
            "lanes 0-39 on",
            "0?",
            "0/",
        ):
            assert words in user.pane("Vregs")
        await user.command("goto end")
        assert not vregs.is_shown
