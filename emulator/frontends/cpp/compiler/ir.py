"""Reads LLVM's textual IR: functions, blocks, instructions, their uses, and the sizes of types."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from emulator.frontends.dataflow.loops import find_loops

_NAME = r'(?:[-\w.$]+|"[^"]*")'
FUNCTION = re.compile(rf"^(define [^\n]*?(@{_NAME})\([^\n]*\{{)\n(.*?)^\}}", re.M | re.S)
"""Its groups are the header, the symbol and the body."""

_TYPE_DEFINITION = re.compile(rf"^(%{_NAME}) = type (.*)$", re.M)
_LABEL = re.compile(rf"({_NAME}):")
_INSTRUCTION = re.compile(rf"  (?:(%{_NAME}) = )?(?:\w*tail )?([a-z]\w*) ?(.*)", re.S)
_CALLEE = re.compile(rf"([%@]{_NAME})\(")
_TARGET = re.compile(rf"label %({_NAME})")
_INCOMING = re.compile(rf"\[ (.+?), %({_NAME}) \]")
_DEBUG = re.compile(r"!dbg (!\d+)")
_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')
_TYPED_VALUE = re.compile(rf"(.*?) ?([%@]{_NAME}|[^ ]+)", re.S)
_GLOBAL = re.compile(rf"@{_NAME}")
_INTEGER_EXPRESSION = re.compile(r"([\w ]*?) ?\b((?:ptrtoint|add|sub|xor|trunc) [a-z ]*\(.*\))")
_FLAGS = re.compile(r"(?:(?:volatile|atomic|inbounds|nuw|nsw|nusw) )*")
_SCALAR_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8}


class Operand(NamedTuple):
    type: str
    """With its attributes."""
    value: str
    """A local, a global or a literal. A constant pointer counts as the global in it."""


@dataclass(eq=False)
class Instruction:
    text: str
    result: str
    opcode: str
    operands: list[Operand]
    """A call's arguments. The pointer comes last in a load or a store, and first in the address
    computation `getelementptr`."""
    type: str = ""
    """What is allocated, loaded, stored or indexed."""
    callee: str = ""
    labels: list[str] = field(default_factory=list)
    """Where a jump goes, exceptions aside; or where each operand of a `phi` comes from."""

    @property
    def location(self) -> str:
        """A reference into the debug information."""
        return debug_reference(self.text)


@dataclass(eq=False)
class Block:
    instructions: list[Instruction] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)


class Function:
    def __init__(self, header: str, symbol: str, body: str) -> None:
        self.header, self.symbol, self.body = header, symbol, body

    @cached_property
    def parameters(self) -> list[Operand]:
        listed = self.header[self.header.index(f"{self.symbol}(") + len(self.symbol) + 1 :]
        return [_operand(part) for part in _split(listed)]

    @cached_property
    def blocks(self) -> dict[str, Block]:
        """By label, the entry first."""
        unnamed = sum(each.value[1:].isdigit() for each in self.parameters)
        label, blocks = str(unnamed), defaultdict[str, Block](Block)
        for text in whole_instructions(self.body.split("\n")):
            if found := _LABEL.match(text):
                label = found[1]
            elif found := is_instruction(text):
                blocks[label].instructions.append(_instruction(found))
        for block in blocks.values():
            block.successors = [blocks[label] for label in block.instructions[-1].labels]
        return dict(blocks)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks.values() for each in block.instructions]

    @cached_property
    def definitions(self) -> dict[str, Instruction]:
        """The instruction that makes each local value."""
        return {each.result: each for each in self.instructions if each.result}

    @cached_property
    def users(self) -> dict[str, list[Instruction]]:
        """The instructions that take each value."""
        users = defaultdict[str, list[Instruction]](list)
        for instruction in self.instructions:
            for operand in instruction.operands:
                users[operand.value].append(instruction)
        return users

    @cached_property
    def loops(self) -> dict[Block, set[Block]]:
        """Each loop's blocks, by its header."""
        return find_loops(next(iter(self.blocks.values())), lambda block: block.successors)

    @cached_property
    def mentions(self) -> set[str]:
        """The functions and globals that it names."""
        return globals_in(self.body)


class Layout(NamedTuple):
    size: int
    alignment: int
    members: tuple[tuple[int, str], ...] = ()
    """A structure's offsets and types."""
    element: str = ""
    """An array's."""


