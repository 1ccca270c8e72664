import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from emulator.frontends.cpp.compiler import cache as caching
from emulator.frontends.cpp.compiler.cache import Cache
from emulator.frontends.cpp.compiler.driver import Driver
from emulator.frontends.cpp.compiler.toolchain import find_toolchain

# Like zig, it builds its library whenever that is absent or another install's.
FAKE_ZIG = f"""\
#!{sys.executable}
import os, pathlib, sys, time
library = pathlib.Path(os.environ["ZIG_GLOBAL_CACHE_DIR"], "o/1/libc++.a")
if not library.exists() or library.read_text() != sys.argv[0]:
    with open(sys.argv[0] + ".log", "a") as log:
        log.write("built\\n")
    time.sleep(0.2)
    library.parent.mkdir(parents=True, exist_ok=True)
    library.write_text(sys.argv[0])
"""


def test_a_damaged_cache_heals(check, tmp_path, monkeypatch):
    cache, program = tmp_path / "cache", tmp_path / "a.asc"
    monkeypatch.setenv("ASCDBG_CACHE", str(cache))
    program.write_text('int main() { puts("7"); }')
    assert check(program).numbers == [7]
    everything = ["program", "runtime.o", "prelude.pch", "macros.h"]
    for names in (["symbols"], everything):
        for name in names:
            [file] = cache.rglob(name)
            os.truncate(file, file.stat().st_size // 2)
        assert check(program).numbers == [7]
    assert not list(cache.glob("building-*"))


def test_only_abandoned_folders_are_cleared(tmp_path):
    killed, old, users = (tmp_path / name for name in ("building-a", "building-b", "notes"))
    with Cache(tmp_path).scratch() as live:
        for folder in (killed, old, users):
            folder.mkdir()
        (killed / ".lock").touch()
        for folder in (old, users, live):
            os.utime(folder, (0, 0))
        with Cache(tmp_path).scratch():
            pass
        assert [each.exists() for each in (killed, old, users, live)] == [False, False, True, True]


def test_the_least_recently_used_entries_go(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "MOST_BYTES", 3500)

    def use(key):
        return Cache(tmp_path).entry("programs", key, lambda to: (to / "f").write_text("x" * 1000))

    for age, key in enumerate("abc"):
        os.utime(use(key), (age, age))
    use("a"), use("d")
    assert sorted(entry.name for entry in (tmp_path / "programs").iterdir()) == ["a", "c", "d"]


@pytest.fixture
def zigs(tmp_path, monkeypatch):
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path / "zig-cache"))
    installs = [tmp_path / name / "zig" for name in "ab"]
    for zig in installs:
        zig.parent.mkdir()
        zig.write_text(FAKE_ZIG)
        zig.chmod(0o755)
    return installs


def announcements(zig):
    notes = []
    Driver(find_toolchain(str(zig)), notes.append).link(zig.parent, "a.o")
    return sum("C++ library" in note for note in notes)


def builds(zig):
    return zig.with_suffix(".log").read_text().count("built")


def test_each_zig_builds_its_library_once_and_says_so_then(zigs, tmp_path):
    assert [announcements(zig) for zig in zigs * 2] == [1, 1, 0, 0]
    assert [builds(zig) for zig in zigs] == [1, 1]
    for library in tmp_path.rglob("libc++.a"):
        os.truncate(library, 1)
    assert [announcements(zigs[0]) for _ in range(2)] == [1, 0]


def test_a_stray_archive_leaves_the_library_alone(zigs, tmp_path):
    assert announcements(zigs[0]) == 1
    [library] = tmp_path.rglob("libc++.a")
    (stray := library.parent.with_name("2") / library.name).parent.mkdir()
    stray.write_text("for another target")
    assert announcements(zigs[0]) == 0
    stray.unlink()
    assert (announcements(zigs[0]), builds(zigs[0])) == (0, 1)
    library.unlink()
    assert (announcements(zigs[0]), builds(zigs[0])) == (1, 2)


def test_first_runs_that_start_together_share_the_library(zigs):
    with ProcessPoolExecutor(3, get_context("fork")) as pool:
        assert sum(pool.map(announcements, [zigs[0]] * 3)) == 1
    assert builds(zigs[0]) == 1
