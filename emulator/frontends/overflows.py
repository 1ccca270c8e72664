"""Words `int-overflow` for both languages: where an integer left its type, and where that told."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from emulator.library.kernel import Kernel
from emulator.machine.findings import Finding, FindingSite, at_site
from emulator.machine.sites import Site

NEGATIVE_HELP = "the true value is negative: test for that first, or compute in a signed type"

Locator = Callable[[Site, str], FindingSite]

_DATA = re.compile(r"(?i)val(?:ue)?(?:_in)?$|scalar|mask|^compare$|^bits$")


class Overflow(NamedTuple):
    site: Site
    truth: int
    """What the result would be in a type that is wide enough."""
    value: int
    type: str
    is_narrowing: bool
    help: str

    @property
    def line(self) -> tuple[str, int]:
        return self.site.file, self.site.line


def is_data(parameter: str) -> bool:
    """Whether an argument of this name is data or bits, for which any number will do."""
    return bool(_DATA.search(parameter))


class Overflows:
    """One kernel's. A line of arithmetic is one finding, however often its result is used."""

    def __init__(self, kernel: Kernel, at: Locator | None = None) -> None:
        machine = kernel.machine
        self._findings = machine.findings
        self._at = at or (lambda site, label: at_site(site, label, machine.tick, kernel.task))
        self._reported: dict[tuple[str, int], Finding] = {}

    def happened(self, overflow: Overflow) -> None:
        """A signed overflow is a fault even if nothing uses its result."""
        self._reported[overflow.line] = self._report(overflow, "")

    def used(self, overflow: Overflow, site: Site, purpose: str, values: str = "") -> None:
        """`purpose` is such as "an address". `values` may say what it is, and what it should be."""
        finding = self._reported.get(overflow.line)
        finding = finding or self._report(overflow, f", and goes into {purpose}")
        if len(finding.sites) == 1:
            finding.sites.append(self._at(site, f"goes into {purpose}{values and ': '}{values}"))

    def _report(self, overflow: Overflow, ending: str) -> Finding:
        site, truth, value, type_, is_narrowing, help = overflow
        verb = "becomes" if is_narrowing else "wraps to"
        label = "narrowed here" if is_narrowing else "wraps here"
        return self._findings.report(
            "int-overflow",
            f"{truth} does not fit in {type_} and {verb} {value}{ending}",
            [self._at(site, label)],
            help=help,
        )
