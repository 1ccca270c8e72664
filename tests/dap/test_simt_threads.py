"""An editor among SIMT threads."""

from tests.debugger.threads import INPUT, LINE, PROGRAM


def listed(editor):
    return {one["name"]: one["id"] for one in editor.ask("threads")["threads"]}


def stack(editor, thread):
    editor.frames = editor.ask("stackTrace", threadId=thread)["stackFrames"]
    return [(frame["name"], frame["line"]) for frame in editor.frames]


def test_each_thread_has_its_stack_and_variables_and_steps_both_ways(editor):
    editor.launch(PROGRAM, args=["mirror"])
    editor.break_at(PROGRAM, {"line": LINE["double"], "condition": "$thread == 40 && !$block"})
    stop = editor.move("configurationDone")
    names = listed(editor)
    assert list(names) == [
        *("core 0", "core 0, threads 0-31: waiting at a barrier"),
        *(f"core 0, thread {n}: waiting at a barrier" for n in range(32, 40)),
        "core 0, thread 40: running",
        *(f"core 0, thread {n}: not begun" for n in range(41, 64)),
        "core 1",
    ]
    assert stop["threadId"] == names["core 0, thread 40: running"]
    assert stack(editor, editor.thread) == [
        ("twice", LINE["double"]),
        ("mirror", LINE["call twice"]),
    ]
    assert editor.scope("Locals")["value"]["value"] == str(INPUT[40])
    waiting = names["core 0, thread 35: waiting at a barrier"]
    assert stack(editor, waiting) == [("mirror", LINE["barrier"])]
    assert editor.scope("Locals")["value"]["value"] == str(2 * INPUT[35])
    assert editor.evaluate("threadIdx.x")["result"] == "3"

    assert editor.move("next", threadId=waiting)["threadId"] == waiting
    editor.move("next")
    assert (editor.line, editor.evaluate("other")["result"]) == (LINE["store"], str(2 * INPUT[28]))
    editor.move("stepBack")
    assert editor.move("stepBack")["threadId"] == waiting
    assert editor.line == LINE["barrier"]
    assert "has no thread 64" in editor.refusal("stackTrace", threadId=waiting + 29)


def test_a_core_keeps_the_frames_that_called_its_threads(editor):
    editor.launch(PROGRAM, args=["caller"])
    editor.break_on("scale thread 7")
    editor.move("configurationDone")
    assert stack(editor, editor.thread) == [("scale", LINE["index"]), ("caller", LINE["call"])]
    assert stack(editor, listed(editor)["core 0"]) == [("caller", LINE["call"])]
    assert editor.evaluate("i")["result"] == "1000"


def test_the_list_stays_short_and_the_console_reaches_any_thread(editor):
    editor.launch(PROGRAM, args=["lengthy"], stopOnEntry=True)
    editor.move("configurationDone")
    assert len(listed(editor)) == 8 + 32 + 1
    editor.type("thread 1500")
    assert editor.stopped()["threadId"] == listed(editor)["core 0, thread 1500: not begun"]
    editor.move("next")
    editor.move("next")
    assert editor.evaluate("own")["result"] == "1500"
