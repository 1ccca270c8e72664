"""`expect`: compare a result with golden data."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable

from rich.text import Text

from ascdbg.commands.exporting import expression_and_path
from ascdbg.commands.table import Link, Reply, command
from ascdbg.commands.whereabouts import stop_reply
from ascdbg.debugger import motions
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.golden import Comparison, Group, Tolerance, compare, read_golden
from ascdbg.debugger.regions import Region
from ascdbg.debugger.stops import Stop, cursor_at
from ascdbg.text import plural, ranges, safe
from emulator.history.recording import LaunchSpan
from emulator.history.timeline import Timeline
from emulator.machine.findings import at_instruction

SHOWN_GROUPS = 12
MAX_LINKS = 200

_OPTION = re.compile(r"\s+(?:--)?([ra]tol)(?:\s*=\s*|\s+)(\S+)$")


@command("expect NAME FILE.npy [rtol=X] [atol=X]", "Investigating", is_private=True)
def expect(debugger: Debugger, argument: str) -> Reply:
    """Compare a tensor with golden data, and go to what wrote the first wrong element.
    It judges the tensor as the launch leaves it, wherever you stand, and groups the mismatches by
    the core, line and iteration that wrote them. FILE may also be raw elements in a .bin file.
    NaN equals NaN. rtol defaults to 1e-5 for float32, 1e-3 for float16 and 8e-3 for bfloat16, and
    atol to as much times the golden data's typical size. Integers and float8 must be equal."""
    given = {}
    while match := _OPTION.search(argument):
        given[match[1]], argument = _tolerance(match[2]), argument[: match.start()]
    name, path = expression_and_path(argument, "expect NAME FILE.npy")
    read_golden(path)  # A wrong name should not cost a run.
    debugger.inputs.add("golden data", path)
    launch, region = _subject(debugger, name)
    while launch.completed is None and debugger.grow():
        pass
    timeline, tolerance = debugger.timeline, Tolerance(**given)
    result = compare(timeline, launch, name, region, path, tolerance, debugger.poll)
    text = Text()
    text.append(safe(result.headline), "bold red" if result.groups else "green")
    for remark in result.remarks:
        text.append(f"\n  note: {safe(remark)}", "yellow")
    if not result.groups:
        return Reply(text, sites=[])
    end = f"goto {timeline.tick_at(launch.end)}"
    shown = result.groups[:MAX_LINKS]
    links = [
        Link(_line(result, one), f"goto instruction {one.writer.executed}" if one.writer else end)
        for one in shown
    ]
    for link in links[:SHOWN_GROUPS]:
        text.append("\n").append_text(link.text)
    if len(result.groups) > SHOWN_GROUPS:
        text.append(f"\n  … {len(result.groups) - SHOWN_GROUPS:,} more groups. In all:", "dim")
        text.append("".join(f"\n  {safe(line)}" for line in totals(result.groups)))
    first = result.groups[0]
    why = f"`why {result.element(int(first.elements[0]))}` traces the first mismatch"
    if first.writer:
        motions.go_to_instruction(debugger, first.writer.executed, why)
    else:
        debugger.arrive(Stop("step", cursor_at(launch.end), debugger.core, why))
    text.append("\n").append_text(stop_reply(debugger).text)
    sites = [at_instruction(one.writer, result.describe(one)) for one in shown if one.writer]
    return Reply(text, stop=debugger.stop, sites=sites, links=links)


def _tolerance(text: str) -> float:
    try:
        if math.isfinite(value := float(text)) and value >= 0:
            return value
    except ValueError:
        pass
    raise CommandError(f"`{text}` is no tolerance: write one like rtol=1e-3")


def argument_of(
    timeline: Timeline, launches: Iterable[LaunchSpan], name: str
) -> tuple[LaunchSpan, Region] | None:
    """The first of some launches whose arguments give an expression a meaning."""
    variable = re.match(r"\w*", name)
    for launch in launches:
        if variable and variable[0] in launch.launch.arguments:
            before_any_frame = Viewpoint(timeline, launch.start + 1, timeline.cores_of(launch)[0])
            return launch, Evaluator(before_any_frame).region(name)
    return None


def _subject(debugger: Debugger, name: str) -> tuple[LaunchSpan, Region]:
    """An argument of this launch, though the kernel may reuse its name; else a tensor in scope;
    else an argument of the last launch that has one of that name."""
    timeline, launch = debugger.timeline, debugger.launch
    try:
        own = argument_of(timeline, [launch], name)
    except CommandError:
        own = None  # It may be sliced with a local variable.
    try:
        return own or (launch, Evaluator(debugger.viewpoint).region(name))
    except CommandError:
        while debugger.grow():
            pass
        if other := argument_of(timeline, reversed(debugger.recording.launches), name):
            return other
        raise


def _line(result: Comparison, group: Group) -> Text:
    count, one = f"  {len(group.elements):,} ", group.writer
    example = safe(f"\n      {result.describe(group)}")
    if one is None:
        return Text.assemble(count, ("that nothing wrote in this launch", "red"), example)
    how = f"core {one.task.core}, iteration {one.iteration}, tick {one.executed}"
    verb = "last updated" if any(access.atomic for access in one.op.writes) else "written"
    place = (safe(one.site.place), "cyan")
    return Text.assemble(count, f"{verb} by ", place, safe(f" {one.site.api} ({how})"), example)


def totals(groups: list[Group]) -> list[str]:
    """A line for each source line that wrote wrong elements."""
    counts = Counter[str]()
    cores: dict[str, set[int]] = {}
    iterations: dict[str, set[int]] = {}
    for writer, elements in groups:
        if writer:
            counts[writer.site.place] += len(elements)
            cores.setdefault(writer.site.place, set()).add(writer.task.core)
            iterations.setdefault(writer.site.place, set()).add(writer.iteration)
    lines = [
        f"{place} wrote {plural(count, 'wrong element')}, on core {_few(cores[place])}, "
        f"in iteration {_few(iterations[place])}"
        for place, count in counts.most_common(SHOWN_GROUPS)
    ]
    unwritten = [len(elements) for writer, elements in groups if writer is None]
    return lines + [f"nothing wrote {plural(count, 'wrong element')}" for count in unwritten]


def _few(numbers: set[int]) -> str:
    parts = ranges(numbers).split(", ")
    return ", ".join(parts[:6]) + ", …" * (len(parts) > 6)
