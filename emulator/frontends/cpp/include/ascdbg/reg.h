// Register functions: the types, and how a call is traced. Only a program that uses them reads this.
#pragma once
#include "ascdbg/enums.h"

extern "C" void ascdbg_record(const int64_t* about, int count, ...) noexcept;
extern "C" void ascdbg_begin_function(int is_scope) noexcept;
extern "C" void ascdbg_end_function() noexcept;

namespace ascdbg {

// A register is the number of the step that made it, in the function that was running.
template <class T>
struct Vector {
    uint32_t ascdbg_record, function_;

    // A cast keeps the bits.
    template <class Other>
    explicit operator Vector<Other>() const { return {ascdbg_record, function_}; }
};

// What `__VEC_SCOPE__` declares.
struct VectorScope {
    __attribute__((annotate("ascdbg vector"))) VectorScope(bool is_written = true) noexcept { ascdbg_begin_function(is_written); }
    ~VectorScope() { ascdbg_end_function(); }
};

}  // namespace ascdbg

struct vector_bool { uint32_t ascdbg_record, function_; };
struct vector_align { uint32_t link_, function_; };
struct vector_address { int32_t bytes; };

#define ASCDBG_VECTOR_OF(type, short_name) \
    using vector_##type = ascdbg::Vector<type>; \
    using vector_##short_name = vector_##type;
ASCDBG_VECTOR_OF(int8_t, s8)
ASCDBG_VECTOR_OF(uint8_t, u8)
ASCDBG_VECTOR_OF(int16_t, s16)
ASCDBG_VECTOR_OF(uint16_t, u16)
ASCDBG_VECTOR_OF(int32_t, s32)
ASCDBG_VECTOR_OF(uint32_t, u32)
ASCDBG_VECTOR_OF(int64_t, s64)
ASCDBG_VECTOR_OF(uint64_t, u64)
ASCDBG_VECTOR_OF(half, f16)
ASCDBG_VECTOR_OF(float, f32)
ASCDBG_VECTOR_OF(bfloat16_t, bf16)
ASCDBG_VECTOR_OF(hifloat8_t, hif8)
ASCDBG_VECTOR_OF(fp8_e4m3fn_t, f8e4m3)
ASCDBG_VECTOR_OF(fp8_e5m2_t, f8e5m2)
ASCDBG_VECTOR_OF(fp8_e8m0_t, f8e8m0)
ASCDBG_VECTOR_OF(fp4x2_e2m1_t, f4e2m1x2)
ASCDBG_VECTOR_OF(fp4x2_e1m2_t, f4e1m2x2)
ASCDBG_VECTOR_OF(int4x2_t, s4x2)
using vector_load_unalign = vector_align;
using vector_store_unalign = vector_align;
using addr_reg = vector_address;
using iter_reg = vector_address;

namespace AscendC {

template <class T>
struct Complex {
    using EleType = T;
    T real, imag;

    Complex() = default;
    constexpr Complex(T realPart, T imagPart = 0) : real(realPart), imag(imagPart) {}
};

namespace Reg {

enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };

struct DefaultType {};
struct RegTrait { int REG_NUM = 1; };
inline constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

// Of two registers, the first holds the low half of each element.
template <class T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = ascdbg::Vector<T>;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = trait.REG_NUM;

    RegType reg[REG_NUM];

    operator RegType&() { return reg[0]; }
};

using MaskReg = vector_bool;
using UnalignReg = vector_align;
using UnalignRegForLoad = vector_align;
using UnalignRegForStore = vector_align;
using AddrReg = vector_address;

template <class T>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, uint16_t index1 = 0, uint32_t stride1 = 0, uint16_t index2 = 0,
                      uint32_t stride2 = 0, uint16_t index3 = 0, uint32_t stride3 = 0) noexcept
{
    return {int32_t((index0 * stride0 + index1 * stride1 + index2 * stride2 + index3 * stride3) * uint32_t{sizeof(T)})};
}

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
namespace AscendC {
using ::complex32, ::complex64;
}

namespace ascdbg {

// What a call tells the emulator of a type; library/register/declaring.py has the same numbers.
enum ArgumentKind : int64_t { AS_NUMBER, AS_POINTER, AS_VECTOR, AS_MASK, AS_UNALIGNED, AS_OFFSET, AS_NONE };

template <class T>
constexpr int64_t element_number();

template <class T>
constexpr int64_t described(ArgumentKind kind, int count = 1)
{
    return kind | count << 4 | element_number<std::remove_cv_t<T>>() << 8;
}

template <class T> constexpr int64_t about_plain = described<T>(AS_NUMBER);
template <class T> constexpr int64_t about_plain<T*> = described<T>(AS_POINTER);
template <class T> constexpr int64_t about_plain<Vector<T>> = described<T>(AS_VECTOR);
template <class T, const AscendC::Reg::RegTrait& trait>
constexpr int64_t about_plain<AscendC::Reg::RegTensor<T, trait>> = described<T>(AS_VECTOR, trait.REG_NUM);
template <> inline constexpr int64_t about_plain<vector_bool> = AS_MASK | 1 << 4;
template <> inline constexpr int64_t about_plain<vector_align> = AS_UNALIGNED | 1 << 4;
template <> inline constexpr int64_t about_plain<vector_address> = AS_OFFSET | 1 << 4;
template <> inline constexpr int64_t about_plain<AscendC::Reg::DefaultType> = AS_NONE;

template <class T>
constexpr int64_t about = about_plain<std::remove_cv_t<std::remove_reference_t<T>>>;

}  // namespace ascdbg

#include "ascdbg/generated/reg_enums.h"
#include "ascdbg/reg_types.h"
#include "ascdbg/generated/reg.h"
#include "ascdbg/reg_addressing.h"
#include "ascdbg/reg_dumps.h"

namespace AscendC {
template <SpecialPurposeReg spr>
int64_t GetSpr() { return ascdbg::calls::ReadAr(); }

template <SpecialPurposeReg spr>
void ClearSpr()
{
    __VEC_SCOPE__ { Reg::ClearSpr<spr>(); }
}
}  // namespace AscendC

extern "C" int ascdbg_lacks_registers() noexcept;

// A cube core skips it.
template <auto function, class... Arguments,
          std::enable_if_t<std::is_invocable_v<decltype(function), Arguments&...>, int> = 0>
void asc_vf_call(Arguments&&... arguments)
{
    if (ascdbg_lacks_registers()) return;
    ascdbg::VectorScope scope(false);
    function(arguments...);
}

namespace AscendC {
template <auto function, class... Arguments>
void VF_CALL(Arguments&&... arguments) { asc_vf_call<function>(arguments...); }
}  // namespace AscendC
