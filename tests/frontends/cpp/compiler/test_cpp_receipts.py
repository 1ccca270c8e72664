import os

import pytest

from emulator.frontends.cpp.compiler import receipts
from emulator.frontends.cpp.compiler.driver import Driver

PROGRAM = '#include "sub/n.h"\nint main() { printf("%d\\n", N); }\n'


@pytest.fixture
def run(check, tmp_path, monkeypatch):
    """Gives what a.asc prints, and whether the compiler was started."""
    monkeypatch.setattr(receipts, "_CLOCK_TICK_NS", 0)
    started, start = [], Driver.run
    monkeypatch.setattr(Driver, "run", lambda *words: [started.append(words), start(*words)])
    for folder, value in (("near", None), ("far", 1), ("other", 2)):
        (tmp_path / folder / "sub").mkdir(parents=True)
        if value:
            (tmp_path / folder / "sub/n.h").write_text(f"#define N {value}\n")
    (tmp_path / "link").symlink_to("far")
    (tmp_path / "a.asc").write_text(PROGRAM)

    def run(**options):
        started.clear()
        folders = str(tmp_path / "near"), str(tmp_path / "link")
        return *check(tmp_path / "a.asc", includes=folders, **options).numbers, bool(started)

    return run


def test_an_unchanged_program_needs_no_compiler_and_any_change_is_seen(run, tmp_path, cache):
    assert [run(), run()] == [(1, True), (1, False)]
    header = tmp_path / "far/sub/n.h"
    before = header.stat()
    header.write_text("#define N 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [run(), run()] == [(2, True), (2, False)]
    header.write_text("#define N 1\n")
    assert run() == (1, True)
    (tmp_path / "link").unlink()
    (tmp_path / "link").symlink_to("other")
    assert run() == (2, True)
    (tmp_path / "near/sub/n.h").write_text("#define N 1\n")
    assert [run(), run()] == [(1, True), (1, False)]
    for receipt in (cache / "receipts").iterdir():
        os.truncate(receipt, 20)
    assert run() == (1, True)


@pytest.mark.parametrize(
    "text",
    ['#include /* N */ \\\n  "deep/er/m.h"\n', '#pragma GCC system_header\n#include "inner.h"\n'],
)
def test_a_header_is_shadowed_however_it_is_reached(run, tmp_path, text):
    (tmp_path / "far/sub/n.h").write_text(text)
    (tmp_path / "far/sub/inner.h").write_text("#include <deep/er/m.h>\n")
    for value, folder in enumerate(("far", "near")):
        (tmp_path / folder / "deep/er").mkdir(parents=True)
        (tmp_path / folder / "deep/er/m.h").write_text(f"#define N {value}\n")
        assert run() == (value, True)


def test_a_header_above_a_linked_folder_is_the_one_above_its_target(run, tmp_path):
    (tmp_path / "link").unlink()
    (tmp_path / "link").symlink_to("far/sub")
    (tmp_path / "a.asc").write_text(PROGRAM.replace("sub/n.h", "../sub/n.h"))
    assert run() == (1, True)


def test_a_program_that_probes_for_headers_is_always_preprocessed(run, tmp_path):
    probe = '#if __has_include("deep/er/m.h")\n#define N 2\n#else\n#define N 1\n#endif\n'
    (tmp_path / "far/sub/n.h").write_text(probe)
    (tmp_path / "near/deep/er").mkdir(parents=True)
    assert run() == (1, True)
    (tmp_path / "near/deep/er/m.h").touch()
    assert run() == (2, True)
