"""An exploration as text and as JSON."""

from __future__ import annotations

import shlex
from collections import Counter
from typing import Any

from msgspec.structs import replace
from rich.text import Text

from ascdbg.debugger.values import number
from ascdbg.exploring.pairs import LETTERS, SavedPair
from ascdbg.json_forms import site_json
from ascdbg.reports import shown_path
from ascdbg.text import plural, safe
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Instruction
from emulator.machine.sites import read_source, source_line
from emulator.running.exploring.causes import Difference
from emulator.running.exploring.explorer import Exploration, ExploredLaunch
from emulator.running.exploring.parting import Sighting
from emulator.running.exploring.thread_reads import Step
from emulator.running.run import Result

SHOWN_LAUNCHES = 8

_CAUSES = {
    "race": "a race",
    "hang": "it hangs under only some schedules",
    "uninitialised": "uninitialised data, whatever memory held before the launch",
    "inherited-state": "inherited state, whatever the registers held before the launch",
    "schedule": "the schedule, though no check reports why",
    "arrival-order": "the order in which cores or threads reach an atomic, which may be intended",
    "atomic-order": "the order of float atomics, which only changes the rounding and is harmless",
}


def exploration_text(exploration: Exploration, pair: SavedPair | None, result: Result) -> Text:
    text = Text()
    for launch in exploration.varying[:SHOWN_LAUNCHES]:
        text.append_text(_launch_text(launch))
    if (more := len(exploration.varying) - SHOWN_LAUNCHES) > 0:
        text.append(f"and {plural(more, 'more launch', 'more launches')}\n")
    if pair:
        text.append(safe("".join(f"{line}\n" for line in _pair_lines(pair))))
    if exploration.unguarded:
        kernels = ", ".join(f"`{name}`" for name in sorted(exploration.unguarded))
        text.append("note: ", "bold cyan").append(
            f"not counted: without a TPipe or `asc.init_soc_state()`, {safe(kernels)} would "
            "inherit a careless kernel's registers; --dirty-state shows where\n"
        )
    counts = f"{plural(exploration.outcomes, 'outcome')} in {plural(exploration.runs, 'run')}"
    if exploration.outcomes > 1:
        return text.append(f"ascdbg: the results vary: {counts}", "bold")
    if result.could_not_run or exploration.runs == 1:
        return text.append(f"ascdbg: {counts}{' so far' * result.could_not_run}")
    if any(finding.severity == "error" for finding in result.findings):
        return text.append(f"ascdbg: every run goes the same way: {counts}; the errors still stand")
    return text.append(f"ascdbg: the results do not vary: {counts}", "green")


def _launch_text(launch: ExploredLaunch) -> Text:
    endings = Counter(ending for ending in launch.endings if ending != "ends")
    facts = [plural(launch.outcomes, "outcome")]
    facts += [f"it {how} in {n} of {len(launch.endings)} runs" for how, n in endings.items()]
    text = Text()
    text.append(safe(f"\nlaunch {launch.number}, `{launch.kernel}`: {'; '.join(facts)}\n"), "bold")
    for difference in launch.differences:
        names = ", ".join(f"`{name}`" for name in _outputs(launch, difference))
        text.append(
            safe(f"  cause{f' in {names}' if names else ''}: {_CAUSES[difference.cause]}\n")
        )
    return text


def _outputs(launch: ExploredLaunch, difference: Difference) -> list[str]:
    return [launch.names[key] for key in sorted(difference.memories)]


def _pair_lines(pair: SavedPair) -> list[str]:
    lines = ["", f"two runs of launch {pair.launch} that differ:"]
    for index, run in enumerate(pair.difference.runs):
        ending = "" if run.trial.ending == "ends" else f", which {run.trial.ending}"
        lines.append(f"  {LETTERS[index]}: {run.variation}{ending}")
    if pair.read:
        reader, step = next((one.instruction, one.step) for one in pair.read if one.instruction)
        site = step.site if step else reader.site
        source = source_line(read_source(site.file), site.line).strip()
        lines += [
            f"the first read at which they part is {_where(reader, step)}:",
            f"      {source}",
        ]
        lines += [f"  {x}: {_read(one)}" for x, one in zip(LETTERS, pair.read, strict=True)]
    if output := pair.output:
        gap = f", by at most {output.largest:.3g}" if output.largest < float("inf") else ""
        start = "in the end," if pair.read else "no read differs, but in the end"
        lines.append(f"{start} they differ in {plural(output.count, 'element')}{gap}; the first:")
        for letter, one in zip(LETTERS, output.first, strict=True):
            lines.append(
                f"  {letter}: {one.name} = {number(one.value)}, {_by(one.instruction, one.step)}"
            )
    if pair.problem:
        return [*lines, pair.problem, ""]
    opening = [f"  ascdbg replay {shlex.quote(shown_path(str(path)))}" for path in pair.paths]
    return [*lines, "both are saved, and open where they part:", *opening, ""]


def _where(one: Instruction, step: Step | None) -> str:
    if step:
        return f"{step.site.place} (thread {step.thread} of block {one.task.block})"
    how = f"{one.op.pipe.name}, core {one.task.core}, iteration {one.iteration}"
    return f"{one.site.place} ({how})"


def _by(writer: Instruction | None, step: Step | None) -> str:
    return f"written by {_where(writer, step)}" if writer else "which this launch had not written"


def _read(one: Sighting) -> str:
    if one.instruction is None:
        return "does not make this read"
    seen = f"tick {one.instruction.executed} reads {one.name} = {number(one.value)}"
    return f"{seen}, {_by(one.writer, one.writers_step)}"


def exploration_json(exploration: Exploration, pair: SavedPair | None) -> dict[str, Any]:
    varying = [
        {
            "launch": launch.number,
            "kernel": launch.kernel,
            "outcomes": launch.outcomes,
            "causes": [
                {"cause": one.cause, "outputs": _outputs(launch, one)} for one in launch.differences
            ],
        }
        for launch in exploration.varying
    ]
    reads = [one for one in (pair and pair.read) or () if one.instruction]
    return {
        "runs": exploration.runs if exploration.outcomes else 0,
        "outcomes": exploration.outcomes,
        "varying": varying,
        "recordings": [str(path) for path in pair.paths] if pair else [],
        "parting": [site_json(_site_of(one.instruction, one)) for one in reads if one.instruction],
    }


def _site_of(reader: Instruction, one: Sighting) -> FindingSite:
    if one.step is None:
        return at_instruction(reader, _read(one))
    site = at_instruction(replace(reader, site=one.step.site), _read(one))
    return replace(site, step=one.step.number, thread=one.step.thread)
