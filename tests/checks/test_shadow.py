"""The shadow's index finds what a comparison of byte sets finds."""

import random

import numpy as np
import pytest

from emulator.checks.cells import Cell, Index
from emulator.checks.shadow import Shadow
from emulator.isa.copy import Copy
from emulator.machine.dtypes import UINT8
from emulator.machine.instruction import Instruction
from emulator.machine.layout import Scattered, Strided, common_bytes, packed
from emulator.machine.profiles import Pipe, Space


def footprint(rng):
    """A placed layout, and its bytes worked out apart from it."""
    address, kind = rng.randrange(2000, 6000), rng.random()
    if kind < 0.1:
        offsets = rng.sample(range(400), 5)
        return address, Scattered(UINT8, np.array(offsets)), {address + n for n in offsets}
    pitch = rng.choice([96, 200, 256, 512, -256])
    planes, rows = rng.choice([1, 1, 2]), rng.choice([1, 2, 5])
    width, plane_pitch = rng.choice([1, 4, 8, 20, 100, 300]), rng.choice([16, 1024, 1536])
    touched = {
        address + plane * plane_pitch + row * pitch + column
        for plane in range(planes)
        for row in range(rows)
        for column in range(width)
    }
    return address, Strided(UINT8, (planes, rows, width), (plane_pitch, pitch, 1)), touched


@pytest.mark.parametrize("seed", range(4))
def test_the_index_finds_exactly_the_overlapping_cells(seed):
    rng, index, known = random.Random(seed), Index(), {}
    for _ in range(250):
        address, layout, touched = footprint(rng)
        found = index.overlapping(address, layout)
        assert len(found) == len(set(found))
        assert set(found) == {cell for cell, others in known.items() if touched & others}
        cell = Cell(address, layout)
        index.bucket(cell).append(cell)
        known[cell] = touched
    assert index.columns


def test_the_first_shared_range_starts_at_the_lowest_shared_byte():
    rng = random.Random(0)
    for _ in range(2000):
        (a_at, a, a_bytes), (b_at, b, b_bytes) = footprint(rng), footprint(rng)
        shared, found = a_bytes & b_bytes, common_bytes(a, a_at, b, b_at)
        assert bool(found) == bool(shared)
        if found:
            assert found[0] == min(shared) and set(range(*found)) <= shared


def test_writes_need_no_cells_until_two_meet_and_then_none_is_missing():
    rng = random.Random(0)
    for _ in range(200):
        shadow, covered, early = Shadow(), set(), []
        while True:
            address, length = rng.randrange(24), rng.randint(1, 3)
            op = Copy(Pipe.MTE3, Space.GM, Space.UB, "uint8", (length,))
            write = Instruction(op, ((None, address),), None, None, 0, len(early), None)
            touched = set(range(address, address + length))
            cell = shadow.cell_for(write, op.writes[0], address)
            assert (cell is None) == touched.isdisjoint(covered)
            if cell:
                break
            covered |= touched
            early.append(write)
            assert list(shadow) == early
        cells = shadow.written.overlapping(0, packed(UINT8, 32))
        assert sorted(each.issued for cell in cells for each in cell.all_writes()) == [
            each.issued for each in early
        ]
