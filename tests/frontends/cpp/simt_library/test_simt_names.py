"""How the names of SIMT's library live beside a program's, the C library's and the C API's."""

from emulator.frontends.cpp import simt_library

PROGRAM = """
#include "kernel_operator.h"
#include "simt_api/cooperative_groups.h"

OURS
__simt_callee__ inline float rsqrtf(float x) { return 7; }

__simt_vf__ inline void threads(__gm__ int* out)
{
    asc_atomic_add(out, int(rsqrtf(4) + copysignf(100, -0.0f)));
}

__global__ __vector__ void kernel(__gm__ int* out)
{
    asc_atomic_add(out + 32, 5);
    asc_vf_call<threads>(dim3(3), out);
}

int main()
{
    int *out, found[64];
    aclrtMalloc((void**)&out, sizeof found, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(out, sizeof found, 0, sizeof found);
    kernel<<<1, nullptr, nullptr>>>(out);
    aclrtSynchronizeDevice();
    aclrtMemcpy(found, sizeof found, out, sizeof found, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(out);
    printf("%d %d %f %d\\n", found[0], found[32], copysignf(1, -0.0f), expf(-90) > 0);
}
"""


def test_each_listed_name_exists_and_leaves_the_others_alone(check_text):
    ours = "".join(f"using ::{name};\n" for name in sorted(simt_library.names()))
    outcome = check_text(PROGRAM.replace("OURS", f"namespace listed {{\n{ours}}}"))
    assert (outcome.faults, outcome.numbers) == ([], [3 * 107, 5, -1, 1])


def test_a_name_that_is_lacking_is_unsupported(check_text):
    lacking = "__simt_callee__ int f(int* p) { return AscendC::Simt::Uni(atomicAdd(p, 1)); }"
    outcome = check_text(PROGRAM.replace("OURS", lacking))
    assert outcome.codes == ["unsupported"]
    assert all(name in outcome.faults[0].message for name in ("`Uni`", "`atomicAdd`", "SIMT"))
