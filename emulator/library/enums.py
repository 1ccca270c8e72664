"""The vendor's enumerations for memories and synchronisation, with the vendor's values."""

from __future__ import annotations

from enum import IntEnum

from emulator.library.refusals import BadArgument
from emulator.machine.profiles import Pipe, Profile, Space


class PipeID(IntEnum):
    PIPE_S = 0
    PIPE_V = 1
    PIPE_M = 2
    PIPE_MTE1 = 3
    PIPE_MTE2 = 4
    PIPE_MTE3 = 5
    PIPE_ALL = 6
    PIPE_MTE4 = 7
    PIPE_MTE5 = 8
    PIPE_V2 = 9
    PIPE_FIX = 10


PIPES: dict[int, Pipe] = {PipeID[f"PIPE_{pipe.name}"]: pipe for pipe in Pipe}


def pipe_name(pipe_id: int) -> str:
    return next((pipe.name for pipe in PipeID if pipe == pipe_id), f"pipe {pipe_id}")


_EVENT_NAMES = """
    MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3
    MTE1_V MTE2_M M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3
    MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX MTE3_FIX
"""
HardEvent = IntEnum("HardEvent", _EVENT_NAMES, start=0)  # type: ignore[misc]

EVENT_PIPES: dict[int, tuple[Pipe, Pipe]] = {
    number: (Pipe[name.split("_")[0]], Pipe[name.split("_")[1]])
    for number, name in enumerate(_EVENT_NAMES.split())
}


class TPosition(IntEnum):
    GM = 0
    A1 = 1
    A2 = 2
    B1 = 3
    B2 = 4
    C1 = 5
    C2 = 6
    CO1 = 7
    CO2 = 8
    VECIN = 9
    VECOUT = 10
    VECCALC = 11
    MAX = 12
    # pyasc stops at MAX; C++ has these too.
    TSCM = 13
    C2PIPE2GM = 14


class Hardware(IntEnum):
    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BIAS = 6
    FIXBUF = 7
    MAX = 8


_SPACES: dict[int, Space] = {
    TPosition[name]: space
    for space, names in {
        Space.GM: "GM CO2",
        Space.UB: "VECIN VECOUT VECCALC",
        Space.L1: "A1 B1 C1 TSCM",
        Space.L0A: "A2",
        Space.L0B: "B2",
        Space.L0C: "CO1",
        Space.BIAS: "C2",
        Space.FIXBUF: "C2PIPE2GM",
    }.items()
    for name in names.split()
}


def space_of(position: int) -> Space:
    if position not in _SPACES:
        raise BadArgument(f"position {position} names no memory")
    return _SPACES[position]


def space_on(profile: Profile, position: int) -> Space:
    """For a tensor at a given address. dav-2002 keeps a product's result in UB, not in GM."""
    in_ub = position == TPosition.CO2 and profile.name == "dav-2002"
    return Space.UB if in_ub else space_of(position)


def position_of(space: Space) -> TPosition:
    """The first position that lies in a memory."""
    return next(TPosition(position) for position, found in _SPACES.items() if found is space)


class CacheLine(IntEnum):
    SINGLE_CACHE_LINE = 0
    ENTIRE_DATA_CACHE = 1


class DcciDst(IntEnum):
    CACHELINE_ALL = 0
    CACHELINE_UB = 1
    CACHELINE_OUT = 2
    CACHELINE_ATOMIC = 3


class MemDsbT(IntEnum):
    ALL = 0
    DDR = 1
    UB = 2
    SEQ = 3


class MaskMode(IntEnum):
    NORMAL = 0
    COUNTER = 1


class AtomicDtype(IntEnum):
    ATOMIC_NONE = 0
    ATOMIC_F32 = 1
    ATOMIC_F16 = 2
    ATOMIC_S16 = 3
    ATOMIC_S32 = 4
    ATOMIC_S8 = 5
    ATOMIC_BF16 = 6


class AtomicOp(IntEnum):
    ATOMIC_SUM = 0
