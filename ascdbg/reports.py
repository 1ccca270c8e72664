"""Findings as people read them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text

from ascdbg.text import plural, safe
from emulator.machine.findings import Finding, FindingSite
from emulator.machine.sites import source_line

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
SHOWN_CALLERS = 3
_FRAME = "bold blue"


def shown_path(file: str) -> str:
    """Relative to the current directory where it lies below it."""
    path, here = Path(file), Path.cwd()
    return str(path.relative_to(here)) if path.is_relative_to(here) else file


def render(finding: Finding, source_of: Callable[[str], str]) -> Text:
    style = SEVERITY_STYLES[finding.severity]
    width = len(str(max((site.line for site in finding.sites), default=0)))
    margin = " " * width
    text = Text.assemble(
        (f"{finding.severity}[{safe(finding.code)}]", style), (f": {safe(finding.message)}", "bold")
    )
    primary = finding.sites[0] if finding.sites else None
    files = list(dict.fromkeys(site.file for site in finding.sites))
    for file in files:
        sites = [site for site in finding.sites if site.file == file]
        column = f":{sites[0].columns[0] + 1}" if sites[0].columns else ""
        place = f"{shown_path(file)}:{sites[0].line}{column}"
        text.append(f"\n{margin}--> ", _FRAME).append(safe(place))
        previous = None
        for number, same in groupby(sorted(sites, key=lambda s: s.line), lambda s: s.line):
            if previous is not None and number > previous + 1:
                text.append(f"\n{margin} :", _FRAME)
            previous, line = number, source_line(source_of(file), number)
            text.append(f"\n{number:>{width}} | ", _FRAME).append(_shown(line))
            for site in same:
                mark, colour = ("^", style) if site is primary else ("-", _FRAME)
                text.append(f"\n{margin} | ", _FRAME)
                label = safe(_label(site, finding))
                text.append(f"{_underline(line, site, mark)} {label}".rstrip(), colour)
                if site.stack:
                    text.append(f"\n{margin} | ", _FRAME)
                    text.append(
                        " " * _underline(line, site, mark).index(mark) + safe(_callers(site)), "dim"
                    )
    repeats = [f"{finding.count - 1:,} more like this"] if finding.count > 1 else []
    notes = [*finding.notes, finding.test and f"in the test {finding.test}", *repeats]
    for kind, lines in (("note", notes), ("help", [finding.help])):
        for line in filter(None, lines):
            text.append(f"\n{margin} = ", _FRAME).append(f"{kind}: ", "bold").append(safe(line))
    return text


def _callers(site: FindingSite) -> str:
    """The nearest callers, and the outermost."""
    names = [f"{each.function} ({Path(each.file).name}:{each.line})" for each in site.stack]
    if len(names) > SHOWN_CALLERS:
        names[SHOWN_CALLERS - 1 : -1] = [f"{len(names) - SHOWN_CALLERS} more"]
    return f"called from {' ← '.join(names)}"


def _shown(source: str) -> str:
    return safe(source).expandtabs(4)


def _underline(line: str, site: FindingSite, mark: str) -> str:
    start, end = site.columns or (len(line) - len(line.lstrip()), len(line.rstrip()))
    left, right = (cell_len(_shown(line[: max(column, 0)])) for column in (start, end))
    return " " * left + mark * max(right - left, 1)


def _label(site: FindingSite, finding: Finding) -> str:
    says_core = "core " in site.label or not any(each.core for each in finding.sites)
    facts = [] if says_core or site.core is None else [f"core {site.core}"]
    if site.thread is not None and "thread " not in site.label:
        facts.append(f"thread {site.thread}")
    if site.core is not None and (finding.in_loop or any(s.iteration for s in finding.sites)):
        facts.append(f"iteration {site.iteration}")
    facts += [f"tick {site.tick}"] if site.core is not None else []
    facts += [f"step {site.step}"] if site.step else []
    if not facts:
        return site.label
    return f"{site.label} ({', '.join(facts)})" if site.label else ", ".join(facts)


def causes(findings: Sequence[Finding]) -> list[Finding]:
    """Leaves out the findings that another one's fix ends too."""
    return [finding for finding in findings if not finding.knock_on]


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    found = [plural(counts[kind], kind) for kind in SEVERITY_STYLES if counts[kind]]  # type: ignore[index]
    return ", ".join(found) or "no findings"
