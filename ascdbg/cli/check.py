"""`ascdbg check` and `ascdbg record`."""

from __future__ import annotations

import json
import os
import stat
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import click

from ascdbg.cli.options import (
    FILE,
    Failure,
    ProgramCommand,
    machine_options,
    open_for_json,
    program_of,
    program_options,
    settings_of,
    show,
    together,
)
from ascdbg.json_forms import result_json
from ascdbg.text import plural, safe
from emulator.frontends.program import INTERRUPTED, OUTPUT_CLOSED, Exit, OutputClosed
from emulator.machine.profiles import DAV_3510
from emulator.machine.sites import read_source
from emulator.running.files import recorded_to
from emulator.running.run import INTERNAL_ERROR, Result, Run

_verdict_options = together(
    click.option(
        "--json", "json_file", type=FILE, metavar="FILE", help="Write the findings as JSON."
    ),
    click.option("--strict", is_flag=True, help="Fail on warnings too."),
)


class _CheckCommand(ProgramCommand):
    """`--expect NAME FILE` means `--expect NAME=FILE`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        own = args[:end]
        for at in reversed(range(len(own) - 2)):
            if own[at] == "--expect" and "=" not in own[at + 1]:
                own[at + 1 : at + 3] = [f"{own[at + 1]}={own[at + 2]}"]
        return super().parse_args(ctx, own + args[end:])


def _expectations(ctx: object, option: object, texts: tuple[str, ...]) -> list[tuple[str, Path]]:
    """A file need not exist yet: the program may write it."""
    parts = [text.partition("=") for text in texts]
    if not all(name and file.lower().endswith((".npy", ".bin")) for name, _, file in parts):
        raise click.BadParameter("write NAME=FILE.npy, or NAME=FILE.bin for raw elements")
    return [(name, Path(file).expanduser()) for name, _, file in parts]


_TOLERANCE = click.FloatRange(0, 1e300)


@click.command(cls=_CheckCommand)
@program_options
@machine_options
@_verdict_options
@click.option(
    "--expect",
    multiple=True,
    metavar="NAME=FILE",
    callback=_expectations,
    help="Compare a kernel's argument with golden data (.npy or .bin).",
)
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="Relative tolerance of --expect.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="Absolute tolerance of --expect.")
@click.option("--record", "output", type=FILE, metavar="FILE.ascrec", help="Also save the run.")
def check(**options: Any) -> int:
    """Run a program to its end with every check.

    \b
    Exit status, first match wins:
      2  ascdbg could not do the job
      1  a finding of severity error (with --strict, a warning too)
      3  the program itself failed
      0  all is well
    """
    return _run(options)


@click.command(cls=ProgramCommand)
@program_options
@click.option(
    "-o", "--output", type=FILE, metavar="FILE.ascrec", help="[default: PROGRAM's name + .ascrec]"
)
@machine_options
@_verdict_options
def record(**options: Any) -> int:
    """Run a program to its end and save the run. Exits as `check` does."""
    return _run(
        options | {"output": options["output"] or f"{Path(options['program']).stem}.ascrec"}
    )


def _run(options: dict[str, Any]) -> int:
    json_path, output = options["json_file"], options["output"]
    if json_path and output and os.path.realpath(json_path) == os.path.realpath(output):
        raise Failure(f"{output} cannot hold both the recording and the JSON")
    with open_for_json(json_path) if json_path else nullcontext() as file:
        is_plain = file and json_path != "-" and stat.S_ISREG(os.lstat(json_path).st_mode)
        if file and is_plain:
            # This stands if a signal kills the process, which the program shares.
            _write_json(_not_run("the program was killed before it ended"), file)
            file.seek(0)
        result = _outcome(options)
        if file:
            if is_plain:
                file.truncate()
            _write_json(result, file)
    was_stopped = result.could_not_run and result.program_exit in (INTERRUPTED, OUTPUT_CLOSED)
    if not (was_stopped and result.program_exit == OUTPUT_CLOSED):
        report(result)
        _report_recording(result, output)
    return result.program_exit if was_stopped else result.status(options["strict"])


def _write_json(result: Result, file: IO[str]) -> None:
    print(json.dumps(result_json(result), indent=1), file=file, flush=True)


def _not_run(why: str) -> Result:
    return Result(DAV_3510.name, 0, 0, [], 2, why, could_not_run=True)


def _outcome(options: dict[str, Any]) -> Result:
    try:
        run = Run(settings_of(options))
    except Failure as error:
        return _not_run(error.message)
    try:
        return (_execute_and_compare if options.get("expect") else _execute)(run, options)
    except (KeyboardInterrupt, OutputClosed):
        if run.result and run.result.could_not_run:
            return run.result
        return run.finish(Exit(INTERRUPTED, "interrupted"), could_not_run=True)


def _execute(run: Run, options: dict[str, Any]) -> Result:
    program, output = program_of(options), options["output"]
    if not output:
        return run.execute(program)
    try:
        with recorded_to(run, Path(program.path).name, Path(output)):
            return run.execute(program)
    except OSError as error:
        result = run.result or _not_run("")
        problem = f"cannot write {output}: {error.strerror or error}"
        result.message, result.could_not_run = f"{problem}\n{result.message}".rstrip(), True
        return result


def _report_recording(result: Result, output: str | None) -> None:
    if result.message.startswith(INTERNAL_ERROR) and result.launches:
        saved = f"the run is saved in {output}" if output else "`ascdbg record` saves such a run"
        click.echo(f"ascdbg: {safe(saved)}, for a bug report", err=True)
    elif output and not result.launches and not result.could_not_run:
        click.echo(f"ascdbg: {safe(output)} was not written, as there was no launch", err=True)


def _execute_and_compare(run: Run, options: dict[str, Any]) -> Result:
    """Who wrote an element is looked up in a recording, which is thrown away unless asked for."""
    from tempfile import TemporaryDirectory

    from ascdbg.cli import expecting
    from ascdbg.debugger.errors import CommandError
    from ascdbg.debugger.golden import Tolerance
    from emulator.history.chunks import RecordingError

    with TemporaryDirectory(prefix="ascdbg-") as folder:
        recorded = options["output"] or f"{folder}/run.ascrec"
        result = _execute(run, options | {"output": recorded})
        if result.status() == 2:
            return result
        tolerance, findings = Tolerance(options["rtol"], options["atol"]), run.machine.findings
        try:
            if not result.launches:
                raise CommandError("the program launched no kernel")
            for match in expecting.judge(Path(recorded), options["expect"], tolerance, findings):
                click.echo(f"ascdbg: {safe(match)}", err=True)
        except (CommandError, RecordingError) as error:
            result.message = f"--expect: {error}\n{result.message}".rstrip()
            result.could_not_run = True
    return result


def report(result: Result) -> None:
    verdict = "no findings"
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
        click.echo(f"ascdbg: {safe(summary)}", err=True)
    elif not result.message and not result.findings:
        click.echo("ascdbg: the program launched no kernel, so nothing was checked", err=True)
