// The host side of a kernel that Python launches. frontends/loaded/serving.py is the other end.
#pragma once
#include "kernel_operator.h"

namespace ascdbg {

inline void Fetch(void* bytes, uint64_t size) { ::ascdbg_forward(bytes, size, nullptr, 0); }
inline void ConfigureLoadedLaunch() ASCDBG_FORWARD

// An argument is static, since no core may read the host's stack, and needs no constructor.
template <size_t index, class T>
struct Argument {
    alignas(T) static inline char bytes[sizeof(T)];

    static void fetch() { Fetch(bytes, sizeof(T)); }
    static T& value() { return *reinterpret_cast<T*>(bytes); }
};

template <class... Parameters, size_t... index>
void launch_loaded(void (*kernel)(Parameters...), std::index_sequence<index...>)
{
    GM_ADDR system_workspace;
    Fetch(&system_workspace, sizeof system_workspace);
    Fetch(&g_tilingKey, sizeof g_tilingKey);
    (Argument<index, std::decay_t<Parameters>>::fetch(), ...);
    reserved_workspace = 0;
    ConfigureLoadedLaunch();
    run_blocks([=] {
        AscendC::SetSysWorkspaceForce(system_workspace);
        kernel(Argument<index, std::decay_t<Parameters>>::value()...);
    });
}

template <class... Parameters>
void launch_loaded(void (*kernel)(Parameters...))
{
    launch_loaded(kernel, std::index_sequence_for<Parameters...>{});
}

}  // namespace ascdbg
