"""Which cores a kernel gets when it states no type."""

import numpy as np

from emulator.frontends.cpp import runner
from emulator.frontends.program import Program
from emulator.machine.machine import Machine, Observer
from emulator.machine.settings import Settings

VECTOR, CUBE, BOTH = (0, 1), (1, 0), (1, 2)


class Cores(Observer):
    def __init__(self, machine):
        self.by_kernel = {}
        machine.observers.append(self)

    def launch_began(self, launch):
        self.by_kernel[launch.name] = launch.cubes, launch.vectors


def test_a_python_kernel_gets_the_cores_that_its_calls_need(asc, device):
    cores = Cores(device(arch="dav-2201").machine)

    @asc.jit
    def init_const_value(l1):
        asc.init_const_value(l1, asc.InitConstValueParams(1, 1))

    @asc.jit
    def load_data():
        asc.duplicate(asc.LocalTensor(asc.half, asc.TPosition.VECCALC, 0, 16), 1, 16)

    @asc.jit
    def fills(x):
        init_const_value(asc.LocalTensor(asc.half, asc.TPosition.A1, 0, 16))

    @asc.jit
    def has_a_helper_with_a_cube_name(x):
        load_data()

    @asc.jit
    def sets_a_mode(x):
        asc.set_hf32_mode(False)

    @asc.jit
    def does_both(x):
        fills(x), load_data()

    for kernel in fills, has_a_helper_with_a_cube_name, sets_a_mode, does_both:
        kernel[1](np.zeros(8, np.float32))
    assert list(cores.by_kernel.values()) == [CUBE, VECTOR, VECTOR, BOTH]


KERNELS = {
    "Fill(LocalTensor<half>(TPosition::A1, 0, 16), {1, 1, 0, 0});": CUBE,
    "__cbuf__ half l1[16]; asc_fill_l1(l1, 0u, {});": CUBE,
    "mine::Fixpipe(), SetHF32Mode(false);": VECTOR,
    "fill(), Duplicate(LocalTensor<half>(TPosition::VECCALC, 0, 16), half(1), 16);": BOTH,
    "if ASCEND_IS_AIC { fill(); }": BOTH,
    "TPipe pipe; TBuf<TPosition::VECCALC> ub; pipe.InitBuffer(ub, 32); fill();": BOTH,
}


def test_a_cpp_kernel_gets_the_cores_that_its_calls_need(tmp_path):
    lines = ['#include "kernel_operator.h"', "using namespace AscendC;"]
    lines += ["namespace mine { __aicore__ void Fixpipe() {} }"]
    lines += [f"__aicore__ void fill() {{ {next(iter(KERNELS))} }}"]
    lines += [f"__global__ __aicore__ void k{n}() {{ {body} }}" for n, body in enumerate(KERNELS)]
    lines += ["int main() {", *(f"k{n}<<<1>>>();" for n in range(len(KERNELS))), "}"]
    path = tmp_path / "cores.asc"
    path.write_text("\n".join(lines))
    machine = Machine(Settings(arch="dav-2201"))
    cores = Cores(machine)
    assert runner.run(machine, Program(str(path))).status == 0
    assert list(cores.by_kernel.values()) == list(KERNELS.values())
