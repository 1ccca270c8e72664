"""A cube core that tests drive step by step, and NumPy's idea of the fractal layouts."""

import numpy as np
import pytest

from emulator.frontends.pyasc.config import KernelType


class Bench:
    def __init__(self, asc, run):
        self.asc, self.run = asc, run
        self.is_newer = run.machine.profile.name == "dav-3510"

    def launch(self, body, *arrays, kernel_type=KernelType.AIC_ONLY):
        """Calls `body` with a GlobalTensor for each of up to five arrays."""
        asc, spare = self.asc, [np.zeros(1, np.int8) for _ in range(5 - len(arrays))]

        @asc.jit(kernel_type=kernel_type)
        def kernel(a, b, c, d, e):
            tensors = [asc.GlobalTensor() for _ in arrays]
            for tensor, pointer in zip(tensors, (a, b, c, d, e), strict=False):
                tensor.set_global_buffer(pointer)
            body(*tensors)

        kernel[1](*arrays, *spare)

    def local(self, position, dtype, address=0):
        return self.asc.LocalTensor(dtype, self.asc.TPosition[position], address, 0)

    def settle(self):
        self.asc.pipe_barrier(self.asc.PipeID.PIPE_ALL)

    def in_l1(self, gm, address=0):
        l1 = self.local("A1", gm.dtype, address)
        self.asc.data_copy(l1, gm, gm.size)
        self.settle()
        return l1

    def in_l0(self, position, gm):
        """GM's bytes, unchanged."""
        l0, fractals = self.local(position, gm.dtype), gm.size * gm.dtype.size // 512
        self.asc.load_data(l0, self.in_l1(gm), self.asc.LoadData2DParams(0, fractals, 1))
        self.settle()
        return l0

    def holds(self, space, like):
        """The start of one of the cube core's memories, shaped and typed like an array."""
        machine = self.run.machine
        data = machine.core(machine.product.vector_cores).memory(space).data
        return data[: like.nbytes].view(like.dtype).reshape(like.shape)

    @staticmethod
    def tiles(matrix, width=None):
        """Indexed by fractal row, fractal column, row, column; padded with zeros."""
        width = width or 32 // matrix.itemsize
        rows, columns = matrix.shape
        padded = np.zeros((rows + -rows % 16, columns + -columns % width), matrix.dtype)
        padded[:rows, :columns] = matrix
        return padded.reshape(-1, 16, padded.shape[1] // width, width).swapaxes(1, 2)

    def nz(self, matrix, width=None):
        return self.tiles(matrix, width).swapaxes(0, 1).ravel()

    def as_left(self, matrix):
        return self.nz(matrix) if self.is_newer else self.tiles(matrix).ravel()

    def as_right(self, matrix):
        return self.nz(matrix.T)

    @staticmethod
    def random(shape, dtype, seed=0):
        """Small whole numbers, whose sums every type holds exactly."""
        return np.random.default_rng(seed).integers(-8, 9, shape).astype(dtype)

    def product(self, a, b, finish, *arrays, before=None, **options):
        """Multiplies in L0C, then calls `finish(l0c, *tensors)`."""
        asc = self.asc

        def body(a_gm, b_gm, *more):
            l0c = self.local("CO1", asc.int32 if a.dtype == np.int8 else asc.float32)
            left, right = self.in_l0("A2", a_gm), self.in_l0("B2", b_gm)
            if before:
                before()
            asc.mmad(l0c, left, right, asc.MmadParams(len(a), b.shape[1], len(b), **options))
            self.settle()
            finish(l0c, *more)

        self.launch(body, self.as_left(a), self.as_right(b), *arrays)

    def multiply(self, a, b, dtype=np.float32, **options):
        out = np.zeros((len(a), b.shape[1]), dtype)
        self.product(a, b, lambda l0c, gm: self.store(gm, l0c, *out.shape), out, **options)
        return out

    def store(self, gm, l0c, m, n, **options):
        self.asc.fixpipe(gm, l0c, self.asc.FixpipeParamsV220(n, m, m + -m % 16, n, **options))


@pytest.fixture(params=["dav-2201", "dav-3510"])
def cube(request, asc, device):
    return Bench(asc, device(arch=request.param))


@pytest.fixture
def newer(asc, device):
    return Bench(asc, device(arch="dav-3510"))


@pytest.fixture
def older(asc, device):
    return Bench(asc, device(arch="dav-2201"))
