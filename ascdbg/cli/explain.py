"""`ascdbg explain`."""

from __future__ import annotations

import click

from ascdbg.cli.options import Failure
from ascdbg.explanations import Explanation, explanation_of
from ascdbg.text import suggestion
from emulator.machine.findings import SEVERITIES


@click.command()
@click.argument("code", required=False)
@click.option("--faulty", "only", flag_value="faulty", help="Print only the faulty program.")
@click.option("--fixed", "only", flag_value="fixed", help="Print only the fixed program.")
def explain(code: str | None, only: str | None) -> None:
    """Explain a finding, with a faulty and a fixed kernel. Without CODE, list the codes."""
    if code is None:
        width = max(map(len, SEVERITIES))
        for known, severity in SEVERITIES.items():
            summary = explanation_of(known).text.partition("\n")[0]
            click.echo(f"{known:<{width}}  {severity:<7}  {summary}")
        return
    # People paste `error[race]` from a report.
    name = code.lower().replace("_", "-").rpartition("[")[2].rstrip("]:")
    if name not in SEVERITIES:
        hint = suggestion(name, SEVERITIES) or "; `ascdbg explain` lists them"
        raise Failure(f"there is no finding code `{code}`{hint}")
    explanation = explanation_of(name)
    if only:
        click.echo(explanation.program(fixed=only == "fixed"), nl=False)
        return
    click.echo(f"{click.style(f'{SEVERITIES[name]}[{name}]', bold=True)}: {explanation.text}")
    _example(explanation, "Faulty", "-", "red")
    _example(explanation, "Fixed", "+", "green")
    file = "bug.asc" if explanation.is_cpp else "bug.py"
    check = " ".join(["ascdbg check", file, *explanation.options])
    click.echo(f"\nTo try it: ascdbg explain {name} --faulty > {file} && {check}")


def _example(explanation: Explanation, title: str, mark: str, colour: str) -> None:
    click.secho(f"\n{title}:\n", bold=True)
    for line in explanation.diff.splitlines():
        if line.startswith(mark):
            click.secho(f"  {mark} {line[1:]}", fg=colour)
        elif not line.startswith(("-", "+")):
            click.echo(f"    {line[1:]}".rstrip())
