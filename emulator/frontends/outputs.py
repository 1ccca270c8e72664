"""`unwritten-output`: the host takes back bytes that nothing wrote."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from emulator.machine.dcache import LINE
from emulator.machine.dtypes import Array
from emulator.machine.findings import Findings, FindingSite
from emulator.machine.profiles import BLOCK

MOST_RANGES = 6

_WORKSPACE = re.compile(r"work_?spa?ce|scratch|(?<![a-z])(?:work|ws|wksp|tmp|temp|sync)(?![a-z])")


def names_workspace(name: str) -> bool:
    return bool(_WORKSPACE.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def runs_of(flags: Array) -> tuple[Array, Array]:
    """The starts and the ends of the stretches that are true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def report_unwritten(
    findings: Findings,
    name: str,
    undefined: Array,
    start: int,
    sites: Sequence[FindingSite],
    element_size: int = 0,
) -> bool:
    """`undefined` flags the bytes taken, from byte `start` of the output on. False if they are all
    written, or padding."""
    starts, ends = (each + start for each in runs_of(undefined))
    is_lost = ~_is_padding(starts, ends, start)
    if not is_lost.any():
        return False
    starts, ends = starts[is_lost], ends[is_lost]
    unit = element_size if element_size and not ((starts | ends) % element_size).any() else 0
    size, noun = (unit, "elements") if unit else (1, "bytes")
    shown = zip(starts[:MOST_RANGES] // size, ends[:MOST_RANGES] // size, strict=True)
    more = f", and {len(starts) - MOST_RANGES:,} more ranges" if len(starts) > MOST_RANGES else ""
    findings.report(
        "unwritten-output",
        f"the host takes back `{name}`, but {(ends - starts).sum() // size:,} of "
        f"{len(undefined) // size:,} {noun} were never written",
        sites,
        cause=(name, *((site.file, site.line) for site in sites)),
        notes=[f"never written: {noun} {', '.join(f'{a}..{b}' for a, b in shown)}{more}"],
        help="write every part of it, also the tail and parts that have no work; "
        "if only some of it is a result, take back only that",
    )
    return True


def _is_padding(starts: Array, ends: Array, first: int) -> Array:
    """What fills out a written data block, or each of several cores' DCache lines."""
    lengths, follows_data = ends - starts, starts > first
    fills_block = (ends % BLOCK == 0) & (lengths < BLOCK)
    is_regular = len(starts) > 1 and (np.diff(starts) == LINE).all()
    fills_line = is_regular & (ends % LINE == 0) & (lengths < LINE) & (lengths != BLOCK)
    padding: Array = follows_data & (fills_block | fills_line)
    return padding
