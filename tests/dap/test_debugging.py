"""What a user does in an editor."""

import shutil

import numpy as np
import pytest

from tests.dap.client import line_of
from tests.support import SAMPLES, ascdbg, batch

PIPELINE = SAMPLES / "mutex_pipeline.py"
DOUBLE = "double[1](x, y, 8)\n"
STORE = 8


def test_a_lock_its_scopes_and_the_bytes_of_ub(editor):
    editor.launch(PIPELINE)
    (lock,) = editor.break_on("unlock on core 2 if i == 1")
    stop = editor.move("configurationDone")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("function breakpoint", [lock["id"]])
    names = {one["id"]: one["name"] for one in editor.ask("threads")["threads"]}
    assert list(names.values()) == [f"core {n}" for n in range(4)]
    assert names[stop["threadId"]] == "core 2"
    assert editor.line == line_of(PIPELINE, "unlock(MTE2")
    assert editor.frames[0]["source"] == {"name": PIPELINE.name, "path": str(PIPELINE)}

    assert editor.scope("Locals")["at"]["value"] == "128"
    assert editor.scope("Registers")["mask_mode"]["value"] == "Normal"
    assert "held by MTE2" in editor.scope("Mutexes")["mutex 1"]["value"]
    queued = editor.children(editor.scope("Pipes")["MTE2"])
    assert f"line {editor.line} #1" in queued["1"]["value"]

    x_ub, second_tile = editor.scope("Tensors")["x_ub"], np.arange(1152, 1280, dtype=np.float32)
    assert (x_ub["type"], x_ub["indexedVariables"]) == ("float32[256]", 256)
    assert editor.read(x_ub["memoryReference"], 512, offset=512) == second_tile.tobytes()
    page = editor.children(x_ub, filter="indexed", start=130, count=2)
    assert {k: v["value"] for k, v in page.items()} == {"[130]": "1154.0", "[131]": "1155.0"}
    assert editor.evaluate(page["[131]"]["evaluateName"])["result"] == "1155.0"
    assert editor.children(x_ub, filter="named") == {}
    ub = editor.scope("Memories")["$ub"]["memoryReference"]
    assert editor.read(ub, 4, offset=512) == editor.read("ub:0x200", 4) == second_tile[0].tobytes()
    end = editor.ask("readMemory", memoryReference=ub, offset=256 * 1024 - 3, count=8)
    assert (end["address"], end["unreadableBytes"]) == ("0x3fffd", 5)
    assert editor.read(ub, 8, offset=-8) == b""
    x = editor.evaluate("x[5:]")["memoryReference"]
    assert editor.read(x, 8) == np.float32([5, 6]).tobytes()

    stale = editor.frames[0]["id"]
    editor.break_on()
    editor.move("stepBack")
    assert editor.read(ub, 4, offset=512) != second_tile[0].tobytes()
    assert "no frame" in editor.refusal("scopes", frameId=stale)


def test_stepping_both_ways_and_on_another_core(editor):
    editor.launch(PIPELINE, stopOnEntry=True)
    assert editor.move("configurationDone")["reason"] == "entry"
    first, inner = editor.line, line_of(PIPELINE, "tensor = asc.GlobalTensor")
    assert first == line_of(PIPELINE, "init_soc_state")
    lines = []
    for command in ("next", "next", "stepIn"):
        assert editor.move(command)["reason"] == "step"
        lines.append(editor.line)
    assert lines == [first + 1, first + 2, inner]
    assert [frame["name"] for frame in editor.frames] == ["in_gm", "pipeline"]
    assert "first" in editor.scope("Locals", frame=1) and "first" not in editor.scope("Locals")
    editor.move("stepOut")
    assert editor.line == first + 3
    editor.move("stepBack")
    assert editor.line == first + 2
    tick = int(editor.evaluate("$tick")["result"])
    editor.move("next", granularity="instruction")
    assert editor.evaluate("$tick")["result"] == str(tick + 1)
    assert editor.ask("stackTrace", threadId=4)["stackFrames"][0]["name"] == "outside pipeline"
    assert editor.move("next", threadId=4)["threadId"] == 4
    assert editor.evaluate("$core")["result"] == "3"
    assert "core 40" in editor.refusal("next", threadId=41)
    assert editor.move("reverseContinue")["reason"] == "entry"


