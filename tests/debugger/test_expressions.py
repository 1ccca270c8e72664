"""Expressions give what NumPy gives, run nothing, and survive any text."""

import random
from pathlib import Path

import numpy as np
import pytest

import ascdbg as api
from ascdbg.commands import COMMANDS
from tests.support import THOROUGH

X = np.arange(2048, dtype=np.float32)
"""The first input of mutex_pipeline."""


@pytest.fixture
def run(recorded):
    with api.open_recording(recorded("mutex_pipeline")) as opened:
        yield opened


@pytest.mark.parametrize(
    "text, expected",
    [
        ("x[3]", X[3]),
        ("x[-1]", X[-1]),
        ("x[4:40:8]", X[4:40:8]),
        ("x.reshape(8, 256)[2:4, 5]", X.reshape(8, 256)[2:4, 5]),
        ("x.view(int32)[1:3]", X.view(np.int32)[1:3]),
        ("z[0:4] - x[0:4]", [0.5] * 4),
        ("sum(x[0:10]) + max(x) + len(x)", 45 + 2047 + 2048),
        ("any(isnan(z)) or all(z > x)", True),
        ("1 if 0 < x[2] <= 2 else 0", 1),
        ("$ctrl >> 60", 1),
        ("$ub[0:8].view(float32)", X[256:258]),
    ],
)
def test_values(run, text, expected):
    np.testing.assert_array_equal(run.evaluate(text, core=0), expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').mkdir('made')",
        "open('made', 'w')",
        "x.tofile('made')",
        "x.__class__",
        "(lambda: 1)()",
        "[n for n in x]",
        "(n := 1)",
        "x[2048]",
        "1 // 0",
        "9 ** 9 ** 9",
        "1 << 10 ** 12",
        "'a' * 10 ** 12",
        "x.reshape(2048, 1, 1) * x.reshape(1, 2048, 1) * x",
        pytest.param("-" * 900 + "1", id="deep"),
    ],
)
def test_what_is_no_expression_is_refused(run, text):
    with pytest.raises(ValueError):
        run.evaluate(text)
    assert not Path("made").exists()


def test_examine(run):
    assert run.command("x/2xw x[1]").split()[1:] == [hex(bits) for bits in X[1:3].view("u4")]
    assert run.command("print/t 5").endswith("0b101")


PIECES = """x z i mutex x_ub $ub $ctrl $mask $tick $nope 0 1 -1 7 41 2048 1e999 0x40 99999999999999
[ ] ( ) : , . + - * / // % ** << < == ~ and not if else on core lock atomic issue nan start end
finding instruction view reshape int8 float16 sum max int hex len V MTE2 /x /8fh ub: all pipes
tensors ' " \\ # 加 \x1b[2J \0 [/b] {}""".split(" ")


@pytest.mark.parametrize("seed", range(40 if THOROUGH else 2))
def test_random_commands_are_answered_or_refused(run, seed):
    chance, answered = random.Random(seed), 0
    names = [name for name, one in COMMANDS.items() if not one.is_private]
    for _ in range(1500):
        pieces = chance.choices(PIECES, k=chance.choice([0, 1, 1, 2, 3, 4, 9]))
        name = chance.choice(["print", chance.choice(names)])
        line = f"{name} {chance.choice([' ', '']).join(pieces)}"
        try:
            text = run.command(line)
            answered += 1
        except ValueError as error:
            text = str(error)
        assert "internal error" not in text and "\x1b" not in text, (line, text)
    assert answered > 100
