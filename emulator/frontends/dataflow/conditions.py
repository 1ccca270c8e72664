"""Which ways through a loop's branches contradict the tests that keep the loop going."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator

from emulator.frontends.dataflow.graph import Block, Role, Step, Value

Fact = tuple[Hashable, bool]
"""Something that can be true, and whether it is."""

_RELATIONS = {
    "==": ("==", False, True),
    "!=": ("==", False, False),
    "<": ("<", False, True),
    ">": ("<", True, True),
    ">=": ("<", False, False),
    "<=": ("<", True, False),
}
"""Each as one of two: with its sides swapped or not, and as it stands or denied."""
MOST_DEPTH = 32


class Conditions:
    def __init__(
        self, setters: Callable[[Step], list[Step]], is_in_every_round: Callable[[Step], bool]
    ) -> None:
        """`setters` gives the loop's assignments that a use of a variable may see."""
        self._setters, self._is_in_every_round = setters, is_in_every_round

    def last_ways(self, blocks: set[Block], exits: Iterable[Step]) -> set[tuple[Block, Block]]:
        """The jumps that only a round which is not followed by another can take."""
        staying = {
            fact
            for test in filter(self._is_in_every_round, exits)
            for target in blocks.intersection(test.block.successors)
            for fact in self._on_way(test.block, target, 0)
        }
        return {
            (block, target)
            for block in (blocks if staying else ())
            for target in block.successors
            if any((what, not holds) in staying for what, holds in self._on_way(block, target, 0))
        }

    def _on_way(self, block: Block, target: Block, depth: int) -> Iterator[Fact]:
        if block.branch and block.branch.operator == "if" and len(block.successors) == 2:
            yield from self._implied(block.branch.operands[0], target is block.successors[0], depth)

    def _implied(self, value: Value, holds: bool, depth: int) -> Iterator[Fact]:
        step = (value := self._origin(value)).step
        if step is None or depth > MOST_DEPTH:
            return
        operator, operands, depth = step.operator, step.operands, depth + 1
        numbers = [each.name for each in operands if not each.step]
        if operator == "not":
            yield from self._implied(operands[0], not holds, depth)
        elif operator in ("truth", "and" if holds else "or"):
            for each in operands:
                yield from self._implied(each, holds, depth)
        elif operator in ("==", "!=") and numbers == [0]:
            tested = next(each for each in operands if each.step)
            yield from self._implied(tested, holds == (operator == "!="), depth)
        elif operator in _RELATIONS:
            relation, swaps, stands = _RELATIONS[operator]
            sides = [self._identity(each) for each in (operands[::-1] if swaps else operands)]
            yield (frozenset(sides) if relation == "==" else tuple(sides)), holds == stands
        elif step.role is Role.MOVE and step.uses and len(setters := self._setters(step)) > 1:
            yield from self._implied_by_choice(setters, holds, depth)
        else:
            yield self._identity(value), holds

    def _implied_by_choice(self, setters: list[Step], holds: bool, depth: int) -> Iterator[Fact]:
        """C++ turns `a && b` into a variable that is either set to false, or to `b` after `a`."""
        possible = [
            s for s in setters if [(v.step, v.name) for v in s.operands] != [(None, not holds)]
        ]
        if len(possible) == 1 and possible[0].operator == "=":
            yield from self._implied(possible[0].operands[0], holds, depth)
            if len((block := possible[0].block).predecessors) == 1:
                yield from self._on_way(block.predecessors[0], block, depth)

    def _origin(self, value: Value) -> Value:
        """Through variables that each round assigns once."""
        for _ in range(MOST_DEPTH):
            step = value.step
            setters = self._setters(step) if step and step.role is Role.MOVE and step.uses else []
            if len(setters) != 1 or setters[0].operator != "=":
                break
            if not self._is_in_every_round(setters[0]):
                break
            value = setters[0].operands[0]
        return value

    def _identity(self, value: Value, depth: int = 4) -> Hashable:
        step = (value := self._origin(value)).step
        if step is None:
            return "constant", value.name
        if step.role is Role.MOVE and step.uses and not self._setters(step):
            return tuple(step.uses)
        if step.role in (Role.MOVE, Role.ARITHMETIC) and step.operands and depth:
            return step.operator, *(self._identity(each, depth - 1) for each in step.operands)
        return step
