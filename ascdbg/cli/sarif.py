"""A run's findings as SARIF 2.1.0, which code review tools read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ascdbg.explanations import explanation_of
from ascdbg.json_forms import fingerprint
from emulator import __version__
from emulator.machine.findings import SEVERITIES, Finding, FindingSite
from emulator.running.run import Result

Json = dict[str, Any]

_ROOT = "%SRCROOT%"


def repository_of(program: str) -> Path:
    """The nearest folder above it that has `.git`; without one, the current folder."""
    path = Path(os.path.realpath(program))
    found = (folder for folder in (path, *path.parents) if (folder / ".git").exists())
    return next(found, Path.cwd())


def sarif(result: Result, known: Sequence[Finding] | None, root: Path) -> Json:
    """`known` are the findings that a baseline has, if there is one."""
    states = [(each, "new") for each in result.findings]
    states += [(each, "unchanged") for each in known or ()]
    causes = [(finding, state) for finding, state in states if not finding.knock_on]
    problems = [{"level": "error", "message": {"text": result.message}}] if result.message else []
    run = {
        "tool": {
            "driver": {
                "name": "ascdbg",
                "version": __version__,
                "rules": [_rule(code) for code in sorted({each.code for each, _ in causes})],
            }
        },
        "invocations": [
            {"executionSuccessful": result.status() != 2, "toolExecutionNotifications": problems}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(finding, root) | ({} if known is None else {"baselineState": state})
            for finding, state in causes
        ],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _rule(code: str) -> Json:
    text = explanation_of(code).text
    return {
        "id": code,
        "shortDescription": {"text": text.partition("\n")[0]},
        "help": {"text": text},
        "defaultConfiguration": {"level": SEVERITIES[code]},
    }


def _result(finding: Finding, root: Path) -> Json:
    notes = [*finding.notes, finding.test and f"in the test {finding.test}"]
    lines = [finding.message, *(f"note: {note}" for note in notes if note)]
    lines += [f"help: {finding.help}"] if finding.help else []
    locations = [_location(site, root) for site in finding.sites if site.file]
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": "\n".join(lines)},
        "locations": locations[:1],
        "relatedLocations": [each | {"id": n} for n, each in enumerate(locations[1:], 1)],
        "stacks": [_stack(site, root) for site in dict.fromkeys(finding.sites) if site.stack],
        "occurrenceCount": finding.count,
        "partialFingerprints": {"ascdbg/v1": fingerprint(finding)},
    }


def _stack(site: FindingSite, root: Path) -> Json:
    callers = (FindingSite(each.file, each.line, each.function, site.tick) for each in site.stack)
    frames = [{"location": _location(each, root)} for each in (site, *callers)]
    return {"message": {"text": f"at tick {site.tick}"}, "frames": frames}


def _location(site: FindingSite, root: Path) -> Json:
    region = {"startLine": max(site.line, 1)}
    if site.columns:
        region |= {"startColumn": site.columns[0] + 1, "endColumn": site.columns[1] + 1}
    place = {"physicalLocation": {"artifactLocation": _artifact(site.file, root), "region": region}}
    return place | ({"message": {"text": site.label}} if site.label else {})


def _artifact(file: str, root: Path) -> Json:
    path = Path(os.path.realpath(file))
    if not path.is_relative_to(root):
        return {"uri": path.as_uri()}
    return {"uri": quote(os.fsencode(path.relative_to(root))), "uriBaseId": _ROOT}
