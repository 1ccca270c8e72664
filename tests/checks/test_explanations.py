"""`ascdbg explain`: the kernels that it shows do what it says."""

import json
from pathlib import Path

import pytest

from ascdbg.explanations import explanation_of
from emulator.machine.findings import SEVERITIES
from tests.support import ROOT, ascdbg


def check(code, twin):
    explanation = explanation_of(code)
    path = Path(f"{twin}.asc" if explanation.is_cpp else f"{twin}.py")
    path.write_text(ascdbg("explain", code, f"--{twin}").out)
    outcome = ascdbg("check", path, "--json", "findings.json", *explanation.options)
    return outcome, json.loads(Path("findings.json").read_text())["findings"]


@pytest.mark.parametrize("code", SEVERITIES)
def test_the_faulty_kernel_gives_the_code_and_the_fixed_one_nothing(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if explanation_of(code).is_cpp:
        pytest.importorskip("ziglang")
    outcome, findings = check(code, "faulty")
    assert {finding["code"] for finding in findings} == {code}, outcome.text
    assert f"{SEVERITIES[code]}[{code}]: " in outcome.err
    is_incomplete, is_error = code in ("unsupported", "tick-limit"), SEVERITIES[code] == "error"
    assert outcome.status == (2 if is_incomplete else 1 if is_error else 0)
    outcome, findings = check(code, "fixed")
    assert (outcome.status, findings) == (0, []), outcome.text


def test_a_page_shows_both_kernels():
    page = ascdbg("explain", "error[race]:").out
    faulty, _, fixed = page.partition("Faulty:")[2].partition("Fixed:")
    assert "asc_copy_ub2gm" in faulty and "asc_sync_wait" not in faulty
    assert "+     asc_sync_wait" in fixed


def test_without_a_code_all_are_listed():
    assert [line.split()[0] for line in ascdbg("explain").out.splitlines()] == [*SEVERITIES]


def test_a_wrong_code_gets_a_suggestion():
    outcome = ascdbg("explain", "deadlok")
    assert outcome.status == 2 and "did you mean `deadlock`" in outcome.err


def test_the_manual_lists_every_code_with_its_severity():
    manual = (ROOT / "docs" / "findings.md").read_text("utf-8")
    assert [code for code, rank in SEVERITIES.items() if f"| `{code}` | {rank}" not in manual] == []
