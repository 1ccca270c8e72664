"""Finds the reads that poll.

A read polls if the end of its loop depends on the value, and the loop can go round through it
without getting any further: with no work done, no address moved, and no count brought closer to
the value. The code must be asked, since a loop whose flag is already set goes round only once.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from emulator.frontends.dataflow.conditions import Conditions
from emulator.frontends.dataflow.graph import DEVICE, Block, Graph, Role, Step
from emulator.frontends.dataflow.loops import closure, find_guards, find_loops

_READING = frozenset({Role.READ, Role.ATOMIC, Role.COPY})
_WORKING = frozenset({Role.WRITE, Role.ATOMIC, Role.COPY, Role.SIGNAL})
_ADVANCING = _READING | {Role.ARITHMETIC}
_TESTING = frozenset({Role.COMPARE, Role.BRANCH})
_MAY_INVALIDATE = frozenset({Role.INVALIDATE, Role.UNKNOWN})

_successors = attrgetter("successors")


def polls(graph: Graph) -> Iterator[tuple[Step, Block, bool]]:
    """Each poll, the header of its loop, and whether that loop certainly has no dcci."""
    for header, blocks in find_loops(graph.entry, _successors).items():
        loop = _Loop(graph, header, blocks)
        if found := loop.polls():
            is_stale = not any(step.role in _MAY_INVALIDATE for step in loop.steps)
            for read in (*found, *loop.first_reads(found)):
                yield read, header, is_stale


class _Loop:
    def __init__(self, graph: Graph, header: Block, blocks: set[Block]) -> None:
        self._graph, self._header, self._blocks = graph, header, blocks
        self.steps = sorted((s for b in blocks for s in b.steps), key=attrgetter("number"))
        self._exits = [b.branch for b in blocks if b.branch and not blocks.issuperset(b.successors)]
        self._definitions: dict[Step, list[tuple[Step, bool]]] = {}

    def polls(self) -> list[Step]:
        if not any(step.role in _READING for step in self.steps):
            return []
        reads = [step for step in self._deciding if step.role in _READING]
        work = [s for s in self.steps if s.role in _WORKING and s not in self._deciding]
        if not reads or not self._rounds_without({step.block for step in work}):
            return []
        addresses = self._slice(each for step in self.steps for each in step.address)
        moves = [step for step in addresses & self._counters if not self._may_stay(step)]
        progress = self._inevitable([*work, *moves])
        progress |= {step.block for step in self._verdicts()}
        return [read for read in reads if self._waits(read, progress)]

    def _waits(self, read: Step, progress: set[Block]) -> bool:
        waiting = self._rounds_without(progress | self._inevitable(self._compared_with(read)))
        movers = self._slice(read.address) & self._counters
        if read.block not in waiting or not movers:
            return read.block in waiting
        # One flag after another is awaited, unless the round that stays put is the last: then a
        # search has found what it looked for.
        exits = [step for step in self._exits if step.block in waiting]
        return len(movers) == 1 and read not in closure(
            exits, lambda step: () if step in movers else self._causes(step)
        )

    def first_reads(self, found: list[Step]) -> list[Step]:
        """As in `v = p[0]` and then `while v == 0`, or an `if` around the loop."""
        names, graph = {read.name for read in found}, self._graph
        earlier = graph.steps[: self.steps[0].number]
        alike = [step for step in earlier if step.role in _READING and step.name in names]
        if not alike:
            return []

        def only_way_in(block: Block) -> list[Block]:
            outside = [each for each in block.predecessors if each not in self._blocks]
            return outside if len(outside) == 1 else []

        def sources(step: Step) -> list[Step]:
            is_loops_read = step.role is Role.READ and step.block in self._blocks
            if is_loops_read and not all(is_past for _, is_past in self._set_by(step)):
                return []  # This round's copy hides what an earlier one left there.
            return [*step.inputs, *(each for each, _ in graph.reaching(step))]

        tests = [block.branch for block in closure([self._header], only_way_in) if block.branch]
        deciding = closure([*tests, *self._deciding], sources)
        return [step for step in alike if step in deciding]

    def _set_by(self, step: Step) -> list[tuple[Step, bool]]:
        """The loop's steps that set what `step` uses, and whether in the round before."""
        if step not in self._definitions:
            self._definitions[step] = list(self._graph.reaching(step, self._blocks, self._header))
        return self._definitions[step]

    @cached_property
    def _guards(self) -> dict[Block, list[Block]]:
        in_order = dict.fromkeys([*(step.block for step in self.steps), *self._blocks])
        return find_guards(self._header, in_order, _successors)

    def _tests_before(self, step: Step) -> list[Step]:
        return [guard.branch for guard in self._guards[step.block] if guard.branch]

    def _sources(self, step: Step) -> list[Step]:
        """What a step's value is computed from in the loop."""
        sources = [each for each in step.inputs if each.block in self._blocks]
        if step.uses:
            setters = [each for each, _ in self._set_by(step)]
            sources += setters
            # As with `return true` and `return false`, a test's outcome becomes the value.
            if len({each.name for each in setters}) > 1 and not any(s.inputs for s in setters):
                sources += (test for each in setters for test in self._tests_before(each))
        return sources

    def _terms(self, step: Step) -> list[Step]:
        """Its sources, but for the outcomes of tests."""
        return [each for each in self._sources(step) if each.role not in _TESTING]

    def _causes(self, step: Step) -> list[Step]:
        return self._sources(step) + self._tests_before(step)

    def _slice(self, steps: Iterable[Step]) -> set[Step]:
        return closure((step for step in steps if step.block in self._blocks), self._sources)

    def _depends_on_memory(self, step: Step) -> bool:
        return any(each.role in _READING for each in self._slice([step]))

    @cached_property
    def _deciding(self) -> set[Step]:
        """What the loop's end depends on."""
        return closure(self._exits, self._causes)

    @cached_property
    def _carried(self) -> list[tuple[Step, Step]]:
        """Each assignment to a variable, with a use of it in the next round."""
        relevant = self._deciding | self._slice(a for step in self.steps for a in step.address)
        return [
            (setter, use)
            for use in relevant
            for setter, is_past in (self._set_by(use) if use.uses else ())
            if is_past and setter.defines and setter.defines.owner != DEVICE
        ]

    @cached_property
    def _counters(self) -> set[Step]:
        """The assignments that compute a variable from its own value in the round before."""
        return {
            setter
            for setter, use in self._carried
            if use in (sources := self._slice([setter]))
            if any(step.role in _ADVANCING and use in self._slice([step]) for step in sources)
        }

    def _may_stay(self, counter: Step) -> bool:
        """As in `seen += flags[seen] == 1`."""
        steps = [step for step in closure([counter], self._terms) if step.role in _ADVANCING]
        return len(steps) == 1 and any(each.role is Role.COMPARE for each in steps[0].inputs)

    def _verdicts(self) -> Iterator[Step]:
        """Assignments such as `done = true`, after which the loop does not really go on."""
        for setter, use in self._carried:
            tests = [test for test in self._tests_before(setter) if test not in self._exits]
            if use not in self._deciding or not any(map(self._depends_on_memory, tests)):
                continue
            before = (s.name for s, _ in self._graph.reaching(use) if s.block not in self._blocks)
            is_plain = setter not in self._counters and not self._depends_on_memory(setter)
            if is_plain and setter.replaces and setter.name not in before:
                yield setter

    def _compared_with(self, read: Step) -> Iterator[Step]:
        """The counts and clocks for which the value is a bound."""
        for test in self._deciding:
            if test.role in _TESTING and read in (compared := closure([test], self._terms)):
                yield from (s for s in compared & self._counters if not self._may_stay(s))
                yield from (s for s in compared if s.role is Role.CLOCK)

    def _inevitable(self, steps: Iterable[Step]) -> set[Block]:
        """Their blocks, and those of tests that may skip them whatever the memory holds: an inner
        loop that works is work, even though it might have no rounds."""

        def blind_guards(block: Block) -> Iterator[Block]:
            for guard in self._guards[block]:
                test = guard.branch
                if test and test not in self._exits and not self._depends_on_memory(test):
                    yield guard

        return closure((step.block for step in steps), blind_guards)

    def _rounds_without(self, avoided: set[Block]) -> set[Block]:
        """The blocks on the ways round the loop that pass none of `avoided`."""
        allowed = self._blocks - avoided
        if self._header not in allowed:
            return set()
        last = self._last_ways

        def after(block: Block) -> list[Block]:
            return [b for b in block.successors if b in allowed and (block, b) not in last]

        onward = closure([self._header], after)

        def before(block: Block) -> list[Block]:
            return [b for b in block.predecessors if b in onward and (b, block) not in last]

        return closure(before(self._header), before)

    @cached_property
    def _last_ways(self) -> set[tuple[Block, Block]]:
        """As past the work in `if not stop: work()`, when `stop` ends the loop."""
        conditions = Conditions(
            lambda use: list(dict.fromkeys(setter for setter, _ in self._set_by(use))),
            lambda step: all(test in self._exits for test in self._tests_before(step)),
        )
        return conditions.last_ways(self._blocks, self._exits)