def test_conditions_hit_counts_and_logpoints(editor, write):
    path = write(DOUBLE + "print('done')", "what if 核.py")
    editor.launch(path)
    wanted = [{"line": STORE, "condition": "i % 2 == 1", "hitCondition": "2"}]
    wanted.append({"line": STORE, "logMessage": "{{x}}[{i}] = {x[i]}, 100%"})
    wrong = [{"line": 11}, {"line": STORE, "condition": "nope"}, {"line": 7, "hitCondition": "%2"}]
    made = editor.break_at(path, *wanted, *wrong, {"line": 6, "condition": "count < 0"})
    assert [one["verified"] for one in made] == [True, True, False, False, False, True]
    assert "host code" in made[2]["message"] and "`nope`" in made[3]["message"]
    assert made[5]["line"] == 7
    stop = editor.move("configurationDone")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("breakpoint", [made[0]["id"]])
    assert editor.evaluate("i")["result"] == "3"
    assert editor.output("console") == "".join(f"{{x}}[{i}] = {i}, 100%\n" for i in range(4))
    # Sent again, it stays the same breakpoint, whose hit count has been reached.
    assert editor.break_at(path, wanted[0]) == made[:1]
    editor.move("continue")
    assert editor.evaluate("i")["result"] == "5"
    editor.move("reverseContinue")
    assert editor.evaluate("i")["result"] == "3"
    editor.break_at(path)
    assert editor.move("continue")["reason"] == "end"
    assert editor.output("stdout") == "done\n" and editor.output("console").count("100%") == 4
    editor.ask("continue", threadId=1)
    assert editor.event("exited") == {"exitCode": 0}
    editor.event("terminated")


def test_data_breakpoints_keep_what_they_meant(editor, write):
    path = write(DOUBLE)
    editor.launch(path)
    editor.break_at(path, {"line": STORE, "condition": "i == 2"})
    editor.move("configurationDone")

    def info(name, **where):
        return editor.ask("dataBreakpointInfo", name=name, **where)

    def watch(*wanted):
        made = editor.ask("setDataBreakpoints", breakpoints=wanted)["breakpoints"]
        return [one["verified"] for one in made]

    locals_, x = editor.scopes()["Locals"]["variablesReference"], editor.scope("Locals")["x"]
    editor.children(x)
    element = info("[5]", variablesReference=x["variablesReference"])
    moving = info("x[i + 4]", frameId=editor.frames[0]["id"])
    counter = info("i", variablesReference=locals_)
    assert counter["accessTypes"] == ["write"] and info("1 + 1")["dataId"] is None
    assert watch({"dataId": counter["dataId"]}, {"dataId": "old"}) == [True, False]
    assert editor.move("continue")["reason"] == "data breakpoint"
    assert "old = 2\nnew = 3" in editor.output("console")
    watch(*({"dataId": one["dataId"], "accessType": "readWrite"} for one in (element, moving)))
    for expected in "56":
        assert editor.move("continue")["reason"] == "data breakpoint"
        assert editor.evaluate("i")["result"] == expected


def test_findings_are_exceptions(editor):
    race = SAMPLES / "race.py"
    editor.launch(race, stopOnEntry=True).move("configurationDone")
    assert "not at a finding" in editor.refusal("exceptionInfo", threadId=1)
    stop = editor.move("continue")
    assert stop["reason"] == "exception" and editor.line == line_of(race, "data_copy(tile")
    info = editor.ask("exceptionInfo", threadId=stop["threadId"])
    assert info["exceptionId"] == "race" and "x_ub" in info["description"]
    assert "V reads here" in info["details"]["stackTrace"]
    editor.move("reverseContinue")
    editor.ask("setExceptionBreakpoints", filters=[])
    # The host's own assertion fails.
    assert "AssertionError" in editor.move("continue")["text"]
    assert editor.ask("exceptionInfo", threadId=1)["exceptionId"] == "error"
    assert editor.output("console").count("error[race]") == 1


@pytest.mark.parametrize("filters", [["error"], ["warning"]])
def test_warnings_stop_only_on_request(editor, tmp_path, filters):
    path = tmp_path / "overflow.py"
    path.write_text(ascdbg("explain", "int-overflow", "--faulty").out)
    editor.launch(path, stopOnEntry=True).ask("setExceptionBreakpoints", filters=filters)
    editor.move("configurationDone")
    assert (editor.move("continue")["reason"] == "exception") == (filters == ["warning"])
    assert "warning[int-overflow]" in editor.output("console")


