"""`REGISTER_TILING_DEFAULT` holds for a whole kernel, wherever it stands."""

import struct

import numpy as np
import pytest

import ascdbg

pytest.importorskip("ziglang")

HEAD = """
#include "kernel_operator.h"
namespace own { struct Pair { int32_t low, high; }; }
struct Other { int32_t high, low; };
"""
KERNEL = 'extern "C" __global__ __aicore__ void span(GM_ADDR y, GM_ADDR tiling)'
REGISTER = "REGISTER_TILING_DEFAULT(own::Pair);"
OTHER = "REGISTER_TILING_DEFAULT(Other);"
USE = "GET_TILING_DATA(data, tiling); *(__gm__ int32_t*)y = data.high - data.low;"
HELPER = f"__aicore__ inline void Work(GM_ADDR y, GM_ADDR tiling) {{ {USE} }}"
# The same fields in the other order, so that the wrong struct gives the other sign.
HOST = """
BEGIN_TILING_DATA_DEF(Swapped)
TILING_DATA_FIELD_DEF(int32_t, high);
TILING_DATA_FIELD_DEF(int32_t, low);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Span, Swapped)
"""


def span_of_3_and_10(tmp_path, code, host):
    for name, text in {"op_kernel/span.cpp": HEAD + code, "op_host/span_tiling.h": host}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    y = np.zeros(1, np.int32)
    with ascdbg.emulate(arch="dav-2201") as device:
        ascdbg.load(tmp_path / "op_kernel/span.cpp").span[1](y, struct.pack("2i", 3, 10))
    assert not device.findings
    return y[0]


@pytest.mark.parametrize("host", ["", HOST], ids=["alone", "beside the host's"])
@pytest.mark.parametrize(
    "code",
    [f"{KERNEL} {{ {USE} {REGISTER} }}", f"{HELPER} {KERNEL} {{ {REGISTER} Work(y, tiling); }}"],
    ids=["after its use", "used in a helper"],
)
def test_the_kernels_struct_is_the_default(tmp_path, code, host):
    assert span_of_3_and_10(tmp_path, code, host) == 7


@pytest.mark.parametrize(("arch", "expected"), [(2201, 7), (3510, -7)])
def test_one_for_another_product_leaves_the_hosts(tmp_path, arch, expected):
    code = f"{KERNEL} {{\n#if __NPU_ARCH__ == {arch}\n{REGISTER}\n#endif\n{USE} }}"
    assert span_of_3_and_10(tmp_path, code, HOST) == expected


def test_each_product_may_have_its_own(tmp_path):
    code = f"{KERNEL} {{\n#if __NPU_ARCH__ == 3510\n{OTHER}\n#else\n{REGISTER}\n#endif\n{USE} }}"
    assert span_of_3_and_10(tmp_path, code, "") == 7


@pytest.mark.parametrize(
    "body",
    [
        f"{USE}\n#if __NPU_ARCH__ == 2201\n{REGISTER}\n#endif\n",
        f"{USE}\n#if __NPU_ARCH__ == 3510\n{OTHER}\n#else\n{REGISTER}\n#endif\n",
        f"\n#define TAKE(T) REGISTER_TILING_DEFAULT(T)\n{USE} TAKE(\nown::Pair\n);",
    ],
    ids=["under a condition", "one for each product", "through a macro"],
)
def test_the_registration_that_is_compiled_hides_the_hosts(tmp_path, body):
    assert span_of_3_and_10(tmp_path, f"{KERNEL} {{ {body} }}", HOST) == 7


def test_each_of_two_registrations_holds_in_its_block(tmp_path):
    code = f"void Unused() {{ {OTHER} }} {KERNEL} {{ {REGISTER} {USE} }}"
    assert span_of_3_and_10(tmp_path, code, HOST) == 7


def test_a_use_outside_both_blocks_does_not_get_the_hosts(tmp_path):
    code = f"void Unused() {{ {OTHER} }} {KERNEL} {{ {USE} {REGISTER} }}"
    with pytest.raises(RuntimeError, match="unknown type name"):
        span_of_3_and_10(tmp_path, code, HOST)
