// The high-level calls that are written in C++ on top of the generated declarations.
#pragma once
#include <tuple>

#include "ascdbg/generated/basic.h"

namespace ascdbg {

// How a softmax takes its rows in passes of `split`.
template <class Tiling = SoftMaxTiling>
constexpr Tiling softmax_tiling(uint32_t m, uint32_t k, uint32_t block, uint32_t split)
{
    uint32_t passes = split ? m / split : 0, tail = split ? m % split : 0;
    return {m, k, m * k, m, block, m * block, split, k, split * k, split, block, split * block,
            passes, tail, tail * k, tail * block};
}

// The rows of one pass: all that fit, and whole eights unless that is every row.
constexpr uint32_t rows_per_pass(uint32_t m, uint32_t fitting)
{
    return fitting >= m ? m : fitting > 8 ? fitting / 8 * 8 : fitting;
}

}  // namespace ascdbg

namespace AscendC {

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t dataTypeSize1,
    uint32_t dataTypeSize2, uint32_t localWorkSpaceSize, bool = false, bool = false, bool = false, bool = false)
{
    uint32_t block = 32 / dataTypeSize2, row = 4 * (64 + block + (dataTypeSize1 == 2 ? block + shape.srcK : 0));
    return ascdbg::softmax_tiling(shape.srcM, shape.srcK, block, ascdbg::rows_per_pass(shape.srcM, localWorkSpaceSize / row));
}

// No data moves: the sort reads the source as it is.
template <class T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>& tmp, const int32_t repeatTime)
{
    concat = ASCDBG_ARCH == 2002 ? tmp : src;
    if constexpr (ASCDBG_ARCH == 2002) ProposalConcat(tmp, src, repeatTime, 4);
}

template <class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool, BroadcastTiling& tiling)
{
    tiling.oriRank = tiling.rank = rank;
    tiling.dstSize = tiling.srcSize = 1;
    for (uint32_t axis = 0; axis < rank && axis < 9; axis++) {
        tiling.dstSize *= tiling.dstShape[axis] = tiling.oriDstShape[axis] = dstShape[axis];
        tiling.srcSize *= tiling.oriSrcShape[axis] = srcShape[axis];
    }
}

template <class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr, bool = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t*, const uint32_t*, BroadcastTiling* tiling)
{
    ascdbg::calls::BroadcastAnyRank(dst, src, tiling->oriDstShape, tiling->oriSrcShape, tiling->oriRank);
}

template <class... Lengths> using Shape = std::tuple<Lengths...>;
template <class... Steps> using Stride = std::tuple<Steps...>;
template <class... Lengths> constexpr Shape<Lengths...> MakeShape(const Lengths&... lengths) { return {lengths...}; }
template <class... Steps> constexpr Stride<Steps...> MakeStride(const Steps&... steps) { return {steps...}; }
template <class... Indices> using Coord = std::tuple<Indices...>;
template <class... Indices> constexpr Coord<Indices...> MakeCoord(const Indices&... indices) { return {indices...}; }

template <class ShapeType, class StrideType>
struct Layout {
    ShapeType shape_;
    StrideType stride_;
    constexpr Layout(const ShapeType& shape = {}, const StrideType& stride = {}) : shape_(shape), stride_(stride) {}
    constexpr const ShapeType& GetShape() const { return shape_; }
    constexpr const StrideType& GetStride() const { return stride_; }
    template <class... Indices>
    constexpr auto operator()(const Coord<Indices...>& coord) const
    {
        auto offset = [&](auto... steps) { return std::apply([&](Indices... indices) { return ((indices * steps) + ...); }, coord); };
        return std::apply(offset, stride_);
    }
};
template <class ShapeType, class StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType& shape, const StrideType& stride) { return {shape, stride}; }

template <const TransDataConfig& config, class Params, class... Tensors>
void TransData_(const Params& params, const Tensors&... tensors)
{
    constexpr size_t plainSide = config.srcFormat != DataFormat::NCDHW;
    const int32_t formats[] = {int32_t(config.srcFormat), int32_t(config.dstFormat)};
    std::apply([&](auto... each) {
        const int32_t lengths[] = {int32_t(each)...};
        static_assert(sizeof...(each) == 5, "the NCDHW side's layout needs five lengths");
        ascdbg::calls::TransData(formats, lengths, tensors...);
    }, std::get<plainSide>(std::tie(params.srcLayout, params.dstLayout)).GetShape());
}
template <const TransDataConfig& config, class T, class U, class S>
void TransData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const TransDataParams<U, S>& params)
{
    TransData_<config>(params, dst, src);
}
template <const TransDataConfig& config, class T, class U, class S>
void TransData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,
               const TransDataParams<U, S>& params)
{
    TransData_<config>(params, dst, src, sharedTmpBuffer);
}

}  // namespace AscendC