def test_the_console_takes_commands_and_expressions(editor, write, tmp_path):
    path = write(DOUBLE)
    editor.launch(path)
    (made,) = editor.break_at(path, {"line": STORE})
    editor.move("configurationDone")
    assert "breakpoint 1" in editor.type("continue 2")
    editor.event("continued")
    editor.stopped()
    assert [editor.type(line) for line in ("i", "i + 1", "x[3]", "p i")] == ["2", "3", "3", "i = 2"]
    assert "hit 3 times" in editor.type("i breakpoints")
    assert "0x00000001" in editor.type("x/2xw x")
    assert "`step`" in editor.refusal("evaluate", expression="stpe", context="repl")
    assert "`count`" in editor.refusal("evaluate", expression="cuont + 1", context="watch")
    assert "no `next`" in editor.refusal("evaluate", expression="next", context="hover")
    targets = editor.ask("completions", text="print cou + 1", column=10)["targets"]
    assert targets == [{"label": "count", "length": 3}]

    editor.refusal("evaluate", expression="goto finding 9", context="repl")
    editor.stopped()
    editor.type("delete")
    assert editor.event("breakpoint")["breakpoint"]["id"] == made["id"]

    (tmp_path / "run.ascrec").write_text("precious")
    assert "again" in editor.refusal("evaluate", expression="save run.ascrec", context="repl")
    assert (tmp_path / "run.ascrec").read_text() == "precious"
    assert "replacing" in editor.type("save run.ascrec")
    editor.type("quit")
    editor.event("terminated")


def test_pausing_and_setting_breakpoints_while_it_runs(editor, write):
    path = write("while True:\n    " + DOUBLE)
    editor.launch(path)
    log = {"line": STORE, "logMessage": "{$tick}"}
    editor.break_at(path, log)
    editor.ask("configurationDone")
    for _ in range(5):
        editor.event("output")
        assert editor.ask("threads")["threads"] == [{"id": 1, "name": "core 0"}]
        editor.break_at(path, log)
    editor.ask("pause", threadId=1)
    assert editor.stopped()["reason"] == "pause"
    editor.ask("continue", threadId=1)
    editor.break_at(path, log, {"line": STORE, "condition": "i == 7"})
    assert editor.stopped()["reason"] == "breakpoint"
    ticks = [int(line) for line in editor.output("console").split()]
    assert ticks == sorted(set(ticks)) and len(ticks) % 8 == 0

    editor.break_at(path)
    typed = editor.send("evaluate", expression="continue", context="repl")
    editor.event("continued")
    while not any(one.get("request_seq") == typed for one in editor.seen):
        editor.ask("pause", threadId=1)
    assert editor.stopped()["reason"] == "pause"


def test_a_recording_whose_source_has_gone_or_moved(editor, tmp_path):
    (tmp_path / "there").mkdir()
    gone = shutil.copy(PIPELINE, tmp_path / "there")
    ascdbg("record", gone, "-o", "run.ascrec")
    shutil.move(tmp_path / "there", tmp_path / "here")
    editor.launch("run.ascrec")
    editor.break_on("lock")
    editor.move("configurationDone")
    source, add = editor.frames[0]["source"], line_of(PIPELINE, "asc.add(")
    text = editor.ask("source", source=source, sourceReference=source["sourceReference"])
    assert text["content"] == PIPELINE.read_text()
    editor.break_on()
    assert editor.break_at(source, {"line": add})[0]["verified"]

    other = tmp_path / PIPELINE.name
    other.write_text("\n" + PIPELINE.read_text())
    assert "differs" in editor.break_at(other, {"line": add})[0]["message"]
    moved = tmp_path / "here" / PIPELINE.name
    editor.break_at(moved, {"line": add + 1})
    editor.move("continue")
    assert (editor.frames[0]["source"]["path"], editor.line) == (str(moved), add + 1)


def test_a_saved_session_opens_where_it_was_saved(editor, write):
    batch(write(DOUBLE), f"break {STORE} if i == 4", "continue", "save run.ascrec")
    editor.launch("run.ascrec").move("configurationDone")
    assert editor.evaluate("i")["result"] == "4"
    assert "1 breakpoint" in editor.output("console")


def test_a_cpp_class_is_a_tree(editor):
    pytest.importorskip("ziglang")
    path = SAMPLES / "cpp_add.asc"
    editor.launch(path)
    editor.break_at(path, {"line": line_of(path, "xQueue.EnQue"), "condition": "offset == 128"})
    editor.move("configurationDone")
    assert [frame["name"].split("::")[-1] for frame in editor.frames[:2]] == ["CopyIn", "Process"]
    this = editor.children(editor.scope("Locals")["this"])
    assert this["tileLength"]["value"] == "128"
    element = editor.children(this["yGm"], start=3, count=1)["[3]"]
    assert element["value"] == editor.evaluate(element["evaluateName"])["result"] == "1.5"
    tiling = editor.children(editor.scope("Locals", frame=2)["tiling"])
    assert {k: v["value"] for k, v in tiling.items()} == {"tiles": "4", "tileLength": "128"}
