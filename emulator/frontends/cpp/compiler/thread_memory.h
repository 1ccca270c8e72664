// Part of threads.cpp: the threads' copies of the device's memories, fetched a page at a time. The
// emulator says which pages another instruction has written.
#pragma once

namespace {

template <class T>
struct List {
    Bytes bytes;

    uint32_t size() const { return bytes.size / sizeof(T); }
    T* begin() const { return reinterpret_cast<T*>(bytes.data); }
    T* end() const { return begin() + size(); }
    T& operator[](size_t index) const { return begin()[index]; }
    T& add(const T& item) { return *static_cast<T*>(memcpy(bytes.grow(sizeof item), &item, sizeof item)); }
    void clear() { bytes.size = 0; }
};

char* untouched_zeros(size_t size)
{
    void* made = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made == MAP_FAILED) perror("ascdbg: no memory for SIMT threads"), _exit(1);
    return static_cast<char*>(made);
}

// The buffer that some pointers lead to.
struct Target {
    uint64_t low, high;  // The pointers.
    uint64_t base;       // The pointer to its memory's first byte.
    int64_t start, end;  // The buffer, in that memory.
    uint64_t memory_size;
    uint32_t memory, number;

    bool has(uint64_t pointer) const { return pointer - low < high - low; }
    bool is_global() const { return low < 3ull << 44; }
};

// Grows with every change to a memory. A spinning thread sleeps until it does.
uint64_t changes;

class Copies {
public:
    static constexpr uint32_t PAGE_BITS = 16;

    char* at(const Target& target, int64_t offset, size_t size)
    {
        if (target.memory >= copies_.size() || !copies_[target.memory].bytes) make(target);
        Copy& copy = copies_[target.memory];
        for (size_t page = offset >> PAGE_BITS; page << PAGE_BITS < offset + size; page++) {
            if (!copy.has_page[page]) fetch(target.memory, page);
        }
        return copy.bytes + offset;
    }

    void drop(uint32_t memory, uint32_t page)
    {
        copies_[memory].has_page[page] = false;
        changes++;
    }

    void drop_all()
    {
        for (Copy& copy : copies_) {
            if (copy.bytes) munmap(copy.bytes, copy.size), free(copy.has_page);
        }
        copies_.clear();
    }

private:
    struct Copy { char* bytes; size_t size; bool* has_page; };

    void make(const Target& target)
    {
        while (copies_.size() <= target.memory) copies_.add({});
        const size_t size = target.memory_size;
        copies_[target.memory] = {untouched_zeros(size), size, static_cast<bool*>(calloc((size >> PAGE_BITS) + 1, 1))};
        // Random accesses are much quicker so. A vast memory may be almost untouched.
        if (size >> 22 && !(size >> 29)) madvise(copies_[target.memory].bytes, size, MADV_HUGEPAGE);
    }

    void fetch(uint32_t memory, size_t page)
    {
        Copy& copy = copies_[memory];
        const size_t start = page << PAGE_BITS, left = copy.size - start;
        post(THREAD_PAGE, memory, page, 0);
        ask(copy.bytes + start, left < 1 << PAGE_BITS ? left : 1 << PAGE_BITS);
        copy.has_page[page] = true;
    }

    List<Copy> copies_;
} copies;

// The pointers that the emulator has explained.
class Targets {
public:
    const Target& of(uint64_t pointer, uint32_t thread)
    {
        uint32_t& hint = hints_[mixed(0, pointer >> 26) % HINTS];
        if (hint < known_.size() && known_[hint].has(pointer)) return known_[hint];
        for (hint = 0; hint < known_.size(); hint++) {
            if (known_[hint].has(pointer)) return known_[hint];
        }
        Target& asked = known_.add({});
        post(THREAD_TARGET, thread, pointer, 0);
        ask(&asked, sizeof asked);
        return asked;
    }

    void clear() { known_.clear(); }

private:
    static constexpr uint32_t HINTS = 64;
    List<Target> known_;
    uint32_t hints_[HINTS];
};

}  // namespace
