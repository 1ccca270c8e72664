"""The stream, the order of requests, and the adapter's life."""

import json
import os
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import pytest

from ascdbg.dap.arguments import Launch
from tests.dap.client import PATIENCE, Editor, framed
from tests.support import ascdbg

DOUBLE = "double[1](x, y, 8)\n"
MALFORMED = [
    *map(framed, [b"{not json", b"", b"[1]", b"null", b'"\xff"', b"[" * 100_000, b"9" * 5000]),
    framed(b'{"seq": "one", "type": "request", "command": "threads"}'),
    framed(b'{"seq": 0, "type": "event", "event": "stopped"}'),
    framed(b'{"seq": 0, "type": "request", "command": "next", "arguments": [1]}'),
    framed(b'{"seq": 0, "type": "request", "command": "\\ud800{x}"}'),
    b"hello\r\n",
    b"Content-Type: text/plain\r\n\r\n{}",
    b"Content-Length: many\r\n\r\n{}",
    b"Content-Length: -2\r\n\r\n{}",
    b"Content-Length: 99999999999999\r\n\r\n{}",
]


def test_a_malformed_message_gets_one_error_and_the_next_is_served(editor):
    for data in MALFORMED:
        known = len(editor.seen)
        editor.write(data)
        assert editor.wait(type="response", success=False)["message"], data
        assert editor.ask("threads") == {"threads": []}
        assert len(editor.seen) == known + 2, data
    editor.write(b"\r\nX-Other: 1\r\n")
    editor.ask("threads")
    assert editor.seen[-2]["success"]


def test_wrong_arguments_are_refused(editor, write):
    assert "`launch` first" in editor.refusal("stackTrace", threadId=1)
    assert "`program`" in editor.refusal("launch")
    assert "no such file" in editor.refusal("launch", program="absent.py")
    path = str(write(DOUBLE))
    assert "dav-9" in editor.refusal("launch", program=path, arch="dav-9")
    assert "--sead" in editor.refusal("launch", program=path, options=["--sead=1"])
    assert "no directory" in editor.refusal("launch", program=path, cwd="absent")
    assert "null" in editor.refusal("launch", program=path, env={"A": "\0"})
    Path("bad.ascrec").write_text("no recording")
    assert "bad.ascrec" in editor.refusal("launch", program="bad.ascrec")
    editor.launch(path, stopOnEntry=True, args=None).move("configurationDone")
    assert "does not support" in editor.refusal("attach")
    assert "one program" in editor.refusal("launch", program=path)
    assert "threadId" in editor.refusal("stackTrace", threadId="one")
    assert "count" in editor.refusal("readMemory", memoryReference="x", count=-1)
    for reference in ("", "GM.5+0x0", "UB.999+0x0", "nowhere"):
        editor.refusal("readMemory", memoryReference=reference, count=1)
    assert editor.read("x", 4, offset=1 << 70) == b""
    editor.refusal("variables", variablesReference=12345)
    editor.refusal("source", sourceReference=7)
    editor.refusal("source", source={"path": __file__})
    for source in ({}, {"path": "\0"}, {"path": "."}, {"path": "absent.py"}):
        assert not editor.break_at(source, {"line": 1})[0]["verified"]
    assert not any(one["verified"] for one in editor.break_on("", "lock 99", "nothing", "lock if"))


def test_the_program_cannot_touch_the_stream(editor, write, tmp_path):
    (tmp_path / "data").mkdir()
    write(
        r"""
        print(sys.argv[1:], os.path.basename(os.getcwd()), os.environ["MODE"], [sys.stdin.read()])
        double[1](x, y, 8)
        os.write(1, b"Content-Length: 2\r\n\r\n{}\xff")
        os.system("echo from a child")
        print("\x1b[2J", file=sys.stderr)
        sys.exit(3)
        """
    )
    editor.launch("../main.py", cwd="data", args=["-a b", "--"], env={"MODE": "fast"})
    editor.ask("configurationDone")
    assert editor.event("exited") == {"exitCode": 3}
    editor.event("terminated")
    for text in ("['-a b', '--'] data fast ['']", "Content-Length: 2", "from a child"):
        assert text in editor.output("stdout")
    assert editor.output("stderr") == "\\x1b[2J\n"
    editor.ask("terminate")
    editor.ask("disconnect")
    assert [one.get("event") for one in editor.seen].count("terminated") == 1
    assert editor.process.wait(PATIENCE) == 0


