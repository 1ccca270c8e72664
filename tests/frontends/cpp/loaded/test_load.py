"""`ascdbg.load`: C++ kernels, launched from Python."""

import gc
import os
import re
import shutil
import struct
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ascdbg
from tests import support

pytest.importorskip("ziglang")

HERE = Path(__file__).parent
FILE, SCRIPT, SHOP = HERE / "kernels.cpp", HERE / "script.py", HERE / "shop/csrc"
SHIFT = HERE.parent / "operators/repository/math/shift/op_kernel/shift.cpp"
TILING = {
    "range": {"first": -2, "count": 9},
    "order": "BACKWARD",
    "scale": 1.5,
    "low": 15,
    "high": 4095,
    "extras": np.array([1 << 40, 2]),
}
MORE = {"first": 6, "count": 7}

_loaded = {}


def line_of(mark):
    lines = FILE.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// {mark}"))


@pytest.fixture
def kernels(run):
    """One for all tests, as a module of a user's tests has it, with a new device for each."""
    if not _loaded:
        _loaded["kernels"] = ascdbg.load(FILE)
    return _loaded["kernels"]


@pytest.fixture
def scale(kernels):
    return kernels["scale<int32_t, 3>"][1]


def counting(count=8):
    return np.arange(count, dtype=np.int32)


def test_arguments_go_by_position_or_by_name(scale, run):
    x, y = counting(), np.zeros(8, np.int32)
    scale(x, y, offset=-1, count=np.int64(8))
    assert (y == x * 3 - 1).all() and run.codes == []


def test_a_dict_is_packed_as_its_struct(kernels, run):
    out = np.zeros(6, np.int64)
    kernels.pick[1](out, None, TILING, MORE)
    assert list(out) == [7, 1, 6, 409515, (1 << 40) + 2, 42] and run.codes == []


def test_bytes_pass_as_they_are(kernels, run):
    out, data = np.zeros(6, np.int64), struct.pack("<iiBxeI3q", 1, 2, 0, 2.0, 0x21, 4, 5, 6)
    kernels["shop::pick"][1](out, None, data, struct.pack("<ii", 2, 4), 0)
    assert list(out) == [3, 0, 8, 201, 15, 8] and run.codes == []
    kernels.pick[1](out, None, data[:-8], MORE)
    assert run.codes == ["out-of-bounds"] and "`tiling`" in run.findings[0].message


def test_tensor_lists_and_workspaces(kernels, run):
    tensors = [np.full((2, 3), 1.5, np.float32), np.arange(5, dtype=np.float32)]
    sums, workspace = np.zeros(2, np.float32), np.zeros(1, np.float32)
    kernels.total_float[1](tensors, sums, workspace)
    assert list(sums) == [9, 10] and workspace[0] == 10
    kernels.total_float[1](tensors[::-1], sums, workspace=4)
    assert list(sums) == [10, 9] and run.codes == []
    kernels.total_float[1](tensors, sums, workspace=2)
    assert run.codes == ["out-of-bounds"]


def test_arrays_that_overlap_share_memory_and_keep_their_bounds(scale, run):
    whole = np.ones(9, np.int32)
    scale(whole[:4], whole[1:5], 4, 0)
    assert list(whole[:6]) == [1, 3, 9, 27, 81, 1]
    scale(whole, whole, 2, 1)
    assert list(whole[:3]) == [4, 10, 9] and run.codes == []
    scale(whole, whole[2:6], 5, 0)
    assert run.codes == ["out-of-bounds"] and "`y`" in run.findings[0].message


@pytest.mark.parametrize("where", ["cpu", "npu"])
def test_torch_tensors(where, scale, run):
    torch = pytest.importorskip("torch")
    x = torch.arange(8, dtype=torch.int32).to(where)
    scale(x[4:], x[:4], torch.tensor(4), 1)
    assert x.cpu().tolist() == [13, 16, 19, 22, 4, 5, 6, 7] and run.codes == []


def without(name):
    return {key: value for key, value in TILING.items() if key != name}