class Module:
    """A function is read only when it is asked about."""

    def __init__(self, text: str) -> None:
        self.functions = {found[2]: Function(*found.groups()) for found in FUNCTION.finditer(text)}
        self._types = dict(_TYPE_DEFINITION.findall(text))
        self.layout = cache(self._layout)

    def reached_from(self, roots: Iterable[str]) -> set[str]:
        """The functions and globals that these mention, and so on."""
        reached, pending = set(), list(roots)
        while pending:
            symbol = pending.pop()
            if symbol not in reached:
                reached.add(symbol)
                if function := self.functions.get(symbol):
                    pending += function.mentions
        return reached

    def _layout(self, type_: str) -> Layout:
        type_ = self._types.get(type_, type_)
        if array := re.fullmatch(r"[\[<](\d+) x (.*)[\]>]", type_):
            element = self.layout(array[2])
            return Layout(int(array[1]) * element.size, element.alignment, element=array[2])
        if not type_.startswith(("{", "<{")):
            bits = re.fullmatch(r"i(\d+)", type_)
            size = (int(bits[1]) + 7) // 8 if bits else _SCALAR_BYTES.get(type_, 16)
            size = 1 << (size - 1).bit_length()
            return Layout(size, size)
        end, alignment, members = 0, 1, []
        for member in _split(type_.partition("{")[2]):
            layout = self.layout(member)
            step = 1 if type_.startswith("<") else layout.alignment
            members.append((start := end + -end % step, member))
            end, alignment = start + layout.size, max(alignment, step)
        return Layout(end + -end % alignment, alignment, tuple(members))


def is_instruction(text: str) -> re.Match[str] | None:
    return None if "@llvm.dbg." in text else _INSTRUCTION.match(text)


def globals_in(text: str) -> set[str]:
    return set(_GLOBAL.findall(text))


def debug_reference(text: str) -> str:
    found = _DEBUG.search(text)
    return found[1] if found else ""


def whole_instructions(lines: list[str]) -> list[str]:
    """Joins the lines of each `invoke`, `switch` and `landingpad`, whose position comes last."""
    return re.split(r"\n(?!    +(?!#dbg)\S|  \])", "\n".join(lines))


def _split(text: str) -> list[str]:
    """The items of a list, which ends with the text or at a bracket that was not opened in it."""
    parts, start, end, depth = [], 0, len(text), 0
    for found in _PUNCTUATION.finditer(text):
        depth += (found[0] in "([{<") - (found[0] in ")]}>")
        if depth < 0:
            end = found.start()
            break
        if found[0] == "," and not depth:
            parts.append(text[start : found.start()])
            start = found.end()
    return [part for each in (*parts, text[start:end]) if (part := each.strip())]


def _operand(text: str) -> Operand:
    if text.endswith(")") and (number := _INTEGER_EXPRESSION.fullmatch(text)):
        return Operand(number[1], number[2])
    if text.endswith(")") and (inner := _GLOBAL.search(text)):
        return Operand("ptr", inner[0])
    found = _TYPED_VALUE.fullmatch(text)
    return Operand(found[1], found[2]) if found else Operand("", text)


def _instruction(found: re.Match[str]) -> Instruction:
    text, opcode, rest = found.string, found[2], found[3]
    made = Instruction(text, found[1] or "", opcode, [])
    if opcode in ("call", "invoke"):
        if callee := _CALLEE.search(rest):
            made.callee = callee[1]
            made.operands = [_operand(part) for part in _split(rest[callee.end() :])]
        made.labels = _TARGET.findall(rest)[:1]
    elif opcode == "phi":
        incoming = _INCOMING.findall(rest)
        made.operands = [_operand(value) for value, _ in incoming]
        made.labels = [label for _, label in incoming]
    else:
        flags = _FLAGS.match(rest)
        parts = _split(rest[flags.end() if flags else 0 :])
        parts = [part for part in parts if not part.startswith(("!", "align ", "label "))]
        if opcode in ("alloca", "load", "getelementptr"):
            made.type = parts.pop(0)
        elif opcode in ("br", "switch"):
            made.labels = _TARGET.findall(rest)
        elif len(parts) == 1 and " to " in parts[0]:
            parts[0] = parts[0].rpartition(" to ")[0]
        made.operands = [_operand(part) for part in parts]
        if opcode == "store":
            made.type = made.operands[0].type
    return made