def test_configuring_before_the_launch_with_uris_and_lines_from_0(editor, write):
    path = write(DOUBLE, "a b.py")
    editor.ask("initialize", adapterID="ascdbg", linesStartAt1=False, pathFormat="uri")
    (early,) = editor.break_at(path.as_uri(), {"line": 6})
    assert (early["verified"], early["reason"]) == (False, "pending")
    editor.ask("configurationDone")
    editor.ask("launch", program=str(path), arch="dav-2201")
    changed = editor.event("breakpoint")["breakpoint"]
    assert (changed["id"], changed["verified"], changed["line"]) == (early["id"], True, 6)
    # It is on the very first line.
    assert editor.stopped()["hitBreakpointIds"] == [early["id"]]
    assert (editor.frames[0]["source"]["path"], editor.line) == (path.as_uri(), 6)
    assert editor.evaluate("len($ub)")["result"] == str(192 * 1024)


def test_a_program_that_never_launches_fails_every_waiting_request(editor, write):
    launch = editor.send("launch", program=str(write("print('hello')\n1 / 0")))
    editor.refusal("setFunctionBreakpoints", breakpoints=[{"name": "lock"}])
    assert "ZeroDivisionError" in editor.wait(request_seq=launch, success=False)["message"]
    editor.event("terminated")
    assert editor.output("stdout") == "hello\n"


def test_without_debugging_nothing_stops(editor, write):
    path = write("double[1](x, y, 9)\nprint('after')")
    editor.launch(path, noDebug=True, stopOnEntry=True).break_at(path, {"line": 8})
    editor.ask("configurationDone")
    editor.event("terminated")
    assert "error[out-of-bounds]" in editor.output("console")
    assert not any(one.get("event") == "stopped" for one in editor.seen)


def _is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize(
    ("ending", "first"),
    [
        ("disconnect", ""),
        ("terminate", DOUBLE),
        ("close", ""),
        ("close", DOUBLE),
        (signal.SIGTERM, DOUBLE),
        (signal.SIGKILL, DOUBLE),
    ],
    ids=["disconnect", "terminate", "close-starting", "close-running", "term", "kill"],
)
def test_no_process_outlives_the_editor(editor, write, tmp_path, ending, first):
    forever = """
import subprocess, time
child = subprocess.Popen(["sleep", "300"])
open("pids.new", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.new", "pids")
time.sleep(300)
"""
    editor.send("launch", program=str(write(first + forever)))
    editor.send("configurationDone")
    deadline = time.monotonic() + PATIENCE
    while not (tmp_path / "pids").exists():
        assert time.monotonic() < deadline and editor.process.poll() is None
        time.sleep(0.05)
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 2 and all(map(_is_alive, pids))
    if ending == "close":
        editor.process.stdin.close()
    elif isinstance(ending, str):
        editor.ask(ending)
    else:
        editor.process.send_signal(ending)
    if ending != "terminate":
        editor.process.wait(PATIENCE)
    while any(map(_is_alive, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_extension_starts_this_adapter_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fake = tmp_path / "my editor"
    fake.write_text('#!/bin/sh\n[ "$1" = --install-extension ] && cp "$2" installed.vsix\n')
    fake.chmod(0o755)
    assert ascdbg("vscode", "--editor", fake).status == 0
    assert ascdbg("vscode", "-o", "built.vsix").status == 0
    manifests = [
        json.loads(zipfile.ZipFile(name).read("extension/package.json"))
        for name in ("installed.vsix", "built.vsix")
    ]
    assert manifests[0] == manifests[1]
    (debugger,) = manifests[0]["contributes"]["debuggers"]
    offered = debugger["configurationAttributes"]["launch"]["properties"]
    assert {*offered, "noDebug"} == set(Launch.__struct_encode_fields__)

    Path("click.py").write_text("raise SystemExit('the workspace shadows a package')")
    editor = Editor([debugger["program"], *debugger["args"]], env=os.environ | {"PYTHONPATH": ""})
    assert editor.ask("initialize", adapterID=debugger["type"])["supportsStepBack"]
    assert editor.close() == 0

    for wrong in (["--editor", "absent-editor"], ["--editor", "false"], ["-o", "click.py"]):
        assert ascdbg("vscode", *wrong).status == 2
    assert "shadows" in Path("click.py").read_text()
