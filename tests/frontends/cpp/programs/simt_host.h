// Buffers for the SIMT test programs. `in` counts from 0, `zeros` are 0, and nothing wrote `out`.
#pragma once
#include <numeric>
#include <string>
#include <vector>

#include "acl/acl.h"

struct Buffers {
    static constexpr int COUNT = 4096;
    int *in, *zeros, *out;

    Buffers()
    {
        std::vector<int> numbers(COUNT);
        std::iota(numbers.begin(), numbers.end(), 0);
        aclrtMalloc((void**)&in, 4 * COUNT, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMalloc((void**)&zeros, 4 * COUNT, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMalloc((void**)&out, 4 * COUNT, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(in, 4 * COUNT, numbers.data(), 4 * COUNT, ACL_MEMCPY_HOST_TO_DEVICE);
        aclrtMemset(zeros, 4 * COUNT, 0, 4 * COUNT);
    }
    ~Buffers() { aclrtSynchronizeDevice(), aclrtFree(in), aclrtFree(zeros), aclrtFree(out); }

    void print(const int* from, int count) const
    {
        std::vector<int> numbers(count);
        aclrtSynchronizeDevice();
        aclrtMemcpy(numbers.data(), 4 * count, from, 4 * count, ACL_MEMCPY_DEVICE_TO_HOST);
        for (int number : numbers) printf("%d ", number);
        printf("\n");
    }
};
