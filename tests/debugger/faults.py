"""Small kernels that go wrong, or race. The argument picks one."""

import sys

import asc
import numpy as np
from asc import HardEvent as Event

UB = asc.TPosition.VECCALC


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


@asc.jit
def hand_over(event: asc.ConstExpr):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def tile(slot):
    return asc.LocalTensor(asc.float32, UB, slot * 256, 64)


@asc.jit
def unordered(x, y):
    given, doubled = tile(0), tile(1)
    asc.data_copy(given, in_gm(x), 64)  # racing load
    asc.muls(doubled, given, 2.0, 64)  # racing read
    hand_over(Event.V_MTE3)
    asc.data_copy(in_gm(y), doubled, 64)  # racing store


@asc.jit
def not_a_number(x, y):
    given, inverse = tile(0), tile(1)
    asc.data_copy(given, in_gm(x), 64)
    hand_over(Event.MTE2_V)
    asc.adds(given, given, -5.0, 64)  # finite
    asc.reciprocal(inverse, given, 64)  # infinite
    asc.adds(inverse, inverse, 1.0, 64)  # inherited
    asc.ln(given, given, 64)  # negative
    hand_over(Event.V_MTE3)
    asc.data_copy(in_gm(y), inverse, 64)


@asc.jit
def overlapping(x, y):
    """Block 1 starts 8 elements too early."""
    block, given = asc.get_block_idx(), tile(0)
    asc.data_copy(given, in_gm(x + block * 32), 32)  # own half
    hand_over(Event.MTE2_MTE3)
    asc.data_copy(in_gm(y + block * 24), given, 32)  # shared end


@asc.jit
def leftovers(x, y):
    """The last block shares a core with the first, and copies out what that one left."""
    block, given = asc.get_block_idx(), tile(0)
    if block == 0:
        asc.data_copy(given, in_gm(x), 64)
    if block == 64:
        asc.data_copy(in_gm(y), given, 64)  # left over
    for _ in range(20):
        asc.pipe_barrier(asc.PipeID.PIPE_V)


@asc.jit
def check_positive(value):
    if value < 3:
        raise ValueError("too small")  # raises


@asc.jit
def raises(x, y):
    for i in range(4):
        check_positive(5 - i)  # checks


@asc.jit
def steered(x, y):
    given = tile(0)
    asc.data_copy(given, in_gm(x + 8), 8)
    y[0] = given.get_value(0)


@asc.jit
def long(x, y):
    given = tile(0)
    asc.data_copy(given, in_gm(x), 64)  # first load
    hand_over(Event.MTE2_MTE3)
    asc.data_copy(in_gm(y), given, 64)  # only store
    for _ in range(15000):
        asc.duplicate(tile(1), 1.0, 64)


class Totals(asc.Struct):
    best = asc.Field(asc.float32)


@asc.jit
def twice(value):
    return value + value


@asc.jit
def through_scalars(x, y):
    given, totals, count = tile(0), Totals(best=0.0), 8
    asc.data_copy(given, in_gm(x), 64)
    hand_over(Event.MTE2_V)
    firsts = [given.get_value(3), given.get_value(5)]
    totals.best = twice(firsts[1])
    asc.muls(tile(1), given, totals.best, count)
    asc.duplicate(tile(1)[8:], 2.0, count)
    hand_over(Event.V_MTE3)
    asc.data_copy(in_gm(y), tile(1), 16)
    total = firsts[0]
    for i in range(70):
        total += given.get_value(i % 8 + 32)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)  # scalars are set


name = sys.argv[1]
blocks = {"overlapping": 2, "leftovers": 65}.get(name, 1)
x, y = np.arange(1, 65, dtype=np.float32), np.zeros(64, np.float32)
globals()[name][blocks](x, y, auto_sync=name != "steered")
print("the host has", y[:3])
