"""Arguments that share host memory are one memory on the device."""

from contextlib import suppress

import numpy as np
import pytest

from emulator.machine.launch import LaunchEnded


@pytest.fixture
def increment(asc):
    @asc.jit
    def kernel(source, target, count):
        for i in range(count):
            target[i] = source[i] + 1

    return kernel[1]


@pytest.fixture
def move_tiles(asc):
    """Each of two cores copies its tile of 32 elements."""

    @asc.jit
    def kernel(source, target):
        source_gm, target_gm = asc.GlobalTensor(), asc.GlobalTensor()
        source_gm.set_global_buffer(source + 32 * asc.get_block_idx())
        target_gm.set_global_buffer(target + 32 * asc.get_block_idx())
        tile = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 32)
        asc.data_copy(tile, source_gm, 32)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(target_gm, tile, 32)

    return kernel[2]


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("step", [1, 2, -1])
@pytest.mark.parametrize("shift", [0, 1, 3, 6])
def test_overlapping_views_give_what_the_same_loop_gives_in_numpy(
    run, increment, shift, step, swap
):
    def views(whole):
        pair = whole[::step][:6], whole[::step][shift : shift + 6]
        return pair[::-1] if swap else pair

    found, expected = np.arange(24, dtype=np.int32) * 10, np.arange(24, dtype=np.int32) * 10
    increment(*views(found), 6)
    source, target = views(expected)
    for i in range(6):
        target[i] = source[i] + 1
    assert (found.tolist(), run.findings) == (expected.tolist(), [])


@pytest.mark.parametrize(("shift", "codes"), [(0, []), (32, ["race"]), (64, [])])
def test_cores_race_through_overlapping_views(run, move_tiles, shift, codes):
    whole = np.arange(128, dtype=np.int32)
    move_tiles(whole[shift : shift + 64], whole[:64])
    assert run.codes == codes


def test_the_same_transposed_view_is_one_memory(asc, run):
    @asc.jit
    def kernel(first, second):
        first[1] = 5
        second[2] = second[1] + 1

    whole = np.zeros((2, 2), np.int32)
    kernel[1](whole.T, whole.T)
    assert (whole.T.ravel().tolist(), run.findings) == ([0, 5, 6, 0], [])


def test_a_view_of_another_type_at_an_odd_offset(asc, run):
    @asc.jit
    def kernel(octets, words):
        octets[4] = 1
        words[1] = words[0] + 1

    whole = np.zeros(3, np.int32)
    kernel[1](whole.view(np.uint8)[1:], whole[1:])
    assert (whole.tolist(), run.findings) == ([0, 256, 257], [])


@pytest.mark.parametrize("target", [slice(4, 8), slice(2, 10), slice(12)])
def test_each_slice_keeps_its_own_bounds(run, increment, target):
    whole = np.zeros(12, np.int32)
    increment(whole[:4], whole[target], 4)
    assert run.codes == []
    increment(whole[:4], whole[target], 5)
    assert "4 bytes past the end of `source`" in run.findings[0].message


def test_a_read_only_view_may_change_through_a_writeable_one(run, increment):
    whole = np.zeros(4, np.int32)
    increment(np.broadcast_to(whole, 4), whole, 4)
    assert (whole.tolist(), run.findings) == ([1] * 4, [])


def test_interleaved_views_lose_nothing(run, increment):
    whole = np.arange(8, dtype=np.int32) * 10
    increment(whole[1::2], whole[::2], 4)
    assert whole.tolist() == [11, 10, 31, 30, 51, 50, 71, 70]
    increment(whole[::2], whole[1:3], 1)
    assert (whole[:3].tolist(), run.findings) == ([11, 12, 31], [])


@pytest.mark.parametrize(("count", "codes"), [(0, []), (4, ["unsupported"])])
def test_writing_to_elements_that_two_views_order_differently(run, increment, count, codes):
    whole = np.arange(4, dtype=np.int32).reshape(2, 2)
    with suppress(LaunchEnded):
        increment(whole.T, whole, count)
    assert run.codes == codes


@pytest.mark.parametrize("kind", ["cpu", "cpu and numpy", "npu"])
def test_torch_tensors_over_one_storage(run, increment, move_tiles, kind):
    torch = pytest.importorskip("torch")
    whole = torch.zeros(96, dtype=torch.int32, device=kind[:3])
    other = whole.numpy() if "numpy" in kind else whole
    increment(whole[:4], other[1:5], 4)
    assert (whole[:6].tolist(), run.findings) == ([0, 1, 2, 3, 4, 0], [])
    move_tiles(whole[32:], other[:64])
    assert run.codes == ["race"]
