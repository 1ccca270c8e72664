// The C API's address registers and barriers, on top of the generated calls.
#pragma once

namespace ascdbg {

// An address register counts the rounds of the loops around it. rewrite.py appends `.in(...)` with
// their variables, the innermost first.
template <uint32_t size>
struct LoopStrides {
    uint32_t strides[4];

    addr_reg in(uint32_t a = 0, uint32_t b = 0, uint32_t c = 0, uint32_t d = 0) const noexcept
    {
        return {int32_t((a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3]) * size)};
    }
};

}  // namespace ascdbg

#define ASCDBG_ADDRESS_REGISTER(name, bits)                                                                           \
    inline ascdbg::LoopStrides<bits / 8> name##_b##bits(uint32_t a, uint32_t b = 0, uint32_t c = 0, uint32_t d = 0) \
    {                                                                                                                 \
        return {{a, b, c, d}};                                                                                        \
    }
ASCDBG_ADDRESS_REGISTER(asc_update_addr_reg, 8)
ASCDBG_ADDRESS_REGISTER(asc_update_addr_reg, 16)
ASCDBG_ADDRESS_REGISTER(asc_update_addr_reg, 32)
ASCDBG_ADDRESS_REGISTER(asc_create_iter_reg, 8)
ASCDBG_ADDRESS_REGISTER(asc_create_iter_reg, 16)
ASCDBG_ADDRESS_REGISTER(asc_create_iter_reg, 32)

#define ASCDBG_BARRIERS(each)                                                                                     \
    each(VV_ALL, VEC_ALL, VEC_ALL) each(VST_VLD, VEC_STORE, VEC_LOAD) each(VLD_VST, VEC_LOAD, VEC_STORE)          \
    each(VST_VST, VEC_STORE, VEC_STORE) each(VS_ALL, VEC_ALL, SCALAR_ALL) each(VST_LD, VEC_STORE, SCALAR_LOAD)    \
    each(VLD_ST, VEC_LOAD, SCALAR_STORE) each(VST_ST, VEC_STORE, SCALAR_STORE) each(SV_ALL, SCALAR_ALL, VEC_ALL)  \
    each(ST_VLD, SCALAR_STORE, VEC_LOAD) each(LD_VST, SCALAR_LOAD, VEC_STORE) each(ST_VST, SCALAR_STORE, VEC_STORE) \
    each(SS_ALL, SCALAR_ALL, SCALAR_ALL) each(ST_LD, SCALAR_STORE, SCALAR_LOAD)                                   \
    each(LD_ST, SCALAR_LOAD, SCALAR_STORE) each(ST_ST, SCALAR_STORE, SCALAR_STORE)
#define ASCDBG_BARRIER_NAME(name, before, after) name,
#define ASCDBG_BARRIER_CASE(name, before, after) \
    case name: return asc_mem_bar<AscendC::Reg::MemType::before, AscendC::Reg::MemType::after>();

enum MEM_TYPE { ASCDBG_BARRIERS(ASCDBG_BARRIER_NAME) };

inline void asc_mem_bar(MEM_TYPE type) noexcept
{
    switch (type) { ASCDBG_BARRIERS(ASCDBG_BARRIER_CASE) }
}
inline void mem_bar(MEM_TYPE type) noexcept { asc_mem_bar(type); }
