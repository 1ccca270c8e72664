"""The C++ names that are no declared forms: those in our headers, and those that ascdbg lacks."""

from __future__ import annotations

from pathlib import Path

from emulator.library.api import all_apis
from emulator.library.register.calls import all_calls

_VENDOR_NAMES = Path(__file__).with_name("compiler") / "vendor_names.txt"
_IN_ASCENDC = """AlignUp Async CeilDivision DivCeil GetUserWorkspace GlobalTensor GroupBarrier
    ICachePreLoad ListTensorDesc LocalMemAllocator LocalTensor Nop NumericLimits PopStackBuffer
    Concat GetBroadcastTilingInfo MakeLayout MakeShape MakeStride TransData Matmul MatmulImpl
    SetSysWorkspace TBuf TBufPool TPipe TQue TQueBind TQueSync TSCM TensorDesc ToBfloat16 ToFloat"""
_GLOBAL = """GetSysWorkSpacePtr GetTPipePtr asc_clear_nthbit asc_clz asc_ffs asc_ffz asc_get_vf_len
    asc_icache_preload asc_nop asc_popc asc_set_nthbit asc_sflbits asc_zero_bits_cnt printf"""
_IN_REG = "AddrReg CreateAddrReg MaskReg RegTensor UnalignReg UnalignRegForLoad UnalignRegForStore"
_FOR_REGISTERS = """AscendC::ClearSpr AscendC::GetSpr AscendC::MicroAPI AscendC::Reg __VEC_SCOPE__
    __simd_callee__ __simd_vf__ asc_vf_call AscendC::VF_CALL"""


def register_names() -> list[str]:
    """What our headers have for register functions, beside the declared calls."""
    stems = "asc_update_addr_reg", "asc_create_iter_reg"
    return [
        *(f"AscendC::Reg::{name}" for name in _IN_REG.split()),
        *_FOR_REGISTERS.split(),
        *(f"{stem}_b{bits}" for stem in stems for bits in (8, 16, 32)),
    ]


def written_in_cpp() -> list[str]:
    return [*(f"AscendC::{name}" for name in _IN_ASCENDC.split()), *_GLOBAL.split()]


def lacking_names() -> list[str]:
    """Of the vendor's names, those that nothing here has. They are listed without a namespace."""
    ours = {name.rpartition("::")[2] for name in (*written_in_cpp(), *register_names())}
    ours |= {call.spelling for call in all_calls() if "::" not in call.name}
    ours |= {api.spelling for api in all_apis() if any(form.cpp for form in api.forms)}
    _, _, families = _VENDOR_NAMES.read_text("utf-8").partition("\n[")
    lines = (line for line in families.splitlines() if not line.endswith("]"))
    return sorted({name for line in lines for name in line.split() if name.isidentifier()} - ours)
