"""Follows values through a file's statements, by name: which reads poll, and which feed a store.

Polling must be read from the source, since a loop whose flag is already set reads it only once.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from emulator.frontends.cpp.compiler.source import Source

_LOOPS = ("while", "for", "do")
_KEYWORD = re.compile(r"(if|while|for|switch)\b(?:\s+constexpr)?\s*(?:(?=\()|ASC\w+)|(do|else)\b")
_NAME = re.compile(r"\b[A-Za-z_]\w*\b(?!\s*(?:\(|::))")
_ASSIGNED = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:[-+*/%&|^]|<<|>>)?=(?!=)")
_FIRST_ARGUMENT = re.compile(r"[\w:]+\s*(?:<[^()]*>)?\s*\(\s*(?:this->)?(\w+)")
_STEP = re.compile(r"(\w+)\s*(?:\+\+|--|[-+]=[\w\s*]+(?:[,)]|$)|=\s*\1\s*[-+])|(?:\+\+|--)\s*(\w+)")
_MAY_INVALIDATE = re.compile(
    r"\b(?!GetValue|GetBlock|PipeBarrier|asc_sync|\w+_cast)\w+\s*(?:<[^()]*>)?\("
)
_OPERAND = re.compile(r"[*\w:.\s]*(?:<[^()<>]*>)?")


@dataclass(eq=False)
class _Statement:
    kind: str
    """A keyword, `block` for braces and what precedes them, or `simple`."""
    span: range
    """The statement's own text: for a loop or a branch, its condition."""
    text: str
    children: list[_Statement] = field(default_factory=list)
    parent: _Statement | None = None

    def inside(self) -> Iterator[_Statement]:
        for child in self.children:
            yield child
            yield from child.inside()

    def ancestors(self) -> Iterator[_Statement]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()

    def assigned(self) -> set[str]:
        return set(_ASSIGNED.findall(self.text)) if self.kind == "simple" else set()

    def written(self) -> set[str]:
        """Assigned names, and the tensor that a call such as a copy writes: its first argument."""
        call = _FIRST_ARGUMENT.match(self.text) if self.kind == "simple" else None
        return self.assigned() | ({call[1]} if call else set())


def _used(statements: Iterable[_Statement]) -> set[str]:
    return {name for statement in statements for name in _NAME.findall(statement.text)}


