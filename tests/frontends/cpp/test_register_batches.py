"""Random register functions: batches change nothing, and the declared bytes are the real ones."""

from functools import partial
from itertools import combinations
from weakref import WeakValueDictionary

import numpy as np
import pytest

from emulator.checks.registers.hazards import KINDS, NO_ACCESS, Order, kind_of
from emulator.isa.register import function
from emulator.isa.register.function import RegisterFunction
from emulator.isa.register.ordering import Barrier
from emulator.isa.register.plan import Plan
from emulator.isa.register.ports import Mask, Vector
from emulator.isa.register.run import Run
from emulator.machine.findings import Findings
from tests.support import THOROUGH

SEEDS = 3000 if THOROUGH else 120


@pytest.fixture
def run_all(check, monkeypatch):
    """Every launch has findings of its own, and `watcher` sees each function before it runs."""
    report, execute = Findings.report, RegisterFunction.execute

    def run(watcher):
        def watched(op, core, instruction):
            watcher(op, instruction)
            execute(op, core, instruction)

        def forgetting(findings, *arguments, **options):
            finding = report(findings, *arguments, **options)
            findings._by_cause.clear()
            return finding

        monkeypatch.setattr(RegisterFunction, "execute", watched)
        monkeypatch.setattr(Findings, "report", forgetting)
        monkeypatch.setattr(function, "_PLANS", WeakValueDictionary())
        return check("random_registers.asc", "0", str(SEEDS), max_ticks=10**6)

    return run


def test_batches_give_the_same_bytes_and_findings_as_one_call_at_a_time(run_all, monkeypatch):
    sizes = []

    def note_sizes(op, instruction):
        sizes.extend((batch.size, batch.rounds) for batch in op.execution.run.plan.batches)

    batched = run_all(note_sizes)
    assert (np.mean(sizes, axis=0) > (1.5, 1.03)).all()
    sizes.clear()
    monkeypatch.setattr(function, "Plan", partial(Plan, one_at_a_time=True))
    serial = run_all(note_sizes)
    assert set(sizes) == {(1, 1)}
    assert len(batched.output.splitlines()) == SEEDS and batched.output == serial.output
    assert batched.faults == serial.faults
    assert batched.codes == ["out-of-bounds", "overlap", "race", "unfinished-store", "uninit-read"]


def test_a_function_writes_only_its_declared_bytes_and_needs_only_those(run_all):
    random, tried = np.random.default_rng(0), []

    def covered(instruction, accesses, memory):
        flags = np.zeros(len(memory), bool)
        for access in accesses:
            buffer, address = instruction.operands[access.operand]
            if buffer.memory.data is memory:
                flags[access.layout.byte_addresses(address)] = True
        return flags

    def try_it(op, instruction):
        given, plan = op.execution.run.given, op.plan.serial
        read, written = (covered(instruction, each, given.memory) for each in (op.reads, op.writes))
        after = Run(plan, given).memory.inside
        assert not (after != given.memory)[~written].any()
        # A mask that data decides also says which bytes are left alone, and no store shows those.
        noisy = np.where(read, given.memory, random.integers(0, 256, len(read), np.uint8))
        other = Run(plan, given._replace(memory=noisy))
        if other.steering_key == op.execution.run.steering_key:
            assert np.array_equal(other.memory.inside[written], after[written])
            tried.append(written.any())

    run_all(try_it)
    assert sum(tried) > SEEDS / 2


def ancestors_by_the_rules(plan):
    """For each record, the set of those that it follows: every edge, one by one."""
    kinds = [kind_of(plan.shapes[site]) for site in plan.sites]
    traffic = [0 if kind == NO_ACCESS else KINDS[kind] for kind in kinds]
    parents = [set() for _ in kinds]
    for records, port, words in plan.ports():
        for record, word in zip(records, words, strict=True):
            if isinstance(port, Vector | Mask) and 0 < plan.words[word] <= plan.steps:
                parents[record].add(plan.record_of(plan.words[word]))
    ancestors = []
    for later, site in enumerate(plan.sites):
        own = plan.shapes[site].operation
        if isinstance(own, Barrier):
            parents[later] |= {early for early in range(later) if traffic[early] & own.before}
        for early in range(later) if traffic[later] else ():
            other = plan.shapes[plan.sites[early]].operation
            names = [KINDS[kinds[each]].name if traffic[each] else "" for each in (early, later)]
            if (
                (isinstance(other, Barrier) and traffic[later] & other.after)
                or (traffic[early] and 0 != plan.variables[early] == plan.variables[later])
                or all(name.startswith("SCALAR") for name in names)
                or names == ["SCALAR_LOAD", "VEC_STORE"]
            ):
                parents[later].add(early)
        ancestors.append(parents[later].union(*(ancestors[each] for each in parents[later])))
    return ancestors


def test_the_order_of_any_two_accesses_is_that_of_the_rules(run_all):
    verdicts = []

    def compare(op, instruction):
        plan, ancestors = op.plan, ancestors_by_the_rules(op.plan)
        accesses = [
            n for n, site in enumerate(plan.sites) if kind_of(plan.shapes[site]) != NO_ACCESS
        ]
        pairs = np.array(list(combinations(accesses, 2)), int).reshape(-1, 2)
        expected = [n for n, (early, late) in enumerate(pairs) if early not in ancestors[late]]
        assert Order(plan).unordered(*pairs.T).tolist() == expected
        verdicts.append((len(expected), len(pairs) - len(expected)))

    assert not run_all(compare).result.message
    assert len(verdicts) == 2 * SEEDS and (np.sum(verdicts, axis=0) > 10 * SEEDS).all()