@pytest.mark.parametrize(
    ("tiling", "error", "words"),
    [
        (without("scale"), TypeError, "`tiling`: it lacks `scale` of `PickTiling`"),
        (without("low") | {"lov": 1}, TypeError, "has no field `lov` (did you mean `low`?)"),
        ({"nothing": 1}, TypeError, "no struct has a field among `nothing`; `PickTiling` has"),
        (
            TILING | {"low": 16},
            OverflowError,
            "`tiling.low` is 16, but its `uint32_t` holds 0 to 15",
        ),
        (TILING | {"scale": 1e6}, OverflowError, "`tiling.scale` is 1000000.0, which `half`"),
        (TILING | {"order": "UP"}, ValueError, "not one of `FORWARD`, `BACKWARD`"),
        (TILING | {"extras": [0] * 4}, ValueError, "`tiling.extras` has 4 items, but room for 3"),
        (TILING | {"range": {"first": 1}}, TypeError, "`tiling.range`: it lacks `count`"),
        (TILING | {"range": b"1"}, ValueError, "`tiling.range` has 1 bytes, but `Range` has 8"),
        ("text", TypeError, "`tiling` is a pointer"),
        ([1, 2], TypeError, "a list of tensors, but item 0 is int"),
    ],
)
def test_a_wrong_tiling_is_named(tiling, error, words, kernels, run):
    with pytest.raises(error, match=re.escape(words)):
        kernels.pick[1](np.zeros(6, np.int64), None, tiling, MORE)
    assert not run.machine.launches


@pytest.mark.parametrize(
    ("args", "kwargs", "error", "words"),
    [
        ((256, 0), {}, OverflowError, "`count` is 256, but its `uint8_t` holds 0 to 255"),
        ((1.5, 0), {}, TypeError, "`count` takes an integer, not float"),
        ((1,), {}, TypeError, "launching scale: no value is given for `offset`"),
        ((1, 2, 3), {}, TypeError, "it takes 4 arguments (`x`, `y`, `count`, `offset`), not 5"),
        ((1,), {"ofset": 1}, TypeError, "no parameter `ofset` (did you mean `offset`?)"),
        ((1, 2), {"count": 1}, TypeError, "`count` is given twice"),
    ],
)
def test_a_wrong_argument_is_named(args, kwargs, error, words, scale):
    with pytest.raises(error, match=re.escape(words)):
        scale(counting(), counting(), *args, **kwargs)


def test_an_array_must_have_its_pointers_type(scale):
    with pytest.raises(TypeError, match="`y` points at `int`, but is given an array of float64"):
        scale(counting(), np.zeros(8), 1, 0)


def test_kernels_are_found_by_name(kernels):
    assert dir(kernels) == ["pick", "scale", "total_float"]
    with pytest.raises(AttributeError, match=r"no kernel `total` \(did you mean `total_float`"):
        kernels.total[1]()
    with pytest.raises(TypeError, match=r"`scale` is a template of <class T, int FACTOR>: give"):
        kernels.scale[1]()
    with pytest.raises(ValueError, match="1 to 65535 blocks, not 0"):
        kernels.pick[0]()


def test_a_crash_names_its_line_and_spares_later_launches(kernels, run):
    out = np.zeros(6, np.int64)
    with pytest.raises(RuntimeError, match=r"(?s)division by zero.*kernels.cpp:\d+, in pick"):
        kernels.pick[1](out, b"1", TILING, MORE)
    kernels.pick[1](out, None, TILING, MORE)
    assert out[5] == 42


def test_there_must_be_a_device():
    with pytest.raises(RuntimeError, match=r"no device .*`with ascdbg.emulate\(\):`"):
        ascdbg.load(FILE)
    with ascdbg.emulate():
        kernel = ascdbg.load(FILE).pick
    with pytest.raises(RuntimeError, match="no device"):
        kernel[1]()


