"""However a run or a save ends, what is on the disk opens, and what was there before is kept."""

import random
import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import ascdbg as api
from emulator.history.drafts import Draft
from tests.recordings.anatomy import frozen
from tests.support import COMMAND, PRELUDE, THOROUGH, Outcome, ascdbg, ascdbg_process, batch

KILLS = 20 if THOROUGH else 3
LAUNCH = "double[1](x, y, 8)\n"
READY = "print('ready', flush=True)\n"
FOR_EVER = """
x = np.arange(2000, dtype=np.int32)
while True:
    double[1](x, np.zeros_like(x), x.size)
"""
SPIN = """
@asc.jit
def spin(y):
    y[0] = 7
    for i in range(1 << 30):
        if i == 40_000:
            print("ready", flush=True)

spin[1](y)
"""
LARGE = "double[1](np.random.default_rng(0).integers(1 << 31, size=1 << 16, dtype='i4'), y, 8)\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return sorted(path.name for path in Path().iterdir() if path.name != "main.py")


def stopped(host, how, delay=0.0):
    """Records a program, and sends it a signal some time after it says that it is ready."""
    Path("main.py").write_text(PRELUDE + host)
    command = [*COMMAND, "record", "main.py", "-o", "run.ascrec"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background jobs inherit an ignored SIGINT.
    interruptible = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=interruptible, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(delay)
            process.send_signal(how)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert "Traceback" not in errors
    return Outcome(process.returncode, "", errors)


def assert_partial(expression, value, file="run.ascrec"):
    outcome = batch(file, "goto end", f"print {expression}")
    assert outcome.status == 0 and "partial" in outcome.err and "differs" not in outcome.text
    assert outcome.lines[1]["value"] == value


@pytest.mark.parametrize("seed", range(KILLS))
def test_sigkill_leaves_a_file_that_opens_or_none(seed):
    stopped(READY + FOR_EVER, signal.SIGKILL, random.Random(seed).random() ** 2 * 0.8)
    if Path("run.ascrec").exists():
        assert_partial("x[1999]", 1999)


def test_sigkill_before_a_launch_leaves_nothing():
    stopped(READY + "while True: pass", signal.SIGKILL)
    assert files() == []


def test_sigkill_keeps_the_file_that_was_there():
    Path("run.ascrec").write_bytes(frozen("session"))
    stopped(LAUNCH + READY + "while True: pass", signal.SIGKILL)
    assert Path("run.ascrec").read_bytes() == frozen("session")
    assert_partial("y[7]", 14, "run.ascrec.partial")


@pytest.mark.parametrize(
    "how, status", [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_kernel_that_hangs_is_kept(how, status):
    assert stopped(SPIN, how).status == status
    assert files() == ["run.ascrec"]
    assert_partial("i > 1000", True)


CATCHES = "try:\n    " + READY + "    while True: pass\nexcept KeyboardInterrupt:\n    pass"


@pytest.mark.parametrize(
    "how, rest",
    [
        (signal.SIGINT, SPIN),
        (signal.SIGTERM, SPIN),
        (signal.SIGHUP, SPIN),
        (signal.SIGINT, CATCHES),
    ],
)
def test_a_stopped_run_keeps_the_whole_recording_and_an_earlier_partial_one(how, rest):
    for name in ("run.ascrec", "run.ascrec.partial"):
        Path(name).write_bytes(frozen("session"))
    outcome = stopped(LAUNCH + rest, how)
    assert "run.ascrec is kept; the partial run is in run.ascrec.2.partial" in outcome.err
    assert {Path(name).read_bytes() for name in ("run.ascrec", "run.ascrec.partial")} == {
        frozen("session")
    }
    assert batch("run.ascrec.2.partial", "print x[7]").lines[0]["value"] == 7


@pytest.mark.parametrize("existed", [True, False])
def test_of_two_runs_on_one_name_the_last_to_end_stands_whole(existed):
    if existed:
        Path("run.ascrec").write_bytes(frozen("session"))
    Path("main.py").write_text(PRELUDE + LAUNCH + READY + "x += int(input())\n" + LAUNCH)
    command = [*COMMAND, "record", "main.py", "-o", "run.ascrec"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert ascdbg_process(*command[-4:], input="100").status == 0
        assert batch("run.ascrec", "goto end", "print y[0]").lines[1]["value"] == 200
        first.communicate(b"1", timeout=60)
    assert first.returncode == 0 and files() == ["run.ascrec"]
    assert batch("run.ascrec", "goto end", "print y[0]").lines[1]["value"] == 2


def test_a_killed_runs_draft_is_cleared_and_a_live_ones_is_not():
    Path(".ascdbg-0123456789ab.tmp").write_text("abandoned")
    Path(".ascdbg-notes.tmp").write_text("the user's")
    Path("main.py").write_text(PRELUDE + LAUNCH)
    with Draft(Path("other.ascrec")) as live:
        Path(".ascdbg-ba9876543210.tmp").touch()
        assert ascdbg("record", "main.py").status == 0
        assert files() == sorted([".ascdbg-notes.tmp", live.location.name, "main.ascrec"])


def test_a_killed_comparison_leaves_nothing_in_the_temporary_folder(monkeypatch):
    Path("main.py").write_text(PRELUDE + LAUNCH + "os.kill(os.getpid(), 9)")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    assert ascdbg_process("check", "main.py", "--expect", "y=y.npy").status == -9
    assert files() == []


def test_a_crash_is_kept():
    Path("main.py").write_text(PRELUDE + LAUNCH + "os.kill(os.getpid(), 11)")
    no_core = lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # noqa: E731
    assert ascdbg_process("record", "main.py", "-o", "run.ascrec", preexec_fn=no_core).status
    assert_partial("y[7]", 14)


def test_an_exception_in_a_kernel_is_kept():
    host = "@asc.jit\ndef fails(y):\n    old = y[7]\n    raise ValueError('no')\n\n"
    Path("main.py").write_text(PRELUDE + host + LAUNCH + "fails[1](y)")
    assert ascdbg("record", "main.py", "-o", "run.ascrec").status == 3
    assert_partial("y[7]", 14)
    assert "ValueError: no" in batch("run.ascrec", "continue").lines[0]["text"]


def test_a_whole_run_is_not_partial_and_needs_no_source():
    Path("main.py").write_text(PRELUDE + LAUNCH + "print('hello')\nopen('ran', 'x').close()")
    assert ascdbg("record", "main.py").status == 0
    Path("main.py").unlink()
    Path("ran").unlink()
    outcome = batch("main.ascrec", "list", "goto end")
    assert "y[i] = x[i] * 2" in outcome.lines[0]["text"] and "hello" in outcome.err
    assert "partial" not in outcome.text and files() == ["main.ascrec"]


@contextmanager
def room_for(size):
    """Writes past this size fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # Python would keep a bytecode file that the limit cut short, and fail on it ever after.
        patch.setattr("sys.dont_write_bytecode", True)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 100, 100_000])
def test_a_full_disk_keeps_the_file_that_was_there_and_the_run_goes_on(room):
    Path("main.py").write_text(PRELUDE + LAUNCH + LARGE + "print('finished')")
    Path("run.ascrec").write_bytes(frozen("session"))
    with room_for(room):
        outcome = ascdbg("record", "main.py", "-o", "run.ascrec")
    assert outcome.status == 2 and "cannot write run.ascrec: File too large" in outcome.err
    assert outcome.out == "finished\n"
    assert files() == ["run.ascrec"] and Path("run.ascrec").read_bytes() == frozen("session")


def test_a_full_disk_leaves_a_new_file_partial():
    Path("main.py").write_text(PRELUDE + LAUNCH + LARGE)
    with room_for(100_000):
        assert ascdbg("record", "main.py", "-o", "run.ascrec").status == 2
    assert_partial("y[7]", 14)


def test_a_failed_save_keeps_the_file_and_the_session():
    Path("run.ascrec").write_bytes(frozen("session"))
    Path("folder.ascrec").mkdir()
    with api.open_recording("run.ascrec") as run:
        run.command("goto 20")
        before = run.command("info pipes")
        with room_for(1000), pytest.raises(ValueError, match="cannot save"):
            run.command("save run.ascrec")
        for path in ("missing/run.ascrec", "folder.ascrec", "x" * 300):
            with pytest.raises(ValueError, match=r"cannot save|too long"):
                run.command(f"save {path}")
        assert files() == ["folder.ascrec", "run.ascrec"]
        assert Path("run.ascrec").read_bytes() == frozen("session")
        # Nor does a save onto the open file disturb it.
        run.command("save run.ascrec")
        assert run.command("info pipes") == before
    assert batch("run.ascrec", "info pipes").lines[0]["text"] == before


def test_history_that_cannot_spill_to_the_disk_stays_usable():
    Path("main.py").write_text(PRELUDE + LAUNCH + LARGE + LAUNCH)
    with room_for(1000):
        commands = "goto end", "goto 20", "print x[7]"
        failed, _, value = batch("main.py", *commands, options=["--history-limit", "1K"]).lines
    assert "the run so far is intact" in failed["text"] and value["value"] == 7


def test_a_private_file_stays_private_and_a_link_stays_a_link():
    Path("main.py").write_text(PRELUDE + LAUNCH)
    Path("real.ascrec").touch(0o600)
    Path("link.ascrec").symlink_to("real.ascrec")
    assert ascdbg("record", "main.py", "-o", "link.ascrec").status == 0
    assert Path("link.ascrec").is_symlink() and batch("real.ascrec", "goto end").status == 0
    assert Path("real.ascrec").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("target", ["main.py", ".", "missing/run.ascrec"])
def test_a_wrong_destination_is_refused_before_the_run(target):
    Path("main.py").write_text(text := PRELUDE + READY + LAUNCH)
    outcome = ascdbg("record", "main.py", "-o", target)
    assert (outcome.status, outcome.out) == (2, "") and f"cannot write {target}" in outcome.err
    assert Path("main.py").read_text() == text and files() == []
