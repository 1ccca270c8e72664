import numpy as np
import pytest
from msgspec import structs

from emulator.frontends.pyasc.binding import function_of
from emulator.frontends.pyasc.calls import api
from emulator.library.api import declared
from emulator.machine.dtypes import dtype_named


class Bench:
    """Runs a function on arrays in UB: `bench(lambda dst, src: ..., dst, src)` returns what they
    hold afterwards. Tensors are whole data blocks long, and lie one after the other."""

    def __init__(self, asc, device):
        self._asc, self._device = asc, device
        self.on("dav-3510")

    def on(self, arch, **settings):
        self.run = self._device(arch=arch, **settings)
        return self

    @staticmethod
    def call(function, *args, **kwargs):
        """For what pyasc has no name for: a library function, or a name of C++."""
        if isinstance(function, str):
            return function_of(structs.replace(declared(function), python=function))(
                *args, **kwargs
            )
        return api(function)(*args, **kwargs)

    def __call__(self, body, *arrays, codes=(), unwritten=(), **options):
        """The arrays numbered in `unwritten` are copied neither in nor out."""
        asc = self._asc
        starts = np.cumsum([0, *(-(-array.nbytes // 32) * 32 for array in arrays)]).tolist()
        memory = np.zeros(starts[-1], np.uint8)
        for array, start in zip(arrays, starts, strict=False):
            memory[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)

        def work(address):
            gm = asc.GlobalTensor()
            gm.set_global_buffer(address)
            places = list(zip(starts, np.diff(starts).tolist(), strict=False))
            local = [asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, *place) for place in places]
            for number, (tensor, (start, length)) in enumerate(zip(local, places, strict=True)):
                if number not in unwritten:
                    asc.data_copy(tensor, gm[start:], length)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            types = [dtype_named(array.dtype.name) for array in arrays]
            self.returned = body(*map(lambda t, dtype: t.reinterpret_cast(dtype), local, types))
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            for number, (tensor, (start, length)) in enumerate(zip(local, places, strict=True)):
                if number not in unwritten:
                    asc.data_copy(gm[start:], tensor, length)

        @asc.jit(**options)
        def kernel(address):
            work(address)

        kernel[1](memory)
        assert self.run.codes == sorted(codes), [finding.message for finding in self.run.findings]
        return [
            memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
            for array, start in zip(arrays, starts, strict=False)
        ]


@pytest.fixture
def bench(asc, device):
    with np.errstate(all="ignore"):
        yield Bench(asc, device)


@pytest.fixture
def numbers():
    """Seeded arrays: small numbers for floats, any bits for integers."""
    generator = np.random.default_rng(7)

    def make(dtype, count=256):
        dtype = dtype_named(dtype)
        if dtype.is_int():
            return generator.integers(0, 256, count * dtype.size, np.uint8).view(dtype.numpy)
        return generator.uniform(-8, 8, count).astype(dtype.numpy)

    return make
