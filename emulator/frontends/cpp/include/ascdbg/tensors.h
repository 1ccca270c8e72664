// Tensors are views: an address, which also tells the emulator the buffer, and a length.
#pragma once
#include "ascdbg/enums.h"

namespace AscendC {

template <class T>
using PrimT = T;

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    DataFormat dataFormat = DataFormat::ND;
    uint32_t shape[K_MAX_DIM] = {}, originalShape[K_MAX_DIM] = {};

    ShapeInfo() = default;
    ShapeInfo(uint8_t dims, const uint32_t lengths[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, lengths, dims, lengths, format) {}
    ShapeInfo(uint8_t dims, const uint32_t lengths[], uint8_t originalDims, const uint32_t originalLengths[],
              DataFormat format)
        : shapeDim(dims), originalShapeDim(originalDims), dataFormat(format)
    {
        for (int axis = 0; axis < dims && axis < K_MAX_DIM; axis++) shape[axis] = lengths[axis];
        for (int axis = 0; axis < originalDims && axis < K_MAX_DIM; axis++) originalShape[axis] = originalLengths[axis];
    }
};

inline uint64_t GetShapeSize(const ShapeInfo& info)
{
    uint64_t size = 1;
    for (int axis = 0; axis < info.shapeDim; axis++) size *= info.shape[axis];
    return size;
}

}  // namespace AscendC

namespace ascdbg {

// What `a + b` gives for tensors: the operation waits for its destination.
template <class Compute>
struct Formula { Compute compute_into; };
template <class Compute>
Formula(Compute) -> Formula<Compute>;

// values.py reads the first three fields, and the last, by position.
template <class T>
struct View {
    using PrimType = T;

    uint64_t address_ = 0;
    uint64_t size_ = 0;
    AscendC::TPosition position_ = AscendC::TPosition::GM;
    AscendC::ShapeInfo shape_;
    uint64_t end_ = 0;  // Where the given size ended, if this starts at or past that place.

    void SetShapeInfo(const AscendC::ShapeInfo& shape) { shape_ = shape; }
    AscendC::ShapeInfo GetShapeInfo() const { return shape_; }
    T& operator()(uint64_t index) const { return *reinterpret_cast<T*>(at(index) + THROUGH_TENSOR); }

protected:
    uint64_t at(int64_t index) const { return address_ + index * static_cast<int64_t>(bits_in<T>) / 8; }

    template <class Other>
    Other viewed(int64_t index, uint64_t element_bits) const
    {
        Other other;
        other.address_ = at(index);
        other.size_ = size_ > static_cast<uint64_t>(index) ? (size_ - index) * bits_in<T> / element_bits : 0;
        other.position_ = position_;
        if (!other.size_) other.end_ = size_ ? at(size_) : end_;
        return other;
    }
};

}  // namespace ascdbg

namespace AscendC {

// A place in a local memory. Its length is in bytes.
struct TBuffAddr {
    uint32_t dataLen, bufferAddr;
    uint8_t* bufferHandle;
    uint8_t logicPos;
    uint8_t* absAddr;
};

template <class T>
struct LocalTensor : ascdbg::View<T> {
    LocalTensor() = default;
    LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize) { *this = ascdbg::calls::TensorAt<T>(pos, addr, tileSize); }

    template <class Compute>
    void operator=(ascdbg::Formula<Compute> formula) { formula.compute_into(*this); }

    T GetValue(uint32_t index) const { return ascdbg::calls::GetValue(*this, index); }
    template <class Value>
    void SetValue(uint32_t index, Value value) const { ascdbg::calls::SetValue(*this, index, static_cast<T>(value)); }
    LocalTensor operator[](uint32_t index) const { return this->template viewed<LocalTensor>(index, ascdbg::bits_in<T>); }
    template <class U>
    LocalTensor<U> ReinterpretCast() const { return this->template viewed<LocalTensor<U>>(0, ascdbg::bits_in<U>); }
    void SetAddr(const TBuffAddr& place)
    {
        *this = LocalTensor(static_cast<TPosition>(place.logicPos), place.bufferAddr, place.dataLen * 8ull / ascdbg::bits_in<T>);
    }
    template <class U>
    void SetAddrWithOffset(const LocalTensor<U>& src, uint32_t offset) { *this = src[offset].template ReinterpretCast<T>(); }

    uint64_t GetPhyAddr(uint32_t index = 0) const
    {
        if (this->position_ >= TPosition::VECIN && this->position_ <= TPosition::VECCALC) {
            ascdbg_located(this->at(index), this->size_ > index ? this->at(this->size_) - this->at(index) : 0);
        }
        return static_cast<uint32_t>(this->at(index));
    }
    int32_t GetPosition() const { return static_cast<int32_t>(this->position_); }
    uint32_t GetSize() const { return this->size_; }
    uint32_t GetLength() const { return this->size_ * ascdbg::bits_in<T> / 8; }
    void SetSize(uint32_t size) { this->size_ = size; }
    void SetBufferLen(uint32_t dataLen)
    {
        this->size_ = dataLen * 8ull / ascdbg::bits_in<T>;
        if (this->address_ && ascdbg::bits_in<T> > 8) ascdbg::calls::AllowElements(*this, dataLen);
    }
    void SetUserTag(TTagType tag) { ascdbg::calls::SetUserTag(*this, tag); }
    TTagType GetUserTag() const { return ascdbg::calls::GetUserTag(*this); }
};

template <class T>
struct GlobalTensor : ascdbg::View<T> {
    void SetGlobalBuffer(const T* buffer) { this->address_ = reinterpret_cast<uint64_t>(buffer), this->size_ = this->end_ = 0; }
    void SetGlobalBuffer(const T* buffer, uint64_t bufferSize)
    {
        this->address_ = this->end_ = reinterpret_cast<uint64_t>(buffer);
        this->size_ = bufferSize;
        if (ascdbg_is_unset(&this->size_)) this->size_ = this->end_ = 0;
    }
    T GetValue(uint64_t index) const { return ascdbg::calls::GetValue(*this, index); }
    void SetValue(uint64_t index, T value) const { ascdbg::calls::SetValue(*this, index, value); }
    GlobalTensor operator[](uint64_t index) const { return this->template viewed<GlobalTensor>(index, ascdbg::bits_in<T>); }
    template <class U>
    GlobalTensor<U> ReinterpretCast() const { return this->template viewed<GlobalTensor<U>>(0, ascdbg::bits_in<U>); }

    T* GetPhyAddr(uint64_t index = 0) const { return reinterpret_cast<T*>(this->at(index)); }
    uint64_t GetSize() const
    {
        uint64_t size = this->size_;
        if (!size && !this->end_) ascdbg_no_size(&size);
        return size;
    }
    // L2 is coherent, so a hint changes only timing.
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}
};

}  // namespace AscendC
