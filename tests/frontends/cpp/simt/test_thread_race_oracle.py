"""On generated programs, the lines that race are those that a brute-force search finds."""

import os
from functools import partial
from itertools import combinations, count, product
from random import Random
from typing import NamedTuple

import numpy as np
import pytest

from emulator.frontends.program import Program
from emulator.machine.findings import Findings
from emulator.machine.machine import Observer
from emulator.machine.settings import Settings
from emulator.running.run import Run
from tests.frontends.cpp.conftest import PROGRAMS

INTERPRETER = PROGRAMS / "simt_scripts.asc"
COUNT = 2000 if os.environ.get("ASCDBG_THOROUGH") else 120
MEANINGS = {
    number: text.rpartition("// ")[2].split()
    for number, text in enumerate(INTERPRETER.read_text().splitlines(), 1)
    if "case __LINE__" in text
}
LINES = {words[0]: number for number, words in MEANINGS.items() if len(words) == 1}
ACCESSES = [number for number, words in MEANINGS.items() if len(words) == 3]


class Step(NamedTuple):
    line: int
    address: int = 0
    value: int = 0


def generate(random, with_links):
    """Scripts by block and thread. Few threads act, on few bytes, so that many pairs meet."""
    blocks, threads = random.randint(1, 3), random.choice([2, 5, 40, 70])
    scripts = {who: [] for who in product(range(blocks), range(threads))}
    actors = random.sample(sorted(scripts), min(len(scripts), random.randint(2, 6)))
    lines, span, flags = (
        random.sample(ACCESSES, random.randint(2, 6)),
        random.choice([8, 16, 64]),
        0,
    )
    # What a thread learns from a word that it does not wait for depends on the schedule.
    if ["atomic", "ub", "4"] in [MEANINGS[line] for line in lines]:
        lines = [line for line in lines if MEANINGS[line][0] != "volatile-load"]
    distinct, have_fenced = count(1000), set()

    def first_in_warp(who):
        return min((b, t) for b, t in actors if (b, t // 32) == (who[0], who[1] // 32))

    for _ in range(random.randint(3, 40)):
        who, other = random.sample(actors, 2)
        kind = random.random()
        if kind < 0.15:
            for thread in range(threads):
                scripts[who[0], thread].append(Step(LINES["barrier"]))
        elif kind < 0.152:
            scripts[who].append(Step(LINES["end-slice"]))
        elif kind < 0.55 and with_links:
            if (who[0], who[1] // 32) == (other[0], other[1] // 32):
                mask = 1 << who[1] % 32 | 1 << other[1] % 32
                for each in (who, other):
                    scripts[each].append(Step(LINES["lanes"], 0, mask))
            elif who == first_in_warp(who):
                # Lanes that fence together release together, so one in each warp does.
                flags += 1
                have_fenced.add(who[0])
                scripts[who].append(Step(LINES["signal"], flags))
                scripts[other].append(Step(LINES["await"], flags))
        else:
            line = random.choice(lines)
            if who[0] in have_fenced and MEANINGS[line][0] in ("atomic", "volatile-store"):
                continue
            size = int(MEANINGS[line][2])
            value = random.randrange(100)
            if MEANINGS[line][0] == "volatile-store":
                # Those of one warp keep in step, and equal ones are a flag's.
                who, value = first_in_warp(who), next(distinct)
            scripts[who].append(Step(line, random.randrange(0, span, size), value))
    return scripts


def generate_crowd(random):
    """Many threads use one word from one line. Then others use it from another, and each of those
    has waited for all of the first, or for all but one."""
    blocks, threads = random.choice([(1, 256), (8, 2), (3, 100)])
    scripts = {who: [] for who in product(range(blocks), range(threads))}
    leaders = [who for who in scripts if who[1] % 32 == 0]
    memory = "ub" if blocks == 1 else "gm"
    lines = {
        kind: [line for line in ACCESSES if MEANINGS[line] == [kind, memory, "4"]]
        for kind in ("load", "atomic", "store")
    }
    flags = count(1)
    for _ in range(random.randint(1, 2)):
        kinds = random.choice([("load", "store"), ("load", "atomic"), ("atomic", "load")])
        first, second = (random.choice(lines[kind]) for kind in kinds)
        signals = {who: next(flags) for who in leaders}
        for who in leaders:
            scripts[who] += Step(first, 0, 1), Step(LINES["signal"], signals[who])
        if random.random() < 0.3:
            scripts[random.choice(leaders)].append(Step(LINES["end-slice"]))
        followers = random.sample(leaders, 3 if kinds[1] == "load" else 1)
        done = {who: next(flags) for who in followers}
        for who in followers:
            awaited = random.sample(leaders, len(leaders) - (random.random() < 0.3))
            scripts[who] += [Step(LINES["await"], signals[each]) for each in awaited]
            scripts[who] += Step(second, 0, next(flags)), Step(LINES["signal"], done[who])
        for who in leaders:
            scripts[who] += [Step(LINES["await"], flag) for flag in done.values()]
    return scripts


def packed(scripts):
    blocks, threads = (n + 1 for n in max(scripts))
    length = max(map(len, scripts.values())) + 1
    rows = [each + [Step(0)] * (length - len(each)) for each in scripts.values()]
    steps = np.array(rows, np.int64).astype(np.int32)
    return np.int32([blocks, threads, length]).tobytes() + steps.tobytes()


def successors(scripts):
    """A graph of every step and every meeting."""
    edges = {}
    for who, script in scripts.items():
        seen = []
        for index, step in enumerate(script):
            here, following = (who, index), (who, index + 1)
            edges.setdefault(here, set()).add(following)
            name, turn = MEANINGS[step.line][0], seen.count(step)
            seen.append(step)
            warp = who[1] // 32 if name == "lanes" else None
            meeting = (
                ("flag", step.address) if step.address else (name, who[0], warp, step.value, turn)
            )
            if name in ("barrier", "lanes", "signal"):
                edges[here].add(meeting)
            if name in ("barrier", "lanes", "await"):
                edges.setdefault(meeting, set()).add(following)
    return edges


def racing_lines(scripts):
    edges = successors(scripts)

    def reached(start):
        found, pending = set(), [start]
        while pending:
            new = edges.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found

    accesses = []
    for who, script in scripts.items():
        for index, step in enumerate(script):
            if step.line in ACCESSES:
                kind, memory, size = MEANINGS[step.line]
                owner = who[0] if memory == "ub" else None
                bytes_ = {(owner, step.address + n) for n in range(int(size))}
                accesses.append(((who, index), step.line, kind, bytes_, reached((who, index))))
    races = set()
    for (a, a_line, a_kind, a_bytes, after_a), (
        b,
        b_line,
        b_kind,
        b_bytes,
        after_b,
    ) in combinations(accesses, 2):
        kinds = {a_kind, b_kind}
        conflict = kinds & {"load", "store", "volatile-store"} and kinds - {"load", "volatile-load"}
        if conflict and a_bytes & b_bytes and b not in after_a and a not in after_b:
            races.add(frozenset((a_line, b_line)))
    return races


class ByLaunch(Observer):
    """Gives each launch findings of its own."""

    def __init__(self, machine):
        self.machine, self.findings = machine, []
        machine.observers.insert(0, self)

    def launch_began(self, launch):
        self.machine.findings = Findings(lambda: self.machine.tick, lambda number: None, ())
        self.findings.append(self.machine.findings.all)


@pytest.mark.parametrize(
    ("make", "seed", "length"),
    [
        (partial(generate, with_links=False), None, COUNT),
        (partial(generate, with_links=False), 3, COUNT),
        (partial(generate, with_links=True), None, COUNT),
        (partial(generate, with_links=True), 4, COUNT),
        (generate_crowd, None, COUNT // 5),
        (generate_crowd, 5, COUNT // 5),
    ],
)
def test_the_races_are_the_oracles(tmp_path, make, seed, length):
    programs = [make(Random(f"{seed}/{number}")) for number in range(length)]
    (tmp_path / "scripts").write_bytes(b"".join(map(packed, programs)))
    run = Run(Settings(seed=seed))
    launches = ByLaunch(run.machine)
    assert run.execute(Program(str(INTERPRETER), (str(tmp_path / "scripts"),))).program_exit == 0
    expected = [racing_lines(each) for each in programs]
    assert length / 20 < sum(not each for each in expected) < length * 0.7
    for number, (findings, races) in enumerate(zip(launches.findings, expected, strict=True)):
        found = [(each.code, frozenset(site.line for site in each.sites)) for each in findings]
        found = [each for each in found if each[0] != "dcache-stale"]  # A load in two rounds
        assert set(found) == {("race", each) for each in races}, number
        assert len(found) == len(races)
