"""What every instruction that touches memory promises, tried on examples of each."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
import pytest

from emulator.isa import all_operations
from emulator.isa.composite.formula import Choice, Formula, View
from emulator.isa.composite.maths import Extract, Function
from emulator.isa.composite.matmul import BlockProduct
from emulator.isa.composite.rows import RmsNorm, Softmax
from emulator.isa.copy import Accumulation, Copy
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.cube.fractals import Axis
from emulator.isa.cube.loads import Fill, ImageToColumns, Sweep, TransposeNibbles, WidenBias
from emulator.isa.cube.mmad import Mmad
from emulator.isa.padded_copy import ArrayCopy, PaddedCopy, Padding
from emulator.isa.scalar import Atomic, Load, Store
from emulator.isa.vector.compare import Compare, Select
from emulator.isa.vector.elementwise import Chained, Elementwise
from emulator.isa.vector.gather import Compact, Gather, Interpolate
from emulator.isa.vector.lanes import SINGLE, Lanes, Stride
from emulator.isa.vector.rearrange import Interleave, Rearrange, TransposeBlocks
from emulator.isa.vector.reduce import ReduceAll, ReduceGroups
from emulator.isa.vector.rounding import RoundMode
from emulator.isa.vector.saturation import Saturation
from emulator.isa.vector.sort import Merge, Sort
from emulator.isa.vector.special import CastInt4, Count, Quantise, quantisation_word
from emulator.machine.instruction import Instruction, Kind, Operation, Task
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory, MemoryInfo
from emulator.machine.profiles import Pipe, Space
from emulator.machine.settings import Settings
from emulator.machine.sites import Site

SLOT = 1 << 14
"""Bytes for each operand. All lie in one memory, each some way into its slot."""
MARGIN, OPERANDS = 1024, 9


@dataclass
class Example:
    op: Operation
    holds: dict = field(default_factory=dict)
    """What the operands that steer the operation hold; the others hold noise."""
    same: dict = field(default_factory=dict)
    """Operands that have the address of another."""
    value: bytes | None = None


F16, F32 = "float16", "float32"
HALVES, FLOATS = Lanes.masked(128, 3, 0xF00D << 70 | 0x5A5A_00FF), Lanes.masked(64, 3, 0xF0F1_0003)
STRIDES = Stride(2, 17), Stride(0, 1), Stride(1, 9)
PLAIN, CLAMPS = Saturation(), Saturation(True)
TWO = np.float16(2).tobytes()
BLOCK_OFFSETS = np.random.default_rng(0).permutation(256).astype(np.uint32) * 32
VALUE_AND_INDEX = "value", "index"
MATRIX = Axis(1, 0), Axis(5, 64), Axis(20, 4, 16, 1024)

EXAMPLES = [
    Example(Load("int32", False)),
    Example(Store("int16", False), value=b"ab"),
    Example(Atomic("add", "int32"), value=b"abcd"),
    Example(Copy(Pipe.MTE2, Space.UB, Space.GM, F16, (48,))),
    Example(
        Copy(Pipe.MTE3, Space.GM, Space.UB, F32, (3, 8), (64, 4), (96, 4), Accumulation("add", F32))
    ),
    Example(
        PaddedCopy(
            Pipe.MTE2,
            Space.UB,
            Space.GM,
            F16,
            (3, 16),
            (64, 2),
            (3, 5),
            (14, 2),
            5,
            Padding("first", 0, 2),
        )
    ),
    Example(ArrayCopy(F32, (3, 4), (64, 4), (4, 40), ((1, 0), (2, 1)), None)),
    Example(Elementwise("add", (F32,) * 3, Lanes(64, 100), (None,) * 3)),
    Example(Elementwise("mul_add_dst", (F32, F16, F16), FLOATS, STRIDES)),
    Example(Elementwise("sub", (F16,) * 2, HALVES, STRIDES[:2], TWO, True, saturation=CLAMPS)),
    Example(
        Elementwise(
            "exp", (F16,) * 2, HALVES, STRIDES[:2], saturation=Saturation(False, ("keep_inf_nan",))
        )
    ),
    Example(Elementwise("mul", (F32,) * 3, Lanes(64, 70), (None, None, SINGLE))),
    Example(Elementwise("duplicate", (F16,), HALVES, STRIDES[:1], TWO)),
    Example(Elementwise("cast", ("int32", F16), FLOATS, STRIDES[:2], rounding=RoundMode.CAST_CEIL)),
    Example(
        Chained(
            "add", (F32,) * 3, FLOATS, (Stride(1, 0), Stride(), Stride(1, 0)), shifts=(0, SLOT, 0)
        ),
        same={2: 0},
    ),
    Example(
        Chained("add", (F32,) * 3, FLOATS, (Stride(), Stride(), Stride(1, 0)), shifts=(0, SLOT, 0)),
        same={2: 0},
    ),
    Example(Count(F16, HALVES, STRIDES[0], TWO)),
    Example(Quantise("int8", HALVES, (Stride(half=1), None), quantisation_word(0.01, -3, True))),
    Example(Quantise("uint8", HALVES, (Stride(half=0), STRIDES[2]), None)),
    Example(CastInt4(F16, True, Lanes.masked(128, 2, 0xFC3), (Stride(1, 3), None))),
    Example(CastInt4(F16, False, Lanes(128, 130), (None, None))),
    Example(Compare("lt", F16, HALVES, STRIDES[1:], 48)),
    Example(Compare("ge", F16, Lanes(128, 20), (None,), 16, TWO)),
    Example(Select(F32, FLOATS, STRIDES, reuses_bits=True)),
    Example(Select(F16, HALVES, STRIDES[:2], scalar=TWO)),
    Example(Select(F32, FLOATS, STRIDES, indirect=True), {4: np.uint32([96])}),
    Example(
        ReduceGroups(
            "sum", F16, F16, HALVES, STRIDES[2], ("value",), False, CLAMPS, (), 16, 2, True
        )
    ),
    Example(ReduceGroups("sum", F32, F32, FLOATS, None, ("value",), False, PLAIN, (), 2, 1)),
    Example(
        ReduceGroups("max", F32, F32, FLOATS, STRIDES[0], VALUE_AND_INDEX, True, PLAIN, (), 64, 3)
    ),
    Example(
        ReduceAll("sum", F32, F32, Lanes(64, 200), None, ("value",), True, PLAIN, (), "serial")
    ),
    Example(
        ReduceAll("min", F16, F16, HALVES, STRIDES[2], VALUE_AND_INDEX, True, PLAIN, (), "tree", 3)
    ),
    Example(
        ReduceAll(
            "max",
            F32,
            F32,
            FLOATS,
            STRIDES[2],
            VALUE_AND_INDEX,
            True,
            PLAIN,
            (),
            "tree",
            3,
            (8,),
            72,
        )
    ),
    Example(Rearrange("broadcast", F32, (2, 8, 8), ((512, 64, 4), (32, 4, 0)))),
    Example(Interleave(F16, 20)),
    Example(Interleave(F32, 12, undoes=True)),
    Example(
        TransposeBlocks(
            "int8", 2, (1, 1), (True, False), tuple((n // 8, n % 8 * 64) for n in range(32))
        )
    ),
    Example(
        TransposeBlocks(F32, 1, (0, 0), (False, False), reach=SLOT - MARGIN),
        {1: BLOCK_OFFSETS[:16].astype(np.uint64), 2: BLOCK_OFFSETS[16:32].astype(np.uint64)},
    ),
    Example(Gather(F32, FLOATS, STRIDES[2], SLOT - MARGIN, 8), {2: BLOCK_OFFSETS}),
    Example(Gather(F32, FLOATS, STRIDES[2], SLOT - MARGIN, scatters=True), {2: BLOCK_OFFSETS}),
    Example(
        Gather(F16, Lanes(128, 256), STRIDES[0], SLOT - MARGIN, by_block=True), {2: BLOCK_OFFSETS}
    ),
    Example(Compact(F16, Lanes(128, 256), STRIDES[2], 4)),
    Example(Compact(F32, Lanes(70, 140), STRIDES[0], 0, 1), {3: np.arange(64, dtype=np.uint8)}),
    Example(Interpolate(HALVES, Stride(), 2, True, SLOT - MARGIN), {2: BLOCK_OFFSETS}),
    Example(Sort(F16, False, 2, 32)),
    Example(Sort(F32, True, 2, 16)),
    Example(Merge(F32, False, (4, 4, 4, 4), 2)),
    Example(Merge(F16, True, (5, 0, 9), stops=True)),
    Example(Fill(Space.L1, F16, 3, 16, 96, 0x3C00)),
    Example(TransposeNibbles(Space.L0A, (Axis(16, 32), Axis(4, 1)), (Axis(8, 32), Axis(8, 1)))),
    Example(WidenBias(F16, 2, 16, 128, 96)),
    Example(
        ImageToColumns(
            Space.L0A,
            F16,
            Sweep(4, 1, 1, 3, 1, 1),
            Sweep(4, 1, 1, 3, 1, 1),
            16,
            0,
            Axis(16, 1),
            0,
            Axis(32, 1),
            (Axis(16, 32), Axis(32, 2, 16, 512)),
            0,
        )
    ),
    Example(Mmad(F16, F16, 5, 20, 24, "NZ", "bias", 1024)),
    Example(Mmad("int8", "int8", 17, 16, 40, "ZZ", "result", 1024)),
    Example(
        Fixpipe(Space.GM, F16, F32, (Axis(1, 0), Axis(5, 64), Axis(20, 2)), MATRIX, "NZ→ND", True)
    ),
    Example(Fixpipe(Space.GM, F32, F32, MATRIX, MATRIX, "", accumulation=Accumulation("add", F32))),
    Example(
        BlockProduct(
            F16,
            F16,
            5,
            7,
            9,
            "NZ",
            "bias",
            1024,
            left=(Axis(5, 32), Axis(9, 2)),
            right=(Axis(7, 2), Axis(9, 32)),
            bias_type=F32,
        )
    ),
    Example(Function("tanh", (F16, F16), 50)),
    Example(
        Formula(
            "running_sum",
            (
                View(0, F16, (3, 1, 9), (16, 0, 1)),
                View(0, F16, (3, 1, 7), (16, 0, 1), 9, sources=()),
            ),
            (View(1, F16, (3, 1, 9), (16, 0, 1), mixing="prefix"),),
            ((1, 0),),
            scratch=((2, 64),),
        )
    ),
    Example(
        Formula(
            "sum",
            (View(0, F32, (5, 1, 1), (1, 1, 1)),),
            (View(1, F32, (5, 1, 3), (1, 0, 8), mixing="row"),),
        )
    ),
    Example(
        Choice(
            "drop_bits",
            (View(0, F32, (2, 16), (16, 1)),),
            (View(1, "uint8", (2, 2), (32, 1), spans=(1, 8)), View(2, F32, (2, 16), (16, 1))),
            ((2, 0), (3, 0.5)),
        ),
        holds={1: np.arange(64, dtype=np.uint8) * 37},
    ),
    Example(Extract(F16, 32)),
    Example(RmsNorm(F32, 3, 16, 11, False, 1e-5, 1 / 11)),
    Example(Softmax(F32, 3, 16, 11, False, (F32, F32))),
]
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.op.code)


def noise(seed):
    """Bytes that are modest numbers in every float type."""
    data = np.random.default_rng(seed).integers(0, 256, SLOT * OPERANDS, np.uint8)
    data[1::2] = data[1::2] & 0x83 | 0x3C
    return data


def address_of(example, operand):
    return example.same.get(operand, operand) * SLOT + MARGIN


def prepared(example):
    data = noise(1)
    for operand, values in example.holds.items():
        data[address_of(example, operand) :][: values.nbytes] = values.view(np.uint8)
    return data


def execute(example, data, op=None):
    """The operation as resolved, the memory afterwards, and what a scalar read saw."""
    memory = Memory(MemoryInfo(0, Space.UB, len(data), "UB"))
    memory.data[:] = data
    buffer = Buffer(memory, 0, memory.size, "UB")
    operands = tuple((buffer, address_of(example, n)) for n in range(OPERANDS))
    op, core = op or example.op, Machine(Settings()).core(0)
    with np.errstate(all="ignore"):
        op = op.resolve(operands) if op.depends_on_data else op
        used = operands[: 1 + max(access.operand for access in op.accesses)]
        instruction = Instruction(
            op, used, Task(0, 0, 0), Site("", 0), 0, 1, core.registers, example.value
        )
        op.execute(core, instruction)
    return op, memory.data, instruction.result


def bytes_of(example, access):
    return access.layout.byte_addresses(address_of(example, access.operand))


def covered(example, accesses):
    flags = np.zeros(SLOT * OPERANDS, bool)
    for access in accesses:
        flags[bytes_of(example, access)] = True
    return flags


def test_every_instruction_that_touches_memory_has_an_example():
    touching = {
        code
        for code, kind in all_operations().items()
        if kind.kind in (Kind.DATA, Kind.SCALAR) and kind.__module__.startswith("emulator.")
    }
    touching.remove("register_function")  # tests/frontends/cpp/registers/ tries random ones.
    assert touching - {example.op.code for example in EXAMPLES} == set()


@each_example
def test_it_changes_only_its_declared_writes(example):
    before = prepared(example)
    op, after, result = execute(example, before)
    changed = before != after
    assert not changed[~covered(example, op.writes)].any()
    assert changed.any() or result


@each_example
def test_it_depends_only_on_its_declared_reads(example):
    data = prepared(example)
    op, expected, result = execute(example, data)
    _, after, same_result = execute(example, np.where(covered(example, op.reads), data, noise(2)))
    written = covered(example, op.writes)
    assert np.array_equal(after[written], expected[written]) and same_result == result


@each_example
def test_a_changed_input_changes_only_what_descends_from_it(example):
    data, other, random = prepared(example), noise(3), np.random.default_rng(4)
    op, expected, _ = execute(example, data)
    for changed in (read for read in op.reads if read.operand not in example.holds):
        for element in random.integers(0, changed.layout.count, 3) if changed.layout.count else ():
            touched = np.zeros(len(data), bool)
            touched[bytes_of(example, changed)[element]] = True
            marks = {
                r: touched[bytes_of(example, r)].any(axis=1).astype(np.int32) for r in op.reads
            }
            _, after, _ = execute(example, np.where(touched, other, data))
            for write in op.writes:
                differs = (after != expected)[bytes_of(example, write)].any(axis=1)
                assert op.spread(write, marks)[differs].all()
                assert Operation.spread(op, write, marks)[differs].all(), "by its lineage"


@each_example
def test_it_survives_a_recording(example):
    data = prepared(example)
    resolved, expected, _ = execute(example, data)
    stored = msgspec.to_builtins(resolved, builtin_types=(bytes,))
    restored = msgspec.convert(
        msgspec.msgpack.decode(msgspec.msgpack.encode(stored)), type(resolved)
    )
    if restored.keeps_resolution or not restored.depends_on_data:
        assert np.array_equal(*(covered(example, op.accesses) for op in (restored, resolved)))
    op, after, _ = execute(example, data, restored)
    assert (op.title, op.uses, op.pipe) == (resolved.title, resolved.uses, resolved.pipe)
    assert np.array_equal(after, expected)
    assert np.array_equal(execute(example, data, resolved)[1], expected), "resolved twice"
