"""SIMT's library. Threads are native code, so each name is one expression of C++."""

from __future__ import annotations

from functools import cache

from emulator.frontends.cpp.simt_library import conversions, maths, older, threads
from emulator.frontends.cpp.simt_library.function import Function

_OLDER = "AscendC::Simt"
_BY_HAND = {
    "": "asc_vf_call blockDim blockIdx gridDim threadIdx warpSize",
    "AscendC::": "GetUintDivMagicAndShift",
    f"{_OLDER}::": "Cast Dim3 GetThreadIdx GetThreadNum VF_CALL",
    "cooperative_groups::": "binary_partition coalesced_threads this_thread_block tiled_partition",
}


def _global() -> list[Function]:
    return [*maths.functions(), *conversions.functions(), *threads.functions()]


@cache
def headers() -> dict[str, str]:
    lines = ["#pragma once", *(each.cpp() for each in _global()), f"namespace {_OLDER} {{"]
    lines += [each.cpp() for each in older.functions()]
    return {"ascdbg/generated/simt.h": "\n".join([*lines, "}\n"])}


def names() -> set[str]:
    found = {each.name for each in _global() if not each.name.startswith("ascdbg_")}
    found |= {f"{_OLDER}::{each.name}" for each in older.functions()}
    found |= {scope + name for scope, listed in _BY_HAND.items() for name in listed.split()}
    return found | set(maths.FROM_C_LIBRARY)
