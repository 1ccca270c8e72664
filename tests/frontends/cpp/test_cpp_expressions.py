"""In a C++ frame, an expression has the value that the compiler gives it."""

import random
import re
from pathlib import Path

import msgspec
import pytest

import ascdbg
from ascdbg.commands import execute
from emulator.machine.declarations import Declarations
from tests.support import THOROUGH
from tests.support import ascdbg as command_line

PROGRAM = Path(__file__).with_name("programs") / "expressions.asc"
LINES = {
    text.rpartition("// ")[2]: number
    for number, text in enumerate(PROGRAM.read_text().split("\n"), 1)
}
WHOLE = "small byte word i u wide huge yes 3 7u 5L 0xffffffff 'x' SECOND TILE LIMIT".split()
WHOLE_TYPES = "int8_t uint8_t short uint16_t int unsigned int64_t uint64_t bool".split()


def whole(chance, depth):
    """An expression with no division by zero and no shift beyond its type."""
    if not depth:
        return chance.choice(WHOLE)
    a, b, c = (whole(chance, chance.randrange(depth)) for _ in range(3))
    return chance.choice(
        [
            f"{a} {chance.choice('+ - * & | ^ == != && ||'.split())} {b}",
            f"({a} {chance.choice(['<', '<=', '>'])} {b})",
            f"({a}) {chance.choice('/%')} (({b}) & 14 | 1)",
            f"(({a}) {chance.choice(['<<', '>>'])} {chance.randrange(31)})",
            f"{chance.choice('-~!')} {a}",
            f"({chance.choice(WHOLE_TYPES)}){a}",
            f"({a} ? {b} : {c})",
            f"sizeof({a})",
            f"({a} < {chance.choice(['f', 'd', '2.5f'])})",
        ]
    )


def random_expressions():
    chance = random.Random(1)
    for _ in range(3000 if THOROUGH else 200):
        yield whole(chance, 4)
        yield f"({whole(chance, 2)}) {chance.choice('+-*/')} {chance.choice(['f', 'd', 'b'])}"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, cache):
    """The recording, and what the program printed."""
    folder = tmp_path_factory.mktemp("expressions")
    shows = "".join(f"SHOW({text});\n" for text in random_expressions())
    (folder / "random_expressions.h").write_text(shows.replace("\n", " "))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASCDBG_CACHE", str(cache))
        outcome = command_line("record", PROGRAM, "-I", folder, "-o", folder / "run.ascrec")
    assert outcome.status == 0, outcome.text
    return folder / "run.ascrec", outcome.out


@pytest.fixture
def run(recorded):
    with ascdbg.open_recording(recorded[0]) as replay:
        yield replay


def go_to(run, mark):
    run.command(f"tbreak {LINES[mark]}")
    run.command("continue")


def shown(run, text):
    return run.command(f"print {text}").split("\n")[0].removeprefix(f"{text} = ").split("  (")[0]


