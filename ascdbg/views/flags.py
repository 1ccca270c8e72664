"""The ledger of flags: which set each wait consumes."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from ascdbg.debugger.debugger import Debugger
from ascdbg.text import plural
from ascdbg.views.recent import recent
from ascdbg.views.rows import (
    BAD,
    BUSY,
    GOOD,
    HEADING,
    PLACE,
    QUIET,
    Part,
    Row,
    go_to_issue,
    nothing,
    origin,
    row,
)
from ascdbg.views.waits import is_blocked, queued
from emulator.isa.sync import FIRST_SIGNAL_COUNTER, Flag, FlagOperation
from emulator.machine.core import FIRST_MUTEX_COUNTER, Core
from emulator.machine.instruction import Instruction, Kind


def flags(debugger: Debugger, most: int = 3) -> list[Row]:
    """Per flag, its newest pairs: the Nth wait issued consumes the Nth set. Flags that are short
    of sets, or hold up a pipe, come first."""
    known = defaultdict[int, dict[int, Instruction]](dict)
    for _, event in recent(debugger):
        if isinstance(event, Instruction) and isinstance(event.op, FlagOperation):
            known[event.op.counter][event.issued] = event
    core = debugger.settle().core(debugger.core)
    for one in queued(core):
        known[one.op.counter][one.issued] = one
    rows = []
    for counter in sorted(counters_in_use(core), key=partial(_trouble, core), reverse=True):
        if counter < FIRST_MUTEX_COUNTER:
            rows += _ledger(core, counter, list(known[counter].values()), most)
        else:
            rows.append(_signal(core, counter))
    for key, count in sorted(core.arrivals.items()):
        if count:
            mode, number = divmod(key, 64)
            sent = f"{plural(count, 'set')} awaiting the other senders (mode {mode})"
            rows.append(row((f"cross-core {number}  ", HEADING), (sent, BUSY)))
    return rows or nothing("no flag has been used")


def counters_in_use(core: Core) -> list[int]:
    counts = (*core.promised.items(), *core.tickets.items(), *core.completed.items())
    used = {counter for counter, count in counts if count}
    return sorted(c for c in used if not FIRST_MUTEX_COUNTER <= c < FIRST_SIGNAL_COUNTER)


def _blocked_waits(core: Core, counter: int) -> list[Instruction]:
    heads = (queue[0] for queue in core.queues if queue)
    return [one for one in heads if one.op.counter == counter and is_blocked(core, one)]


def _trouble(core: Core, counter: int) -> tuple[bool, bool]:
    """Whether it has more waits than sets, and whether it holds up a pipe."""
    sets = max(core.promised.get(counter, 0), core.completed.get(counter, 0))
    return core.tickets.get(counter, 0) > sets, bool(_blocked_waits(core, counter))


def _balance(name: str, sets: int, waits: int) -> Row:
    state = ("balanced", QUIET)
    if sets > waits:
        state = (f"● {sets - waits} not awaited", BUSY)
    elif waits > sets:
        state = (f"■ {plural(waits - sets, 'set')} short", BAD)
    counts = f"{plural(sets, 'set')}, {plural(waits, 'wait')}"
    return row((f"{name:<10} ", HEADING), state, asides=[counts])


def _signal(core: Core, counter: int) -> Row:
    pool, number = divmod(counter - FIRST_SIGNAL_COUNTER, 32)
    name = f"cross-core {number}{' (mode 4)' * bool(pool)}"
    return _balance(name, core.completed.get(counter, 0), core.tickets.get(counter, 0))


def _progress(core: Core, queued_wait: Instruction | None) -> Part:
    if queued_wait is None:
        return "✓", GOOD
    is_first = core.queues[queued_wait.op.pipe][0] is queued_wait
    return ("■", BAD) if is_first and is_blocked(core, queued_wait) else ("…", QUIET)


def _line(instruction: Instruction | None) -> str:
    return origin(instruction).partition(" #")[0] if instruction else "earlier"


def _ledger(core: Core, counter: int, known: list[Instruction], most: int) -> list[Row]:
    sets = {one.ordinal: one for one in known if one.op.kind is Kind.SET_FLAG and one.ordinal}
    waits = {one.ticket: one for one in known if one.op.kind is Kind.WAIT_FLAG}
    issued, awaited = core.promised.get(counter, 0), core.tickets.get(counter, 0)
    rows = [_balance(str(Flag.of_counter(counter)), issued, awaited)]
    pending = {one.issued for one in queued(core)}
    # When waits have run far past the sets, the pair at which they parted matters most.
    last = min(max(issued, awaited), issued + max(most // 2, 1))
    troubled = [one.ticket for one in _blocked_waits(core, counter)] + [last] * (last > issued)
    for number in sorted({*range(max(last - most, 0) + 1, last + 1), *troubled}):
        set_, wait = sets.get(number), waits.get(number)
        state = _progress(core, wait if wait and wait.issued in pending else None)
        parts: list[Part] = [(f"{number:>2} ", QUIET)]
        if number > issued:
            parts.append((f"{'no set':<11}", BAD))
        else:
            parts += ["set ", (f"{_line(set_):<7}", PLACE)]
        if number > awaited:
            parts.append((" → no wait", BUSY))
        else:
            parts += [" → wait ", (f"{_line(wait)} ", PLACE), state]
        target, word = wait or set_, {"■": "blocked", "…": "queued"}.get(state[0], "")
        rounds = " → ".join(f"#{one.iteration}" for one in (set_, wait) if one)
        command = go_to_issue(target) if target else None
        rows.append(row(*parts, command=command, asides=[word, rounds]))
    if awaited > last:
        rows.append(row((f"   … {plural(awaited - last, 'more wait')} with no set", QUIET)))
    lost = [one for one in known if one.op.kind is Kind.SET_FLAG and not one.ordinal]
    for one in sorted(lost, key=lambda one: one.issued)[-max(most, 1) :]:
        message = f"   ✗ set {origin(one)} lost: already set"
        rows.append(row((message, BAD), command=go_to_issue(one)))
    return rows
