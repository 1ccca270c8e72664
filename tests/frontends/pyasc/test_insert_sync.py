import numpy as np
import pytest

from emulator.machine.instruction import Kind


@pytest.fixture
def add_one(asc):
    @asc.jit
    def tile(dtype):
        return asc.LocalTensorAuto(dtype, (2, 8))

    @asc.jit
    def kernel(x, y, addresses: asc.ConstExpr):
        x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
        x_gm.set_global_buffer(x)
        y_gm.set_global_buffer(y)
        for i in range(4):
            source = tile(x.dtype)
            target = tile(y.dtype)
            addresses.add((source.address, target.address))
            asc.data_copy(source, x_gm[i * 16], 16)
            asc.adds(target, source, 1.0, 16)
            asc.adds(target, target, source.get_value(0), 16)
            asc.data_copy(y_gm[i * 16], target, 16)

    return kernel


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("auto_sync", [False, True])
def test_auto_tensors_are_synchronised_and_reused(device, add_one, arch, seed, auto_sync):
    run, addresses = device(arch=arch, seed=seed), set()
    x, y = np.arange(64, dtype=np.float32).reshape(4, 16), np.zeros((4, 16), np.float32)
    add_one[1](x, y, addresses, auto_sync=auto_sync)
    np.testing.assert_array_equal(y, x + 1 + x[:, :1])
    assert addresses == {(0, 64)}
    assert run.findings == []


def test_turned_off_it_leaves_races(run, add_one):
    add_one[1](np.zeros(64, np.float32), np.zeros(64, np.float32), set(), insert_sync=False)
    assert "race" in run.codes


def test_the_authors_synchronisation_is_dropped(asc, run):
    @asc.jit(insert_sync=True)
    def kernel(x):
        x_gm, pipe, queue = asc.GlobalTensor(), asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 1)
        x_gm.set_global_buffer(x)
        pipe.init_buffer(queue, 1, 32)
        asc.data_copy(queue.alloc_tensor(x.dtype), x_gm, 8)
        asc.wait_flag(asc.HardEvent.V_MTE2)
        asc.pipe_barrier(asc.PipeID.PIPE_MTE3)
        asc.data_copy(x_gm[8], queue.deque(x.dtype), 8)

    barriers = []
    run.machine.on_issue[Kind.BARRIER].append(lambda issued: barriers.append(issued.site.api))
    x = np.arange(16, dtype=np.int32)
    kernel[1](x)
    assert x.tolist() == list(range(8)) * 2
    assert "pipe_barrier" not in barriers
    assert run.findings == []
