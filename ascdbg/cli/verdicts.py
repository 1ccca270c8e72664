"""How a command that runs a program to its end tells the result: as text, JSON and a status."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from ascdbg.cli.options import FILE, Failure, open_for_json, show, together
from ascdbg.json_forms import result_json
from ascdbg.text import ignored_tally, plural, safe
from emulator.frontends.program import INTERRUPTED, OUTPUT_CLOSED, Exit, OutputClosed
from emulator.machine.findings import Finding
from emulator.machine.profiles import DAV_3510
from emulator.machine.sites import read_source
from emulator.running.run import Result, Run

verdict_options: Callable[[Any], Any] = together(
    click.option(
        "--json", "json_file", type=FILE, metavar="FILE", help="Write the findings as JSON."
    ),
    click.option("--strict", is_flag=True, help="Fail on a warning, or with no launch."),
)


def not_run(why: str) -> Result:
    return Result(DAV_3510.name, 0, 0, [], 2, why, could_not_run=True)


def even_if_stopped(run: Run, execute: Callable[[], Result]) -> Result:
    """An interrupt or a closed output gives a result too."""
    try:
        return execute()
    except (KeyboardInterrupt, OutputClosed):
        if run.result and run.result.could_not_run:
            return run.result
        return run.finish(Exit(INTERRUPTED, "interrupted"), could_not_run=True)


def has_readers(result: Result) -> bool:
    return not (result.could_not_run and result.program_exit == OUTPUT_CLOSED)


def exit_status(result: Result, strict: bool) -> int:
    was_stopped = result.could_not_run and result.program_exit in (INTERRUPTED, OUTPUT_CLOSED)
    return result.program_exit if was_stopped else result.status(strict)


@contextmanager
def json_report(
    path: str | None, form: Callable[[Result], dict[str, Any]] = result_json
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives the function that writes the report, if one is wanted."""
    if not path:
        yield lambda report: None
        return
    with open_for_json(path) as file:
        is_plain = path != "-" and stat.S_ISREG(os.lstat(path).st_mode)

        def write(report: dict[str, Any]) -> None:
            if is_plain:
                file.seek(0)
                file.truncate()
            print(json.dumps(report, indent=1), file=file, flush=True)

        if is_plain:
            # This stands if a signal kills the process, which the program shares.
            write(form(not_run("the program was killed before it ended")))
        yield write


def report(result: Result, known: Sequence[Finding] = ()) -> None:
    """`known` are the findings that a baseline has, which are only counted."""
    old = sum(not finding.knock_on for finding in known)
    verdict = "no verdict" if result.could_not_run else "no new findings" if old else "no findings"
    if result.findings:
        from ascdbg import reports  # Most runs have nothing to report.

        causes = reports.causes(result.findings)
        for finding in causes:
            show(reports.render(finding, read_source).append("\n"), err=True)
        verdict = reports.tally(causes)
    if result.message:
        Failure(
            result.message if result.could_not_run else f"the program failed: {result.message}"
        ).show()
    elif result.status() == 3:
        Failure(f"the program exited with status {result.program_exit}").show()
    if result.launches:
        launches = plural(result.launches, "launch", "launches")
        summary = f"{verdict} in {launches}, {plural(result.ticks, 'tick')} on {result.arch}"
        if result.findings and result.could_not_run:
            summary += "; there may be more"
        if old:
            summary += f"; {old:,} in the baseline"
        if result.ignored:
            summary += f"; {ignored_tally(finding.code for finding in result.ignored)}"
        click.echo(f"ascdbg: {safe(summary)}", err=True)
    elif old:
        click.echo(f"ascdbg: {verdict}, and no launch; {old:,} in the baseline", err=True)
    elif not result.message and not result.findings:
        click.echo("ascdbg: the program launched no kernel, so nothing was checked", err=True)
