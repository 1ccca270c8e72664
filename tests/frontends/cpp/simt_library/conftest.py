"""Has threads work out expressions of C++, each thread on its own element of every input."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import ascdbg

TYPES = {
    np.dtype(np.float32): "float",
    np.dtype(np.float16): "half",
    np.dtype(bfloat16): "bfloat16_t",
    **{np.dtype(name): f"{name}_t" for name in ("int32", "uint32", "int64", "uint64", "uint8")},
}

PROGRAM = """
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
#include "simt_api/cooperative_groups.h"
using namespace AscendC;

template <class T> __simt_callee__ uint64_t as_word(T value)
{{
    if constexpr (std::is_integral_v<T>) return value;
    else return __builtin_bit_cast(uint64_t, double(value));
}}

__simt_vf__ inline void work(__gm__ uint64_t* out, {parameters})
{{
    const uint32_t t = threadIdx.x;
    {body}
}}

__global__ __vector__ void kernel(uint32_t threads, uint64_t ctrl, __gm__ uint64_t* out, {parameters})
{{
    const int64_t before = asc_get_ctrl();
    asc_set_ctrl(before ^ ctrl);
    asc_vf_call<work>(dim3(threads), out, {arguments});
    asc_set_ctrl(before);
}}
"""  # noqa: E501


class Results:
    def __init__(self, expressions, words, findings):
        self._words, self.findings = dict(zip(expressions, words, strict=True)), findings

    def floats(self, expression):
        return self._words[expression].view(np.float64)

    def integers(self, expression, dtype=np.int64):
        return self._words[expression].astype(dtype)


@pytest.fixture(scope="session")
def compiled(cache, tmp_path_factory):
    """Gives a function that launches the expressions. `ctrl` lists the bits of CTRL to flip."""
    pytest.importorskip("ziglang")

    def compile_(expressions, inputs, setup=""):
        expressions, threads = list(expressions), len(next(iter(inputs.values())))
        types = {name: TYPES[values.dtype] for name, values in inputs.items()}
        body = [f"{type_} {name} = all_{name}[t];" for name, type_ in types.items()]
        body += [setup]
        body += [f"out[{at * threads} + t] = as_word({x});" for at, x in enumerate(expressions)]
        file = tmp_path_factory.mktemp("expressions") / "kernel.asc"
        file.write_text(
            PROGRAM.format(
                parameters=", ".join(f"__gm__ {types[name]}* all_{name}" for name in types),
                arguments=", ".join(f"all_{name}" for name in inputs),
                body="\n    ".join(body),
            )
        )

        def launch(ctrl=()):
            out = np.zeros((len(expressions), threads), np.uint64)
            with pytest.MonkeyPatch.context() as patch, ascdbg.emulate(arch="dav-3510") as device:
                patch.setenv("ASCDBG_CACHE", str(cache))
                flipped = sum(1 << bit for bit in ctrl)
                ascdbg.load(file).kernel[1](threads, flipped, out, *map(np.copy, inputs.values()))
            return Results(expressions, out, device.findings)

        return launch

    return compile_
