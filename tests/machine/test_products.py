"""A product's name sets its core counts. The numbers are those of the vendor's platform files."""

import importlib
from contextlib import suppress

import numpy as np
import pytest

import ascdbg
from emulator.machine.launch import LaunchEnded
from emulator.machine.products import product_named

CUBE_CORES = {
    "Ascend910B1": 24,
    "Ascend910B2C": 24,
    "Ascend910B3": 20,
    "Ascend910B4-1": 20,
    "Ascend910_9362": 20,
    "Ascend910_9372": 20,
    "Ascend910_9381": 24,
    "Ascend910_9392": 24,
    "Ascend950PR_950z": 4,
    "Ascend950DT_950x": 8,
    "Ascend950PR_957b": 28,
    "Ascend950PR_9589": 32,
    "Ascend950PR_9599": 36,
    "Ascend950DT_95A1": 36,
}


@pytest.fixture
def config(asc):
    return importlib.import_module("asc.runtime.config")


@pytest.fixture
def runtime(asc):
    return importlib.import_module("asc.lib.runtime")


@pytest.fixture
def counts(runtime):
    return lambda: (runtime.device_info(4, 3), runtime.device_info(7, 3))


@pytest.fixture
def meet(asc):
    @asc.jit(kernel_type=importlib.import_module("asc.runtime.config").KernelType.MIX_AIV_1_0)
    def kernel():
        asc.sync_all()

    return kernel


@pytest.mark.parametrize(("name", "cubes"), CUBE_CORES.items())
def test_queries_follow_the_users_product(config, runtime, counts, name, cubes):
    with ascdbg.emulate(arch=name.upper()):
        config.set_platform("Model", runtime.get_soc_version())
        config.set_platform("Model", "Ascend910B2")
        assert (counts(), runtime.get_soc_version().value) == ((cubes, 2 * cubes), name)


@pytest.mark.parametrize(
    ("arch", "name", "cubes"),
    [
        (None, "Ascend910B4", 20),
        ("dav-2201", "Ascend910B4", 20),
        ("dav-3510", "Ascend950PR_9589", 32),
    ],
)
def test_the_program_names_the_part_if_the_user_does_not(
    device, config, runtime, counts, arch, name, cubes
):
    device(arch=arch)
    config.set_platform("Model", "Ascend910B4")
    assert (counts(), runtime.get_soc_version().value) == ((cubes, 2 * cubes), name)


@pytest.mark.parametrize(
    ("name", "blocks", "codes"),
    [("Ascend910B4", 40, []), ("Ascend910B4", 41, ["deadlock"]), ("Ascend950PR_9599", 72, [])],
)
def test_sync_all_needs_a_core_for_each_block(device, meet, name, blocks, codes):
    run = device(arch=name)
    with suppress(LaunchEnded):
        meet[blocks]()
    assert run.codes == codes


def test_a_recording_numbers_cores_as_each_launchs_product_does(asc, config, tmp_path):
    @asc.jit(kernel_type=config.KernelType.MIX_AIC_1_2)
    def kernel(x):
        asc.sync_all(is_aiv_only=False)

    with ascdbg.emulate(record=tmp_path / "run.ascrec") as run:
        config.set_platform("Model", "Ascend950PR_9579")
        kernel[28](np.zeros(1, np.int32))
        first = run.ticks
        config.set_platform("Model", "Ascend950PR_9599")
        kernel[36](np.zeros(1, np.int32))
    assert run.findings == []
    with ascdbg.open_recording(tmp_path / "run.ascrec") as replay:
        assert replay.evaluate("$block", tick=first - 1, core=56) == 0
        with pytest.raises(ValueError, match="Ascend950PR_9579 has cores 0 to 83"):
            replay.command("core 84")
        assert replay.evaluate("$block", tick=run.ticks - 1, core=56) == 28
        assert replay.evaluate("$block", tick=run.ticks - 1, core=107) == 35


@pytest.mark.parametrize("name", ["Ascend910B9", "Ascend950PR_1234"])
def test_a_part_of_unknown_size_is_refused(name):
    with pytest.raises(ValueError, match="unknown architecture"):
        product_named(name)