def test_missing_files_are_named(run, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.cpp"):
        ascdbg.load(tmp_path / "absent.cpp")
    (tmp_path / "a.cpp").write_text('\n#include "sizes.h"\n')
    with pytest.raises(RuntimeError, match=r"(?s)a.cpp:2:.*'sizes.h' file not found.*`includes`"):
        ascdbg.load(tmp_path / "a.cpp")


def test_what_needs_hccl_is_one_finding(tmp_path):
    (tmp_path / "a.cpp").write_text(
        '#include "kernel_operator.h"\n#include "lib/hccl/hccl.h"\n'
        "struct Tiling { Mc2InitTiling start; };\n"
        "__global__ __aicore__ void gather() { AscendC::Hccl<> hccl; AscendC::Hypot(); }\n"
    )
    with (
        pytest.raises(ascdbg.LaunchError, match=r"`Mc2InitTiling`, `Hccl` \(HCCL"),
        ascdbg.emulate() as device,
    ):
        ascdbg.load(tmp_path / "a.cpp").gather[1]()
    assert [finding.code for finding in device.findings] == ["unsupported"]


def test_a_tensors_private_fields_are_unsupported(tmp_path):
    (tmp_path / "a.cpp").write_text(
        '#include "kernel_operator.h"\n#include "kernel_operator_intf.h"\n'
        "__global__ __aicore__ void aim() { AscendC::LocalTensor<half>().address_.logicPos; }\n"
    )
    with pytest.raises(ascdbg.LaunchError, match=r"`address_\.logicPos`"), ascdbg.emulate():
        ascdbg.load(tmp_path / "a.cpp").aim[1]()


def test_an_open_architecture_is_the_operators(device, tmp_path):
    for folder, name, text in [
        ("op_host", "a_def.cpp", '// AddConfig("ascend950")\nAddConfig("ascend910b");'),
        ("op_kernel", "a.cpp", "#if __CCE_AICORE__ == 220\n__global__ void old() {}\n#endif\n"),
    ]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text)
    run = device()
    kernels = ascdbg.load(tmp_path / "op_kernel/a.cpp")
    assert dir(kernels) == ["old"] and run.machine.profile.name == "dav-2201"
    device(arch="dav-3510")
    with pytest.raises(AttributeError, match="no kernel `old`; on dav-3510, it has none"):
        kernels.old[1]()


def test_an_operator_has_its_own_structs_includes_and_synchronisation(device, capsys):
    run = device(arch="dav-2201")
    shift = ascdbg.load(SHIFT, defines=["DTYPE_X=float", "DTYPE_Y=float"]).shift[2]
    x, y, has_system = np.arange(32, dtype=np.float32), np.zeros(32, np.float32), np.zeros(1, bool)
    tiling = {"blocks": 2, "amounts": {"steps": [2, 5]}}
    shift(x, y, has_system, tiling, tiling_key=1)
    assert (y == x * 2 + 5).all() and has_system[0] and run.codes == []
    assert "shift.cpp: dav-2201, automatic synchronisation off" in capsys.readouterr().err
    with pytest.raises(ValueError, match="nothing without `tiling_key=`: its keys are `1`, `2`"):
        shift(x, y, None, tiling)
    shift(x, y, has_system, tiling, tiling_key=2)
    assert run.codes == ["race"] and run.machine.settings.auto_sync is None
    run = device(arch="dav-2201", auto_sync=True)
    shift(x, y, has_system, tiling, tiling_key=2)
    assert run.codes == []


def test_a_librarys_settings_come_from_its_cmake_file(device):
    run, file = device(arch="dav-2201"), SHOP / "halve/op_kernel/halve.cpp"
    x = np.full(16, 8, np.float16)
    with pytest.raises(RuntimeError, match=r'defines={"DTYPE_X": "half"}'):
        ascdbg.load(file).halve[1](x)
    defines = {"DTYPE_X": "half", "DIVISOR": 4}
    halve = ascdbg.load(file, defines=defines, sources=SHOP / "shared/count.cpp").halve[1]
    halve(x)
    assert (x == 2).all() and run.codes == []
    halve(x, tiling_key=7)
    assert (x == 1.5).all() and run.codes == ["race"]


