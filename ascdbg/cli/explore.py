"""`ascdbg explore`."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from ascdbg.cli import progress
from ascdbg.cli.options import (
    Failure,
    ProgramCommand,
    guard_outputs,
    machine_options,
    program_of,
    program_options,
    settings_of,
    show,
)
from ascdbg.cli.verdicts import (
    even_if_stopped,
    exit_status,
    has_readers,
    json_report,
    not_run,
    report,
    verdict_options,
)
from ascdbg.exploring.pairs import SavedPair, save_pair
from ascdbg.exploring.wording import exploration_json, exploration_text
from ascdbg.json_forms import result_json
from emulator.frontends.cpp.processes import cpus
from emulator.running.exploring.explorer import Exploration, Explorer, union_of
from emulator.running.run import Result, Run

DEFAULT_RUNS, MAX_RUNS = 20, 10_000
MAX_JOBS = 256


@click.command(cls=ProgramCommand)
@program_options
@click.option(
    "--runs",
    type=click.IntRange(1, MAX_RUNS),
    default=DEFAULT_RUNS,
    metavar="N",
    help=f"Runs of each launch [default: {DEFAULT_RUNS}].",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    metavar="N",
    help="Runs at a time [default: one for each CPU].",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="Where to save two runs that differ [default: here].",
)
@machine_options
@verdict_options
def explore(**options: Any) -> int:
    """Rerun each launch under many schedules and initial states.

    Says whether the outputs vary and why, and saves two runs that differ. Exits as `check` does,
    judging the findings of all runs.
    """
    guard_outputs(options)
    with json_report(options["json_file"]) as write_json:
        try:
            result, exploration, pair = _explore(options)
        except Failure as error:
            result, exploration, pair = not_run(error.message), Exploration(0), None
        write_json(result_json(result) | exploration_json(exploration, pair))
    if has_readers(result):
        report(result)
        if exploration.outcomes:
            show(exploration_text(exploration, pair, result), err=True)
    return exit_status(result, options["strict"])


def _explore(options: dict[str, Any]) -> tuple[Result, Exploration, SavedPair | None]:
    run, program, pair = Run(settings_of(options)), program_of(options), None
    folder, jobs = options["output"].absolute(), options["jobs"] or min(cpus(), MAX_JOBS)
    with (
        progress.shown_for(run) as line,
        closing(Explorer(run, program, options["runs"], jobs, line.reruns)) as it,
    ):
        result, exploration = even_if_stopped(run, lambda: run.execute(program)), it.exploration
        if exploration.pair and not result.could_not_run:
            pair = save_pair(exploration.pair, folder, Path(program.path).stem)
    result = structs.replace(
        result,
        findings=union_of(result.findings, exploration.findings),
        ignored=union_of(result.ignored, exploration.ignored),
    )
    if exploration.error and not result.could_not_run:
        result.message, result.could_not_run = exploration.error, True
    elif (failure := exploration.failure) and not result.program_exit:
        result.program_exit, result.message = failure.status, failure.message
    return result, exploration, pair
