"""An `extern` array in UB that is declared outside any function."""

PROGRAM = """#include <cstdio>
#include "acl/acl.h"
#include "simt_api/asc_simt.h"
__ubuf__ int fixed[32];
extern __ubuf__ int staged[];
extern __ubuf__ int same[];
__global__ void reverse(int* y)
{
    fixed[threadIdx.x] = 100, staged[threadIdx.x] = threadIdx.x;
    asc_syncthreads();
    y[threadIdx.x] = fixed[0] + same[31 - threadIdx.x];
}
int main()
{
    int *y, result[32];
    aclrtMalloc((void**)&y, sizeof result, ACL_MEM_MALLOC_HUGE_FIRST);
    reverse<<<1, 32, BYTES, nullptr>>>(y);
    aclrtSynchronizeDevice();
    aclrtMemcpy(result, sizeof result, y, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtFree(y);
    for (int each : result) std::printf("%d ", each);
}
"""


def test_it_has_the_size_that_the_launch_gives(check_text, tmp_path, check):
    text = PROGRAM.replace("main()", "main(int count, char**)").replace("BYTES", "132 - 4 * count")
    outcome = check_text(text)
    assert outcome.codes == [] and outcome.numbers == list(range(131, 99, -1))
    short = check(tmp_path / "a.asc", "one element less")
    assert short.codes == ["out-of-bounds"] and "`staged`" in short.faults[0].message
