"""`ascdbg apis`."""

from __future__ import annotations

import click
import msgspec

from ascdbg.cli.options import FILE, complete_arch, open_for_json
from emulator.machine.products import product_named
from emulator.machine.profiles import PROFILES

_CELLS = {"supported": "yes", "not-on-arch": "-", "unsupported": "no"}


@click.command()
@click.option(
    "--arch",
    "--npu-arch",
    shell_complete=complete_arch,
    help="Only this architecture or product, with element types.",
)
@click.option(
    "--json", "json_file", type=FILE, is_flag=False, flag_value="-", metavar="[FILE]",
    help="Write JSON instead, to FILE or the standard output.",
)  # fmt: skip
def apis(arch: str | None, json_file: str | None) -> None:
    """List the API of Python and C++, and what works on each architecture."""
    from emulator.frontends.catalogue import catalogue  # Slow to import.

    try:
        archs = [product_named(arch).arch] if arch else list(PROFILES)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--arch") from None
    columns = {name: catalogue(name) for name in archs}
    if json_file:
        with open_for_json(json_file) as file:
            print(msgspec.json.encode({"schema": 1, "apis": columns}).decode(), file=file)
        return
    rows = [["", *archs, ""]]
    for entries in zip(*columns.values(), strict=True):
        types = ", ".join(entries[0].types) if arch else ""
        rows.append([entries[0].name, *(_CELLS[entry.status] for entry in entries), types])
    widths = [max(len(row[0]) for row in rows), *map(len, archs), 0]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo("\nyes: works    -: the product lacks it    no: ascdbg lacks it")
