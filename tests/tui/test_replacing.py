"""The interface asks before a command replaces a file."""

from pathlib import Path

import pytest

from tests.support import PRELUDE
from tests.tui.driver import SMALL, opened


@pytest.fixture
def program():
    Path("main.py").write_text(PRELUDE + "double[1](x, y, 8)")
    return "main.py"


@pytest.mark.parametrize("command", ["dump x [b].npy", "trace t.json", "save run.ascrec"])
async def test_a_file_is_replaced_only_after_a_yes(program, command):
    (path := Path(command.split()[-1])).write_text("old")
    async with opened(program, SMALL) as user:
        await user.type(f":{command}")
        assert f"{path} exists. Replace it?" in user.screen
        await user.press("enter", "n")
        assert path.read_text() == "old" and "is kept" in user.screen
        await user.type(command)
        await user.press("y")
        assert path.read_bytes() != b"old" and "replacing" in user.screen


async def test_saving_on_the_way_out_asks_too(program):
    async with opened(program) as user:
        await user.press("q")
        (path := Path("main.ascrec")).write_text("old")
        await user.press("y", "escape")
        assert path.read_text() == "old" and "is kept" in user.screen
        await user.press("y", "y")
    assert path.read_bytes().startswith(b"ASCREC")
