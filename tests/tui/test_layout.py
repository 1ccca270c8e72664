"""The sizes of the boxes, and the trees of Locals."""

import pytest
from textual import events
from textual.geometry import Size

from ascdbg.tui import layout
from ascdbg.tui.saved_layout import layout_file
from tests.support import PRELUDE, SAMPLES
from tests.tui.driver import LARGE, SMALL, opened

DEMO = SAMPLES / "mutex_pipeline.py"


def sizes(user):
    return {digit: deck.region.size for digit, deck in user.app.workspace.decks.items()}


@pytest.mark.parametrize("size", [LARGE, (200, 50), (220, 45), (300, 80)])
async def test_a_line_of_120_columns_fits_beside_every_pane(tmp_path, size):
    line = "        y[i] = x[i] * 2  # ".ljust(119, "-") + "|"
    text = PRELUDE.replace("        y[i] = x[i] * 2", line) + "double[1](x, y, 8)\n" + "\n" * 1000
    (tmp_path / "wide.py").write_text(text)
    async with opened("wide.py", size) as user:
        assert line in user.pane("Source")
        for title in ("Pipes", "Registers", "Mutexes", "DCache", "GM", "UB", "Locals"):
            assert title in user.box(title) and user.pane(title).strip()


@pytest.mark.parametrize("size", [(140, 35), (160, 42), (250, 60), (80, 20), (120, 30), (5, 2)])
@pytest.mark.parametrize("share", [None, 0.0, 1.0])
def test_boxes_tile_the_screen_wherever_the_dividers_are(size, share):
    def arranged(shares):
        wanted = dict.fromkeys("1234567890", 12)
        return layout.Arrangement(Size(*size), layout.PIPES, wanted, shares, 100)

    shares = {} if share is None else {one.name: share for one in arranged({}).dividers}
    cells = [
        (x, y)
        for box in arranged(shares).boxes.values()
        for x in box.column_range
        for y in box.line_range
    ]
    assert sorted(cells) == [(x, y) for x in range(size[0]) for y in range(size[1])]


async def test_keys_resize_a_box_and_the_next_session_remembers():
    async with opened(DEMO) as user:
        usual = sizes(user)
        await user.press("8", "L", "L", "H", "J", "1", "K")
        changed = sizes(user)
        assert (
            changed["8"].width == usual["8"].width + 4 and changed["8"].height > usual["8"].height
        )
        assert changed["1"].height == usual["1"].height - 1
    async with opened(DEMO) as user:
        assert sizes(user) == changed
        await user.press("R")
        assert sizes(user) == usual
    async with opened(DEMO) as user:
        assert sizes(user) == usual


@pytest.mark.parametrize("size", [LARGE, SMALL])
async def test_dragging_a_border_resizes(size):
    async with opened(DEMO, size) as user:
        box = user.app.workspace.decks[layout.SOURCE].region
        await user.mouse(events.MouseDown, (10, box.bottom - 1))
        await user.mouse(events.MouseMove, (10, box.bottom + 1))
        await user.mouse(events.MouseMove, (12, box.bottom + 2))
        await user.mouse(events.MouseUp, (12, box.bottom + 2))
        await user.mouse(events.MouseMove, (12, 3))
        assert sizes(user)[layout.SOURCE].height == box.height + 3
    async with opened(DEMO, size) as user:
        assert sizes(user)[layout.SOURCE].height == box.height + 3


@pytest.mark.parametrize("content", [b"{", b'{"1|45": 7}', b"\xff", b"[]"])
async def test_a_damaged_layout_file_gives_the_usual_layout(content):
    async with opened(DEMO) as user:
        usual = sizes(user)
    layout_file().parent.mkdir(parents=True)
    layout_file().write_bytes(content)
    async with opened(DEMO) as user:
        assert sizes(user) == usual


async def test_a_layout_that_cannot_be_saved_says_so(tmp_path):
    (tmp_path / "configuration").write_text("a file, where the folder should be")
    async with opened(DEMO) as user:
        await user.press("J")
        assert "cannot be saved" in user.screen


async def test_locals_come_before_the_trees_and_displays_have_a_pane():
    async with opened(SAMPLES / "cpp_add.asc") as user:
        await user.command("until 25")
        await user.show("Locals")
        await user.press("z", "home")

        def names():
            rows = user.pane("Locals").partition("─")[0].split("\n")
            return [
                " ".join(row.partition(" = ")[0].split())
                for row in rows
                if " = " in row or "▾" in row
            ]

        assert names()[:10] == [
            *("x", "y", "z", "share", "start"),
            *("▾ tiling Tiling", "tiles", "tileLength", "▾ this Adder", "pipe"),
        ]
        assert "float32[2048] at GM x" in user.pane("Locals")
        await user.press(*["down"] * 6, "+", "up", "enter", "down", "left")
        assert names()[5:] == ["▸ tiling", "▸ this"]
        await user.press("right")
        assert names()[7] == "pipe"
        await user.show("Displays")
        assert user.pane("Displays").strip() == "1: tiling.tiles = 4"
