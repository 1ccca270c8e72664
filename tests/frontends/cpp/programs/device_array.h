#pragma once
#include <vector>

#include "acl/acl.h"

// Device memory that starts with the given values.
template <class T>
struct DeviceArray {
    T* data;
    size_t count;

    DeviceArray(const std::vector<T>& values) : count(values.size())
    {
        aclrtMalloc((void**)&data, bytes(), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(data, bytes(), values.data(), bytes(), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    ~DeviceArray() { aclrtSynchronizeDevice(), aclrtFree(data); }
    size_t bytes() const { return count * sizeof(T); }

    void print() const
    {
        std::vector<T> values(count);
        aclrtSynchronizeDevice();
        aclrtMemcpy(values.data(), bytes(), data, bytes(), ACL_MEMCPY_DEVICE_TO_HOST);
        for (T value : values) printf("%g ", static_cast<double>(value));
        printf("\n");
    }
};

template <class T>
std::vector<T> ramp(size_t count, int first = 0, int step = 1)
{
    std::vector<T> values;
    for (size_t i = 0; i < count; i++) values.push_back(static_cast<T>(first + step * static_cast<int>(i)));
    return values;
}
