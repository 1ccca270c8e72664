"""What each architecture has: pipes, memories, copy paths and optional features."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum


class Pipe(IntEnum):
    S = 0
    V = 1
    M = 2
    MTE1 = 3
    MTE2 = 4
    MTE3 = 5
    FIX = 6


class Space(IntEnum):
    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BIAS = 6
    FIXBUF = 7
    SPR = 8
    """Registers that a pipe writes, such as the compare mask: they race as memory does."""
    L0A_MX = 9
    L0B_MX = 10
    """The scales of an MX product."""
    L0B_INDEX = 11
    """The indices of a sparse product."""


KB = 1024
BLOCK = 32
"""Bytes in a data block, the unit of local addresses and of most copies."""

VECTOR_PIPES = (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3)
QUEUE_DEPTHS = (1, 32, 16, 32, 16, 16, 32)
ALIGNMENT = {Space.L0A: 512, Space.L0B: 512, Space.L0C: 64, Space.BIAS: 64, Space.FIXBUF: 64}
ALIGNMENT |= {Space.UB: BLOCK, Space.L1: BLOCK, Space.GM: 1, Space.SPR: 1}
ALIGNMENT |= {Space.L0A_MX: BLOCK, Space.L0B_MX: BLOCK, Space.L0B_INDEX: 128}


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    sizes: Mapping[Space, int]
    reserved: Mapping[Space, int]
    """Bytes at the top of a memory that belong to the toolchain."""
    reserves: Mapping[str, int]
    """Those of UB that a compiler option can free, by their names in reserves.py."""
    cube_pipes: tuple[Pipe, ...]
    queue_depths: tuple[int, ...]
    cube_dcache: int
    paths: Mapping[tuple[Space, Space], Pipe]
    """The pipe that copies from one memory to another."""
    dma_atomic_types: tuple[str, ...]
    dma_atomic_sources: tuple[Space, ...]
    features: frozenset[str]
    vector_dcache: int = 32 * KB

    def limit(self, space: Space, freed: Collection[str] = ()) -> int:
        """Where buffers must end. Before dav-3510, only some library calls use reserved bytes."""
        return self.usable(space, freed) if self.name == "dav-3510" else self.sizes[space]

    def usable(self, space: Space, freed: Collection[str] = ()) -> int:
        size = self.sizes[space] - self.reserved.get(space, 0)
        if freed and space is Space.UB:
            size += sum(length for name, length in self.reserves.items() if name in freed)
        return size


_PATHS = {
    (Space.GM, Space.UB): Pipe.MTE2,
    (Space.GM, Space.L1): Pipe.MTE2,
    (Space.UB, Space.GM): Pipe.MTE3,
    (Space.UB, Space.UB): Pipe.V,
    (Space.L1, Space.L0A): Pipe.MTE1,
    (Space.L1, Space.L0B): Pipe.MTE1,
    (Space.L1, Space.BIAS): Pipe.MTE1,
    (Space.L1, Space.FIXBUF): Pipe.FIX,
    (Space.L0C, Space.GM): Pipe.FIX,
    (Space.L0C, Space.L1): Pipe.FIX,
}
_SIZES = {Space.L1: 512 * KB, Space.L0A: 64 * KB, Space.L0B: 64 * KB, Space.SPR: 256}
_SIZES |= {Space.L0A_MX: 4 * KB, Space.L0B_MX: 4 * KB, Space.L0B_INDEX: 16 * KB}
_ALL_ATOMIC_TYPES = ("int8", "int16", "float16", "bfloat16", "int32", "float32")

DAV_3510 = Profile(
    name="dav-3510",
    sizes=_SIZES
    | {Space.UB: 256 * KB, Space.L0C: 256 * KB, Space.BIAS: 4 * KB, Space.FIXBUF: 4 * KB},
    reserved={Space.UB: 8 * KB},
    reserves={"asc": 2 * KB, "vf-stack": 6 * KB},
    cube_pipes=(Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.FIX),
    queue_depths=QUEUE_DEPTHS,
    cube_dcache=32 * KB,
    paths=_PATHS
    | {
        (Space.UB, Space.L1): Pipe.MTE3,
        (Space.L1, Space.UB): Pipe.MTE1,
        (Space.L0C, Space.UB): Pipe.FIX,
        (Space.L1, Space.L0A_MX): Pipe.MTE1,
        (Space.L1, Space.L0B_MX): Pipe.MTE1,
    },
    dma_atomic_types=_ALL_ATOMIC_TYPES,
    dma_atomic_sources=(Space.UB, Space.L0C),
    features=frozenset(
        {"c_api", "cross_core", "dma_min_max", "loop_registers", "mutex", "ordered_vector"}
        | {"register_functions", "scalar_atomics"}
    ),
)

DAV_2201 = Profile(
    name="dav-2201",
    sizes=_SIZES
    | {Space.UB: 192 * KB, Space.L0C: 128 * KB, Space.BIAS: 1 * KB, Space.FIXBUF: 2 * KB},
    reserved={Space.UB: 8 * KB + 256, Space.L1: 256},
    reserves={"asc": 8 * KB},
    cube_pipes=(Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX),
    queue_depths=(1, 32, 32, 32, 16, 16, 32),
    cube_dcache=16 * KB,
    paths=_PATHS
    | {
        (Space.GM, Space.L0A): Pipe.MTE2,
        (Space.GM, Space.L0B): Pipe.MTE2,
        (Space.L1, Space.GM): Pipe.MTE3,
        (Space.L1, Space.L0B_INDEX): Pipe.MTE1,
    },
    dma_atomic_types=_ALL_ATOMIC_TYPES,
    dma_atomic_sources=(Space.UB, Space.L0C, Space.L1),
    features=frozenset({"c_api", "cross_core", "device_saturation", "dma_min_max"}),
)


def _older(name: str, types: tuple[str, ...], sources: tuple[Space, ...]) -> Profile:
    """A product that differs from dav-2201 only in what the support tables refuse."""
    return replace(
        DAV_2201,
        name=name,
        reserves={},
        dma_atomic_types=types,
        dma_atomic_sources=sources,
        features=frozenset(),
    )


PROFILES = {
    profile.name: profile
    for profile in (
        DAV_3510,
        DAV_2201,
        _older("dav-3002", ("int16", "float16", "int32", "float32"), DAV_2201.dma_atomic_sources),
        _older("dav-2002", ("int16", "float16", "float32"), (Space.UB,)),
        _older("dav-2002-vec", (), ()),
        _older("dav-1001", ("float32",), (Space.UB,)),
    )
}
