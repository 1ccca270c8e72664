// The test API of the vendor's CPU twin. twin.py serves it.
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ascdbg/operator.h"
#include "securec.h"

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace ascdbg::twin {

inline void* GmAlloc(size_t size, int process, int file, uint64_t offset) ASCDBG_RETURNS(void*)
inline uint64_t GmFree(void* address) ASCDBG_RETURNS(uint64_t)
inline GM_ADDR ConfigureTwinLaunch(int64_t blocks, uint64_t key) ASCDBG_RETURNS(GM_ADDR)
inline void CommandEnded(int status, const char* command) { ascdbg_forward(nullptr, 0, command, strlen(command)); }

// The host's side of every allocation is a part of one file, which the emulator opens too.
inline void* allocate(size_t size)
{
    static const int file = memfd_create("GmAlloc", MFD_CLOEXEC);
    static uint64_t end;
    const uint64_t page = getpagesize(), length = (size / page + 1) * page;
    const uint64_t offset = __atomic_fetch_add(&end, size >> 40 ? 0 : length, __ATOMIC_RELAXED);
    if (size >> 40 || fallocate(file, 0, offset + length - 1, 1)) return nullptr;
    void* address = GmAlloc(size, getpid(), file, offset);
    if (address && mmap(address, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset) != address) abort();
    return address;
}

inline void release(void* address)
{
    if (uint64_t length = address ? GmFree(address) : 0) {
        madvise(address, length, MADV_REMOVE);
        munmap(address, length);
    }
}

template <class Call>
void run(int64_t blocks, Call call)
{
    GM_ADDR workspace = ConfigureTwinLaunch(blocks, g_tilingKey);
    run_blocks([&] { AscendC::SetSysWorkspaceForce(workspace), call(); });
}

// Kernels hand on their arguments by value, so that no core reads the host's stack.
template <class Kernel>
auto launcher(int64_t blocks, Kernel kernel)
{
    return [=](auto... arguments) { run(blocks, [&] { kernel(arguments...); }); };
}

}  // namespace ascdbg::twin

namespace AscendC {
using ::KernelMode;
inline void* GmAlloc(size_t size) { return ascdbg::twin::allocate(size); }
inline void GmFree(void* address) { ascdbg::twin::release(address); }
// The twin has one mode for all the kernels of a program. Each kernel's own type says more.
inline void SetKernelMode(KernelMode) {}
}  // namespace AscendC

#define ICPU_SET_TILING_KEY(key) (void)(g_tilingKey = (key));
// kernel_types.py takes what the annotated function calls for a kernel, be it `__global__` or not.
#define ICPU_RUN_KF(kernel, blocks, ...)                                                                     \
    ::ascdbg::twin::launcher(blocks, [&](auto&... each_) __attribute__((nodebug, annotate("ascdbg launcher"))) { \
        (kernel)(each_...);                                                                                  \
    })(__VA_ARGS__)

// Takes the place of the C library's, since most tests ignore what their scripts return.
extern "C" __attribute__((weak)) int system(const char* command)
{
    if (!command) return 1;
    const char* words[] = {"sh", "-c", command, nullptr};
    pid_t shell;
    int status = -1;
    fflush(stdout);
    if (!posix_spawn(&shell, "/bin/sh", nullptr, nullptr, const_cast<char**>(words), environ)) {
        while (waitpid(shell, &status, 0) < 0 && errno == EINTR) {}
    }
    ascdbg::twin::CommandEnded(status, command);
    return status;
}
