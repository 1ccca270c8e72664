"""The barrier between accesses to UB inside a register function."""

from __future__ import annotations

from enum import IntEnum

from emulator.isa.register.ordering import Barrier, Traffic
from emulator.library.refusals import BadArgument
from emulator.library.register.declaring import Use, c_reg, enumeration, reg


@enumeration
class MemType(IntEnum):
    VEC_STORE = 0
    VEC_LOAD = 1
    SCALAR_STORE = 2
    SCALAR_LOAD = 3
    VEC_ALL = 4
    SCALAR_ALL = 5


def _barrier(src: MemType, dst: MemType) -> Use:
    kinds = {each.name.partition("_")[2] for each in (src, dst)}
    if kinds == {"LOAD"} or ("ALL" in kinds and len(kinds) > 1):
        raise BadArgument(
            f"there is no barrier from {src.name} to {dst.name}",
            "one side is a store and the other a load or a store, or both end in _ALL",
        )
    return Use(Barrier(Traffic[src.name].value, Traffic[dst.name].value))


reg("LocalMemBar", "<MemType src, MemType dst> void()", _barrier)
# reg_addressing.h has the overload that takes a MEM_TYPE.
c_reg("asc_mem_bar", "<AscendC::Reg::MemType src, AscendC::Reg::MemType dst> void()", _barrier)
