"""Seeded random keys, commands, mouse events and resizes never crash or freeze the app.

With ASCDBG_THOROUGH=1 the walks are long, and cover more samples.
"""

import os
import random

import numpy as np
import pytest
from textual import events

from ascdbg.tui import keys
from ascdbg.views import VIEWS
from tests.support import SAMPLES, ascdbg
from tests.tui.driver import LARGE, SMALL, opened

THOROUGH = bool(os.environ.get("ASCDBG_THOROUGH"))
ACTIONS = 300 if THOROUGH else 30
TARGETS = ["race.py", "split_k_matmul.py", "hang.ascrec"]
if THOROUGH:
    TARGETS += ["mutex_pipeline.py", "mixed_cube_vector.py", "leftover_mode.py", "overrun.py"]
    TARGETS += ["stale_cache.py", "early_free.ascrec", "cpp_add.asc"]

SIZES = [LARGE, LARGE, SMALL, SMALL, (120, 30), (250, 70), (140, 38), (30, 10), (5, 3)]
MOUSE = [events.MouseDown, events.MouseMove, events.MouseUp]
MOUSE += [events.MouseScrollDown, events.MouseScrollUp]
LEAVING = {"q", "ctrl+q", "ctrl+d", "ctrl+z"}
COMMANDS = """\
break {line}|break lock|break flag|break atomic|break nan|break issue DataCopy|tbreak {line}
watch {name}[{small}]|rwatch {name}|watch $ctrl|delete|disable {small}|enable|ignore 1 {small}
condition 1 {name}|catch off|catch on|info {topic}|info tensors {name}|core {small}|backtrace
frame {small}|list {line}|print {name}|print {name}[{number}]|x/8xw {name}|why {name}[{small}]
why {name}[{number}]|expect {name} golden.npy|dump {name} dumped.npy|trace trace.json|until {line}
stepi {pipe}|stepi {number}|trunk|goto {number}|goto end|goto start|goto finding 1 {small}
goto instruction {number}|bookmark here [/b]|goto here|save walk.ascrec|play|help|help why
display {name}|undisplay|ptype {name}|dprintf {line}, "%s", {name}
reverse-next {small}|continue {small}|{name}|{number}|{name}[{small}:]|nan|0x40|16 16|[/b]|加法"""


def command_for(user, chance):
    return chance.choice(COMMANDS.replace("\n", "|").split("|")).format(
        line=chance.randrange(70),
        small=chance.randrange(4),
        number=chance.randrange(-2, 700),
        name=chance.choice(sorted(user.app.prompt.vocabulary.variables) or ["x"]),
        topic=chance.choice(list(VIEWS)),
        pipe=chance.choice(["S", "V", "MTE2", "MTE3", "M", "FIX"]),
    )


def key_for(user, chance):
    own = keys.bindings_of(type(user.app.focused))
    group = (
        chance.choice([own, own, keys.MOVING, keys.WINDOW, keys.RESIZING, keys.DIGITS])
        or keys.WINDOW
    )
    return chance.choice(sorted(set(chance.choice(group).key.split(",")) - LEAVING) or ["escape"])


async def act(user, chance):
    app, roll = user.app, chance.random()
    if len(app.screen_stack) > 1:
        await user.press(chance.choice(["down", "pagedown", "b", "escape", "escape"]))
    elif app.focused is app.prompt and roll < 0.8:
        await user.type(command_for(user, chance), chance.choice(["enter"] * 5 + ["tab"]))
        await user.press(chance.choice(["escape", "escape", "enter", "up", "ctrl+u"]))
    elif roll < 0.15:
        await user.press(":")
    elif roll < 0.27:
        # The last row is the key bar, where a click may quit.
        place = chance.randrange(app.size.width), chance.randrange(app.size.height - 1)
        for kind in chance.choice([MOUSE[:3], MOUSE[::2][:2], MOUSE[3:4], MOUSE[4:]]):
            await user.mouse(kind, place)
    elif roll < 0.3:
        await user.resize(chance.choice(SIZES))
    else:
        # Keys often arrive before the earlier ones have been answered.
        user.send(*(key_for(user, chance) for _ in range(chance.randint(1, 5))))
        await user.settle()


@pytest.mark.parametrize("target", TARGETS)
async def test_random_walk(target):
    chance, path = random.Random(target), SAMPLES / target
    np.save("golden.npy", np.ones(512, np.float32))
    if path.suffix == ".ascrec":
        ascdbg("record", path.with_suffix(".py"), "-o", path := target)
    async with opened(path, chance.choice([LARGE, SMALL])) as user:
        for _ in range(ACTIONS):
            await act(user, chance)
            shown = [row.text.plain for row in user.app.workspace.console_pane.rows[-20:]]
            shown.append(user.screen)
            assert "internal error" not in "\n".join(shown), "\n".join(shown)
        while len(user.app.screen_stack) > 1:
            await user.press("escape")
        await user.resize(LARGE)
        await user.press("escape", "escape", ":", "ctrl+e", "ctrl+u")
        await user.command("goto start")
        assert user.tick == 0
    print(f"{target}: {user.keys_sent} keys")
