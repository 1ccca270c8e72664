"""What each pane shows, and its own keys. Expected values follow from the samples' sources."""

from pathlib import Path

import numpy as np
from textual import events

from tests.support import PRELUDE, ROOT, SAMPLES
from tests.tui.driver import SMALL, opened

DEMO = SAMPLES / "mutex_pipeline.py"
AT_SECOND_ADD = ["tbreak add if i == 1", "continue"]


def line_of(sample, words):
    return next(n for n, one in enumerate(sample.read_text().splitlines(), 1) if words in one)


def row_with(text, words):
    return next(row for row in text.splitlines() if words in row)


async def test_source_marks_the_stop_and_each_pipe():
    async with opened(DEMO, script=AT_SECOND_ADD) as user:
        source = user.pane("Source")
        assert row_with(source, "asc.add(").split()[::2][:2] == ["V", "▶"]
        assert row_with(source, "lock(MTE2").startswith("MTE2…")


async def test_source_keys():
    add = line_of(DEMO, "asc.add(")
    async with opened(DEMO) as user:
        await user.type("/asc.add(")
        await user.press("b")
        assert "●" in row_with(user.pane("Source"), "asc.add(")
        await user.press("f9", "k", "t")
        assert "●" not in user.pane("Source") and f".py:{add - 1} " in user.status
        await user.type("g3")
        assert "asc.add(" not in user.pane("Source")
        await user.press(".", "j", "down", "enter")
        assert f".py:{add + 1} " in user.status
        await user.click(f" {add} ", "Source")
        assert "●" in row_with(user.pane("Source"), "asc.add(")
        for key, words in [("home", "  1 "), ("pagedown", "def pipeline"), ("end", "__main__")]:
            await user.press(key)
            assert words in user.pane("Source")


async def test_source_turns_to_another_file():
    Path("helper.py").write_text("import asc\n\n@asc.jit\ndef clear(y):\n    y[0] = 0\n")
    kernel = "import helper\n@asc.jit\ndef outer(y):\n    helper.clear(y)\nouter[1](y)"
    Path("main.py").write_text(PRELUDE + kernel)
    async with opened("main.py", SMALL) as user:
        await user.press("s")
        assert "def clear" in user.pane("Source")
        await user.press("m")
        assert "main.py" in user.box("Source")


async def test_pipes_mutexes_and_the_instruction():
    async with opened(DEMO, script=AT_SECOND_ADD) as user:
        assert "waits for unlock 0 from MTE3" in user.pane("Pipes")
        assert "held by V" in row_with(user.pane("Mutexes"), "mutex 1")
        assert "MTE2 waits" in user.pane("Mutexes")
        assert "i = 1" in user.pane("Locals") and ">" in user.pane("UB")
        await user.show("Instruction")
        await user.press("z")
        assert "repeat 1  z_ub[192:256]" in user.pane("Instruction")
        await user.show("Buffers")
        assert row_with(user.pane("Buffers"), "y_ub").split()[:2] == ["0x00400", "1,024"]


async def test_registers_mark_a_change():
    async with opened(SAMPLES / "atomic_add.py", script=["break SetAtomicAdd", "c"]) as user:
        assert row_with(user.pane("Registers"), "atomic_type").split()[:2] == ["atomic_type", "off"]
        await user.press("i")
        assert row_with(user.pane("Registers"), "atomic_type").split()[:2] == [
            "*atomic_type",
            "int32",
        ]


async def test_an_atomic_leaves_a_cached_line_stale():
    async with opened(SAMPLES / "atomic_sub.py", script=["break atomic", "c 2"]) as user:
        assert "dirty seen" in user.pane("DCache") and "clean stock" in user.pane("DCache")
        await user.press("i")
        assert "stale stock" in user.pane("DCache")


async def test_a_hang_shows_in_flags():
    async with opened(SAMPLES / "hang.py") as user:
        await user.press("c")
        assert "deadlock" in user.status and "1 set short" in user.pane("Flags")


async def test_queues_stack_tensors_and_launches():
    async with opened(SAMPLES / "wrong_tile.py", script=["until 46"]) as user:
        assert "x_queue" in user.pane("Queues")
    styles = ROOT / "tests" / "debugger" / "styles.py"
    async with opened(styles, script=["tbreak walk", "continue"]) as user:
        await user.show("Stack")
        await user.click("#1", "Stack")
        assert "· first" in user.box("Source")
        await user.show("Tensors")
        await user.press("home", "enter")
        assert "int32[48]" in user.box("Tensor")
        await user.command("goto end")
        await user.show("Output")
        assert user.pane("Output").split() == ["between", "done", "112"]
        await user.show("Launches")
        await user.press("home", "enter")
        assert user.tick == 1


