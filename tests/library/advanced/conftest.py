from functools import cache

import numpy as np
import pytest
from msgspec import structs

from emulator.frontends.pyasc.binding import function_of
from emulator.frontends.pyasc.current import KERNEL
from emulator.library.allocators import Arena
from emulator.library.api import all_apis
from emulator.library.kernel import BARRIER_ALL, run_launch
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import dtype_named
from emulator.machine.launch import Launch
from emulator.machine.profiles import Space
from emulator.machine.sites import Site


@pytest.fixture(params=["dav-2201", "dav-3510"])
def chip(request, device, asc):
    """The device that launches go to, once for each current architecture."""
    return device(arch=request.param)


@pytest.fixture
def gm(asc):
    @asc.jit
    def global_tensor(pointer):
        tensor = asc.GlobalTensor()
        tensor.set_global_buffer(pointer)
        return tensor

    return global_tensor


@pytest.fixture
def in_ub(asc, gm):
    """Runs `body` on copies of arrays in UB, and then copies all of them back."""

    @asc.jit(insert_sync=True)
    def kernel(body: asc.ConstExpr, sizes: asc.ConstExpr, a, b=0, c=0, d=0, e=0, f=0):
        pointers, tensors = (a, b, c, d, e, f), []
        for index in asc.static_range(len(sizes)):
            tensors.append(asc.LocalTensorAuto(pointers[index].dtype, sizes[index]))
            asc.data_copy(tensors[index], gm(pointers[index]), sizes[index])
        body(*tensors)
        for pointer, tensor, size in zip(pointers, tensors, sizes, strict=False):
            asc.data_copy(gm(pointer), tensor, size)

    return lambda body, *arrays: kernel[1](body, [array.size for array in arrays], *arrays)


@pytest.fixture
def call(device):
    """Makes a high-level call by its C++ name, on arrays that stand in UB, and gives the codes of
    its findings. Template arguments are keywords, and structs are dicts."""

    def make(name, *arguments, arch="dav-2201", **keywords):
        run, function = device(arch=arch), _as_function(name)

        def body(kernel):
            KERNEL.set(kernel)
            arena, placed = Arena(kernel, Space.UB, 0), {}

            def argument(value):
                if not isinstance(value, np.ndarray):
                    return value
                if id(value) not in placed:
                    buffer = arena.take(value.nbytes, f"tensor{len(placed)}")
                    buffer.memory.write(buffer.start, value.tobytes())
                    dtype = dtype_named("uint8" if value.dtype == bool else value.dtype.name)
                    placed[id(value)] = value, Tensor(buffer, buffer.start, dtype, value.size)
                return placed[id(value)][1]

            function(*map(argument, arguments), **{k: argument(v) for k, v in keywords.items()})
            kernel.issue(BARRIER_ALL)
            for value, tensor in placed.values():
                data = tensor.buffer.memory.read(tensor.address, value.nbytes)
                value[...] = np.frombuffer(data, value.dtype).reshape(value.shape)

        run_launch(run.machine, Launch("call", Site(__file__, 1), 1, 0, 1, False), body)
        return run.codes

    return make


@cache
def _as_function(name):
    declared = [api for api in all_apis() if api.name.rpartition("::")[2] == name]
    forms = [each.but(python=True) for api in declared for each in api.forms if each.cpp]
    forms = tuple(each for each in forms if each.direct)
    return function_of(structs.replace(declared[0], python=f"asc.{name}", forms=forms))
