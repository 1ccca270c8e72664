"""Mutex::Lock and Unlock, AllocMutexID and ReleaseMutexID."""

from itertools import permutations

import numpy as np
import pytest

from emulator.machine.instruction import Kind
from tests.pages.products import ASCEND_950, PRODUCTS, refusal

PIPES_OF = {"AIV_ONLY": ("S", "V", "MTE2", "MTE3"), "AIC_ONLY": ("S", "M", "MTE1", "MTE2", "FIX")}


@pytest.fixture
def script(asc, kernel_of):
    """Runs calls written as in `lock V 0`."""

    def script(*calls, kind="AIV_ONLY"):
        @kernel_of(kind)
        def kernel():
            for call in calls:
                name, pipe, number = call.split()
                getattr(asc.Mutex, name)(asc.PipeID[f"PIPE_{pipe}"], int(number))

        kernel[1]()

    return script


@pytest.mark.parametrize("product", PRODUCTS)
def test_only_ascend_950_has_them(asc, device, script, product):
    @asc.jit
    def allocate():
        asc.release_mutex_id(asc.alloc_mutex_id())

    for launch in (allocate[1], lambda: script("lock V 0", "unlock V 0")):
        run = device(arch=product)
        launch()
        assert run.codes == refusal(product == ASCEND_950)


@pytest.mark.parametrize("kind", PIPES_OF)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_each_pipe_gets_the_mutex_in_the_order_of_issue(device, script, kind, seed):
    for pipes in permutations(PIPES_OF[kind], 3):
        run, executed = device(seed=seed), []
        for family in (Kind.LOCK, Kind.UNLOCK):
            run.machine.on_execute[family].append(executed.append)
        calls = [f"{name} {pipe} 3" for pipe in pipes for name in ("lock", "unlock")]
        script(*calls, kind=kind)
        assert [f"{one.op.code} {one.op.pipe.name} 3" for one in executed] == calls
        assert run.findings == []


def test_a_lock_holds_only_its_own_pipe_and_only_for_its_own_id(run, script):
    executed = []
    run.machine.on_execute[Kind.LOCK].append(lambda lock: executed.append(lock.op.pipe.name))
    sections = ("MTE2 0", "V 0", "MTE3 1", "S 2")
    script(*(f"{name} {section}" for section in sections for name in ("lock", "unlock")))
    assert executed == ["S", "MTE3", "MTE2", "V"]


@pytest.mark.parametrize(
    ("calls", "codes"),
    [
        ("lock V 0, unlock V 0, lock V 0, unlock V 0", []),
        ("unlock V 0, lock V 0", ["mutex-misuse"]),
        ("lock V 0, lock V 0, unlock V 0, unlock V 0", ["mutex-misuse"]),
        ("lock V 0, unlock MTE2 0", ["mutex-misuse"]),
        ("lock V 0, unlock V 1", ["mutex-misuse"]),
        ("lock V 0", ["mutex-misuse"]),
        ("lock ALL 0, unlock ALL 0", ["mutex-misuse"]),
        ("lock V 27, unlock V 27", []),
        ("lock V 28, unlock V 28", ["reserved-id"]),
        ("lock V 31, unlock V 31", ["reserved-id"]),
        ("lock V 32, unlock V 32", ["mutex-misuse"]),
    ],
)
def test_pairs_and_ids(run, script, calls, codes):
    script(*calls.split(", "))
    assert run.codes == codes


@pytest.mark.parametrize("order_by", ["locks", "barrier", "both"])
def test_a_second_lock_on_one_pipe_orders_nothing(asc, run, local, order_by):
    @asc.jit
    def kernel():
        x, z = local(asc.float32, 0), local(asc.float32, 1024)
        for _ in range(2):
            if order_by != "barrier":
                asc.Mutex.lock(asc.PipeID.PIPE_V, 0)
            asc.add(z, x, x, 64)
            if order_by != "barrier":
                asc.Mutex.unlock(asc.PipeID.PIPE_V, 0)
            if order_by != "locks":
                asc.pipe_barrier(asc.PipeID.PIPE_V)

    kernel[1]()
    assert run.codes == (["mutex-no-effect"] if order_by == "locks" else [])


def test_ids_are_the_lowest_free_and_return_when_released(asc, run):
    @asc.jit
    def kernel(ids):
        for index in range(3):
            ids[index] = asc.alloc_mutex_id()
        asc.release_mutex_id(1)
        ids[3] = asc.alloc_mutex_id()

    kernel[1](ids := np.zeros(4, np.int32))
    assert (ids.tolist(), run.codes) == ([0, 1, 2, 1], [])


@pytest.mark.parametrize("allocates", [False, True])
def test_beside_queues_an_id_must_be_allocated(asc, run, allocates):
    @asc.jit
    def kernel():
        pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN, 2)
        pipe.init_buffer(queue, 2, 256)
        mutex = asc.alloc_mutex_id() if allocates else 0
        asc.Mutex.lock(asc.PipeID.PIPE_V, mutex)
        asc.Mutex.unlock(asc.PipeID.PIPE_V, mutex)

    kernel[1]()
    assert run.codes == ([] if allocates else ["mutex-misuse"])


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("buffers", [1, 2])
def test_two_ids_chain_three_pipes_if_each_has_its_buffers(
    asc, device, in_gm, local, seed, buffers
):
    lock, unlock, pipes = asc.Mutex.lock, asc.Mutex.unlock, asc.PipeID

    @asc.jit
    def kernel(x, y, z):
        ids = asc.alloc_mutex_id(), asc.alloc_mutex_id()
        for tile in range(40):
            mutex, base = ids[tile % 2], tile % buffers * 4096
            a, b, total = (local(asc.int32, base + 1024 * n) for n in range(3))
            lock(pipes.PIPE_MTE2, mutex)
            asc.data_copy(a, in_gm(x + 8 * tile), 8)
            asc.data_copy(b, in_gm(y + 8 * tile), 8)
            unlock(pipes.PIPE_MTE2, mutex)
            lock(pipes.PIPE_V, mutex)
            asc.add(total, a, b, 8)
            unlock(pipes.PIPE_V, mutex)
            lock(pipes.PIPE_MTE3, mutex)
            asc.data_copy(in_gm(z + 8 * tile), total, 8)
            unlock(pipes.PIPE_MTE3, mutex)
        asc.release_mutex_id(ids[0])
        asc.release_mutex_id(ids[1])

    run, x, z = device(seed=seed), np.arange(320, dtype=np.int32), np.zeros(320, np.int32)
    kernel[1](x, 2 * x, z)
    assert run.codes == ([] if buffers == 2 else ["race"])
    assert np.array_equal(z, 3 * x) == (buffers == 2)
