"""Loops and branches of a control-flow graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def closure(starts: Iterable[Node], following: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """`starts`, and all that can be reached from them."""
    reached = set(starts)
    pending = list(reached)
    while pending:
        for node in following(pending.pop()):
            if node not in reached:
                reached.add(node)
                pending.append(node)
    return reached


def find_loops(entry: Node, successors: Callable[[Node], Iterable[Node]]) -> dict[Node, set[Node]]:
    """Each loop's blocks, by the block that it jumps back to."""
    order, active = {entry: 0}, {entry}
    earlier, tails = defaultdict[Node, list[Node]](list), defaultdict[Node, list[Node]](list)
    stack = [(entry, iter(successors(entry)))]
    while stack:
        block, rest = stack[-1]
        for following in rest:
            earlier[following].append(block)
            if following in active:
                tails[following].append(block)
            elif following not in order:
                order[following] = len(order)
                active.add(following)
                stack.append((following, iter(successors(following))))
                break
        else:
            active.remove(stack.pop()[0])

    def body(header: Node) -> set[Node]:
        # A `goto` into the middle must not draw in the code before the loop.
        def before(block: Node) -> list[Node]:
            return [b for b in earlier[block] if block != header and order[b] >= order[header]]

        return closure([header, *tails[header]], before)

    return {header: body(header) for header in list(tails)}


def find_guards(
    header: Node, blocks: Collection[Node], successors: Callable[[Node], Collection[Node]]
) -> dict[Node, list[Node]]:
    """For each block of a loop, those whose branch decides whether a round comes to it."""
    bits = {block: 1 << number for number, block in enumerate(blocks)}
    certain = dict.fromkeys(blocks, -1)  # The blocks that a round must pass, once it is at each.

    def certain_after(block: Node) -> list[int]:
        return [0 if each == header else certain.get(each, 0) for each in successors(block)]

    pending = list(blocks)
    while pending:
        before = certain.copy()
        for block in reversed(pending):
            common = -1
            for mask in certain_after(block):
                common &= mask
            certain[block] = common | bits[block]
        if certain == before:
            break
    guards: dict[Node, list[Node]] = {block: [] for block in blocks}
    for block in blocks:
        decided = 0
        for mask in certain_after(block):
            decided |= mask & ~certain[block]
        for other in blocks if decided else ():
            if decided & bits[other]:
                guards[other].append(block)
    return guards
