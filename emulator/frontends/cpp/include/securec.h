// The bounds-checking copies of the vendor's C library.
#pragma once
#include <cerrno>
#include <cstdarg>
#include <cstdio>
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

// Writes at most `count` characters, and gives -1 if that cuts the text short.
inline int snprintf_s(char* dst, size_t room, size_t count, const char* format, ...)
{
    if (!dst || !format || !room) return -1;
    const size_t size = count < room ? count + 1 : room;
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(dst, size, format, values);
    va_end(values);
    return static_cast<size_t>(length) < size ? length : -1;
}
