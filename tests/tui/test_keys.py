"""The keys that work everywhere, the prompt, the palette and quitting."""

import re
from pathlib import Path

import pytest

from ascdbg.tui import keys
from tests.support import PRELUDE, ROOT, SAMPLES, batch
from tests.tui.driver import SMALL, opened

DEMO, STYLES = SAMPLES / "mutex_pipeline.py", ROOT / "tests" / "debugger" / "styles.py"
STATE_PANES = ("Source", "Pipes", "Registers", "Mutexes", "DCache", "GM", "UB", "Locals")
MOTIONS = {
    "s": "step",
    "f11": "step",
    "n": "next",
    "f10": "next",
    "c": "continue",
    "f5": "continue",
    "f": "finish",
    "shift+f11": "finish",
    "i": "stepi",
    "l": "land",
    "u": "up",
    "d": "down",
    "S": "reverse-step",
    "N": "reverse-next",
    "C": "reverse-continue",
    "F": "reverse-finish",
    "I": "reverse-stepi",
}


async def test_each_moving_key_does_what_its_command_does():
    back_inside = ["goto start", "continue 8", "up"]
    async with opened(STYLES, script=["break triangle if n == 1"]) as user:
        for key, command in MOTIONS.items():
            for line in back_inside:
                user.app.engine.run(line)
            await user.press(key)
            user.app.engine.run("frame")
            await user.settle()
            rows = [row.text.plain for row in user.app.workspace.console_pane.rows]
            assert [row for row in rows if row.startswith("› ")][-2] == f"› {command}"
            assert user.tick == user.debugger.tick
    commands = {one.key for one in keys.MOVING if one.action.startswith("command")}
    assert {key for both in commands for key in both.split(",")} == MOTIONS.keys()


@pytest.mark.parametrize("name, spec", [("mutex_pipeline", "lock"), ("atomic_sub", "atomic")])
async def test_going_back_shows_the_earlier_state_in_every_pane(name, spec):
    def contents():
        # What a move changed is marked, and so depends on the direction.
        return {title: re.sub("[*~]", " ", user.pane(title)).split() for title in STATE_PANES}

    async with opened(SAMPLES / f"{name}.py", script=[f"break {spec}"]) as user:
        await user.press("c", "c", "c", "C", "c")
        third, later = user.tick, contents()
        await user.press("C")
        second, earlier = user.tick, contents()
        await user.press("C", "c")
        assert user.tick == second < third
        assert contents() == earlier != later


async def test_cores():
    async with opened(DEMO, script=["goto 200"]) as user:
        await user.command("core 0")
        await user.press(">", ">")
        assert " core 2 " in user.status
        await user.press("<", "<", "<")
        assert " core 3 " in user.status


async def test_every_pane_is_reachable_and_has_help_on_a_small_terminal():
    async with opened(DEMO, SMALL, script=["break add", "continue"]) as user:
        for title in user.app.workspace.panes:
            await user.show(title)
            assert user.pane(title).strip() and title in user.box(title)
            await user.press("?")
            assert f"Help: {title}" in user.screen
            await user.press("escape")


async def test_boxes_tabs_and_maximising():
    async with opened(DEMO) as user:
        for key, title in [
            ("tab", "Pipes"),
            ("]", "Cores"),
            ("[", "Pipes"),
            ("shift+tab", "Source"),
        ]:
            await user.press(key)
            assert user.app.focused.title == title
        await user.click("Flags")
        await user.press("z")
        assert "no flag has been used" in user.screen and "def pipeline" not in user.screen
        await user.press("escape")
        assert "def pipeline" in user.screen
        await user.resize(SMALL)
        assert "no flag has been used" in user.screen and "def pipeline" in user.screen


async def test_the_prompt_completes_recalls_repeats_and_suggests():
    async with opened(DEMO) as user:
        prompt = user.app.prompt
        await user.type(":unt", "tab")
        await user.type("data_co", "tab")
        assert prompt.value.startswith("until data_copy")
        await user.press("ctrl+u")
        await user.type("stepi 20")
        await user.press("enter")
        assert user.tick == 40
        await user.type("print pin", "tab")
        assert prompt.value == "print ping"
        await user.press("up")
        assert prompt.value == "stepi 20"
        await user.press("down", "ctrl+c")
        await user.type("wtach z[0]")
        assert "did you mean `watch`" in user.pane("Console")
        await user.type("help")
        first_page = user.pane("Console")
        await user.press("pagedown")
        assert user.pane("Console") != first_page


async def test_the_palette_runs_commands_and_shows_panes():
    async with opened(DEMO, SMALL) as user:
        for query in ("stepi", "show buffers"):
            await user.press("ctrl+p")
            await user.type(query, "down")
            await user.press("home", "enter")
        assert user.tick == 1 and "free" in user.pane("Buffers")


async def test_the_palette_pages_even_before_it_has_filled():
    async with opened(DEMO, SMALL) as user:
        user.send("ctrl+p", "pagedown", "pageup")
        await user.press("pagedown")
        entries = user.app.screen.query_one("CommandList")
        before = entries.highlighted
        await user.press("pagedown")
        assert entries.highlighted > before + 1
        await user.press("pageup")
        assert entries.highlighted == before


async def test_help_comes_to_rest_in_a_tiny_terminal():
    async with opened(DEMO, (5, 3)) as user:
        await user.press("f1")
        assert len(user.app.screen_stack) == 2


async def test_themes(monkeypatch):
    monkeypatch.setenv("ASCDBG_THEME", "light")
    async with opened(DEMO, SMALL) as user:
        assert not user.app.current_theme.dark
        await user.press("T")
        assert user.app.current_theme.dark


async def test_without_colour_the_focus_still_shows(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(DEMO) as user:
        await user.press("3")
        assert user.box("Registers")[0] == "┏" and user.box("Source")[0] == "╭"


async def test_quitting_offers_to_save():
    Path("mutex_pipeline.ascrec").write_text("mine")
    async with opened(DEMO, SMALL) as user:
        await user.press("i", "i", "q", "escape")
        assert user.app.is_running and "Save this run" not in user.screen
        await user.press("q", "y")
        assert "mutex_pipeline-2.ascrec" in user.app.farewell
    assert Path("mutex_pipeline.ascrec").read_text() == "mine"
    assert batch("mutex_pipeline-2.ascrec", "print $tick").lines[0]["value"] == 2


async def test_users_text_is_never_markup():
    text = (
        PRELUDE.replace("* 2", "* 2  # 两倍 [/b] \x1b[2J")
        + "print('x[i] [/b]')\ndouble[1](x, y, 8)"
    )
    Path("my [red]kernel.py").write_text(text, "utf-8-sig", newline="\r\n")
    async with opened("my [red]kernel.py", script=["bookmark b [/b]"]) as user:
        assert "y[i] = x[i] * 2  # 两倍 [/b] \\x1b[2J" in user.pane("Source")
        assert "my [red]kernel.py" in user.status and "my [red]kernel.py" in user.box("Source")
        for title in ("Output", "Bookmarks"):
            await user.show(title)
            assert "[/b]" in user.pane(title)
