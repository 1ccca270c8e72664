"""Tests of the vendor's pages for asc_init, asc_atomic_sub, SetAtomicAdd and Mutex::Lock."""

import pytest


@pytest.fixture
def c(asc):
    return asc.c_api


@pytest.fixture
def kernel_of(asc):
    """`@kernel_of("AIC_ONLY")` is `@asc.jit` with that kernel type."""
    return lambda name: asc.jit(kernel_type=asc.runtime.config.KernelType[name])


@pytest.fixture
def in_gm(asc):
    @asc.jit
    def in_gm(pointer):
        tensor = asc.GlobalTensor()
        tensor.set_global_buffer(pointer)
        return tensor

    return in_gm


@pytest.fixture
def local(asc):
    @asc.jit
    def local(dtype: asc.ConstExpr, address, position: asc.ConstExpr = "VECCALC"):
        return asc.LocalTensor(dtype, asc.TPosition[position], address, 1024 // dtype.sizeof())

    return local
