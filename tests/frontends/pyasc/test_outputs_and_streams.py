"""What the host sees of launches: parts that nothing wrote, and work that it did not wait for."""

import numpy as np
import pytest


@pytest.fixture
def fill(asc):
    @asc.jit
    def fill(y, start, end):
        for index in range(start, end):
            y[index] = 7

    return fill[1]


@pytest.fixture
def relay(asc):
    @asc.jit
    def relay(x, y, count):
        for index in range(count):
            y[index] = x[index]

    return relay


@pytest.fixture
def torch(asc):
    return pytest.importorskip("torch")


def notes(run):
    run.machine.end_host()
    return [(each.code, each.notes[0]) for each in run.findings]


@pytest.mark.parametrize("dtype", ["int16", "float16", "int32", "float32", "int64"])
def test_a_hole_is_reported_with_its_range(run, fill, dtype):
    y = np.empty(128, dtype)
    fill(y, 0, 32)
    fill(y, 96, 128)
    assert notes(run) == [("unwritten-output", "never written: elements 32..96")]


def test_later_launches_and_the_host_may_fill_the_rest(run, fill):
    y = np.empty_like(np.zeros(100, np.int8))
    fill(y, 0, 31)
    fill(y[31:], 0, 30)
    y[61:] = 1
    assert notes(run) == []


@pytest.mark.parametrize(("size", "written", "is_lost"), [(16, 10, 0), (16, 8, 1), (10, 9, 1)])
def test_only_the_rest_of_a_block_is_padding(run, fill, size, written, is_lost):
    fill(np.empty(size, np.int32), 0, written)
    assert len(notes(run)) == is_lost


def test_workspaces_are_known_by_name_or_by_use(asc, run, fill, relay):
    @asc.jit
    def idle(userWorkspace):
        pass

    idle[1](np.empty(64, np.uint8))
    partials, y = np.empty(64, np.int32), np.empty(8, np.int32)
    fill(partials, 0, 8)
    relay[1](partials, y, 8)
    assert notes(run) == []


@pytest.mark.parametrize(("count", "codes"), [(8, []), (9, ["uninit-read"])])
def test_an_empty_input_is_undefined_where_the_host_left_it(run, relay, count, codes):
    x = np.empty(16, np.float32)
    x[:8] = 1
    relay[1](x, np.zeros(16, np.float32), count)
    assert run.codes == codes


@pytest.mark.parametrize(("size", "codes"), [(8, []), (None, ["uninit-read"])])
def test_a_size_must_be_given_to_be_asked_for(asc, run, size, codes):
    @asc.jit
    def kernel(x):
        tensor = asc.GlobalTensor()
        tensor.set_global_buffer(x, size)
        x[0] = tensor.get_size()

    kernel[1](np.zeros(8, np.int32))
    assert run.codes == codes


@pytest.mark.parametrize("place", ["npu", "cpu"])
def test_a_torch_tensor_is_judged_where_it_is_read(run, fill, torch, place):
    y = torch.empty(4, 16, dtype=torch.int32, device=place)
    fill(y, 0, 32)
    y[3] = 0
    assert y[:2].cpu().sum() == 7 * 32 and y.shape == torch.zeros_like(y).shape
    assert notes(run) == []
    y.cpu().sum()
    assert notes(run) == [("unwritten-output", "never written: elements 32..48")]
    assert run.findings[0].sites[0].file == __file__


WAITS = {
    "nothing": lambda npu, side: None,
    "the other stream": lambda npu, side: npu.current_stream().synchronize(),
    "the wrong way": lambda npu, side: side.wait_stream(npu.current_stream()),
    "stream": lambda npu, side: side.synchronize(),
    "device": lambda npu, side: npu.synchronize(),
    "wait_stream": lambda npu, side: npu.current_stream().wait_stream(side),
    "event": lambda npu, side: side.record_event().wait(),
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_launch_on_a_side_stream_must_be_awaited(run, relay, torch, wait):
    side = torch.npu.Stream()
    x, y = torch.ones(8).npu(), torch.zeros(8).npu()
    relay[1, side.npu_stream](x, y, 8)
    WAITS[wait](torch.npu, side)
    assert y.cpu().sum() == 8
    assert run.codes == (["race"] if wait in list(WAITS)[:3] else [])


@pytest.mark.parametrize(("start", "codes"), [(7, ["race"]), (8, [])])
def test_torchs_own_work_is_queued_too(run, relay, torch, start, codes):
    side = torch.npu.Stream()
    x, y = torch.ones(16).npu(), torch.zeros(16).npu()
    x[start:] *= 2
    with torch.npu.stream(side):
        relay[1, torch.npu.current_stream().npu_stream](x, y, 8)
    assert run.codes == codes


def test_pyasc_waits_for_its_own_stream_alone(asc, run, relay):
    runtime, x = asc.lib.runtime, np.ones(8, np.int32)
    side = runtime.create_stream()
    relay[1, runtime.current_stream()](x, x * 0, 8)
    assert run.codes == []
    relay[1, side](x, x * 0, 8)
    assert run.codes == ["race"]


@pytest.mark.parametrize(("is_ordered", "codes"), [(False, ["deadlock"]), (True, [])])
def test_launches_that_meet_must_fit_together(asc, run, torch, is_ordered, codes):
    @asc.jit(kernel_type=asc.runtime.config.KernelType.MIX_AIV_1_0)
    def meet():
        asc.sync_all()

    one, two = torch.npu.Stream(), torch.npu.Stream()
    meet[40, one.npu_stream]()
    if is_ordered:
        two.wait_stream(one)
    meet[40, two.npu_stream]()
    assert run.codes == codes