class Flow:
    def __init__(self, source: Source) -> None:
        self._source, self._code = source, source.code_without_directives
        root = _Statement("block", range(0), "")
        self._parse_all(root, 0, len(self._code))
        self._statements = list(root.inside())
        self._polling = [
            (loop, *found)
            for loop in self._statements
            if loop.kind in _LOOPS
            for found in _polling(loop)
        ]

    def _parse_all(self, parent: _Statement, position: int, end: int) -> None:
        while (position := self._skip_space(position)) < end:
            position = self._parse(parent, position, end)

    def _skip_space(self, position: int) -> int:
        found = re.compile(r"\S").search(self._code, position)
        return found.start() if found else len(self._code)

    def _add(self, parent: _Statement, kind: str, start: int, end: int) -> _Statement:
        parent.children.append(
            _Statement(kind, range(start, end), self._code[start:end], [], parent)
        )
        return parent.children[-1]

    def _parse(self, parent: _Statement, start: int, end: int) -> int:
        """Adds one statement to `parent`, and returns where the next begins."""
        code, closing = self._code, self._source.closing
        if keyword := _KEYWORD.match(code, start):
            kind, head = keyword[1] or keyword[2], keyword.end()
            body = closing(head) + 1 if keyword[1] and code[head] == "(" else head
            if kind == "else" and parent.children:  # The same condition guards both branches.
                return self._parse(parent.children[-1], self._skip_space(body), end)
            statement = self._add(parent, kind, head, body)
            after = self._parse(statement, self._skip_space(body), end)
            if kind == "do" and (tail := _KEYWORD.match(code, self._skip_space(after))):
                after = closing(tail.end()) + 1
                statement.span, statement.text = range(tail.end(), after), code[tail.end() : after]
            return after
        position = start
        while found := re.compile(r"[;{(]").search(code, position, end):
            if found[0] == ";":
                self._add(parent, "simple", start, found.start())
                return found.end()
            position = closing(found.start()) + 1
            if found[0] == "{":
                block = self._add(parent, "block", start, found.start())
                self._parse_all(block, found.end(), position - 1)
                return position
        return end

    def polls(self, offset: int) -> bool:
        """Whether what is read at `offset` decides if a loop goes on."""
        return bool(self._loops_polled_at(offset))

    def never_invalidates(self, offset: int) -> bool:
        """Whether it polls in a loop that certainly has no dcci: any unknown call may hide one."""
        loops = self._loops_polled_at(offset)
        texts = (each.text for loop in loops for each in (loop, *loop.inside()))
        return bool(loops) and not any(map(_MAY_INVALIDATE.search, texts))

    def _loops_polled_at(self, offset: int) -> list[_Statement]:
        return [
            loop
            for loop, statement, advancing in self._polling
            if offset in statement.span and not advancing & self._names_of_read(offset)
        ]

    def _names_of_read(self, offset: int) -> set[str]:
        code = self._code
        operand = _OPERAND.match(code, offset)
        end = operand.end() if operand else offset
        while code.startswith(("(", "["), end):
            end = self._source.closing(end) + 1
        owner = re.search(r"(?:\w+(?:\[[^\]]*\])?(?:\.|->))*$", code[max(offset - 80, 0) : offset])
        return set(_NAME.findall((owner[0] if owner else "") + code[offset:end]))

    def feeding(self, offset: int) -> list[range]:
        """The statement at `offset`, and those in its function that assign what it uses."""
        statement = next((each for each in self._statements if offset in each.span), None)
        if statement is None:
            return []
        functions = [
            each for each in statement.ancestors() if each.kind == "block" and ")" in each.text
        ]
        candidates = list(functions[0].inside()) if functions else []
        return [each.span for each in _closure([statement], candidates, guarded=False)]


def _closure(
    found: list[_Statement], candidates: list[_Statement], guarded: bool
) -> list[_Statement]:
    """Adds the candidates that write what `found` uses, and if `guarded` their conditions."""
    while True:
        names = _used(found)
        writers = [s for s in candidates if (s.written() if guarded else s.assigned()) & names]
        guards = _guards(writers, candidates) if guarded else []
        new = [each for each in dict.fromkeys(writers + guards) if each not in found]
        if not new:
            return found
        found = found + new


def _guards(statements: Iterable[_Statement], within: list[_Statement]) -> list[_Statement]:
    return [a for each in statements for a in each.ancestors() if a.kind == "if" and a in within]


def _polling(loop: _Statement) -> Iterator[tuple[_Statement, set[str]]]:
    """The statements that a loop's exit depends on, each with the variables that every round
    changes: a read through one of those scans an array, and does not poll."""
    inside = list(loop.inside())
    own = [s for s in inside if next(a for a in s.ancestors() if a.kind in _LOOPS) is loop]
    exits = [each for each in own if re.match(r"(?:break|return)\b", each.text)]
    deciding = _closure([loop, *_guards(exits, inside)], inside, guarded=True)
    steps = [loop, *(each for each in own if not _guards([each], inside))]
    advancing = {a or b for each in steps for a, b in _STEP.findall(each.text)}
    for statement in deciding:
        yield statement, advancing
    # The first read may stand before the loop, as in `v = p[0];` and then `while (v == 0)`.
    refreshed = {name for statement in deciding for name in statement.written()} - advancing
    siblings = loop.parent.children if loop.parent else []
    for statement in siblings[: siblings.index(loop)]:
        if statement.written() & refreshed:
            yield statement, advancing
