"""Drives the app without a terminal, for the tests and for screenshots/make.py."""

import asyncio
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

from textual import events
from textual.keys import _character_to_key

from ascdbg.debugger.debugger import Debugger
from ascdbg.tui.app import DebuggerApp
from emulator.frontends.program import Program
from emulator.history.recording import Recording
from emulator.machine.settings import Settings
from emulator.running.live import LiveRun

LARGE, SMALL = (160, 45), (80, 24)
PATIENCE = 60
"""Seconds after which the app counts as frozen."""


def debugger_of(target, *arguments):
    """For a recording or a program."""
    target = Path(target)
    if target.suffix == ".ascrec":
        return Debugger(Recording.open(str(target)))
    live = LiveRun(Program(str(target), arguments), Settings())
    return Debugger(live.recording, live, target)


@asynccontextmanager
async def opened(target, size=LARGE, *, script=(), arguments=()):
    with closing(debugger_of(target, *arguments)) as debugger:
        app = DebuggerApp(debugger, list(script))
        if debugger.live:  # Whether a build is slow enough to say so depends on the machine.
            debugger.live.on_progress = lambda line: None
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(app, pilot, debugger)
            await user.settle()
            yield user
        assert app.crash is None


class User:
    """Acts as a user does, and reads the screen. Each action returns once the app is at rest."""

    def __init__(self, app, pilot, debugger):
        self.app, self.pilot, self.debugger = app, pilot, debugger
        self.keys_sent = 0

    async def settle(self):
        deadline, calm = time.monotonic() + PATIENCE, 0
        while calm < 3 and self.app.is_running:
            if self.app.crash:
                raise self.app.crash
            assert time.monotonic() < deadline, "the app does not come to rest"
            await asyncio.sleep(0.001 if self.app.engine.is_idle else 0.005)
            calm = calm + 1 if self.app.engine.is_idle and await self._is_drawn() else 0

    async def _is_drawn(self):
        """Pilot's own pause judges by CPU time, which misleads on a loaded machine."""
        app, screen = self.app, self.app.screen
        nodes = [app, screen, *screen.walk_children()]
        was_busy = any(node.message_queue_size or node._next_callbacks for node in nodes)
        if was_busy or any(not node.is_mounted for node in nodes[1:]):
            await self.pilot._wait_for_screen()
            return False
        if screen._layout_required or screen._scroll_required or screen._callbacks:
            screen._on_timer_update()
            return False
        return not app.workers

    def send(self, *keys):
        """Without waiting. A key is a character, or one of Textual's names such as `enter`."""
        self.keys_sent += len(keys)
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            event = events.Key(name, key if len(key) == 1 else None)
            event.set_sender(self.app)
            self.app.post_message(event)

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def type(self, text, then="enter"):
        self.send(*text)
        await self.press(then)

    async def command(self, *lines):
        """Types them at the prompt, and leaves it."""
        for line in lines:
            await self.type(f":{line}")
        await self.press("escape")

    async def show(self, title):
        """Turns to a pane with its box's digit."""
        workspace = self.app.workspace
        pane = workspace.panes[title]
        while self.app.focused is not pane:
            await self.press(workspace.deck_of(pane).digit)

    def find(self, words, pane=None):
        """Where some text is on the screen."""
        x, y = self.app.workspace.panes[pane].region.offset if pane else (0, 0)
        lines = (self.pane(pane) if pane else self.screen).split("\n")
        row = next(number for number, line in enumerate(lines) if words in line)
        return x + lines[row].index(words), y + row

    async def click(self, words, pane=None):
        """As a terminal does it: Pilot's own click would not reach a border."""
        place = self.find(words, pane)
        await self.mouse(events.MouseDown, place)
        await self.mouse(events.MouseUp, place)

    async def mouse(self, kind, place):
        """`kind` is the class of an event, such as `events.MouseMove`."""
        x, y = place
        self.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
        await self.settle()

    async def resize(self, size):
        await self.pilot.resize_terminal(*size)
        await self.settle()

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    @property
    def status(self):
        return self.strips[0].text

    @property
    def tick(self):
        return int(self.status.split()[1])

    def _cropped(self, region):
        strips = self.strips[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text.rstrip() for strip in strips)

    def pane(self, title):
        """What is on the screen inside a pane."""
        pane = self.app.workspace.panes[title]
        assert pane.is_shown, f"{title} is hidden"
        return self._cropped(pane.scrollable_content_region)

    def box(self, title):
        """A pane with its border, which holds its tabs and its caption."""
        workspace = self.app.workspace
        assert workspace.panes[title].is_shown, f"{title} is hidden"
        return self._cropped(workspace.deck_of(workspace.panes[title]).region)
