"""How `why` words a step inside an instruction."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.values import indexed, number, numbers
from ascdbg.debugger.vector_registers import name_of
from ascdbg.text import plural
from emulator.history.inner_trail import Link
from emulator.history.inside import Inside
from emulator.history.moments import Within, before_step
from emulator.history.provenance import Elements, Step
from emulator.machine.dtypes import Array

SHOWN_VALUES = 4


def inner_label(
    at: Viewpoint, step: Step, link: Link, shown: Callable[[Elements, int | None], str]
) -> str:
    """Such as `sum[3] = 7.0 ← a[3] = 3.0, b[3] = 4.0`. `shown` words memory at a position."""
    inside, sources = at.timeline.inside(int(step.position)), link.sources
    if inside.threads:
        return _of_thread(inside, step, link, shown)
    subject = inside.instruction
    after = Viewpoint(at.timeline, step.position, subject.task.core, subject)
    before = replace(after, position=Within(inside.index, before_step(link.step)))
    is_off = link.made and not inside.register(link.made[0]).enabled[link.made[1]].any()
    inputs = [
        *(_lanes(before, inside, *pair) for pair in sources.registers.items()),
        *(shown(read, before.position) for read in step.read),
        *(f"scalar {number(value)}" for value in sources.scalars if not is_off),
    ]
    result = _lanes(after, inside, *link.made) if link.made else ""
    result = shown(step.written, step.position) if step.written else result
    parts = [" ← ".join(filter(None, [result, ", ".join(inputs)]))] + ["masked off"] * bool(is_off)
    return "; ".join([*parts, *_repeats(link)])


def _repeats(link: Link) -> list[str]:
    return [f"likewise in {plural(link.steps - 1, 'earlier step')}"] * (link.steps > 1)


def _of_thread(
    inside: Inside, step: Step, link: Link, shown: Callable[[Elements, int | None], str]
) -> str:
    """Not every load need have gone into the store. Several from one place show no values, since
    memory may have changed between them."""
    assert step.written is not None
    loads = []
    for read, (access, elements) in zip(step.read, link.sources.memory, strict=True):
        steps = np.asarray(access.steps)[elements]
        is_one = steps.max() - steps.min() < len(steps)
        loads.append(
            shown(read, Within(inside.index, before_step(int(steps[0]))) if is_one else None)
        )
    result = shown(step.written, step.position)
    return "; ".join(
        [f"{result}, after loading {', '.join(loads)}" if loads else result, *_repeats(link)]
    )


def _lanes(at: Viewpoint, inside: Inside, number: int, part: Array) -> str:
    register = inside.register(number)
    if not register.step:
        return "a register that nothing wrote: undefined"
    size = register.dtype.size
    lanes = np.unique(part // size)
    values = register.data[::size] if register.is_mask else register.data.view(register.dtype.numpy)
    name = indexed(name_of(at, number), lanes.tolist())
    text = numbers(values[lanes[:SHOWN_VALUES]])[1:-1]
    text = text if len(lanes) == 1 else f"[{text}{', …' * (len(lanes) > SHOWN_VALUES)}]"
    return f"{name} = {text}{' (undefined)' * (not register.defined[part].all())}"