def children():
    tasks = Path("/proc/self/task").glob("*/children")
    return {child for task in tasks for child in task.read_text().split()}


def test_launches_leave_nothing_behind(scale, run):
    x, y = counting(1 << 14), counting(1 << 14)

    def launch(times):
        for _ in range(times):
            scale(x, y, 1, 0)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(os.listdir("/proc/self/fd")), children()

    launch(1)
    tracemalloc.start()
    try:
        before, after = launch(5), launch(20)
    finally:
        tracemalloc.stop()  # It can crash when a thread that ran greenlets ends.
    with ThreadPoolExecutor(1) as thread:
        in_thread = thread.submit(launch, 2).result()
    assert after[0] - before[0] < x.nbytes and in_thread[1:] == after[1:] == before[1:]


def test_a_script_is_checked_recorded_and_explored(tmp_path):
    checked = support.ascdbg("check", SCRIPT)
    assert checked.status == 0 and "[13 16 19 22] 11" in checked.out
    assert "no findings in 4 launches" in checked.text
    assert support.ascdbg("record", SCRIPT, "-o", tmp_path / "a.ascrec").status == 0
    with ascdbg.open_recording(tmp_path / "a.ascrec") as replay:
        replay.command(f"break kernels.cpp:{line_of('picking')}")
        replay.command("continue")
        assert "6" in replay.command("print data->range.count")
    explored = support.ascdbg("explore", SCRIPT)
    assert explored.status == 0 and "4 launches" in explored.text, explored.text


def test_breakpoints_wait_for_kernels_that_are_not_compiled_yet():
    commands = [
        f"break kernels.cpp:{line_of('scaling')} if i == 2 && value > 0",
        f"break kernels.cpp:{line_of('picking') - 1}",
        *("continue", "print value * FACTOR", "why x[2]", "next", "print i"),
        *("continue", "print more.count", "break fill", "continue"),
    ]
    lines = support.batch(SCRIPT, *commands).lines
    texts = [line["text"] for line in lines]
    assert all(line["ok"] for line in lines), texts
    assert f"moved to line {line_of('picking')}" in texts[1]
    assert texts[3].endswith("= 9") and "script.py:13" in texts[4] and texts[6].endswith("= 2")
    assert "results[0] =" in texts[7] and texts[8].endswith("= 1") and "script.py" in texts[10]


