"""An editor inside a register function."""

from tests.debugger.functions import LINE, PROGRAM


def test_a_scope_of_registers_and_steps_both_ways(editor):
    editor.launch(PROGRAM)
    editor.break_on("square on core 1 if i == 2")
    editor.move("configurationDone")
    assert [(frame["name"], frame["line"]) for frame in editor.frames] == [
        ("square", LINE["square"]),
        ("scale", LINE["call square"]),
        ("functions", LINE["call"]),
    ]
    assert list(editor.scope("Vector registers")) == ["value", "lanes"]
    assert "Vector registers" not in editor.scopes(frame=2)
    registers = editor.scope("Vector registers", frame=1)
    assert "lanes 40-63 masked off" in registers["out"]["value"]
    for name, texts in (
        ("out", ["250.5", "0.0 (masked off)"]),
        ("in", ["167.0", "0.0 (undefined)"]),
    ):
        lanes = editor.children(registers[name], filter="indexed", start=39, count=2)
        assert [lane["value"] for lane in lanes.values()] == texts

    editor.break_on()
    editor.move("stepOut")
    assert (editor.line, editor.evaluate("out[1]")["result"]) == (LINE["store"], "37442.25")
    editor.move("stepBack")
    assert (editor.line, editor.evaluate("out[1]")["result"]) == (LINE["call square"], "193.5")