def test_each_value_is_the_compilers(run, recorded):
    go_to(run, "shown")
    lines = [line.split(" => ") for line in recorded[1].splitlines() if " => " in line]
    first_launch, wrong = lines[: len(lines) // 2], {}
    assert len(first_launch) > 500
    for text, expected in first_launch:
        if not execute(run._debugger, f"print {text}").ok:
            wrong[text] = execute(run._debugger, f"print {text}").text.plain
        elif (value := execute(run._debugger, f"print (double)({text})").value) != float(expected):
            wrong[text] = value, expected
    assert wrong == {}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("mode", "Mode::SUM"),
        ("(Mode)4", "Mode::SCALE"),
        ("Unused::LOW", "Unused::LOW"),
        ("i / 2;  // pasted", "-3"),
        ("in[1:3]", "[9.5, 10.5]"),
        ("in[i > 0 ? 0 : 6:]", "[14.5, 15.5]"),
        ("in[::4] * 2", "[17.0, 25.0]"),
        ("in[offset::lambda]", "[9.5, 12.5, 15.5]"),
        ("in[in > 14]", "[14.5, 15.5]"),
        ("in.reshape(2, 4)[1, 0]", "12.5"),
        ("table[0:4] / 2", "[2, 3, 3, 4]"),
        ("any(isnan(in)) || sum(in[:2]) == 18 && len(table) == 5", "true"),
        ("xGm.view(int32)[0] == 0x3f000000 and $tick > 0 and $block == 0", "true"),
        ("$ub[64:].view(float32)[0]", "8.5"),
        ("($ctrl & 1 << 62) + (1 << 40)", str(1 << 40)),
        ("TILE // 3 + 2 ** 3", "10"),
        ("i in [-7, 1]", "true"),
        ("round", "1"),
        ("*((__ubuf__ float*)in.GetPhyAddr() + 1)", "9.5"),
        ("0 < TILE < 2", "false"),
    ],
)
def test_what_the_debugger_adds_to_the_language(run, text, value):
    go_to(run, "shown")
    assert shown(run, text) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("i / (offset - 1)", "division by zero"),
        ("f % 2", "whole numbers"),
        ("twice(2)", "none of the program's code"),
        ("in.SetValue(0, 1)", "none of the program's code"),
        ("i++", "changes nothing"),
        ("i = 1", "changes nothing"),
        ("*none", "nullptr"),
        ("*i", "takes a pointer"),
        ("tiling->cuont", "did you mean `count`"),
        ("Mode::SUMM", "did you mean `Mode::SUM`"),
        ("Traits::LANES", "could be"),
        ("in.GetValue(8)", "out of bounds"),
        ("(Tiling)i", "cannot cast"),
        ("i +", "cannot read"),
        ("(" * 200 + "i" + ")" * 200, "nests"),
    ],
)
def test_what_has_no_value_says_why(run, text, reason):
    go_to(run, "shown")
    with pytest.raises(ValueError, match=reason):
        run.command(f"print {text}")


def test_a_bool_is_spelled_as_in_cpp(run):
    go_to(run, "shown")
    assert (shown(run, "yes"), shown(run, "in[:2] > 9")) == ("true", "[false, true]")
    assert execute(run._debugger, "print yes").value is True
    assert re.search(r"yes +=? *true", run.command("info locals"))
    assert run.command("why yes").startswith("yes = true")
    run.command("watch yes")
    assert re.search(r"old = true\s+new = false", run.command("continue"))


def test_the_variable_of_a_loop_on_one_line_is_seen_from_its_body(run):
    run.command(f"break {LINES['tally']}")
    for turn in range(3):
        run.command("continue")
        run.command("up")
        assert shown(run, "turn") == str(turn)
        assert re.search(rf"turn +=? *{turn}", run.command("info locals"))


def test_a_lambda_sees_what_it_captures(run):
    go_to(run, "captured")
    assert shown(run, "by * i + inherited + COUNT") == "5"


def test_ptype_and_whatis(run):
    go_to(run, "shown")
    expected = {
        "whatis u": "uint32_t",
        "ptype u": "unsigned int",
        "ptype T": "float",
        "whatis byte + h": "half",
        "whatis table": "int32_t [5]",
        "whatis tiling": "const ops::Tiling *",
        "whatis &shape.rows": "uint32_t *",
        "ptype in": "AscendC::LocalTensor<float>",
        "ptype in[0:2]": "float32[2]",
        "ptype mode": "enum class ops::Mode : uint8_t {COPY, SCALE = 4, SUM}",
        "ptype Shape*": "struct ops::Shape {\n    uint32_t rows;\n    uint32_t columns;\n} *",
    }
    assert {text: run.command(text).removeprefix("type = ") for text in expected} == expected
    whole_class = run.command("ptype *this")
    assert "[with T = float, COUNT = 8, MODE = ops::Mode::SCALE, FAST = true]" in whole_class
    assert "static const uint32_t BYTES = 32;" in whole_class and ": ops::Base {" in whole_class


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        (f"{LINES['load']} if index == 1", "no variable `index` in scope"),
        (f"{LINES['load']} if small < 0", "no variable `small` in scope"),
        (f"{LINES['after']} if round == 1", "no variable `round` in scope"),
        (f"{LINES['bind']} if offset == 1", "no variable `offset` in scope"),
        ("Step if in.GetSize() > 0", "no variable `in` in scope"),
        ("Step if tiling->cuont", "no member `cuont`"),
        ("DataCopy if offset == 1 && numbers", "no variable `numbers` in scope"),
    ],
)
def test_a_condition_that_names_nothing_in_its_scope_is_refused(run, spec, reason):
    with pytest.raises(ValueError, match=reason):
        run.command(f"break {spec}")
    assert "no breakpoints" in run.command("info breakpoints")


