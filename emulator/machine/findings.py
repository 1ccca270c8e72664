"""Findings as data: one per cause, with a count."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Literal

from msgspec import Struct, structs

from emulator.machine.instruction import Access, Instruction, Task
from emulator.machine.sites import LIVE_SITES, Caller, Site, read_source

Severity = Literal["error", "warning", "note"]

SEVERITIES: dict[str, Severity] = {
    "race": "error",
    "deadlock": "error",
    "divergent-barrier": "error",
    "thread-crash": "error",
    "flag-misuse": "error",
    "flag-left-set": "warning",
    "mutex-misuse": "error",
    "mutex-no-effect": "warning",
    "reserved-id": "warning",
    "queue-misuse": "error",
    "out-of-bounds": "error",
    "misaligned": "error",
    "overlap": "error",
    "unfinished-store": "error",
    "short-copy": "warning",
    "bad-argument": "error",
    "int-overflow": "warning",
    "uninit-read": "error",
    "unwritten-output": "warning",
    "dcache-stale": "error",
    "dcache-lost-write": "error",
    "state-left": "warning",
    "state-inherited": "error",
    "atomic-order": "note",
    "assumption": "note",
    "leak": "warning",
    "bad-free": "error",
    "tick-limit": "error",
    "not-on-arch": "error",
    "unsupported": "error",
    "mismatch": "error",
    "command-failed": "warning",
}

INCOMPLETE = ("unsupported", "tick-limit")
"""Codes that mean the run could not be finished. They cannot be ignored."""

_IGNORE_COMMENT = re.compile(r"(?:#|//)\s*ascdbg:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_LONGEST_CALL = 20
"""In lines."""
MOST_MENTIONED = 3
"""Knock-ons that the notes of their cause name."""


class FindingSite(Struct, frozen=True):
    """One place that a finding points at."""

    file: str
    line: int
    label: str
    tick: int
    core: int | None = None
    block: int | None = None
    pipe: str | None = None
    iteration: int = 0
    issued: int | None = None
    """The tick at which the instruction was issued, if the site is one."""
    columns: tuple[int, int] | None = None
    stack: tuple[Caller, ...] = ()
    step: int | None = None
    """Inside the instruction, as it executed at `tick`."""
    thread: int | None = None


class Finding(Struct):
    """A fault, reported once however often it occurs."""

    code: str
    severity: Severity
    message: str
    tick: int
    sites: list[FindingSite]
    """The first is where it showed."""
    notes: list[str] = []
    help: str = ""
    count: int = 1
    knock_on: bool = False
    """Whether the fix for another finding ends this one too."""
    pairs: list[tuple[int, int]] = []
    """For a race's first occurrences, the ticks at which the two instructions were issued."""
    in_loop: bool = False
    """Whether it recurs in later rounds of a loop than the one that the sites show."""
    test: str = ""
    """The C++ test in which it first showed."""


def at_instruction(
    instruction: Instruction, label: str, access: Access | None = None, address: int | None = None
) -> FindingSite:
    """If it has inner steps: at the first that makes `access`, or that touches `address` in it."""
    if access is None:
        return _placed(instruction, instruction.site, label)
    offset = None if address is None else address - instruction.operands[access.operand][1]
    return _placed(instruction, instruction.site_of(access), label, *access.maker(offset))


def at_step(
    instruction: Instruction, label: str, site: int, step: int | None, thread: int | None = None
) -> FindingSite:
    return _placed(instruction, LIVE_SITES[site], label, step, thread)


def _placed(
    instruction: Instruction,
    site: Site,
    label: str,
    step: int | None = None,
    thread: int | None = None,
) -> FindingSite:
    task = instruction.task
    return FindingSite(
        site.file,
        site.line,
        label,
        instruction.executed or instruction.issued,
        task.core,
        task.block,
        instruction.op.pipe.name,
        instruction.iteration,
        instruction.issued,
        site.columns,
        site.stack,
        step,
        thread,
    )


def at_site(
    site: Site, label: str, tick: int, task: Task | None = None, iteration: int = 0
) -> FindingSite:
    """A call that is no instruction: in a kernel if `task` is given, else in the host."""
    core, block, pipe = (task.core, task.block, "S") if task else (None, None, None)
    return FindingSite(
        site.file,
        site.line,
        label,
        tick,
        core,
        block,
        pipe,
        iteration,
        None,
        site.columns,
        site.stack,
    )


