"""Functions by which threads reach memory and each other."""

from __future__ import annotations

from collections.abc import Iterator

from emulator.frontends.cpp.simt_library.function import Function, arguments, in_threads_only, rows

_UNSIGNED = ("uint32_t", "uint64_t")
_INTEGERS = ("int32_t", "int64_t", *_UNSIGNED)
_SCALAR_UNITS = (*_INTEGERS, "float")
"""The types whose atomics have the same names outside a thread."""
_WORDS = (*_SCALAR_UNITS, "half2", "bfloat16x2_t")
_ALL = (*_WORDS, "half", "bfloat16_t")

ATOMICS = {
    **dict.fromkeys(("add", "max", "min"), _ALL),
    **dict.fromkeys(("sub", "exch", "cas"), _WORDS),
    **dict.fromkeys(("and", "or", "xor"), _INTEGERS),
    **dict.fromkeys(("inc", "dec"), _UNSIGNED),
}
_REDUCTIONS = {"add": "sum", "max": "larger", "min": "smaller"}
_SHUFFLES = {"": "INDEX", "_up": "UP", "_down": "DOWN", "_xor": "XOR"}

_PLAIN = """
void asc_syncthreads() = $barrier()
void asc_threadfence() = $fence($Scope::DEVICE)
void asc_threadfence_block() = $fence($Scope::BLOCK)
uint32_t asc_activemask() = $exchange(0).active
uint32_t asc_ballot(int32_t predicate) = $ballot(predicate)
int32_t asc_any(int32_t predicate) = $ballot(predicate) != 0
int32_t asc_all(int32_t predicate) = $ballot(!predicate) == 0
int32_t laneid() = $lane()
int32_t lanemask_eq() = 1u << $lane()
int32_t lanemask_lt() = (1u << $lane()) - 1
int32_t lanemask_le() = ~0u >> (31 - $lane())
int32_t lanemask_gt() = ~lanemask_le()
int32_t lanemask_ge() = ~lanemask_lt()
void asc_dcci_entire(void* dst) = $refresh()
void __builtin_cce_dcci(const volatile void* dst, int entire, int target = 0) = $refresh()
void __trap() = $trap()
uint64_t __cce_simt_get_CLOCK64() = $clock()
unsigned __isGlobal(const void* pointer) = $is_global(pointer)
unsigned __isUbuf(const void* pointer) = $is_shared(pointer)
unsigned __isLocal(const void* pointer) = $is_local(pointer)
size_t __cvta_generic_to_global(const void* pointer) = size_t(pointer)
size_t __cvta_generic_to_local(const void* pointer) = size_t(pointer)
size_t __cvta_generic_to_ubuf(const void* pointer) = size_t(pointer) & 0xffffffff
void* __cvta_global_to_generic(size_t address) = (void*)address
void* __cvta_local_to_generic(size_t address) = (void*)address
void* __cvta_ubuf_to_generic(size_t address) = _InU(address)
"""

_CACHED = """
T asc_ldcg(const T* address) = $load_fresh(address)
T asc_ldca(const T* address) = *address
void asc_stcg(T* address, ascdbg::Same<T> value) = void(*address = value)
void asc_stwt(T* address, ascdbg::Same<T> value) = void(*address = value)
"""

_ALSO_INTRINSICS = ("asc_shfl", "asc_reduce", "asc_sync", "asc_threadfence", "asc_ballot")


def functions() -> Iterator[Function]:
    for each in (*rows(_PLAIN), *_warp_functions()):
        yield each
        if each.name.startswith(_ALSO_INTRINSICS):
            yield each._replace(name=each.name.replace("asc_", "__"))
    yield from rows(_CACHED, "class T")
    yield from _atomics()
    yield from in_threads_only(Function("clock_t", "clock", "", "$clock()"))


def _warp_functions() -> Iterator[Function]:
    for suffix, kind in _SHUFFLES.items():
        for type_ in _ALL:
            parameters = f"{type_} value, uint32_t by, int32_t width = warpSize"
            value = f"$shuffle<$Shuffle::{kind}>(value, by, width)"
            yield Function(type_, f"asc_shfl{suffix}", parameters, value)
    for name, helper in _REDUCTIONS.items():
        for type_ in ("int32_t", "uint32_t", "float", "half"):
            value = f"$reduce<{type_}>(value, ${helper})"
            yield Function(type_, f"asc_reduce_{name}", f"{type_} value", value)


def _atomics() -> Iterator[Function]:
    """No templates, so that they are chosen over the scalar unit's, which are."""
    for kind, types in ATOMICS.items():
        name, operands = f"asc_atomic_{kind}", ["compare", "value"][kind != "cas" :]
        for type_ in types:
            parameters = ", ".join([f"{type_}* address", *(f"{type_} {x}" for x in operands)])
            value = f"$update<$Atomic::{kind.upper()}>(address, {', '.join(reversed(operands))})"
            if type_ in _SCALAR_UNITS:
                value = f"$in_thread() ? {value} : {name}<{type_}>({arguments(parameters)})"
            yield Function(type_, name, parameters, value, templates="")
