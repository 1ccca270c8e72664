"""The options of the vendor's compiler, from the command line, the project and Python."""

import json

import pytest

import ascdbg as api
from tests.support import PRELUDE, ascdbg

OFF, NO_FLUSH = "--cce-auto-sync=off", "--cce-no-dcache-flush"
VECTOR_PAIR, SCALAR_READ, LIBRARY, DIRTY_LINE = "0123"


@pytest.fixture
def run(programs):
    """The codes of the findings, and the first result."""

    def run(arch, option, *arguments):
        program = programs / "unsynchronised.asc"
        outcome = ascdbg("check", option, program, "--arch", arch, "--json", "-", "--", *arguments)
        codes = {finding["code"] for finding in json.loads(outcome.out)["findings"]}
        return codes, float(outcome.err.split()[0]) if not codes else None

    return run


@pytest.mark.parametrize(
    ("arch", "option", "kernel", "code"),
    [
        ("dav-2201", OFF, VECTOR_PAIR, "race"),
        ("dav-2201", OFF, SCALAR_READ, "race"),
        ("dav-3510", OFF, SCALAR_READ, "race"),
        ("dav-3510", NO_FLUSH, DIRTY_LINE, "dcache-lost-write"),
        ("dav-2201", NO_FLUSH, DIRTY_LINE, "dcache-lost-write"),
    ],
)
def test_a_kernel_must_do_what_the_compiler_no_longer_adds(run, arch, option, kernel, code):
    assert code in run(arch, option, kernel)[0]
    assert run(arch, option, kernel, "mended") == (set(), 4)
    assert run(arch, "--cce-auto-sync", kernel) == (set(), 4)


@pytest.mark.parametrize(
    ("arch", "kernel"), [("dav-3510", VECTOR_PAIR), ("dav-3510", LIBRARY), ("dav-2201", LIBRARY)]
)
def test_the_hardware_and_the_library_still_keep_their_own_order(run, arch, kernel):
    assert run(arch, OFF, kernel) == (set(), 4)


def test_the_project_sets_them_and_the_caller_wins(tmp_path, programs, monkeypatch, capsys):
    (tmp_path / "pyproject.toml").write_text(
        '[tool.ascdbg]\narch = "dav-2201"\ncce-auto-sync = "off"\ncce-no-dcache-flush = true\n'
        'include = ["first.h"]\n'
    )
    (tmp_path / "first.h").write_text(f'#include "{programs}/unsynchronised.asc"\n')
    (tmp_path / "a.asc").touch()

    def codes(kernel, **options):
        return {each.code for each in api.check(tmp_path / "a.asc", [kernel], **options).findings}

    assert "race" in codes(VECTOR_PAIR) and "dcache-lost-write" in codes(DIRTY_LINE)
    assert not codes(VECTOR_PAIR, cce_auto_sync=True)
    assert not codes(DIRTY_LINE, cce_no_dcache_flush=False)
    with pytest.raises(ValueError, match="not 'no'"):
        codes(VECTOR_PAIR, cce_auto_sync="no")


def test_forced_headers_come_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "one.h": "constexpr int one = 1;",
        "inc/two.h": "constexpr int two = one + 1;",
        "src/a.asc": 'int main() { printf("%d\\n", two); }',
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    outcome = ascdbg("check", "src/a.asc", "-include", "one.h", "-Iinc", "-include", "two.h")
    assert (outcome.status, outcome.out.split()[0]) == (0, "2")
    outcome = ascdbg("check", "src/a.asc", "-include", "three.h")
    assert outcome.status == 2 and "three.h: no such file" in outcome.err


def test_they_also_apply_to_python_kernels(tmp_path):
    (tmp_path / "a.py").write_text(f"{PRELUDE}double[1](x, y, 8)\n")
    assert ascdbg("check", tmp_path / "a.py").status == 0
    assert "dcache-lost-write" in ascdbg("check", tmp_path / "a.py", NO_FLUSH).text
