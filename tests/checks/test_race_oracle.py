"""On generated kernels, the pairs of lines that race are the oracle's, under every schedule."""

import os
import runpy
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from emulator.checks import shadow
from tests.checks.oracle import Step, racing_lines

BATCHES = 150 if os.environ.get("ASCDBG_THOROUGH") else 5
CASES = [(batch, "links") for batch in range(BATCHES)]
CASES += [(batch, ("crowd by time", "crowd by address")[batch % 2]) for batch in range(BATCHES)]
KERNELS_PER_BATCH = 20
SEEDS = (None, 1, 2)
PIPES = ["S", "V", "MTE2", "MTE3"]

HEAD = """\
import asc
from asc.c_api import *

@asc.jit(kernel_type=asc.runtime.config.KernelType.MIX_AIV_1_0, auto_sync=False)
def kernel(p):
    core, gm = asc.get_block_idx(), asc.GlobalTensor()
    gm.set_global_buffer(p)
    ub = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 1024)
    alias = asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 1024)
    for _ in range({rounds}):
"""
FIRST_LINE = HEAD.count("\n") + 1


def elements(space, indices):
    return frozenset((space, 4 * index + byte) for index in indices for byte in range(4))


def rows(start, number, length, pitch):
    return [start + row * pitch + column for row in range(number) for column in range(length)]


