"""Lowers a function of the IR, and those that it calls, to a graph of steps."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.dataflow import api
from emulator.frontends.dataflow.graph import MAX_STEPS, Graph, Role, Value, Variable, name_of

_ARITHMETIC = re.compile(r"f?(?:add|sub|mul)|[fsu](?:div|rem)|[al]shr|shl|xor|fneg")
_CAST = re.compile(r"[sz]ext|trunc|bitcast|inttoptr|ptrtoint|addrspacecast")
_REFERENCE = re.compile(r"dereferenceable\((\d+)\)|(?:byval|sret)\((.*)\)")
_MEMORY_FUNCTION = re.compile(r"@(?:llvm\.)?mem(cpy|move|set)\b")
_RELATION = re.compile(r"cmp [osu]?(eq|ne|lt|gt|le|ge) ")
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
CONSTRUCTOR = re.compile(r"C[12][EI]")
"""In a mangled name."""


class Pointer(NamedTuple):
    """To a variable of the program's, as opposed to the device's memory."""

    into: Variable
    is_exact: bool = True
    """Whether it points at the start of those bytes, or anywhere in them."""

    def covering(self, size: int | None) -> Variable:
        owner, start, _ = self.into
        return Variable(owner, start, start + size) if self.is_exact and size else self.into


class Place(NamedTuple):
    function: str
    instruction: str


class Lowering:
    def __init__(
        self, module: ir.Module, root: ir.Function, api_name: Callable[[str], str]
    ) -> None:
        """`api_name` is empty for a function whose own code is to be followed."""
        self.graph = graph = Graph()
        self.inlined: set[str] = set()
        self._module, self._api_name = module, api_name
        self._contents = defaultdict[Hashable, dict[int, Value]](dict)
        """What was last stored at each offset of an object, in the order of the text."""
        self._active: list[str] = []
        self._locals: dict[str, Value] = {}
        arguments = []
        for each in root.parameters:
            if _REFERENCE.search(each.type):
                arguments.append(_address_of(each))
            else:
                buffer = graph.buffer(each) if each.type.startswith("ptr") else None
                arguments.append(Value(name=each, buffer=buffer))
        self._inline(root, arguments)

    def _inline(self, function: ir.Function, arguments: Sequence[Value]) -> Value:
        graph, callers = self.graph, self._locals
        self._locals = dict(zip((p.value for p in function.parameters), arguments, strict=False))
        self.inlined.add(function.symbol)
        self._active.append(function.symbol)
        end, result = graph.new_block(), _address_of(object())
        blocks = {label: graph.new_block() for label in function.blocks}
        is_straight = len(blocks) == 1
        if not is_straight:
            graph.jump(next(iter(blocks.values())))
        for label, block in function.blocks.items():
            graph.block = graph.block if is_straight else blocks[label]
            for instruction in block.instructions:
                graph.place = Place(function.symbol, instruction.text)
                if instruction.opcode == "ret" and instruction.operands:
                    self._store(result, self._value(instruction.operands[0]), 1)
                elif instruction.opcode == "phi":
                    self._locals[instruction.result] = self._load(_merged(result, instruction), 1)
                elif instruction.opcode not in ("br", "switch", "ret"):
                    self._locals[instruction.result] = self._lower(instruction)
            if block.instructions[-1].opcode == "ret":
                if not is_straight:
                    graph.jump(end)
                continue
            self._feed_phis(block, label, result)
            last = block.instructions[-1]
            # A failed assertion is no way out of a loop.
            labels = [each for each in last.labels if not _aborts(function.blocks[each])]
            is_choice = last.opcode != "invoke" and len(last.labels) > 1
            test = self._value(last.operands[0]) if is_choice else None
            if test and not test.step and last.opcode == "br" and test.name in (0, 1):
                labels, test = [last.labels[test.name == 0]], None
            graph.jump(
                *(blocks[each] for each in labels),
                on=test,
                kind="if" if last.opcode == "br" else last.opcode,
            )
        graph.block = graph.block if is_straight else end
        self._active.pop()
        self._locals = callers
        return self._load(result, 1)

    def _feed_phis(self, block: ir.Block, label: str, call: Value) -> None:
        for phi in (each for to in block.successors for each in to.instructions if each.labels):
            if phi.opcode == "phi" and label in phi.labels:
                operand = phi.operands[phi.labels.index(label)]
                self._store(_merged(call, phi), self._value(operand), 1)

    def _value(self, operand: ir.Operand) -> Value:
        text = {"true": "1", "false": "0", "null": "0"}.get(operand.value, operand.value)
        if text.startswith("@"):
            return _address_of(text)
        return self._locals.get(text) or Value(name=int(text) if text.isdigit() else text)

    def _lower(self, instruction: ir.Instruction) -> Value:
        graph, opcode = self.graph, instruction.opcode
        values = [self._value(each) for each in instruction.operands]
        if opcode == "alloca":
            return _address_of(object())
        if opcode == "load":
            return self._load(values[0], self._module.layout(instruction.type).size)
        if opcode == "store":
            self._store(values[1], values[0], self._module.layout(instruction.type).size)
            return Value()
        if opcode == "getelementptr":
            return self._element(instruction.type, values[0], values[1:])
        if opcode in ("call", "invoke"):
            return self._call(instruction, values)
        if _CAST.fullmatch(opcode):
            return values[0]
        if opcode in ("icmp", "fcmp"):
            found = _RELATION.search(instruction.text)
            relation = _RELATIONS[found[1]] if found else opcode
            return replace(graph.compute(Role.COMPARE, relation, values), buffer=None)
        if opcode == "xor" and instruction.operands[1].value == "true":
            opcode = "not"
        elif opcode in ("and", "or"):
            opcode = f"bitwise {opcode}"
        role = Role.ARITHMETIC if _ARITHMETIC.fullmatch(opcode) else Role.MOVE
        value = graph.compute(role, opcode, values)
        return replace(value, meaning=values[-1].meaning) if opcode == "select" else value

    def _element(self, type_: str, base: Value, indices: list[Value]) -> Value:
        pointer = base.meaning
        if pointer is None:
            if all(index.name == 0 and not index.step for index in indices):
                return base
            moved = self.graph.compute(Role.ARITHMETIC, "", [base, *indices])
            return replace(moved, name=name_of([base, *indices]), buffer=base.buffer)
        (owner, start, end), is_exact = pointer
        layout = ir.Layout(sys.maxsize, 1, element=type_)
        for index in indices if is_exact else ():
            if index.step or not isinstance(index.name, int):
                is_exact, end = False, min(end, start + layout.size)
                break
            offset, inner = layout.members[index.name] if layout.members else (0, layout.element)
            is_array, layout = not layout.members, self._module.layout(inner)
            start += index.name * layout.size if is_array else offset
            end = start + layout.size if layout.element else end
        moves = any(index.step for index in indices) or not type_.startswith(("%", "["))
        step = self.graph.add(Role.ARITHMETIC, [base, *indices]) if moves else base.step
        into = Variable(owner, start, end)
        return Value(step, hash(into), meaning=Pointer(into, is_exact))

    def _held(self, variable: Variable) -> dict[int, Value]:
        contents = self._contents[variable.owner]
        return {at: contents[at] for at in sorted(contents) if variable.start <= at < variable.end}

    def _load(self, address: Value, size: int | None) -> Value:
        if address.meaning is None:
            return self.graph.read([address])
        variable = address.meaning.covering(size)
        held = list(self._held(variable).values())
        if len(held) == 1 and address.meaning.is_exact:
            return self.graph.load(variable, held[0], address)
        buffers = {each.buffer for each in held} - {None}
        buffer = buffers.pop() if len(buffers) == 1 else None
        known = Value(name=name_of(held) if buffer is not None else address.name, buffer=buffer)
        return self.graph.load(variable, known, address)

    def _store(self, address: Value, value: Value, size: int | None) -> None:
        if address.meaning is None:
            self.graph.write([address], [replace(value, buffer=None)], Role.WRITE)
            return
        variable, is_exact = address.meaning.covering(size), address.meaning.is_exact
        contents = self._contents[variable.owner]
        for offset in self._held(variable) if is_exact else ():
            del contents[offset]
        contents[variable.start if is_exact else variable.start + 1] = value
        self.graph.assign(variable, value, address, whole=is_exact and bool(size))

    def _move(self, function: str, target: Value, source: Value, count: Value) -> None:
        size = count.name if isinstance(count.name, int) and not count.step else None
        if function == "set" or not (source.meaning and target.meaning):
            self._store(target, source if function == "set" else self._load(source, size), size)
            return
        origin, copy = source.meaning.covering(size), target.meaning.covering(size)
        held = self._held(origin)
        self._store(target, self._load(source, size), size)
        if held and source.meaning.is_exact and target.meaning.is_exact:
            contents = self._contents[copy.owner]
            del contents[copy.start]
            contents.update({at - origin.start + copy.start: each for at, each in held.items()})

    def _call(self, instruction: ir.Instruction, values: list[Value]) -> Value:
        graph, symbol = self.graph, instruction.callee
        if found := _MEMORY_FUNCTION.match(symbol):
            self._move(found[1], *values[:3])
            return values[0]
        if symbol in self._locals and (pointer := self._locals[symbol].meaning):
            symbol = str(pointer.into.owner)
        function, name = self._module.functions.get(symbol), self._api_name(symbol)
        if function and not name and symbol not in self._active and len(graph.steps) < MAX_STEPS:
            context, graph.context = graph.context, (*graph.context, graph.place)
            result = self._inline(function, values)
            graph.context = context
            return result
        if symbol.startswith("@llvm."):
            return graph.compute(Role.MOVE, symbol, values)
        return self._call_api(name, instruction, values)

    def _call_api(self, name: str, instruction: ir.Instruction, values: list[Value]) -> Value:
        given = list(zip(values, map(self._size_behind, instruction.operands), strict=True))
        out = None
        if given and "sret(" in instruction.operands[0].type:
            out = given.pop(0)
        elif given and (api.binds_receiver(name) or CONSTRUCTOR.search(instruction.callee)):
            out = given.pop(0) if given[0][0].meaning else None
        elif given and api.gives_tensor(name) and not instruction.result:
            out = given.pop()
        arguments = [self._load(each, size) if each.meaning else each for each, size in given]
        if api.binds_receiver(name) and arguments:
            result = arguments[0]
        else:
            result = api.call(
                self.graph, name, arguments, has_result=bool(instruction.result or out)
            )
        if out:
            self._store(out[0], result, out[1])
        return result

    def _size_behind(self, operand: ir.Operand) -> int | None:
        found = _REFERENCE.search(operand.type)
        if found is None:
            return None
        return int(found[1]) if found[1] else self._module.layout(found[2]).size


def _address_of(owner: Hashable) -> Value:
    return Value(name=hash(owner), meaning=Pointer(Variable(owner)))


def _merged(call: Value, phi: ir.Instruction) -> Value:
    """A `phi` is a variable that each block before it assigns."""
    return _address_of((call.meaning.into.owner, phi.result))


def _aborts(block: ir.Block) -> bool:
    return block.instructions[-1].opcode == "unreachable"
