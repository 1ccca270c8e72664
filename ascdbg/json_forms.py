"""The JSON that scripts depend on. Keys may be added, never changed or removed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emulator.machine.findings import Finding, FindingSite
    from emulator.running.run import Result

SCHEMA = 1


def site_json(site: FindingSite) -> dict[str, Any]:
    keys = ("file", "line", "core", "block", "pipe", "tick", "iteration", "label")
    return {key: getattr(site, key) for key in keys}


def finding_json(finding: Finding) -> dict[str, Any]:
    keys = ("code", "severity", "message", "count", "tick", "notes", "help", "knock_on", "test")
    sites = [site_json(site) for site in finding.sites]
    return {key: getattr(finding, key) for key in keys} | {"sites": sites}


def result_json(result: Result) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "arch": result.arch,
        "launches": result.launches,
        "ticks": result.ticks,
        "program_exit": result.program_exit,
        "findings": [finding_json(finding) for finding in result.findings],
        "ignored": len(result.ignored),
    } | ({"error": result.message} if result.message else {})
