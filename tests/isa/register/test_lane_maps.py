"""Each operation's lane map says just which lanes its arithmetic uses."""

import numpy as np
import pytest

from emulator.isa.register import casts, lanewise, masks, moves, reductions, transfers
from emulator.isa.register.ports import Mask, Number, Settings
from emulator.machine.registers import DEFAULT_REGISTERS

ROUNDS = 48
OPERATIONS = [
    lanewise.Lanewise("int32", 1, "add", 2),
    lanewise.Lanewise("int64", 2, "add", 2, merging=True),
    lanewise.Lanewise("int32", 1, "mul_add_dst", 1, "int32"),
    lanewise.Comparison("int32", 1, "lt"),
    lanewise.Choice("int32", 1),
    lanewise.WideProduct("int32", 1),
    lanewise.Carrying("uint32", 1, subtracts=True, takes_carry=False),
    casts.Cast("float16", "float32", 1, 0, False),
    casts.Cast("float32", "float16", 1, 0, False, merging=True),
    casts.Cast("int4", "float16", 2, 0, False),
    casts.Cast("float16", "int4", 3, 0, False),
    casts.Cast("int32", "int64", 0, 0, False, result_count=2),
    casts.ExpOfDifference("float16", "float32", 1),
    casts.ScaledCast("float32", "float16", 1),
    *(moves.Shuffle("int32", 1, name) for name in ("interleave", "deinterleave", "pack_high")),
    moves.Shuffle("uint16", 1, "interleave", of_masks=True),
    moves.Shuffle("uint8", 1, "unpack_high", of_masks=True),
    moves.Resize("int16", "int32", 1, 1, 64),
    moves.Broadcast("int32", 1, merging=True),
    moves.Permute("int32", 1),
    masks.FromBits(64, 5),
    reductions.Reduce("int16", 1, "sum", "int32", 16),
    reductions.Reduce("int32", 1, "sum", "int32", 64),
    reductions.PrefixCount("int32", 1),
    *(transfers.Load("int16", 1, name) for name in ("US", "DS", "UNPACK", "E2B", "DINTLV")),
    transfers.Store("int16", 1, 2, 64),
    transfers.StoreFirst("int32", 1),
    transfers.StoreInterleaved("int32", 1),
    transfers.LoadBlocks("int64", 1, "uint32"),
    transfers.LoadMask(64),
    transfers.StoreMask(16),
]


def random_lanes(port, rows, random):
    if isinstance(port, Mask):
        return random.random((rows, port.lanes)) < (0.2 if port.steers else 0.5)
    shape, dtype = (rows, 1 if isinstance(port, Number) else port.lanes), port.dtype.numpy
    if port.dtype.is_float():
        return random.normal(0, 3, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def results(op, inputs):
    found = op.compute(*inputs)
    each = found if isinstance(found, tuple) else (found,)
    return [np.broadcast_to(a, (ROUNDS, p.lanes)) for a, p in zip(each, op.outputs(), strict=True)]


def declared(op, inputs, changed):
    """For each output, `(out, in)`: whether a lane is said to come from one of the input's."""
    ports = op.inputs()
    steering = [
        (value if isinstance(port, Settings) else value[:1]) if port.steers else None
        for port, value in zip(ports, inputs, strict=True)
    ]
    steering += [op.compute(True, *(each[:1] for each in inputs[1:]))] if op.outcome_steers else []
    links = [np.zeros((port.lanes, ports[changed].lanes + 1), bool) for port in op.outputs()]
    for flow in op.flows(*steering):
        if flow.input == changed:
            lanes = np.arange(len(links[flow.output]))[:, None]
            table = lanes if flow.lanes is None else flow.lanes.reshape(len(lanes), -1)
            table = table if flow.to is None else np.where(flow.to[0][:, None], table, -1)
            table = table if flow.of is None else np.where(flow.of[0][table], table, -1)
            links[flow.output][lanes, table] = True
            if flow.with_lower:
                backwards = links[flow.output][:, -2::-1]
                np.logical_or.accumulate(backwards, axis=1, out=backwards)
    return [each[:, :-1] for each in links]


@pytest.mark.parametrize("op", OPERATIONS, ids=str)
def test_a_lane_changes_just_the_lanes_that_it_flows_to(op):
    random, ports = np.random.default_rng(3), op.inputs()
    inputs = [
        DEFAULT_REGISTERS
        if isinstance(port, Settings)
        else random_lanes(port, 1, random).repeat(ROUNDS, axis=0)
        if port.steers
        else random_lanes(port, ROUNDS, random)
        for port in ports
    ]
    before = results(op, inputs)
    sources = [n for n, port in enumerate(ports) if not (port.steers or isinstance(port, Number))]
    for changed in sources:
        others, links = random_lanes(ports[changed], ROUNDS, random), declared(op, inputs, changed)
        for lane in range(ports[changed].lanes):
            varied = inputs[changed].copy()
            varied[:, lane] = others[:, lane]
            after = results(op, [*inputs[:changed], varied, *inputs[changed + 1 :]])
            for old, new, link in zip(before, after, links, strict=True):
                assert ((old != new).any(axis=0) == link[:, lane]).all(), (changed, lane)
    assert sources
