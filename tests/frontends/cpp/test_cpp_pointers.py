"""`print` through a pointer gives what the C++ expression would."""

import pytest

import ascdbg

BEFORE = {
    "table[3]": 4,
    "table[1:3] == [6, 5]": "true",
    "middle[-1]": 4,
    "(table + 2)[1]": 4,
    "(1 + middle - 3)[0]": 5,
    "(numbers + 5)[1]": 1,
    "middle - table": 4,
    "middle == table + 4": "true",
    "table < middle and table != nullptr and none == nullptr and not none": "true",
    "indirect[0][1]": 2,
    "cursor[2]": 4,
    "this->cursor[-1]": 7,
    "entries->key": 20,
    "entries[1].weights[1]": 5.5,
    "entries[-1].key": 10,
    "(entries + 1)->key": 30,
    "rows[1][2]": 6,
    "primes[3]": 7,
    "chain->next->value": 2,
    "chain[0].value": 1,
    "words[3]": 20,
    "far[200] + far[-10]": 1590,
    "remote[1]": 30,
    "remote[-1]": 10,
    "(remote + 2)[1]": 50,
    "local[1]": 109,
    "local[-1]": 107,
    "(local + 2)[1]": 111,
    "stored->key": 0,
    "stored[2].key": 60,
    "kept[1].key": 103,
    "(kept + 2)->key": 106,
}
AFTER = {"table[1]": 60, "middle[-2]": 50, "cursor[0]": 60, "numbers[2]": 50, "sum": 9}
REFUSED = {
    "table[8]": "reach only",
    "none[0]": "nullptr",
    "chain[1]": "only one",
}


def test_values_behind_pointers(programs, tmp_path):
    program, recording = programs / "pointers.asc", tmp_path / "run.ascrec"
    lines = {
        text.rpartition("// ")[2]: n for n, text in enumerate(program.read_text().split("\n"), 1)
    }
    assert ascdbg.check(program, record=recording).status() == 0
    with ascdbg.open_recording(recording) as run:
        for mark, expected in (("before", BEFORE), ("after", AFTER)):
            run.command(f"break {lines[mark]}")
            run.command("continue")
            shown = {text: run.command(f"print {text}").split("\n")[0] for text in expected}
            assert shown == {text: f"{text} = {value}" for text, value in expected.items()}
        for text, why in REFUSED.items():
            with pytest.raises(ValueError, match=why):
                run.command(f"print {text}")
        assert run.command("print middle").endswith(" → [3, 2, 1, 0]")
        assert "Entry(key=30, " in run.command("print stored[1]")
