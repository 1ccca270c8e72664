// Parameters of dav-3510's loads into L0, packed as the instruction's two words.
#pragma once
#include "ascdbg/generated/basic.h"

namespace AscendC {

struct BitMode_ {
    uint64_t words_[2] = {};

    void SetConfig0(uint64_t word) { words_[0] = word; }
    void SetConfig1(uint64_t word) { words_[1] = word; }
    uint64_t GetConfig0() const { return words_[0]; }
    uint64_t GetConfig1() const { return words_[1]; }
};

#define ASCDBG_BITS(Type, Name, word, low, width)                                           \
    Type Get##Name() const { return words_[word] >> low & ((1ull << width) - 1); }          \
    void Set##Name(Type value) { words_[word] ^= ((uint64_t(value) ^ Get##Name()) & ((1ull << width) - 1)) << low; }

struct Load2DBitModeParam : BitMode_ {
    bool transposes_ = false;

    Load2DBitModeParam() = default;
    Load2DBitModeParam(const LoadData2DParamsV2& plain) : transposes_(plain.ifTranspose)
    {
        SetMStartPosition(plain.mStartPosition), SetKStartPosition(plain.kStartPosition);
        SetMStep(plain.mStep), SetKStep(plain.kStep), SetSrcStride(plain.srcStride), SetDstStride(plain.dstStride);
    }
    ASCDBG_BITS(uint32_t, MStartPosition, 0, 0, 16)
    ASCDBG_BITS(uint32_t, KStartPosition, 0, 16, 16)
    ASCDBG_BITS(uint16_t, MStep, 0, 32, 8)
    ASCDBG_BITS(uint16_t, KStep, 0, 40, 8)
    ASCDBG_BITS(int32_t, SrcStride, 1, 0, 16)
    ASCDBG_BITS(uint16_t, DstStride, 1, 16, 16)
    void SetIfTranspose(bool transposes) { transposes_ = transposes; }
    uint64_t GetIfTranspose() const { return transposes_; }
};

struct Load3DBitModeParam : BitMode_ {
    Load3DBitModeParam() = default;
    template <class T>
    Load3DBitModeParam(const LoadData3DParamsV2<T>& plain)
    {
        SetKExtension(plain.kExtension), SetMExtension(plain.mExtension), SetKStartPt(plain.kStartPt), SetMStartPt(plain.mStartPt);
        SetStrideW(plain.strideW), SetStrideH(plain.strideH), SetFilterW(plain.filterW), SetFilterH(plain.filterH);
        SetDilationFilterW(plain.dilationFilterW), SetDilationFilterH(plain.dilationFilterH);
        SetFilterSizeW(plain.filterSizeW), SetFilterSizeH(plain.filterSizeH), SetTranspose(plain.enTranspose);
        SetFMatrixCtrl(plain.fMatrixCtrl), SetChannelSize(plain.channelSize);
    }
    ASCDBG_BITS(uint16_t, KExtension, 0, 0, 16)
    ASCDBG_BITS(uint16_t, MExtension, 0, 16, 16)
    ASCDBG_BITS(uint16_t, KStartPt, 0, 32, 16)
    ASCDBG_BITS(uint16_t, MStartPt, 0, 48, 16)
    ASCDBG_BITS(uint8_t, StrideW, 1, 0, 6)
    ASCDBG_BITS(uint8_t, StrideH, 1, 6, 6)
    ASCDBG_BITS(uint8_t, FilterW, 1, 12, 8)
    ASCDBG_BITS(uint8_t, FilterH, 1, 20, 8)
    ASCDBG_BITS(uint8_t, DilationFilterW, 1, 28, 8)
    ASCDBG_BITS(uint8_t, DilationFilterH, 1, 36, 8)
    ASCDBG_BITS(bool, FilterSizeW, 1, 44, 1)
    ASCDBG_BITS(bool, FilterSizeH, 1, 45, 1)
    ASCDBG_BITS(bool, Transpose, 1, 46, 1)
    ASCDBG_BITS(bool, FMatrixCtrl, 1, 47, 1)
    ASCDBG_BITS(uint16_t, ChannelSize, 1, 48, 16)
};

template <TPosition to, TPosition from, class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load2DBitModeParam& bits)
{
    LoadData(dst, src, LoadData2DParamsV2(bits.GetMStartPosition(), bits.GetKStartPosition(), bits.GetMStep(), bits.GetKStep(),
                                          int16_t(bits.GetSrcStride()), bits.GetDstStride(), bits.GetIfTranspose(), 0));
}

inline constexpr IsResetLoad3dConfig KEEPS_REGISTERS_{false, false};

template <TPosition to, TPosition from, class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load3DBitModeParam& bits)
{
    LoadData3DParamsV2<T> plain;
    plain.kExtension = bits.GetKExtension(), plain.mExtension = bits.GetMExtension();
    plain.kStartPt = bits.GetKStartPt(), plain.mStartPt = bits.GetMStartPt();
    plain.strideW = bits.GetStrideW(), plain.strideH = bits.GetStrideH();
    plain.filterW = bits.GetFilterW(), plain.filterH = bits.GetFilterH();
    plain.dilationFilterW = bits.GetDilationFilterW(), plain.dilationFilterH = bits.GetDilationFilterH();
    plain.filterSizeW = bits.GetFilterSizeW(), plain.filterSizeH = bits.GetFilterSizeH();
    plain.enTranspose = bits.GetTranspose(), plain.fMatrixCtrl = bits.GetFMatrixCtrl(), plain.channelSize = bits.GetChannelSize();
    LoadDataWithStride<T, KEEPS_REGISTERS_>(dst, src, plain);
}

}  // namespace AscendC
