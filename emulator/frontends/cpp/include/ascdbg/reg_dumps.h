// Dumps inside a register function.
#pragma once

// Prints a register, or else UB as the running function has left it. Outside one, it gives 0.
extern "C" int ascdbg_dump_in_function(const void* at, int64_t about, uint32_t desc, uint32_t count) noexcept;

template <class T, class U>
void asc_dump_reg(U& input, uint32_t desc, uint32_t count)
{
    ascdbg_dump_in_function(&input, ascdbg::described<T>(ascdbg::AS_VECTOR), desc, count);
}

template <class T, class U, std::enable_if_t<(ascdbg::about<U> & 15) == ascdbg::AS_VECTOR, int> = 0>
void ascdbg_dump(U& input, uint32_t desc, uint32_t count) { asc_dump_reg<T>(input, desc, count); }

template <class T>
void ascdbg_dump(T* input, uint32_t desc, uint32_t count)
{
    if (!ascdbg_dump_in_function(input, ascdbg::about<T*>, desc, count)) asc_dump(input, desc, count);
}

template <class T>
void ascdbg_dump_ubuf(T* input, uint32_t desc, uint32_t count)
{
    if (!ascdbg_dump_in_function(input, ascdbg::about<T*>, desc, count)) asc_dump_ubuf(input, desc, count);
}

// The usual calls would not see what the function has stored so far.
#define asc_dump ascdbg_dump
#define asc_dump_ubuf ascdbg_dump_ubuf
