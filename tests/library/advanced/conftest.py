import pytest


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