class Findings:
    def __init__(
        self, now: Callable[[], int], announce: Callable[[int], None], ignored: Collection[str]
    ) -> None:
        self.all: list[Finding] = []
        self.left_out: list[Finding] = []
        """Those that the user has asked to ignore."""
        self.test = ""
        """The C++ test that is running."""
        self._by_cause: dict[tuple[str, Hashable], Finding] = {}
        self.first_by_fix: dict[Hashable, Finding] = {}
        """In this launch."""
        self._knock_ons = Counter[int]()
        """How many each finding has, by its `id`."""
        self._now, self._announce, self._ignored = now, announce, ignored

    def knows(self, code: str, cause: Hashable) -> bool:
        return (code, cause) in self._by_cause

    def recurs(self, code: str, cause: Hashable) -> Finding | None:
        """Count a known cause again. Lets a caller skip wording a report that it made before."""
        known = self._by_cause.get((code, cause))
        if known:
            known.count += 1
        return known

    def report(
        self,
        code: str,
        message: str,
        sites: Sequence[FindingSite],
        *,
        cause: Hashable = None,
        notes: Sequence[str] = (),
        help: str = "",
        severity: Severity | None = None,
    ) -> Finding:
        """`cause` tells findings of one code apart; it defaults to their source lines."""
        if cause is None:
            cause = frozenset((site.file, site.line) for site in sites)
        if known := self.recurs(code, cause):
            return known
        severity = severity or SEVERITIES[code]
        finding = Finding(code, severity, message, self._now(), [*sites], [*notes], help)
        self.add(finding, cause)
        return finding

    def add(self, finding: Finding, cause: Hashable) -> bool:
        """False if the user has asked to ignore it."""
        self._by_cause[finding.code, cause] = finding
        finding.test = finding.test or self.test
        if finding.code not in INCOMPLETE and self._is_ignored(finding):
            self.left_out.append(finding)
            return False
        self.all.append(finding)
        self._announce(len(self.all) - 1)
        return True

    def share_fix(self, finding: Finding, fix: Hashable, mention: str) -> None:
        """Of the findings that one fix ends, all but the first are knock-ons."""
        if any(finding is each for each in self.left_out):
            return
        first = self.first_by_fix.setdefault(fix, finding)
        if first is not finding and finding.count == 1:
            self.fold(finding, first, mention)

    def fold(self, effect: Finding, cause: Finding, mention: str) -> None:
        """Makes `effect` a knock-on, which a note of `cause` mentions."""
        effect.knock_on = True
        self._knock_ons[id(cause)] += 1
        unnamed = self._knock_ons[id(cause)] - MOST_MENTIONED
        if unnamed > 1:
            cause.notes = [note for note in cause.notes if note != _more(unnamed - 1)]
        cause.notes.append(_more(unnamed) if unnamed > 0 else mention)

    def with_causes(self) -> list[tuple[Hashable, Finding]]:
        causes = {id(finding): cause for (_, cause), finding in self._by_cause.items()}
        return [(causes[id(finding)], finding) for finding in (*self.all, *self.left_out)]

    def adopt(self, finding: Finding, cause: Hashable, start: int) -> None:
        """One of another machine, whose tick 0 is this one's `start`."""
        finding.tick += start
        finding.pairs = [(one + start, other + start) for one, other in finding.pairs]
        finding.sites = [
            structs.replace(
                each, tick=each.tick + start, issued=each.issued and each.issued + start
            )
            for each in finding.sites
        ]
        if finding.code == "deadlock" and isinstance(cause, int):  # A hang is known by its tick.
            cause += start
        known = self._by_cause.get((finding.code, cause))
        if known is None:
            self.add(finding, cause)
            return
        known.count += finding.count
        if finding.severity == "error" != known.severity:
            known.severity, known.message, known.help = "error", finding.message, finding.help
            known.tick, known.sites, known.notes = finding.tick, finding.sites, finding.notes

    def announce_again(self, finding: Finding) -> None:
        """A finding has just become worse, so this is where a debugger should stop."""
        finding.tick = self._now()
        for index, known in enumerate(self.all):
            if known is finding:
                self._announce(index)

    def _is_ignored(self, finding: Finding) -> bool:
        for site in finding.sites:
            for comment in _IGNORE_COMMENT.finditer(_statement_at(site)):
                if comment[1] is None or finding.code in re.split(r"[\s,]+", comment[1].lower()):
                    return True
        return finding.code in self._ignored


def _more(count: int) -> str:
    return f"and {count} more, which --json lists"


def _statement_at(site: FindingSite) -> str:
    """The site's line, and those over which its brackets continue."""
    lines, depth = [], 0
    for line in read_source(site.file).split("\n")[site.line - 1 :][:_LONGEST_CALL]:
        lines.append(line)
        code = line.partition("#")[0]
        depth += code.count("(") - code.count(")")
        if depth <= 0:
            break
    return "\n".join(lines)
