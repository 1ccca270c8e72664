"""Which names a program can use, and what it is told of the others."""

import pytest

HOST_NAMES = """\
#include "kernel_operator.h"
#include "tiling/platform/platform_ascendc.h"
__global__ __vector__ void k(GM_ADDR w)
{
    bool starts_null = !GetSysWorkSpacePtr();
    AscendC::SetSysWorkspace(w + AscendC::GetBlockIdx());
    printf("%d %d ", starts_null, int(GetSysWorkSpacePtr() - w));
}
int main()
{
    puts(aclrtGetSocName());
    void* w;
    aclrtMalloc(&w, 64, ACL_MEM_TYPE_HIGH_BAND_WIDTH);
    k<<<2, nullptr>>>((GM_ADDR)w);
    int64_t ub;
    uint64_t l2, for_tiling;
    aclrtGetDeviceInfo(0, ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE, &ub);
    using namespace platform_ascendc;
    PlatformAscendCManager::GetInstance()->GetCoreMemSize(CoreMemType::L2, l2);
    PlatformAscendCManager::GetInstance()->GetCoreMemSize(CoreMemType::UB, for_tiling);
    printf("%d %d %d\\n", int(ub >> 10), int(l2 >> 20), int(ub - for_tiling));
    aclrtSynchronizeDevice(), aclrtFree(w);
}
"""
START = '#include "kernel_operator.h"\nusing namespace AscendC;\n'


# The sizes are those of the runtime's platform files.
@pytest.mark.parametrize(
    ("arch", "name", "ub", "l2"),
    [
        ("dav-2201", "Ascend910B1", 192, 192),
        ("ascend910b4", "Ascend910B4", 192, 96),
        ("Ascend950PR_957b", "Ascend950PR_957b", 248, 112),
    ],
)
def test_the_host_learns_about_the_product(check_text, arch, name, ub, l2):
    outcome = check_text(HOST_NAMES, arch=arch)
    assert (outcome.codes, outcome.output.split()[0]) == ([], name)
    assert sorted(outcome.numbers[:4]) == [0, 1, 1, 1]
    assert outcome.numbers[4:] == [ub, l2, 256 if "910B" in name else 0]


@pytest.mark.parametrize(
    "text",
    [
        "int main() { Hccl(1); }\nfloat Hccl(float x) { return x; }",
        "int main() { asc_helper(); }\nnamespace mine { void asc_helper() {} }",
        "int main() { aclCheck(1); }\n#define aclCheck(status) status",
        "int main() { Reg::Load(typo); }\nnamespace Reg { void Load(int) {} }",
    ],
)
def test_the_users_own_name_is_never_unsupported(check_text, text):
    outcome = check_text(START + text)
    assert not outcome.codes and "a.asc:3:" in outcome.result.message


@pytest.mark.parametrize(
    ("header", "use"),
    [
        ("basic_api/kernel_operator_set_atomic_intf.h", "AscendC::SetAtomicAdd<float>()"),
        ("basic_api/kernel_common.h", "AscendC::Mutex::Lock<PIPE_V>(0)"),
        ("kernel_operator_list_tensor_intf.h", "AscendC::ListTensorDesc()"),
        ("c_api/atomic/scalar_atomic.h", "asc_atomic_sub((int*)0, 1)"),
        ("c_api/utils/sys_init.h", "asc_init()"),
        ("utils/std/algorithm.h", "AscendC::Std::max(1, 2)"),
        ("utils/tiling/platform/platform_ascendc.h", "platform_ascendc::CoreMemType()"),
    ],
)
def test_a_name_comes_with_the_header_that_its_page_names(check_text, header, use):
    text = f'#include "{header}"\nvoid f() {{ {use}; }}\nint main() {{}}'
    assert check_text(text).result.status() == 0


@pytest.mark.parametrize("header", ["kernel_add.h", "utils/common.h"])
def test_the_users_missing_header_is_not_taken_for_the_vendors(check_text, header):
    assert f"'{header}' file not found" in check_text(f'#include "{header}"').result.message


def test_the_vendors_name_is_unsupported_beside_the_users(check_text):
    text = "struct Op { void Gemm(LocalTensor<float> t) { AscendC::Gemm(t, t, t); } };"
    assert check_text(START + text).codes == ["unsupported"]


@pytest.mark.parametrize(
    "call",
    [
        "Add(t, t);",
        "asc_mul_scalar((float*)0, (float*)0);",
        "t.SetValue(0, t);",
        "k<<<1, nullptr>>>(1, 2, 3);",
        "DataCopyParams wrong(t, t, t, t);",
    ],
)
def test_a_wrong_call_is_an_error_at_the_users_line(check_text, call):
    text = (
        f"__global__ void k(int) {{}}\nvoid f(LocalTensor<float> t) {{\n{call}\n}}\nint main() {{}}"
    )
    outcome = check_text(START + text)
    assert not outcome.codes and f"    5 | {call}" in outcome.result.message
    assert "include/" not in outcome.result.message
