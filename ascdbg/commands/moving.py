"""Commands that move."""

from __future__ import annotations

import re

from ascdbg.commands.table import Reply, command, count_of, no_argument
from ascdbg.commands.whereabouts import stop_reply
from ascdbg.debugger import findings, motions, sessions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.motions import Motion
from ascdbg.debugger.specs import place_named
from emulator.machine.profiles import Pipe

GROUP = "Moving"


def _move(debugger: Debugger, argument: str, motion: Motion, *, backwards: bool = False) -> Reply:
    motions.move(debugger, motion, backwards=backwards, count=count_of(argument))
    return stop_reply(debugger)


@command("continue [N]", GROUP, "c", "cont", "fg", repeats=True)
def continue_(debugger: Debugger, argument: str) -> Reply:
    """Run to the next breakpoint, watchpoint or error; with N, to the Nth."""
    return _move(debugger, argument, Motion.CONTINUE)


@command("run", GROUP, "r")
def run(debugger: Debugger, argument: str) -> Reply:
    """Continue from the start of the run. The program does not run twice: its log is kept."""
    no_argument(argument)
    motions.run_again(debugger)
    return stop_reply(debugger)


@command("step [N]", GROUP, "s", repeats=True)
def step(debugger: Debugger, argument: str) -> Reply:
    """Run the focused core to its next line, entering calls."""
    return _move(debugger, argument, Motion.STEP)


@command("next [N]", GROUP, "n", repeats=True)
def next_(debugger: Debugger, argument: str) -> Reply:
    """Run the focused core to its next line, passing over calls.
    A copy or a vector call is then only queued: `land` runs until it has executed."""
    return _move(debugger, argument, Motion.NEXT)


@command("finish", GROUP, "fin", repeats=True)
def finish(debugger: Debugger, argument: str) -> Reply:
    """Run until the selected function has returned."""
    return _move(debugger, argument, Motion.FINISH)


@command("until [SPEC]", GROUP, "u", "advance", repeats=True)
def until(debugger: Debugger, argument: str) -> Reply:
    """Run the focused core to a line, a function or an operation; or else out of its loop.
    SPEC is as for `break`. Without one it is like `next`, but never stops on an earlier line."""
    if argument:
        motions.run_to(debugger, place_named(debugger, argument))
    else:
        line = debugger.viewpoint.site().line
        motions.step_line(debugger, climb=debugger.frame, past_line=line)
    return stop_reply(debugger)


@command("stepi [N|PIPE]", GROUP, "si", "nexti", "ni", repeats=True)
def stepi(debugger: Debugger, argument: str) -> Reply:
    """Move on by one tick or N; with a pipe, let that pipe of the focused core go first.
    Inside a register function it moves by one register operation.
    If the run did otherwise, `stepi PIPE` starts a branch: the rest of this launch under the new
    order. It never reaches the host. `trunk` returns to the original run."""
    pipe = argument.upper().removeprefix("PIPE_")
    if pipe in Pipe.__members__:
        sessions.run_pipe_first(debugger, Pipe[pipe])
    elif argument[:1].isalpha():
        raise CommandError(f"`{argument}` is no pipe: use {', '.join(Pipe.__members__)}")
    else:
        motions.move(debugger, Motion.TICK, count=count_of(argument))
    return stop_reply(debugger)


@command("trunk", GROUP)
def trunk(debugger: Debugger, argument: str) -> Reply:
    """Leave a branch for the original run, at the point where it was left."""
    no_argument(argument)
    sessions.leave_branch(debugger)
    return stop_reply(debugger)


@command("land", GROUP)
def land(debugger: Debugger, argument: str) -> Reply:
    """Run until the instruction that the focused core issued last has executed."""
    no_argument(argument)
    motions.land(debugger)
    return stop_reply(debugger)


@command("reverse-continue [N]", GROUP, "rc", repeats=True)
def reverse_continue(debugger: Debugger, argument: str) -> Reply:
    """Run back to the previous breakpoint, watchpoint or error."""
    return _move(debugger, argument, Motion.CONTINUE, backwards=True)


@command("reverse-step [N]", GROUP, "rs", repeats=True)
def reverse_step(debugger: Debugger, argument: str) -> Reply:
    """Go back to the focused core's previous line, entering calls."""
    return _move(debugger, argument, Motion.STEP, backwards=True)


@command("reverse-next [N]", GROUP, "rn", repeats=True)
def reverse_next(debugger: Debugger, argument: str) -> Reply:
    """Go back to the focused core's previous line, passing over calls."""
    return _move(debugger, argument, Motion.NEXT, backwards=True)


@command("reverse-finish", GROUP, "rf", repeats=True)
def reverse_finish(debugger: Debugger, argument: str) -> Reply:
    """Go back to the line that called the selected function."""
    return _move(debugger, argument, Motion.FINISH, backwards=True)


@command("reverse-stepi [N]", GROUP, "rsi", "reverse-nexti", "rni", repeats=True)
def reverse_stepi(debugger: Debugger, argument: str) -> Reply:
    """Go back by one tick or N."""
    return _move(debugger, argument, Motion.TICK, backwards=True)


@command("goto TICK|start|end|BOOKMARK|finding N [SIDE]|instruction TICK [step N]", GROUP, "g")
def goto(debugger: Debugger, argument: str) -> Reply:
    """Go straight to a point, passing breakpoints and findings.
    Tick N is the state after N ticks. `finding 1 2` goes to the second site of the first finding.
    `instruction TICK` also shows the stack and locals that its instruction was issued with.
    With `step N`, it goes inside the function that executes in that tick.
    `TICK on core N` keeps the focus on that core, if the launch there uses it."""
    if match := re.fullmatch(r"([0-9]{1,12}) on core ([0-9]{1,4})", argument):
        motions.go_to_tick(debugger, int(match[1]))
        if int(match[2]) in debugger.settle().active_cores():
            debugger.core = int(match[2])
    elif argument == "start":
        debugger.arrive(debugger.first_stop)
    elif argument == "end":
        motions.go_to_end(debugger)
    elif argument in debugger.bookmarks or argument in debugger.trunk_bookmarks:
        sessions.go_to_bookmark(debugger, argument)
    elif match := re.fullmatch(r"finding\s+(\S+)\s*(\S*)", argument):
        findings.go_to_finding(debugger, count_of(match[1]), count_of(match[2]))
    elif match := re.fullmatch(r"instruction\s+(\S+)\s+step\s+(\S+)", argument):
        motions.go_to_step(debugger, count_of(match[1]), count_of(match[2]))
    elif argument.startswith("instruction "):
        tick = count_of(argument.removeprefix("instruction ").strip())
        if tick > debugger.recording.ticks:
            raise CommandError(f"the run so far has {debugger.recording.ticks} ticks")
        motions.go_to_instruction(debugger, tick)
    else:
        tick = Evaluator(debugger.viewpoint).evaluate(argument)
        if type(tick) is not int or tick < 0:
            raise CommandError(f"`{argument}` is no tick")
        motions.go_to_tick(debugger, tick)
    return stop_reply(debugger)
