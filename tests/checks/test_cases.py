"""Small kernels, each as a faulty and a fixed twin, on both architectures and several schedules.

A file in cases/ holds kernel bodies as diffs, each under a heading:

    == what it shows | the faulty twin's findings | options

Lines with `-` are only in the faulty twin and those with `+` only in the fixed one, which must
report no error or warning. A case with no findings is one correct kernel. `# !` marks the lines
that the first listed code must point at. Options: `cores=N`, `launches=N`, `only=ARCH`,
`type=KERNEL_TYPE`, `auto_sync=0`, `dirty_state=1`, `once=1` for a single report of the first code,
`causes=N` for how many are no knock-on, and last `says=TEXT`, for words in the report.
"""

import os
import runpy
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from ascdbg.reports import render
from emulator.machine.findings import SEVERITIES
from emulator.machine.launch import LaunchEnded
from emulator.machine.sites import read_source

PROGRAM = """\
import asc
import numpy as np
from asc import HardEvent as E, TPosition
from asc.c_api import *
from asc.runtime.config import KernelType

S, V, MTE2, MTE3 = PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3
lock, unlock = asc.Mutex.lock, asc.Mutex.unlock
copy, set_flag, wait_flag = asc.data_copy, asc.set_flag, asc.wait_flag

@asc.jit
def order(event: asc.ConstExpr):
    set_flag(event, 5)
    wait_flag(event, 5)

@asc.jit
def publish(pointer):
    asc_dcci_single(pointer)
    asc_sync_data_barrier(DSB_ALL)

@asc.jit
def read(pointer):
    return pointer[0]

@asc.jit
def read_afresh(pointer):
    asc_dcci_single(pointer)
    return read(pointer)

@asc.jit
def peek(local, tensor):
    copy(local, tensor, 8)
    order(E.MTE2_S)
    return local.get_value(0)

@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor

@asc.jit
def at(address, dtype: asc.ConstExpr = asc.int32):
    return asc.LocalTensor(dtype, TPosition.VECCALC, address, 256)

class Cursor:
    def __init__(self, pointer):
        self.pointer, self.at, self.rounds = pointer, 0, 0
    def holds(self, value):
        self.rounds += 1
        return asc_load_dev(self.pointer + self.at) == value
    def wait_for(self, value):
        while not self.holds(value):
            pass
    def find(self, value):
        while not self.holds(value):
            self.at += 1

@asc.jit(kernel_type=KernelType.{type}, auto_sync={auto_sync})
def kernel(x, y, flag, launch):
    core = asc.get_block_idx()
    X, Y, F = in_gm(x), in_gm(y), in_gm(flag)
    a = asc.LocalTensor(asc.int32, TPosition.VECCALC, 8192, 256)
    b = asc.LocalTensor(asc.int32, TPosition.VECCALC, 9216, 256)
    c = asc.LocalTensor(asc.int32, TPosition.VECCALC, 10240, 256)
{body}

def main():
    for launch in range({launches}):
        x = np.arange(1, 2049, dtype=np.int32)
        kernel[{cores}](x, np.zeros_like(x), np.zeros_like(x), launch)
"""
SEEDS = (None, *range(1, 9 if os.environ.get("ASCDBG_THOROUGH") else 2))
DEFAULTS = {"cores": 1, "launches": 1, "type": "MIX_AIV_1_0", "auto_sync": 1}


class Case(NamedTuple):
    name: str
    expected: list[str]
    options: dict[str, str]
    diff: list[str]

    def program(self, fixed):
        lines = [line[1:] for line in self.diff if not line.startswith("-" if fixed else "+")]
        body = textwrap.indent("\n".join(lines), "    ")
        return PROGRAM.format(body=body, **DEFAULTS | self.options)


def read_cases():
    for path in sorted(Path(__file__).with_name("cases").iterdir()):
        for text in f"\n{path.read_text()}".split("\n== ")[1:]:
            heading, *diff = text.rstrip().split("\n")
            name, expected, options, *_ = map(str.strip, f"{heading}||".split("|"))
            options, _, says = options.partition("says=")
            parsed = dict(option.split("=") for option in options.split()) | {"says": says}
            yield Case(f"{path.stem}: {name}", expected.split(), parsed, diff)


CASES = list(read_cases())


def spelled(finding):
    """The code, with the severity where that is not the code's usual one."""
    usual = finding.severity == SEVERITIES[finding.code]
    return finding.code if usual else f"{finding.code}:{finding.severity}"


def rendered(finding):
    return render(finding, read_source).plain


def runs(device, case, path):
    archs = [case.options["only"]] if "only" in case.options else ["dav-3510", "dav-2201"]
    dirty = "dirty_state" in case.options
    main = runpy.run_path(str(path))["main"]
    for arch in archs:
        for seed in SEEDS:
            run = device(arch=arch, seed=seed, dirty_state=dirty, max_ticks=100_000)
            with suppress(LaunchEnded):
                main()
            wanted = [f for f in run.findings if f.severity != "note" or f.code in case.expected]
            yield wanted, f"{arch}, seed {seed}:\n" + "\n".join(map(rendered, wanted))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_twins(asc, device, tmp_path, case):
    (fixed := tmp_path / "fixed.py").write_text(case.program(fixed=True))
    for findings, shown in runs(device, case, fixed):
        assert not findings, shown
    if not case.expected:
        return
    (faulty := tmp_path / "faulty.py").write_text(text := case.program(fixed=False))
    marked = {number for number, line in enumerate(text.split("\n"), 1) if line.endswith("# !")}
    for findings, shown in runs(device, case, faulty):
        assert set(map(spelled, findings)) == set(case.expected), shown
        first = [finding for finding in findings if spelled(finding) == case.expected[0]]
        assert marked <= {site.line for finding in first for site in finding.sites}, shown
        assert case.options["says"] in shown
        assert {site.file for f in findings for site in f.sites} == {str(faulty)}
        if "once" in case.options:
            assert len(first) == 1, shown
        if "causes" in case.options:
            assert sum(not f.knock_on for f in first) == int(case.options["causes"]), shown