class Generator:
    """Writes a kernel line by line, each with the steps that it stands for on a given core."""

    def __init__(self, number):
        self.random = random = Random(number)
        self.arch = random.choice(["dav-3510", "dav-2201"])
        self.cores, self.rounds = random.choice([1, 1, 2, 3]), random.choice([1, 2, 3])
        self.lines, self.unclosed = [], {}
        syncs = [self.flag, self.flag, self.flag, self.barrier, self.close, self.close]
        syncs += [self.mutex] * 3 * (self.arch == "dav-3510") + [self.signal] * 3 * (self.cores - 1)
        share = random.choice([0.4, 0.6, 0.85])
        for _ in range(random.randint(5, 24)):
            random.choice(syncs)() if random.random() < share else self.work(random.choice(PIPES))
        while self.unclosed:
            self.close()

    def add(self, text, *steps):
        self.lines.append((text, lambda core: steps))

    def open(self, key, text, step, closing_text, closing_step):
        if key not in self.unclosed:
            self.add(text, step)
            self.unclosed[key] = closing_text, closing_step

    def close(self, key=None):
        if self.unclosed:
            self.add(*self.unclosed.pop(key or self.random.choice(list(self.unclosed))))

    def flag(self):
        source, target = self.random.sample(PIPES, 2)
        key = source, target, self.random.randrange(2)
        arguments = f"(PIPE_{source}, PIPE_{target}, {key[2]})"
        set_, wait = Step("set", source, key), Step("wait", target, key)
        self.open(key, f"asc_sync_notify{arguments}", set_, f"asc_sync_wait{arguments}", wait)
        if self.random.random() < 0.6:
            self.close(key)

    def mutex(self):
        pipe, blocks = self.random.choice(PIPES), self.random.random() < 0.75
        key = "mutex", self.random.randrange(2)
        arguments = f"(PIPE_{pipe}, {key[1]}, {int(not blocks)})"
        lock = Step("lock" if blocks else "lock without blocking", pipe, key)
        unlock = Step("unlock" if blocks else "unlock late", pipe, key)
        self.open(key, f"asc_lock{arguments}", lock, f"asc_unlock{arguments}", unlock)
        if self.random.random() < 0.7:
            self.work(pipe)
            self.close(key)

    def signal(self):
        if self.random.random() < 0.3:
            both = Step("cross set", "S", "all"), Step("cross wait", "S", "all")
            self.add("asc.sync_all()", Step("barrier all", "S"), *both)
            return
        source, target = self.random.choice(PIPES[1:]), self.random.choice(PIPES)
        key = "signal", self.random.randrange(2)
        self.open(
            key,
            f"asc.cross_core_set_flag({key[1]}, 0, PIPE_{source})",
            Step("cross set", source, key),
            f"asc.cross_core_wait_flag({key[1]}, 0, PIPE_{target})",
            Step("cross wait", target if self.arch == "dav-3510" else "S", key),
        )

    def barrier(self):
        pipe = self.random.choice([*PIPES, "ALL"])
        if pipe == "S":
            self.add("asc_sync_data_barrier(DSB_ALL)", Step("dsb", "S"))
        else:
            step = Step("barrier all", "S") if pipe == "ALL" else Step("barrier", pipe)
            self.add(f"asc_sync_pipe(PIPE_{pipe})", step)

    def work(self, pipe):
        choice = self.random.choice
        local, start = choice(["ub", "alias"]), 8 * self.random.randrange(5)
        far, spacing = self.random.randrange(24), choice([0, 3, 64])
        make = {"S": self.scalar, "V": self.vector}.get(pipe, self.copy)
        text, step_at = make(pipe, local, start, f"{far} + core * {spacing}")
        only = choice([None, None, self.random.randrange(self.cores)])
        self.lines.append(
            (
                text if only is None else f"if core == {only}: {text}",
                lambda core: [step_at(far + core * spacing)] * (only in (None, core)),
            )
        )

    def scalar(self, pipe, local, start, far):
        index = start + self.random.randrange(8)
        in_ub = elements("ub", [index])
        forms = [
            (f"{local}.get_value({index})", lambda at: {"reads": in_ub}),
            (f"{local}.set_value({index}, core)", lambda at: {"writes": in_ub}),
            (f"asc_load_dev(p + {far})", lambda at: {"reads": elements("gm", [at])}),
            (f"asc_store_dev(p + {far}, 7)", lambda at: {"writes": elements("gm", [at])}),
        ]
        if self.arch == "dav-3510":
            text = f"asc_atomic_add(p + {far}, 1)"
            forms.append((text, lambda at: {"writes": elements("gm", [at]), "atomic": "scalar"}))
        text, touched = self.random.choice(forms)
        return text, lambda at: Step("work", pipe, **touched(at))

    def vector(self, pipe, local, start, far):
        random = self.random
        source, repeats = 8 * random.randrange(5), random.randint(1, 2)
        bits, strides = random.getrandbits(16) | 1, [random.randint(1, 2) for _ in range(2)]
        lanes = [lane for lane in range(16) if bits >> lane & 1]

        def touched(first, stride):
            offsets = [lane // 8 * 8 * stride + lane % 8 for lane in lanes]
            return elements("ub", [first + 32 * r + at for r in range(repeats) for at in offsets])

        params = f"asc.UnaryRepeatParams({strides[0]}, {strides[1]}, 4, 4)"
        text = f"asc.adds({local}[{start}], ub[{source}], 1, [{bits}, 0], {repeats}, {params})"
        step = Step("work", pipe, None, touched(source, strides[1]), touched(start, strides[0]))
        return text, lambda at: step

    def copy(self, pipe, local, start, far):
        number, gaps = self.random.randint(1, 2), [self.random.randrange(2) for _ in range(2)]
        params = f"asc.DataCopyParams({number}, 1, {gaps[0]}, {gaps[1]})"
        ub_gap, gm_gap = gaps if pipe == "MTE3" else gaps[::-1]
        in_ub = elements("ub", rows(start, number, 8, 8 + 8 * ub_gap))

        def in_gm(at):
            return elements("gm", rows(at, number, 8, 8 + 8 * gm_gap))

        if pipe == "MTE2":
            text = f"asc.data_copy({local}[{start}], gm[{far}], {params})"
            return text, lambda at: Step("work", pipe, None, in_gm(at), in_ub)
        text = f"asc.data_copy(gm[{far}], {local}[{start}], {params})"
        if atomic := self.random.choice(["", "", "add", "max"]):
            text = f"asc.set_atomic_{atomic}(asc.int32); {text}; asc.disable_dma_atomic()"
        return text, lambda at: Step("work", pipe, None, in_ub, in_gm(at), atomic)

    def source(self):
        body = "".join(f"        {text}\n" for text, _ in self.lines) or "        pass\n"
        return HEAD.format(rounds=self.rounds) + body

    def steps(self, core):
        return [
            replace(step, line=line)
            for _ in range(self.rounds)
            for line, (_, steps_of) in enumerate(self.lines, FIRST_LINE)
            for step in steps_of(core)
        ]

    def races(self):
        return racing_lines([self.steps(core) for core in range(self.cores)], self.arch)


def test_some_generated_kernels_race_and_some_do_not():
    assert {bool(Generator(n).races()) for n in range(KERNELS_PER_BATCH)} == {False, True}


@pytest.mark.parametrize(("batch", "search"), CASES)
def test_races_are_those_of_the_oracle_under_every_seed(
    asc, device, tmp_path, monkeypatch, batch, search
):
    if search != "links":
        monkeypatch.setattr(shadow, "MOST_NEIGHBOURS", 0)  # Small kernels make no crowd.
    if search == "crowd by address":
        monkeypatch.setattr(shadow.Crowd, "rivals", lambda *_: None)
    for number in range(batch * KERNELS_PER_BATCH, (batch + 1) * KERNELS_PER_BATCH):
        kernel = Generator(number)
        (path := tmp_path / f"kernel{number}.py").write_text(kernel.source())
        expected = kernel.races()
        compiled = runpy.run_path(str(path))["kernel"]
        for seed in SEEDS:
            run = device(arch=kernel.arch, seed=seed)
            compiled[kernel.cores](np.arange(512, dtype=np.int32))
            races = [finding for finding in run.findings if finding.code == "race"]
            found = {frozenset(site.line for site in race.sites) for race in races}
            assert found == expected, f"{path} on {kernel.arch}, seed {seed}"
            assert set(run.codes) <= {"race", "uninit-read", "mutex-no-effect", "overlap"}, path
            assert not races or not all(race.knock_on for race in races), path
