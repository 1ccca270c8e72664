"""The JSON that scripts depend on. Keys may be added, never changed or removed."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emulator.machine.sites import read_source, source_line

if TYPE_CHECKING:
    from emulator.machine.findings import Finding, FindingSite
    from emulator.running.run import Result

SCHEMA = 1

_NOT_CODE = re.compile(r"(?<=[;,{}])\s*//.*|#.*|/\*.*?\*/|\s+")


def site_json(site: FindingSite) -> dict[str, Any]:
    keys = ("file", "line", "core", "block", "pipe", "tick", "iteration", "label")
    stack = [{"function": c.function, "file": c.file, "line": c.line} for c in site.stack]
    thread = {} if site.thread is None else {"thread": site.thread}
    return {key: getattr(site, key) for key in keys} | {"stack": stack} | thread


def fingerprint(finding: Finding) -> str:
    """It stays the same when the finding's lines move, are indented or get a comment."""
    lines = {
        (Path(site.file).name, _NOT_CODE.sub("", source_line(read_source(site.file), site.line)))
        for site in finding.sites
    }
    identity = ascii((finding.code, finding.severity, sorted(lines)))
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def finding_json(finding: Finding) -> dict[str, Any]:
    keys = ("code", "severity", "message", "count", "tick", "notes", "help", "knock_on", "test")
    sites = [site_json(site) for site in finding.sites]
    return {key: getattr(finding, key) for key in keys} | {"sites": sites}


def result_json(result: Result, known: Sequence[Finding] = ()) -> dict[str, Any]:
    """`known` are the findings that a baseline has. They are listed too."""
    findings = [
        finding_json(finding) | {"fingerprint": fingerprint(finding), "in_baseline": is_known}
        for listed, is_known in ((result.findings, False), (known, True))
        for finding in listed
    ]
    return {
        "schema": SCHEMA,
        "arch": result.arch,
        "launches": result.launches,
        "ticks": result.ticks,
        "program_exit": result.program_exit,
        "findings": findings,
        "ignored": len(result.ignored),
    } | ({"error": result.message} if result.message else {})
