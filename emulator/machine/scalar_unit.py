"""Runs one core: its scalar unit issues instructions, and its pipes execute them."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice, takewhile
from random import Random
from typing import NoReturn

from greenlet import getcurrent

from emulator.machine.core import Core
from emulator.machine.findings import FindingSite, Severity, at_site
from emulator.machine.instruction import Instruction, Kind, Operation, Payload, Task
from emulator.machine.launch import Launch, LaunchEnded
from emulator.machine.memory import Operand
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Call, Site

TURN = 512
"""After this many ticks a core gives way to the others at its next stall or scalar instruction."""

REORDER_WINDOW = 4
TICKS_PER_QUIET_ROUND = 60

_RELEASING = frozenset({Kind.SET_FLAG, Kind.UNLOCK, Kind.CROSS_SET})


@dataclass(slots=True)
class Loop:
    """One execution of a loop that might be polling."""

    state: object = None
    repeats: int = 0


class ScalarUnit:
    """The program calls `issue`; whenever that must wait, pipes and other cores run."""

    def __init__(self, core: Core, task: Task, launch: Launch, random: Random | None) -> None:
        self.core, self.task, self.launch = core, task, launch
        self.machine = core.machine
        self.profile = core.machine.profile
        self.call = Call(launch.site)
        """The user's call being carried out. The front end keeps it current."""
        self.calls: dict[Hashable, Call] = {}
        self.origins: tuple[int, ...] = ()
        """Set by the front end for the next instruction: see `Instruction.origins`."""
        self.turn_ends = 0
        self.repeats = 0
        """For how many turns in a row the program has gone round one loop to no effect."""
        self.is_stalled = False
        """Whether its last turn ended on something that only another core can supply."""
        self.last_read: Instruction | None = None
        self.polled = False
        """Whether the last round of a loop read anything."""
        self.values_read: deque[bytes | None] = deque(maxlen=256)
        self._quiet_since = self._quiet_rounds = 0
        self._random = random
        self._queues = core.queues
        self._pipe_queues = [core.queues[pipe] for pipe in core.pipes if pipe is not Pipe.S]
        self._depths = self.profile.queue_depths
        self._max_ticks = core.machine.settings.max_ticks

    def at(self, site: Site) -> None:
        """The program reaches a call."""
        call = self.calls.get(site)
        if call is None:
            call = self.calls[site] = Call(site)
        else:
            call.count += 1
        self.call = call

    def issue(
        self, op: Operation, operands: tuple[Operand, ...] = (), value: Payload = None
    ) -> Instruction:
        """Queue an instruction. One for the scalar pipe has executed when this returns."""
        pipe = op.pipe
        queue = self._queues[pipe]
        if len(queue) >= self._depths[pipe]:
            self._make_room(queue)
        machine, core, call = self.machine, self.core, self.call
        tick = machine.tick + 1
        if tick > self._max_ticks:
            self._out_of_ticks()
        machine.tick = tick
        instruction = Instruction(
            op, operands, self.task, call.site, call.count, tick, core.registers, value
        )
        if self.origins and not op.implied:
            instruction.origins, self.origins = self.origins, ()
        if op.counter:
            op.admit(core, instruction)
        queue.append(instruction)
        if machine.log is not None:
            machine.log.append(instruction)
        for hook in machine.on_issue[op.kind]:
            hook(instruction)
        if self._random:
            self._shuffle(self._random)
        if not pipe:
            self._run_scalar(instruction)
        return instruction

    def _make_room(self, queue: deque[Instruction]) -> None:
        full = len(queue)
        self._run_pipes()
        while len(queue) == full:
            self._give_way(stalled=True)
            self._run_pipes()
        if self.machine.tick >= self.turn_ends:
            self._give_way()

    def _run_scalar(self, instruction: Instruction) -> None:
        op = instruction.op
        while not op.ready(self.core, instruction):
            if not self._run_pipes(1):
                self._give_way(stalled=True)
        self._queues[Pipe.S].clear()
        self._execute(instruction)
        if instruction.result is not None:
            self.last_read = instruction
            self.values_read.append(instruction.result)
        if self.machine.tick >= self.turn_ends:
            self._run_pipes()
            self._give_way()

    def _run_pipes(self, most: int = -1) -> bool:
        """Execute ready instructions, the most recently issued first. True if any was."""
        completed, queues, started = self.core.completed, self._pipe_queues, self.machine.tick
        execute = self._execute
        while most:
            most -= 1
            chosen, newest = None, 0
            for queue in queues:
                if queue:
                    head = queue[0]
                    if head.issued > newest and (
                        not head.ticket or completed[head.op.counter] >= head.ticket
                    ):
                        chosen, newest = queue, head.issued
            if chosen is None:
                break
            if self._random or most >= 0:
                execute(self._take_any(self._random) if self._random else chosen.popleft())
                continue
            # The pipe stays the newest that is ready until it must wait, or releases another.
            while True:
                execute(head := chosen.popleft())
                if not chosen or head.op.kind in _RELEASING:
                    break
                head = chosen[0]
                if head.ticket and completed[head.op.counter] < head.ticket:
                    break
        return self.machine.tick > started

    def _execute(self, instruction: Instruction) -> None:
        machine, op = self.machine, instruction.op
        tick = machine.tick + 1
        if tick > self._max_ticks:
            self._out_of_ticks()
        machine.tick = instruction.executed = tick
        if op.depends_on_data:
            op = instruction.op = op.resolve(instruction.operands)
        log = machine.log
        if log is not None:
            log.append(instruction)
        for hook in machine.on_execute[op.kind]:
            hook(instruction)
        op.execute(self.core, instruction)
        if log is not None and not op.portable:
            instruction.keep_result()
        while machine.after_tick:
            machine.after_tick.pop(0)()

    def _shuffle(self, random: Random) -> None:
        """Under a seed, pipes and other cores may get ahead after any issue."""
        self._run_pipes(random.choice((0, 0, 0, 0, 0, 1, 2, 8)))
        if not self.repeats and random.random() < 0.1:
            self._give_way()

    def _take_any(self, random: Random) -> Instruction:
        ready = [q for q in self._pipe_queues if q and q[0].op.ready(self.core, q[0])]
        queue = random.choice(ready)
        window = list(takewhile(self._may_overtake, islice(queue, REORDER_WINDOW)))
        chosen = random.choice(window or [queue[0]])
        queue.remove(chosen)
        return chosen

    def _may_overtake(self, instruction: Instruction) -> bool:
        return instruction.op.kind is Kind.DATA and not self.machine.keeps_order(instruction)

    def _give_way(self, *, stalled: bool = False, repeats: int = 0) -> None:
        self.is_stalled, self.repeats = stalled, repeats
        scheduler = getcurrent().parent
        assert scheduler is not None
        scheduler.switch()

    def went_round(self, loop: Loop, variables: object) -> None:
        """The program starts a loop's body again, with `variables` as its whole state."""
        self.count_round()
        state = (variables, tuple(self.values_read))
        self.polled = bool(self.values_read)
        self.values_read.clear()
        loop.repeats = loop.repeats + 1 if state == loop.state else 0
        loop.state = state
        self.repeats = 0
        if loop.repeats:
            self._run_pipes()
            self._give_way(repeats=loop.repeats)

    def count_round(self) -> None:
        """A loop goes round. One that issues nothing is bounded too, though it takes no ticks."""
        if self._quiet_since != self.machine.tick:
            self._quiet_since, self._quiet_rounds = self.machine.tick, 0
        self._quiet_rounds += 1
        limit = max(self._max_ticks // TICKS_PER_QUIET_ROUND, 10_000)
        if self._quiet_rounds > limit:
            self.stop(
                "tick-limit",
                f"this loop went round {limit:,} times without issuing an instruction",
                help="check that its condition can change, or raise --max-ticks",
            )

    def pause(self) -> None:
        """Let observers work in the middle of a turn. The schedule is not affected."""
        for observer in self.machine.observers:
            observer.paused()

    def here(self, label: str = "") -> FindingSite:
        return at_site(self.call.site, label, self.machine.tick, self.task, self.call.count)

    def report(
        self,
        code: str,
        message: str,
        *,
        label: str = "",
        notes: tuple[str, ...] = (),
        help: str = "",
        related: tuple[FindingSite, ...] = (),
        severity: Severity | None = None,
    ) -> None:
        """A finding at the current call. The kernel goes on."""
        sites = (self.here(label), *related)
        self.machine.findings.report(
            code, message, sites, notes=notes, help=help, severity=severity
        )

    def stop(
        self, code: str, message: str, *, help: str = "", related: tuple[FindingSite, ...] = ()
    ) -> NoReturn:
        """A finding at the current call that ends the launch."""
        self.report(code, message, help=help, related=related)
        raise LaunchEnded

    def _out_of_ticks(self) -> NoReturn:
        self.stop(
            "tick-limit",
            f"the run reached its limit of {self._max_ticks:,} ticks here",
            help="look for a loop that never ends, or raise --max-ticks",
        )