def test_breakpoints_wait_for_files_that_the_script_does_not_name(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELS", str(FILE))
    commands = f"break kernels.cpp:{line_of('scaling')}", "break pick", "continue", "delete 1"
    lines = support.batch(shutil.copy(SCRIPT, tmp_path), *commands, "continue").lines
    texts = [line["text"] for line in lines]
    assert "pending" in texts[0] and "pending" in texts[1], texts
    assert "// scaling" in texts[2] and "in pick" in texts[4], texts


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_launch_loaded_kernels(method, tmp_path):
    (tmp_path / "pool.py").write_text(
        "import ascdbg, multiprocessing, numpy as np\n"
        "def work(kernel):\n"
        "    kernel[1](np.ones(4, np.int32), y := np.ones(4, np.int32), 5, 0)\n"
        "    return y\n"
        "if __name__ == '__main__':\n"
        f"    with multiprocessing.get_context({method!r}).Pool(1) as pool:\n"
        f"        print(pool.apply(work, [ascdbg.load({str(FILE)!r})['scale<int32_t, 3>']]))\n"
    )
    outcome = support.ascdbg_process("check", tmp_path / "pool.py")
    assert "[3 3 3 3]" in outcome.out and "error[out-of-bounds]" in outcome.err, outcome.text


def test_no_output_replaces_a_loaded_files_header(tmp_path):
    (tmp_path / "a.py").write_text("import ascdbg\nascdbg.load('a.cpp')\n")
    (tmp_path / "a.cpp").write_text('#include "a.h"\n')
    (tmp_path / "a.h").write_text("// kept\n")
    outcome = support.ascdbg("check", tmp_path / "a.py", "--json", tmp_path / "a.h")
    assert outcome.status == 2 and (tmp_path / "a.h").read_text() == "// kept\n"


def test_pytest_fails_only_the_faulty_launch(tmp_path):
    (tmp_path / "test_scale.py").write_text(
        "import ascdbg, numpy as np, pytest\n"
        f"scale = ascdbg.load({str(FILE)!r})['scale<int32_t, 3>']\n"
        "@pytest.mark.parametrize('count', [5, 4])\n"
        "def test_scale(count):\n"
        "    scale[1](np.ones(4, np.int32), np.ones(4, np.int32), count, 0)\n"
    )
    command = [sys.executable, "-m", "pytest", "--ascdbg", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout and "out-of-bounds" in done.stdout
    (recording,) = (tmp_path / "ascdbg-failures").iterdir()
    with ascdbg.open_recording(recording) as replay:
        assert replay.findings[0].sites[0].file == str(FILE)


def test_a_tiling_key_may_state_its_own_kind_of_kernel(device, tmp_path):
    (file := tmp_path / "keyed.cpp").write_text("""
        #include "kernel_operator.h"
        constexpr int MIXED = 21;
        extern "C" __global__ __aicore__ void count(__gm__ int32_t* ran) {
            KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
            KERNEL_TASK_TYPE(MIXED, KERNEL_TYPE_MIX_AIC_1_2);
            KERNEL_TASK_TYPE(3, KERNEL_TYPE_AIC_ONLY);
            int slot = g_coreType == AscendC::AIC ? 2 : AscendC::GetSubBlockIdx();
            AscendC::WriteGmByPassDCache(ran + slot, 1);
        }
    """)
    run, count = device(arch="dav-2201"), ascdbg.load(file).count[1]
    for key, cores in {0: [1, 0, 0], 21: [1, 1, 1], 3: [0, 0, 1]}.items():
        count(ran := np.zeros(3, np.int32), tiling_key=key)
        assert ran.tolist() == cores
    assert run.codes == []


def test_a_constant_array_in_gm_can_be_copied(device, tmp_path):
    (file := tmp_path / "table.cpp").write_text("""
        #include "kernel_operator.h"
        using namespace AscendC;
        const __gm__ int32_t squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
        template <class T> struct Cubes { constexpr static __gm__ T of[8] = {0, 1, 8, 27}; };
        extern "C" __global__ __vector__ void take(__gm__ int32_t* y, bool cubes, int count) {
            GlobalTensor<int32_t> from, to;
            from.SetGlobalBuffer((__gm__ int32_t*)(cubes ? Cubes<int32_t>::of : squares));
            to.SetGlobalBuffer(y);
            LocalTensor<int32_t> tile(TPosition::VECCALC, 0, 64);
            DataCopy(tile, from, count);
            PipeBarrier<PIPE_ALL>();
            tile.SetValue(7, squares[2] + from.GetValue(1));
            DataCopy(to, tile, 8);
        }
    """)
    run, take, y = device(arch="dav-2201"), ascdbg.load(file).take[1], np.zeros(8, np.int32)
    take(y, False, 8)
    assert y.tolist() == [*np.arange(7) ** 2, 5]
    take(y, True, 8)
    assert y.tolist() == [0, 1, 8, 27, 0, 0, 0, 5] and run.codes == []
    take(y, False, 64)
    assert run.codes == ["out-of-bounds"]


def test_a_file_of_kernels_alone_need_not_compile_for_the_host(device, tmp_path):
    (file := tmp_path / "device_only.cpp").write_text("""
        #ifndef __CCE_AICORE__
        #error only for the device
        #endif
        extern "C" __global__ __vector__ void mark(__gm__ int32_t* y) { y[0] = __CCE_AICORE__; }
    """)
    device(arch="dav-2201")
    ascdbg.load(file).mark[1](y := np.zeros(1, np.int32))
    assert y[0] == 220
