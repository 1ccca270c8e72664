import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from emulator.frontends.pyasc.modules import installed
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(4, device="npu"),
        lambda: torch.ones(4, device=torch.device("npu", 0)),
        lambda: torch.ones(4).npu(),
        lambda: torch.ones(4).to("npu:0", torch.half),
        lambda: torch.ones(4).to(device=torch.ones(1).npu().device),
        lambda: torch.ones(4).to(torch.ones(1).npu()),
        lambda: torch.ones_like(torch.zeros(4).npu()),
        lambda: torch.cat([torch.ones(2).npu()] * 2),
        lambda: (torch.zeros(8, device="npu") + 1)[::2].sort().values,
    ],
)
def test_tensors_on_the_npu(asc, make):
    tensor = make()
    assert (tensor.device.type, str(tensor.device), tensor.is_cpu) == ("npu", "npu:0", False)
    assert isinstance(tensor.device, torch.device)
    assert not tensor.cpu().is_npu
    assert tensor.cpu().numpy().tolist() == [1] * 4


def test_changing_device_copies(asc):
    host = torch.zeros(2)
    moved = host.npu()
    moved += 1
    moved.cpu().add_(5)
    assert moved.npu() is moved
    assert (host.tolist(), moved.tolist()) == ([0, 0], [1, 1])
    assert not host.copy_(moved).is_npu


def test_common_host_code(asc):
    array = np.ones(2, np.float32)
    tensor = torch.as_tensor(array, device="npu")
    tensor[tensor > 0] = 3
    assert array.tolist() == [1, 1]
    torch.testing.assert_close(tensor, torch.full((2,), 3.0, device="npu"))
    assert copy.deepcopy(tensor).tolist() == [3, 3]
    assert "3., 3." in f"{tensor}" and tensor.sum().item() == 6


def test_the_default_device_threads_and_gradients(asc):
    with torch.device("npu"):
        assert torch.ones(1).is_npu
    torch.set_default_device("npu")
    assert torch.arange(3).is_npu and not torch.ones(1, device="cpu").is_npu
    torch.set_default_device(None)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(torch.ones, 1, device="npu").result().is_npu
    x = torch.ones(2, device="npu", requires_grad=True)
    torch.nn.Linear(2, 1).npu()(x).sum().backward()
    assert x.grad.shape == (2,)


def test_torch_npu_calls(asc):
    import torch_npu

    torch.manual_seed(0)
    torch.npu.set_device(0)
    torch_npu.npu.current_stream().synchronize()
    assert torch.npu.is_available() and torch.npu.device_count() == 1
    with pytest.raises(AttributeError, match=r"does not support `torch_npu\.npu_rms_norm`"):
        _ = torch_npu.npu_rms_norm


@pytest.mark.parametrize("where", ["npu", "cpu"])
def test_views_share_memory(asc, where):
    @asc.jit
    def double(source, target):
        for i in range(3):
            target[i] = source[i] * 2

    whole = torch.ones(4, dtype=torch.bfloat16, device=where)
    double[1](whole[:3], whole[1:])
    assert whole.tolist() == [1, 2, 4, 8]


def test_a_tensor_without_dimensions_is_a_scalar(asc):
    @asc.jit
    def fill(target, value):
        target[0] = value

    target = torch.zeros(1, dtype=torch.bfloat16)
    fill[1](target, torch.tensor(1.5, dtype=torch.bfloat16))
    assert target.item() == 1.5


def test_torch_is_left_as_it_was():
    with installed(Machine(Settings())):
        assert hasattr(torch, "npu")
    assert not hasattr(torch, "npu") and not hasattr(torch.Tensor, "npu")
    with pytest.raises(RuntimeError):
        torch.ones(1, device="npu")
