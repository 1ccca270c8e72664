// The bounds-checking copies of the vendor's C library.
#pragma once
#include <cerrno>
#include <cstring>

#define EOK 0
using errno_t = int;

inline errno_t memmove_s(void* dst, size_t room, const void* src, size_t count)
{
    if (!dst || !src) return EINVAL;
    if (!room || count > room) return ERANGE;
    memmove(dst, src, count);
    return EOK;
}

inline errno_t memcpy_s(void* dst, size_t room, const void* src, size_t count)
{
    return memmove_s(dst, room, src, count);
}

inline errno_t memset_s(void* dst, size_t room, int value, size_t count)
{
    if (!dst) return EINVAL;
    memset(dst, value, count < room ? count : room);
    return room && count <= room ? EOK : ERANGE;
}
