// `ACLRT_LAUNCH_KERNEL`. The host's file sees no kernel, so it hands its arguments over untyped,
// and a stub beside the kernel converts them to the kernel's parameters.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif

namespace ascdbg {
struct LaunchArgument {
    bool is_pointer = false;
    const void* pointer = nullptr;
    uint64_t whole = 0;
    double real = 0;
    bool is_real = false;

    template <class T>
    LaunchArgument(const T& value)
    {
        if constexpr (std::is_convertible_v<const T&, const void*>) {
            is_pointer = true, pointer = value;
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            whole = (uint64_t)value, real = (double)value;
        } else if constexpr (std::is_constructible_v<double, T>) {
            is_real = true, real = (double)value;
        } else {
            is_pointer = true, pointer = &value;
        }
    }

    template <class T>
    static constexpr bool is_number = std::is_enum_v<T> || std::is_constructible_v<double, T>;

    template <class T>
    bool suits() const
    {
        if (std::is_pointer_v<T>) return is_pointer || !(is_real || whole);
        return is_number<T> ? !is_pointer : pointer != nullptr;
    }

    // A struct comes by its address on the host, as in the vendor's stubs.
    template <class T>
    T as() const
    {
        if constexpr (std::is_pointer_v<T>) return (T)pointer;
        else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return is_real ? (T)(int64_t)real : (T)whole;
        else if constexpr (is_number<T>) return (T)real;
        else return *static_cast<const T*>(pointer);
    }
};

using LaunchArguments = std::initializer_list<LaunchArgument>;

template <class... Parameters, class Start, size_t... at>
void start_with(const char* name, Start start, LaunchArguments given, std::index_sequence<at...>)
{
    if (given.size() != sizeof...(at)) {
        std::fprintf(stderr, "aclrtlaunch_%s: the kernel takes %zu arguments, and %zu were given\n", name,
                     sizeof...(at), given.size());
        std::abort();
    }
    size_t number = 0;
    for (bool suits : {true, given.begin()[at].template suits<Parameters>()...}) {
        if (!suits) {
            std::fprintf(stderr, "aclrtlaunch_%s: the kernel's argument %zu has the wrong type\n", name, number);
            std::abort();
        }
        number++;
    }
    start(given.begin()[at].template as<Parameters>()...);
}

template <class... Parameters, class Start>
void start_kernel(const char* name, void (*)(Parameters...), Start start, LaunchArguments given)
{
    start_with<std::decay_t<Parameters>...>(name, start, given, std::index_sequence_for<Parameters...>{});
}
}

#define ASCDBG_DECLARE_STUB(kernel)                                                                 \
    void ascdbg_stub_##kernel(uint32_t blocks, void* stream, ::ascdbg::LaunchArguments arguments);  \
    template <class... Arguments>                                                                   \
    __attribute__((nodebug)) uint32_t aclrtlaunch_##kernel(uint32_t blocks, void* stream, const Arguments&... arguments) \
    {                                                                                               \
        ascdbg_stub_##kernel(blocks, stream, {::ascdbg::LaunchArgument(arguments)...});             \
        return 0;                                                                                   \
    }

#define ASCDBG_DEFINE_STUB(kernel)                                                                  \
    __attribute__((nodebug)) void ascdbg_stub_##kernel(uint32_t blocks, void* stream, ::ascdbg::LaunchArguments arguments) \
    {                                                                                               \
        auto start = [&](auto... each) __attribute__((nodebug)) { ASCDBG_LAUNCH((kernel), blocks, 0, stream)(each...); }; \
        ::ascdbg::start_kernel(#kernel, kernel, start, arguments);                                  \
    }
