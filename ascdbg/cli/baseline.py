"""`--baseline`: which of a run's findings an earlier report already has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ascdbg.cli.options import Failure
from ascdbg.json_forms import fingerprint
from emulator.machine.findings import INCOMPLETE, Finding


class _Site(Struct):
    line: int


class _Earlier(Struct):
    fingerprint: str
    message: str
    sites: list[_Site]


class _Report(Struct):
    findings: list[_Earlier]


class Baseline:
    def __init__(self, path: str) -> None:
        try:
            report = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=_Report)
        except OSError as error:
            raise Failure(f"cannot read the baseline {path}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            advice = "write one with `ascdbg check PROGRAM --json FILE`"
            raise Failure(f"{path} is no baseline ({error}): {advice}") from None
        self._earlier = report.findings

    def known(self, findings: Sequence[Finding]) -> list[Finding]:
        """Each earlier finding excuses at most one, so a copy of a faulty line is new."""
        alike = defaultdict[str, list[Finding]](list)
        for finding in findings:
            if finding.code not in INCOMPLETE:
                alike[fingerprint(finding)].append(finding)
        known = []
        for earlier in self._earlier:
            if candidates := alike[earlier.fingerprint]:
                distances = [_distance(earlier, each) for each in candidates]
                known.append(candidates.pop(distances.index(min(distances))))
        return known


def _distance(earlier: _Earlier, finding: Finding) -> tuple[bool, int]:
    moves = (abs(a.line - b.line) for a, b in zip(earlier.sites, finding.sites, strict=False))
    return earlier.message != finding.message, sum(moves)
