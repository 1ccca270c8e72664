// SIMT's cooperative groups. A group is some lanes of one warp, or a run of whole warps.
#pragma once
#include "ascdbg/simt/builtin.h"

namespace cooperative_groups {

// Groups of several warps pass values through the slot of each warp.
template <unsigned MaxBlockSize = 1024>
struct block_tile_memory {
    uint64_t unused_[5], slots_[MaxBlockSize / 32];
};

class thread_group {
public:
    unsigned long long num_threads() const { return lanes_ ? __builtin_popcount(lanes_) : count_; }
    unsigned long long size() const { return num_threads(); }
    unsigned long long thread_rank() const { return lanes_ ? __builtin_popcount(lanes_ & lanemask_lt()) : ascdbg::simt::thread() % count_; }
    void sync() const
    {
        if (lanes_) ascdbg::simt::sync_lanes(lanes_);
        else if (count_ == blockDim.x * blockDim.y * blockDim.z) ascdbg::simt::barrier();
        else ascdbg::simt::barrier_of(ascdbg::simt::thread() / count_ * count_, count_);
    }

    // The part of at most `threads` that this thread is in.
    thread_group part_(unsigned threads) const
    {
        thread_group part = *this;
        part.rank_ = thread_rank() / threads, part.parts_ = (size() + threads - 1) / threads;
        if (threads > 32) return part.count_ = threads, part;
        uint32_t among = lanes_ ? lanes_ : ~0u >> (32 - min(32u, count_ - uint32_t(thread_rank()) / 32 * 32));
        unsigned own = __builtin_popcount(among & lanemask_lt()) / threads;
        part.lanes_ = 0;
        for (unsigned rank = 0; among; rank++, among &= among - 1) {
            if (rank / threads == own) part.lanes_ |= among & (0 - among);
        }
        return part;
    }

    uint32_t lanes_ = 0, count_ = 0;  // `count_` counts only if there are no lanes.
    unsigned rank_ = 0, parts_ = 1;
    uint64_t* slots_ = nullptr;
};

class thread_block : public thread_group {
public:
    static void sync() { asc_syncthreads(); }
    static unsigned thread_rank() { return ascdbg::simt::thread(); }
    static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

// What tiles and coalesced groups share.
class subgroup_ : public thread_group {
public:
    explicit subgroup_(const thread_group& threads) : thread_group(threads) {}

    unsigned long long meta_group_rank() const { return rank_; }
    unsigned long long meta_group_size() const { return parts_; }

    template <class T>
    T shfl(T value, int rank) const
    {
        unsigned source = unsigned(rank) % size();
        if (lanes_) return from_rank(value, source);
        T* slot = reinterpret_cast<T*>(own_slots());
        if (thread_rank() == source) *slot = value;
        sync();
        value = *slot;
        sync();
        return value;
    }
    template <class T>
    T shfl_up(T value, unsigned delta) const { return from_rank(value, thread_rank() - (delta > thread_rank() ? 0 : delta)); }
    template <class T>
    T shfl_down(T value, unsigned delta) const { return from_rank(value, thread_rank() + delta); }

    unsigned ballot(int predicate) const
    {
        uint32_t votes = asc_ballot(predicate), packed = 0, rank = 0;
        for (uint32_t rest = in_one_warp(); rest; rest &= rest - 1) packed |= (votes >> __builtin_ctz(rest) & 1) << rank++;
        return packed;
    }
    int any(int predicate) const
    {
        uint32_t votes = asc_ballot(predicate);
        if (lanes_) return (votes & lanes_) != 0;
        if (laneid() == 0) own_slots()[thread_rank() / 32] = votes;
        sync();
        for (unsigned warp = 0; warp < count_ / 32; warp++) votes |= own_slots()[warp];
        sync();
        return votes != 0;
    }
    int all(int predicate) const { return !any(!predicate); }

protected:
    // A thread keeps its value if the group has no such rank.
    template <class T>
    T from_rank(T value, uint64_t rank) const
    {
        uint32_t rest = in_one_warp();
        for (; rank && rest; rank--) rest &= rest - 1;
        return ascdbg::simt::from_lane(value, rest ? __builtin_ctz(rest) : laneid());
    }

private:
    uint32_t in_one_warp() const
    {
        if (!lanes_) ascdbg::simt::bad_argument("a tile of more than 32 threads has no ballot, shfl_up, shfl_down or shfl_xor");
        return lanes_;
    }
    uint64_t* own_slots() const { return slots_ + ascdbg::simt::thread() / count_ * count_ / 32; }
};

class coalesced_group : public subgroup_ {
public:
    using subgroup_::subgroup_;
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public subgroup_ {
    static_assert(Size && Size <= 2048 && !(Size & (Size - 1)), "a tile's size must be a power of two, up to 2048");

public:
    using subgroup_::subgroup_;
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other>& tile) : subgroup_(tile) {}

    static constexpr unsigned long long num_threads() { return Size; }
    static constexpr unsigned long long size() { return Size; }
    template <class T>
    T shfl_xor(T value, unsigned mask) const { return from_rank(value, thread_rank() ^ mask); }
};

inline thread_block this_thread_block()
{
    thread_block block;
    block.count_ = block.size();
    return block;
}

template <unsigned MaxBlockSize>
thread_block this_thread_block(block_tile_memory<MaxBlockSize>& scratch)
{
    thread_block block = this_thread_block();
    if (block.size() > MaxBlockSize) ascdbg::simt::bad_argument("the block has more threads than its block_tile_memory is for");
    block.slots_ = scratch.slots_;
    return block;
}

inline coalesced_group coalesced_threads() { return coalesced_group(thread_group{asc_activemask()}); }

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent)
{
    if (parent.size() % Size) ascdbg::simt::bad_argument("a tile's size must divide that of its parent group");
    if (Size > 32 && !parent.slots_) {
        ascdbg::simt::bad_argument("a tile of more than 32 threads needs this_thread_block(scratch)");
        ascdbg::simt::trap();
    }
    return thread_block_tile<Size, Parent>(parent.part_(Size));
}

inline thread_group tiled_partition(const thread_group& parent, unsigned threads)
{
    if (threads == 0 || threads > 32 || threads & (threads - 1)) {
        ascdbg::simt::bad_argument("a tile whose size is no template argument has 1, 2, 4, 8, 16 or 32 threads");
        ascdbg::simt::trap();
    }
    return parent.part_(threads);
}

inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned threads)
{
    return coalesced_group(tiled_partition(static_cast<const thread_group&>(parent), threads));
}

inline coalesced_group binary_partition(const subgroup_& parent, bool predicate)
{
    if (!parent.lanes_) ascdbg::simt::bad_argument("binary_partition takes a group of at most 32 threads");
    uint32_t chosen = asc_ballot(predicate) & parent.lanes_;
    coalesced_group part(parent);
    part.lanes_ = predicate ? chosen : parent.lanes_ & ~chosen;
    bool splits = part.lanes_ != parent.lanes_;
    part.rank_ = splits && predicate, part.parts_ = 1 + splits;
    return part;
}

}  // namespace cooperative_groups
