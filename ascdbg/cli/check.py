"""`ascdbg check` and `ascdbg record`."""

from __future__ import annotations

import gc
import os
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from ascdbg.cli import progress
from ascdbg.cli.baseline import Baseline
from ascdbg.cli.options import (
    FILE,
    Failure,
    ProgramCommand,
    guard_outputs,
    machine_options,
    program_of,
    program_options,
    settings_of,
)
from ascdbg.cli.sarif import repository_of, sarif
from ascdbg.cli.verdicts import (
    even_if_stopped,
    exit_status,
    has_readers,
    json_report,
    not_run,
    report,
    verdict_options,
)
from ascdbg.json_forms import result_json
from ascdbg.text import safe
from emulator.frontends.program import INTERRUPTED
from emulator.machine.findings import Finding
from emulator.running.files import recorded_to
from emulator.running.own_faults import INTERNAL_ERROR
from emulator.running.run import Result, Run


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
@verdict_options
@click.option(
    "--expect",
    multiple=True,
    metavar="NAME=FILE",
    callback=_expectations,
    help="Compare a kernel's argument with golden data (.npy or .bin).",
)
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="Relative tolerance of --expect.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="Absolute tolerance of --expect.")
@click.option("--sarif", type=FILE, metavar="FILE", help="Write the findings as SARIF 2.1.0.")
@click.option(
    "--baseline",
    type=FILE,
    metavar="FILE",
    help="An earlier --json report. Its findings are counted, and fail nothing.",
)
@click.option("--record", "output", type=FILE, metavar="FILE.ascrec", help="Also save the run.")
def check(**options: Any) -> int:
    """Run a program to its end with every check.

    \b
    Exit status, first match wins:
      2  ascdbg could not do the job
      1  a finding of severity error (with --strict, a warning or no launch too)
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
@verdict_options
def record(**options: Any) -> int:
    """Run a program to its end and save the run. Exits as `check` does."""
    name = Path(os.path.abspath(options["program"])).stem
    return _run(options | {"output": options["output"] or f"{name}.ascrec"})


def _run(options: dict[str, Any]) -> int:
    _guard_files(options)
    baseline = Baseline(options["baseline"]) if options.get("baseline") else None
    known: list[Finding] = []

    def as_sarif(result: Result) -> dict[str, Any]:
        return sarif(result, known if baseline else None, repository_of(options["program"]))

    with (
        json_report(options["json_file"]) as write_json,
        json_report(options.get("sarif"), as_sarif) as write_sarif,
    ):
        result, saved_in = _outcome(options)
        if baseline:
            known += baseline.known(result.findings)
            old = set(map(id, known))
            new = [each for each in result.findings if id(each) not in old]
            if not all(each.knock_on for each in known):
                # The finding whose notes would mention a new knock-on may be among the old ones.
                new = [structs.replace(each, knock_on=False) for each in new]
            result = structs.replace(result, findings=new)
        if options["json_file"]:
            write_json(result_json(result, known))
        if options.get("sarif"):
            write_sarif(as_sarif(result))
    if has_readers(result):
        report(result, known)
    _report_recording(result, options["output"], saved_in)
    return exit_status(result, options["strict"])


def _guard_files(options: dict[str, Any]) -> None:
    inputs = guard_outputs(options, options["output"])
    baseline, report = options.get("baseline"), options.get("sarif")
    if baseline:
        if role := inputs.role_of(baseline, or_named=False):
            raise Failure(f"{baseline} cannot be both the baseline and {role}")
        inputs.add("the baseline", baseline)
    if report == "-" == options["json_file"]:
        raise Failure("only one of --json and --sarif can go to the standard output")
    if report and report != "-" and (role := inputs.role_of(report)):
        raise Failure(f"cannot write {report}: the SARIF would overwrite {role}")


_freeze_once = cache(gc.freeze)


def _outcome(options: dict[str, Any]) -> tuple[Result, Path | None]:
    try:
        run = Run(settings_of(options))
    except Failure as error:
        return not_run(error.message), None
    # Collecting among our own modules would take a seventh of a short run, mostly at exit.
    run.on_loaded = _freeze_once
    execute = _execute_and_compare if options.get("expect") else _execute
    with progress.shown_for(run):
        return even_if_stopped(run, lambda: execute(run, options)), run.saved_in


def _execute(run: Run, options: dict[str, Any]) -> Result:
    program, output = program_of(options), options["output"]
    if not output:
        return run.execute(program)
    try:
        with recorded_to(run, Path(program.path).name, Path(output)):
            return run.execute(program)
    except OSError as error:
        result = run.result or not_run("")
        return _failed(result, f"cannot write {output}: {error.strerror or error}")


def _failed(result: Result, problem: str) -> Result:
    result.message, result.could_not_run = f"{problem}\n{result.message}".rstrip(), True
    return result


def _report_recording(result: Result, output: str | None, saved_in: Path | None) -> None:
    if output and saved_in and str(saved_in) != os.path.realpath(output):
        from ascdbg.reports import shown_path

        note = f"{output} is kept; the partial run is in {shown_path(str(saved_in))}"
    elif result.message.startswith(INTERNAL_ERROR) and result.launches:
        saved = f"the run is saved in {output}" if output else "`ascdbg record` saves such a run"
        note = f"{saved}, for a bug report"
    elif output and saved_in and result.could_not_run and result.program_exit == INTERRUPTED:
        note = f"the partial run is in {output}"
    elif output and not result.launches and not result.could_not_run:
        note = f"{output} was not written, as there was no launch"
    else:
        return
    click.echo(f"ascdbg: {safe(note)}", err=True)


def _execute_and_compare(run: Run, options: dict[str, Any]) -> Result:
    """Who wrote an element is looked up in a recording. Unless it is asked for, that has no name,
    so that a killed run leaves nothing behind."""
    from tempfile import TemporaryFile

    from ascdbg.cli import expecting
    from ascdbg.debugger.errors import CommandError
    from ascdbg.debugger.golden import Tolerance
    from emulator.history.chunks import RecordingError
    from emulator.history.recording import Recording

    with TemporaryFile(buffering=0) as scratch:

        def write(data: bytes) -> None:
            while data:
                data = data[scratch.write(data) :]

        recorder = None if options["output"] else run.record(options["program"], write)
        result = _execute(run, options)
        if recorder and recorder.error:
            return _failed(result, f"--expect: cannot keep the run: {recorder.error.strerror}")
        if result.status() == 2:
            return result
        tolerance, findings = Tolerance(options["rtol"], options["atol"]), run.machine.findings
        try:
            if not result.launches:
                raise CommandError("the program launched no kernel")
            recording = (
                Recording(scratch)
                if recorder
                else Recording.open(run.saved_in or options["output"])
            )
            with closing(recording):
                recording.scan()
                for match in expecting.judge(recording, options["expect"], tolerance, findings):
                    click.echo(f"ascdbg: {safe(match)}", err=True)
        except (CommandError, RecordingError) as error:
            return _failed(result, f"--expect: {error}")
    return result
