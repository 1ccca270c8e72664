"""Whole programs: their files, their output and their failures."""

import subprocess
import sys

import pytest

from emulator.frontends.program import Exit


def test_kernels_in_other_files(program, run, tmp_path):
    (tmp_path / "ops").mkdir()
    helper = """# 复制一块数据
from asc import LocalTensorAuto as Tile, data_copy, jit

@jit
def copy(target, source):
    tile = Tile(source.dtype, 8)
    data_copy(tile, source, 8)
    data_copy(target, tile, 8)
"""
    (tmp_path / "ops" / "moves.py").write_text(helper, encoding="utf-8-sig", newline="\r\n")
    assert Exit() == program("""
        import ops.moves

        @asc.jit
        def kernel(x):
            x_gm = asc.GlobalTensor()
            x_gm.set_global_buffer(x)
            ops.moves.copy(x_gm[12], x_gm)

        x = np.arange(16, dtype=np.int32)
        kernel[1](x)
        assert x[12:].tolist() == [0, 1, 2, 3]
    """)
    ((site,),) = (finding.sites for finding in run.findings)
    assert (run.codes, site.file, site.line) == (
        ["out-of-bounds"],
        str(tmp_path / "ops/moves.py"),
        8,
    )


def test_printing(program, capsys):
    assert Exit() == program("""
        @asc.jit
        def kernel(x, size: asc.ConstExpr):
            asc.static_print("size", size)
            if asc.get_block_idx() == 1:
                asc.printf("%s %d %u %x %.2f 100%%\\n", "got", x[1], -1, 255, 0.5)
                asc.device_print("next", x[2], 1.5, sep="|")
                x_gm = asc.GlobalTensor()
                x_gm.set_global_buffer(x)
                asc.dump_tensor(x_gm, 7, 4, asc.ShapeInfo((2, 2)))

        kernel[2](np.array([5, -6, 7, 8], np.int32), 4)
    """)
    lines = capsys.readouterr().out.splitlines()
    assert lines[:3] == ["size 4", "got -6 4294967295 ff 0.50 100%", "next|7|1.500000"]
    assert lines[3].startswith("DumpTensor: desc=7")
    assert lines[4:] == ["[[5,-6],", "[7,8]]"]


@pytest.mark.parametrize(
    "statement, words",
    [
        ("assert n < 3, 'too many'", "AssertionError: too many"),
        ("asc.device_assert(n < 3, 'too many')", "too many (in block 0)"),
        ("asc.static_assert(n < 3, 'too many')", "AssertionError: too many"),
        ("n < 3 or asc.trap()", "called trap in block 0"),
    ],
)
def test_a_failed_assertion_names_its_line(program, statement, words):
    text = f"@asc.jit\ndef kernel(n: asc.ConstExpr):\n    {statement}\n"
    assert program(f"{text}kernel[2](2)") == Exit()
    failure = program(f"{text}kernel[2](3)")
    assert (failure.status, failure.line) == (1, 5)
    assert words in failure.message


@pytest.mark.parametrize(
    "text", ["asc.no_such_call", "asc.lib.runtime.malloc(4)", "import asc2", "from asc import nope"]
)
def test_what_is_missing_on_the_host_is_unsupported(program, run, text):
    assert program(text).status == 1
    assert run.codes == ["unsupported"]


def in_a_fresh_process(tmp_path, text):
    (tmp_path / "main.py").write_text(text)
    driver = """import sys
from emulator.frontends.program import Program
from emulator.frontends.pyasc.runner import run
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings
done = run(Machine(Settings()), Program(sys.argv[1]))
sys.exit(done.message or done.status)"""
    subprocess.run([sys.executable, "-c", driver, tmp_path / "main.py"], check=True)


def test_torch_is_not_imported_unasked(tmp_path):
    in_a_fresh_process(tmp_path, "import asc, sys\nassert 'torch' not in sys.modules")


def test_importing_torch_npu_brings_the_device(tmp_path):
    pytest.importorskip("torch")
    in_a_fresh_process(tmp_path, "import torch_npu, torch\nassert torch.ones(2).npu().is_npu")
