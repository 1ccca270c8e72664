"""Putting scalar accesses aside changes no finding, and neither does a search by time."""

import runpy
from random import Random

import numpy as np
import pytest

from emulator.checks import backlog, shadow
from tests.support import THOROUGH

HEAD = """\
import asc
from asc.c_api import *

@asc.jit(kernel_type=asc.runtime.config.KernelType.MIX_AIV_1_0, auto_sync=False)
def kernel(p, q):
    core, gp, gq = asc.get_block_idx(), asc.GlobalTensor(), asc.GlobalTensor()
    gp.set_global_buffer(p)
    gq.set_global_buffer(q)
    ub = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 64)
    asc.duplicate(ub, 1, 64)
    asc_sync_pipe(PIPE_ALL)
    for i in range(2):
"""
DCCI = "asc.data_cache_clean_and_invalid(asc.CacheLine.{}, g{{m}}[{{at}}])"
WEIGHTS = {
    "{m}[{at}] = core + i": 6,
    "{m}[{at}]": 6,
    "asc_store_dev({m} + {at}, 7)": 1,
    "asc_load_dev({m} + {at})": 1,
    DCCI.format("SINGLE_CACHE_LINE"): 3,
    DCCI.format("ENTIRE_DATA_CACHE"): 2,
    "asc_dci()": 0.3,
    "asc.data_cache_preload(g{m}[{at}], 0)": 0.3,
    "asc_sync_data_barrier(DSB_ALL)": 3,
    "asc_sync_pipe(PIPE_ALL)": 1,
    "asc.sync_all()": 3,
    "asc_atomic_add({m} + {at}, 1)": 0.5,
    "asc.data_copy(ub, g{m}[{at}], 8)": 0.5,
    "asc.data_copy(g{m}[{at}], ub, 8)": 0.5,
}


def source(random):
    lines = []
    for form in random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=random.randint(4, 14)):
        owner = random.choice(["core", "core", "core", "core", "(1 - core)", "0"])
        at = f"64 * {owner} + {random.choice([0, 1, 16])} + {random.choice([0, 1, 16])} * i"
        lines.append(f"        {form.format(m=random.choice('ppq'), at=at)}\n")
    return HEAD + "".join(lines)


def findings(device, kernel, seed):
    run = device(seed=seed)
    kernel[2](np.arange(256, dtype=np.int32), np.arange(256, dtype=np.int32))
    return run.findings


@pytest.mark.parametrize("batch", range(60 if THOROUGH else 3))
def test_findings_are_those_of_checking_at_once(asc, device, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(backlog, "BATCH", 3)
    codes = set()
    for number in range(40 * batch, 40 * batch + 40):
        (path := tmp_path / f"kernel{number}.py").write_text(source(Random(number)))
        kernel, seed = runpy.run_path(str(path))["kernel"], number if number % 2 else None
        with monkeypatch.context() as patch:
            patch.setattr(backlog.Backlog, "takes", lambda *_: False)
            expected = findings(device, kernel, seed)
        assert findings(device, kernel, seed) == expected, path
        codes.update(finding.code for finding in expected)
    assert codes >= {"race", "dcache-stale", "dcache-lost-write"}


@pytest.mark.parametrize("batch", range(60 if THOROUGH else 2))
def test_a_crowd_finds_the_same_faults(asc, device, tmp_path, monkeypatch, batch):
    def faults(kernel):
        return {
            (one.code, one.severity, frozenset(site.line for site in one.sites))
            for one in findings(device, kernel, None)
        }

    for number in range(40 * batch, 40 * batch + 40):
        (path := tmp_path / f"kernel{number}.py").write_text(source(Random(number)))
        kernel = runpy.run_path(str(path))["kernel"]
        expected = faults(kernel)
        with monkeypatch.context() as patch:
            patch.setattr(shadow, "MOST_NEIGHBOURS", -1)
            assert faults(kernel) == expected, path
