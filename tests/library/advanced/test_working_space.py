"""The faults that people make with a temporary buffer, each beside a kernel without the fault."""

import numpy as np
import pytest

from emulator.machine.profiles import Space


@pytest.fixture
def tanh(asc, gm, device):
    """Computes tanh beside a tensor that is copied out afterwards, and gives the findings."""

    @asc.jit
    def kernel(x, y, start: asc.ConstExpr, size: asc.ConstExpr, copies_in: asc.ConstExpr):
        keep, dst, src = (
            asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, at, 256) for at in (0, 1024, 2048)
        )
        asc.data_copy(keep, gm(x), 256)
        asc.data_copy(src, gm(x), 256)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        temporary = asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, start, size)
        if copies_in:
            asc.data_copy(temporary.reinterpret_cast(asc.float32), gm(x), 8)
        asc.adv.tanh(dst, src, 256, temporary)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(gm(y), keep, 256)

    def run(start, size, copies_in=False, arch="dav-2201"):
        chip = device(arch=arch)
        kernel[1](np.ones(256, np.float32), np.zeros(256, np.float32), start, size, copies_in)
        return [(each.code, each.severity) for each in chip.findings], chip.findings

    return run


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_a_buffer_of_its_own_with_the_least_size(tanh, arch):
    assert tanh(4096, 256, arch=arch)[0] == []


@pytest.mark.parametrize(("arch", "severity"), [("dav-2201", "error"), ("dav-3510", "warning")])
def test_too_small(tanh, arch, severity):
    codes, (finding,) = tanh(4096, 224, arch=arch)
    assert codes == [("out-of-bounds", severity)] and "needs 256 bytes" in finding.message


def test_on_live_data(tanh):
    codes, (finding,) = tanh(0, 256)
    assert codes == [("uninit-read", "error")] and "`adv.tanh` left undefined" in finding.message


@pytest.mark.parametrize("start", [1024, 2048])
def test_on_an_operand(tanh, start):
    assert tanh(start, 256)[0] == [("overlap", "error")]


def test_it_races_as_a_write(tanh):
    assert [code for code, _ in tanh(4096, 256, copies_in=True)[0]] == ["race"]


@pytest.mark.parametrize(("left", "codes"), [(256, []), (224, ["out-of-bounds"])])
def test_the_free_ub_must_suffice(asc, device, left, codes):
    run = device(arch="dav-2002")
    usable = run.machine.profile.usable(Space.UB)

    @asc.jit
    def kernel():
        pipe, buffer = asc.TPipe(), asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(buffer, usable - left)
        tensor = buffer.get(asc.float32)
        asc.adv.tanh(tensor, tensor[256:], 256)

    kernel[1]()
    assert run.codes == codes


@pytest.mark.parametrize(("reuses", "codes"), [(False, []), (True, ["uninit-read"])])
def test_a_reused_source_is_undefined(asc, chip, in_ub, reuses, codes):
    x = np.ones(64, np.float32)
    in_ub(lambda y, x: asc.adv.sin(y, x, is_reuse_source=reuses), x * 0, x)
    assert chip.codes == codes
