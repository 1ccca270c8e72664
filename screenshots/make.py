"""Remakes every image in this folder by driving the real interface on the bundled samples."""

import asyncio
import io
import os
import shutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from tests.support import SAMPLES  # noqa: E402
from tests.tui.driver import LARGE, SMALL, opened  # noqa: E402

SCENES = {
    "demo": ("mutex_pipeline.py", [":break Add", "escape", "c", "c"]),
    "wrong-tile": (
        "wrong_tile.py",
        [":expect z golden.npy", ":why z[640]", "escape", "down", "down", "enter"],
    ),
    "hang": ("hang.py", ["c"]),
    "race": ("race.py", ["c"]),
    "cpp": (
        "cpp_add.asc",
        [":break Add if tile == 1", ":continue", ":display tileLength * sizeof(T)", "escape"],
    ),
    "registers": (
        "cpp_register_norm_fixed.asc",
        [":tbreak Div if row == 1 && i == 1", ":continue", "escape", "n"],
    ),
    "threads": (
        "simt_histogram_fixed.asc",
        [":tbreak atomic if threadIdx.x == 37 && i > 128", ":continue", "escape", "S"],
    ),
}
"""The sample, and what the user does: a key, or a command after a colon."""
SIZES = {"": LARGE, "-80x24": SMALL}

# Rich's own template fetches a font from the network.
SVG = """\
<svg xml:space="preserve" viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace }}
.{unique_id}-title {{ font: bold 18px sans-serif }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
<g shape-rendering="crispEdges">{backgrounds}</g>
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def svg_of(app, title):
    width, height = app.size
    console = Console(
        width=width, height=height, file=io.StringIO(), color_system="truecolor", record=True
    )
    console.print(app.screen._compositor.render_update(True, app._background_screens))
    return console.export_svg(
        title=title, theme=app.ansi_theme, code_format=SVG, font_aspect_ratio=0.602, unique_id="t"
    )


async def shoot(path, sample, actions, size):
    shutil.copy(SAMPLES / sample, sample)
    arguments = ["golden.npy"] * (sample == "wrong_tile.py")
    async with opened(sample, size, arguments=arguments) as user:
        for action in actions:
            await (user.type(action) if action.startswith(":") else user.press(action))
        # How far Source has scrolled depends on whether the reply or the new layout came first.
        user.app.workspace.source.action_return()
        await user.settle()
        path.write_text(svg_of(user.app, f"ascdbg {sample}"), encoding="utf-8")
    print(path.name)


async def main():
    for name, (sample, actions) in SCENES.items():
        for suffix, size in SIZES.items():
            await shoot(HERE / f"{name}{suffix}.svg", sample, actions, size)


if __name__ == "__main__":
    for variable in ("NO_COLOR", "ASCDBG_THEME"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CONFIG_HOME"] = folder  # The default layout, whatever the user has saved.
        asyncio.run(main())