@pytest.mark.parametrize(
    "spec",
    [
        f"{LINES['load']} if in.GetSize() == COUNT && offset * sizeof(T) / 3 == 1",
        "Step if round == 1 && MODE == Mode::SCALE && tiling",
        "DataCopy if calls == 2 && !(offset < N - 2)",
    ],
)
def test_a_condition_is_set_before_its_function_has_run(run, spec):
    run.command(f"break {spec}")
    run.command("continue")
    assert shown(run, "offset") == "1"


def test_memory_has_the_kernels_names_and_types(run):
    assert (shown(run, "x[3]"), shown(run, "x[0:2]")) == ("3.5", "[0.5, 1.5]")
    assert shown(run, "*(float*)(x + 8)") == "2.5"  # As in the kernel, it moves by bytes.
    assert shown(run, "len(tiling)") == "20"
    go_to(run, "bind")
    assert "x = float32[32] at GM x" in run.command("info locals")
    go_to(run, "after")
    trail = run.command("why y[9]")
    assert trail.startswith("y[9] = 9.5") and "x[9] = 9.5" in trail and "p[" not in trail
    go_to(run, "bind")  # The second launch swaps the two allocations.
    listed = run.command("info args")
    assert "x = float32[32] at GM x" in listed and "y = float32[32] at GM y" in listed


ATOMS = """i f h yes mode p none table in xGm raw x this tiling shape buffer twice STEPS steps T
Mode::SUM Traits<T> ops $ub $mask $block nullptr 0 -1 1e400 300 'ab' nibbles
pipe data op Tiling""".split()
FORMS = [
    *(f"A {op} B" for op in "+ - * / % << >> & == < && || , ** in".split()),
    *(f"{op} A" for op in "* & ! - ~ sizeof (int) (float*) (Shape*) (void*) (Mode) (int&)".split()),
    *"(A)B A[B] A[B:C] A[B,C] A?B:C A(B) A.rows A->xGm A.size A::B static_cast<A>(B)".split(),
    *(f"A.{call}" for call in "GetValue(B) GetSize() GetPhyAddr(B) Get<B>() view(B)".split()),
    *(f"{name}(A)" for name in "len sum hex any abs isnan".split()),
    *("max(A,B)", "A.reshape(B)", "(A*)B", "sizeof(A[B])"),
]


def nonsense(chance, depth):
    if not depth:
        return chance.choice(ATOMS)
    form = f"({chance.choice(FORMS)})"
    return re.sub(r"\b[ABC]\b", lambda _: nonsense(chance, chance.randrange(depth)), form)


def test_nonsense_gets_a_message_and_never_an_internal_error(run):
    chance, failures = random.Random(2), {}
    go_to(run, "shown")
    for _ in range(50_000 if THOROUGH else 2000):
        verb = chance.choice(["print", "print", "print", "ptype", f"tbreak {LINES['shown']} if"])
        line = f"{verb} {nonsense(chance, 2)}"
        if "internal error" in (text := execute(run._debugger, line).text.plain):
            failures[text] = line
        run._debugger.breakpoints.clear()
    assert failures == {}


def test_declarations_that_contradict_themselves_are_refused_calmly(run):
    go_to(run, "shown")
    span, chance = run._debugger.launch, random.Random(3)
    whole = msgspec.msgpack.encode(span.declarations)
    for _ in range(2000 if THOROUGH else 100):
        damaged = span.declarations = msgspec.msgpack.decode(whole, type=Declarations)
        every = [*damaged.types, *damaged.scopes, *damaged.functions.values()]
        every += [each for scope in damaged.scopes for each in scope.names.values()]
        for one in chance.sample(every, 3):
            fields = [name for name in one.__struct_fields__ if type(getattr(one, name)) is int]
            setattr(one, chance.choice(fields), chance.choice([-1, 0, 1, 5, 20, 1 << 40]))
        for line in ("ptype *this", "print *(Tiling*)raw", "print in(BYTES / 8) + (int)mode"):
            assert "internal error" not in execute(run._debugger, line).text.plain