async def test_findings_go_to_either_side_of_a_race():
    async with opened(SAMPLES / "race.py", SMALL, script=["continue"]) as user:
        await user.show("Findings")
        await user.click("V reads here", "Findings")
        assert "race.py:32" in user.status
        await user.press("up", "enter")
        assert "race.py:28" in user.status


async def test_breakpoints_and_bookmarks():
    script = ["break lock", "stepi 9", "bookmark nine", "stepi 9"]
    async with opened(DEMO, script=script) as user:
        await user.show("Breakpoints")
        await user.press("enter")
        assert "off" in user.pane("Breakpoints")
        await user.show("Bookmarks")
        await user.press("enter")
        assert user.tick == 9


async def test_a_hex_view():
    async with opened(DEMO, script=["goto end"]) as user:
        await user.show("GM")
        await user.type("gz[8]")
        assert "z[8] = 8.5" in user.box("GM") and f"{np.float32(8.5).view('u4'):x}" in user.pane(
            "GM"
        )
        await user.press("right", "down", "left", "up", "right")
        assert "z[9] = 9.5" in user.box("GM")
        await user.type("/700.5")
        assert "z[700] = 700.5" in user.box("GM")
        await user.press("t")
        assert "z.view(float16)[1400]" in user.box("GM")
        await user.press("y", "=")
        assert "z[700] = 700.5" in user.pane("Console")
        await user.press("end", "W", "C")
        assert "watchpoint" in user.status and " core 3 " in user.status
        await user.press("M")
        assert "y[0] = 0.5" in user.box("GM")
        await user.press("m", "pagedown", "pageup", "home", ".")
        assert "pinned" not in user.box("GM")


async def test_why_on_the_cursor_and_its_steps():
    async with opened(DEMO, script=["goto end"]) as user:
        await user.show("GM")
        await user.type("gz[130]")
        await user.press("w")
        assert "x[130] = 130.0: the host's input" in user.pane("Steps")
        await user.press("down", "enter")
        assert f".py:{line_of(DEMO, 'asc.add(')} " in user.status and "i = 1" in user.pane("Locals")


async def test_the_tensor_grid_decodes_fractals():
    async with opened(
        SAMPLES / "mixed_cube_vector.py", script=["break mmad", "c", "stepi"]
    ) as user:
        await user.show("UB")
        await user.press("o", "down", "right")
        assert "[1, 1] = " in user.box("Tensor") and "16 × 32" in user.box("Tensor")
        element = float(user.box("Tensor").rpartition("] = ")[2].split()[0])
        await user.press("=")
        # In NZ, a row of the first fractal has 16 elements.
        assert f"{17 * 4:#x}" in user.pane("Console") and str(element) in user.pane("Console")
        await user.type("gx.reshape(32, 64)[2:4]")
        assert "[2 × 64] in GM" in user.box("Tensor")
        before = user.box("Tensor")
        await user.press("m")
        assert user.box("Tensor") != before


async def test_the_timeline_travels_and_zooms():
    async with opened(DEMO) as user:
        await user.show("Timeline")
        await user.press("pagedown", "right", "right", "left")
        assert user.tick == 33
        x, y = user.find("┬20", "Timeline")
        await user.mouse(events.MouseDown, (x, y + 1))
        assert user.tick == 20
        await user.mouse(events.MouseMove, (x + 7, y + 1))
        await user.mouse(events.MouseUp, (x + 7, y + 1))
        assert user.tick == 27
        await user.press("-")
        assert "ticks 1-140" in user.box("Timeline")
        await user.press("+", "a", "end")
        assert "all cores" in user.box("Timeline") and " end" in user.status
        await user.press("home")
        assert user.tick == 0


async def test_64_cores_stay_legible():
    kernel = "@asc.jit\ndef each(y):\n    y[16 * asc.get_block_idx()] = 1\n    asc.sync_all()\n"
    Path("main.py").write_text(PRELUDE + kernel + "each[64](np.zeros(1024, np.int32))")
    async with opened("main.py", script=["tbreak 14 on core 40", "continue"]) as user:
        await user.show("Cores")
        assert all(words in user.pane("Cores") for words in ("0-39", ">core 40", "41-63"))
        await user.click("0-39", "Cores")
        assert " core 0 " in user.status
