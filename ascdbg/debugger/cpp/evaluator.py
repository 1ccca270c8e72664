"""Evaluates C++ over a kernel's variables. It runs none of the program's code."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ascdbg.debugger.cpp import syntax
from ascdbg.debugger.cpp.addresses import SPACES
from ascdbg.debugger.cpp.names import LIBRARIES, Names
from ascdbg.debugger.cpp.objects import TENSOR_METHODS, Objects
from ascdbg.debugger.cpp.operands import Operand, deferred, inferred, known, typed, when_typed
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.cpp.tree import (
    Binary,
    Call,
    Cast,
    Conditional,
    Field,
    Literal,
    Name,
    Node,
    Part,
    Slice,
    Subscript,
    TypeName,
    Unary,
)
from ascdbg.debugger.declared import arithmetic, types
from ascdbg.debugger.declared.arithmetic import COMPARISONS, common_type, converted, promoted
from ascdbg.debugger.declared.program import Program
from ascdbg.debugger.declared.types import BOOL, LONG, UNKNOWN, Type, pointer_to
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.operations import FUNCTIONS, Operations, require_dollar
from ascdbg.text import plural
from emulator.machine.dtypes import DTYPES
from emulator.machine.instruction import Task
from emulator.machine.launch import Launch

MAX_PARSED = 1024
_DOLLAR_TYPES = {"$mask": types.WIDE, "$ctrl": types.UNSIGNED_LONG, "$tick": LONG}
_QUERIES = {
    "GetBlockIdx": Launch.block_index,
    "GetBlockNum": lambda launch, task: launch.blocks,
    "GetSubBlockIdx": lambda launch, task: task.sub_block,
}
_REGISTERS = {"block_idx": lambda launch, task: task.block, "block_num": _QUERIES["GetBlockNum"]}
_parsed = WeakKeyDictionary[Program, dict[tuple[str, int, int], Node]]()
"""A condition is tested many times at one place."""


class CppEvaluator:
    def __init__(self, operations: Operations, scope: Scope) -> None:
        self._do, self._scope, self.program = operations, scope, scope.program
        self.objects = Objects(operations, scope.program)
        self.names = Names(scope, lambda node: self.objects.number(self.operand(node)))
        self._over_elements = False
        """In the argument of `any` or the like, where `p == 0` is about the elements."""

    def parse(self, text: str) -> Node:
        scope = self._scope
        parsed, key = _parsed.setdefault(scope.program, {}), (text, scope.number, scope.line)
        if key not in parsed:
            if len(parsed) >= MAX_PARSED:
                parsed.clear()
            parsed[key] = syntax.parse(text, self.names)
        return parsed[key]

    def value(self, node: Node) -> Any:
        return self.objects.shown(self.operand(node).settled())

    def type(self, node: Node) -> Type:
        is_type = isinstance(node, TypeName)
        return self.names.type(node) if is_type else self.operand(node).settled().declared  # type: ignore[arg-type]

    def operand(self, node: Node) -> Operand:
        match node:
            case Literal(value, type_):
                return known(type_, value)
            case Name():
                return self._name(node)
            case TypeName():
                raise CommandError(
                    f"`{self.names.type(node).spelled()}` is a type: `ptype` shows it"
                )
            case Unary("sizeof", TypeName() as type_name):
                return self.objects.sizeof(self.names.type(type_name))
            case Unary(op, operand):
                return when_typed(partial(self._unary, op), self.operand(operand))
            case Binary("&&" | "||" as op, left, right):
                return self._logical(op, self.operand(left), self.operand(right))
            case Binary(op, left, right):
                return self._comparison_or_arithmetic(op, left, right)
            case Conditional(test, then, otherwise):
                return self._conditional(*map(self.operand, (test, then, otherwise)))
            case Cast(type_name, operand):
                return when_typed(partial(self._cast, node), self.operand(operand))
            case Field(base, part):
                owner = self.operand(base)
                return when_typed(partial(self._member, part), owner.onward or owner)
            case Subscript(Name() as name, [index]) if (
                not isinstance(index, Slice) and f"{name}[0]" in self._do.at.launch.launch.arguments
            ):
                return deferred(partial(self._listed, name, self._name(name), self.operand(index)))
            case Subscript(base, indexes):
                return self._subscript(self.operand(base), indexes)
            case Call(function, arguments):
                return self._call(function, arguments)
        raise CommandError("a slice belongs in `[]`")

    def _name(self, name: Name) -> Operand:
        text = str(name)
        if text.startswith("$"):
            require_dollar(text)
            return typed(_DOLLAR_TYPES.get(text, UNKNOWN), lambda: self._do.dollar(text[1:]))
        if text in _REGISTERS and not self.names.is_variable(text):
            return self._query(_REGISTERS[text])
        return self.names.value(name)

    def _query(self, ask: Any) -> Operand:
        def get() -> int:
            at = self._do.at
            task: Task | None = self._do.task()
            if task is None:
                raise CommandError(f"core {at.core} has not begun")
            return int(ask(at.timeline.launch_at(at.position).launch, task))

        return Operand(LONG, get)

    def _unary(self, op: str, operand: Operand) -> Operand:
        objects, type_ = self.objects, operand.type
        if op == "sizeof":
            return objects.sizeof(operand.declared)
        if op == "&":
            return objects.pointer_to(operand)
        if op == "*":
            if type_.is_number:
                raise CommandError(f"`*` takes a pointer, not `{operand.declared.spelled()}`")
            return objects.element(operand, lambda: 0)
        if op == "!":
            is_single = type_.is_number or type_.is_pointer
            return typed(BOOL if is_single else UNKNOWN, lambda: objects.truth(operand) ^ True)
        function = arithmetic.SIGNS[op]
        if not type_.is_number:
            return typed(UNKNOWN, lambda: self._do.apply(function, objects.elements(operand)))
        result = promoted(type_)
        return Operand(
            result, lambda: converted(function(converted(objects.number(operand), result)), result)
        )

    def _logical(self, op: str, left: Operand, right: Operand) -> Operand:
        def get() -> Any:
            first = self.objects.truth(left)
            if first is (op == "||"):
                return first
            combine = arithmetic.OPERATORS["|" if op == "||" else "&"]
            return self._do.apply(combine, first, self.objects.truth(right))

        is_single = all(each.type.is_number or each.type.is_pointer for each in (left, right))
        return typed(BOOL if is_single else UNKNOWN, get)

    def _conditional(self, test: Operand, then: Operand, otherwise: Operand) -> Operand:
        def chosen() -> Operand:
            return then if self.objects.truth(test) else otherwise

        if (
            then.type.is_number
            and otherwise.type.is_number
            and not then.type.is_same(otherwise.type)
        ):
            both = common_type(then.type, otherwise.type)
            return Operand(both, lambda: converted(self.objects.number(chosen()), both))
        return deferred(chosen)

    def _comparison_or_arithmetic(self, op: str, left: Node, right: Node) -> Operand:
        zero = Literal(0, types.INT)
        tests_null = op in ("==", "!=") and zero in (left, right) and not self._over_elements
        return when_typed(
            partial(self._binary, op, tests_null), self.operand(left), self.operand(right)
        )

    def _binary(self, op: str, tests_null: bool, left: Operand, right: Operand) -> Operand:
        objects, first, second = self.objects, left.type, right.type
        if first.is_number and second.is_number:
            result = arithmetic.result_type(op, first, second)

            def get() -> arithmetic.Number:
                return arithmetic.computed(
                    op, objects.number(left), first, objects.number(right), second
                )

            # A shift beyond the type's width gives a wider type.
            if op == "<<":
                return deferred(lambda: _fitted(result, get()))
            return Operand(result, get)
        if op == "+" and first.is_whole and second.is_pointer:
            return self._binary(op, tests_null, right, left)
        if op in ("+", "-") and first.is_pointer and second.is_whole:
            sign = 1 if op == "+" else -1
            return objects.moved(left, lambda: sign * int(converted(objects.number(right), LONG)))
        if op == "-" and first.is_pointer and second.is_pointer and not self._over_elements:
            stride = first.target.bare.size
            return Operand(
                LONG,
                lambda: (
                    (objects.address(left) - objects.address(right))
                    // (stride or left.get().stride)
                ),
            )
        both_point = first.is_pointer and second.is_pointer and not self._over_elements
        if op in COMPARISONS and (
            both_point or (tests_null and "pointer" in (first.kind, second.kind))
        ):
            return Operand(BOOL, lambda: self._compared(op, left, right))
        if "record" in (first.kind, second.kind):
            raise CommandError(
                f"an expression runs none of the program's code, so `{op}` takes no struct"
            )
        return typed(UNKNOWN, lambda: self._elementwise(op, left, right))

    def _compared(self, op: str, *sides: Operand) -> bool:
        """Two pointers. One to a variable is not null, though its address may not be recorded."""
        truths = [self.objects.truth(each) for each in sides]
        return bool(COMPARISONS[op](*(map(self.objects.address, sides) if all(truths) else truths)))

    def _elementwise(self, op: str, *sides: Operand) -> Any:
        if any(isinstance(each.get(), str) for each in sides if each.type.kind == "unknown"):
            values = [self.objects.shown(each) for each in sides]
        else:
            values = [self.objects.elements(each) for each in sides]
        if op not in COMPARISONS and not all(
            isinstance(one, int | float | np.ndarray) for one in values
        ):
            raise CommandError("arithmetic takes numbers and tensors")
        return self._do.apply(arithmetic.OPERATORS[op], *values)

    def _cast(self, node: Cast, operand: Operand) -> Operand:
        to = self.names.type(node.type)
        space = next((SPACES[each] for each in node.type.qualifiers if each in SPACES), None)
        if to.kind == "reference" and node.reinterprets:
            pointer = self.objects.cast(
                pointer_to(to.target), self.objects.pointer_to(operand), space
            )
            return self.objects.element(pointer, lambda: 0)
        return self.objects.cast(to, operand, space)

    def _member(self, part: Part, base: Operand) -> Operand:
        owner = base.type.target.bare if base.type.is_pointer else base.type
        is_static = owner.kind == "record" and part.name not in owner.fields()
        return (is_static and self.names.member(owner, part)) or self.objects.member(
            base, part.name
        )

    def _subscript(self, base: Operand, indexes: Sequence[Node]) -> Operand:
        base, objects = base.onward or base, self.objects
        if len(indexes) == 1 and not isinstance(indexes[0], Slice):
            return when_typed(self._indexed, base, self.operand(indexes[0]))
        keys = [self._key(index) for index in indexes]

        def get() -> Any:
            key = tuple(each() for each in keys)
            return self._do.subscript(objects.live(base.settled()), key if key[1:] else key[0])

        return deferred(lambda: _as_elements(inferred(get())))

    def _listed(self, name: Name, base: Operand, index: Operand) -> Operand:
        """A tensor of a parameter that is a list of them, unless a local hides that parameter."""
        arguments = self._do.at.arguments()
        if base.get() != arguments[str(name)]:
            return when_typed(self._indexed, base, index)
        item = f"{name}[{self._index(index.settled())}]"
        if item not in arguments:
            count = sum(each.startswith(f"{name}[") for each in arguments)
            raise CommandError(f"there is no `{item}`: the list has {plural(count, 'tensor')}")
        return inferred(arguments[item])

    def _key(self, node: Node | None) -> Any:
        """A function that gives an index or a slice."""
        if isinstance(node, Slice):
            bounds = [self._key(bound) for bound in node.bounds]
            return lambda: slice(*(bound() for bound in bounds))
        operand = node and self.operand(node)
        return lambda: operand and self._index(operand)

    def _index(self, operand: Operand) -> int:
        number = self.objects.number(operand)
        if isinstance(number, float):
            raise CommandError(f"an index is a whole number, not {number}")
        return int(number)

    def _indexed(self, base: Operand, index: Operand) -> Operand:
        if index.type.is_number:
            return self.objects.element(base, lambda: self._index(index))
        objects = self.objects
        return typed(
            UNKNOWN, lambda: self._do.subscript(objects.live(base), objects.elements(index))
        )

    def _call(self, function: Node, arguments: Sequence[Node]) -> Operand:
        if isinstance(function, Field):
            base = self.operand(function.base)
            return self._method(base.onward or base, function.part, arguments)
        if isinstance(function, Name) and all(
            part.name in LIBRARIES for part in function.parts[:-1]
        ):
            name = function.parts[-1].name
            if name in _QUERIES and not arguments:
                return self._query(_QUERIES[name])
            if name in FUNCTIONS:
                return self._function(name, arguments)
        try:
            callee = self.operand(function)
        except OutOfScope:
            callee = None
        if callee and (callee.later or callee.type.kind == "tensor"):
            return self._method(callee, Part("GetValue"), arguments)
        raise _runs_no_code(str(function) if isinstance(function, Name) else "that")

    def _method(self, base: Operand, part: Part, arguments: Sequence[Node]) -> Operand:
        objects = self.objects
        match part.name, arguments:
            case "view", [only]:
                dtype = DTYPES.get(str(only)) or (
                    self.type(only).bare.dtype if isinstance(only, TypeName) else None
                )
                return typed(UNKNOWN, lambda: self._do.viewed(objects.live(base.settled()), dtype))
            case "reshape", _:
                sizes = [self._key(each) for each in arguments]
                return typed(
                    UNKNOWN,
                    lambda: self._do.reshaped(
                        objects.live(base.settled()), [size() for size in sizes]
                    ),
                )
        if part.name not in TENSOR_METHODS:
            raise _runs_no_code(part.name)
        element, given = (
            self.type(part.arguments[0]) if part.arguments else None,
            [*map(self.operand, arguments)],
        )
        return when_typed(
            lambda tensor: objects.tensor_method(tensor, part.name, element, given), base
        )

    def _function(self, name: str, arguments: Sequence[Node]) -> Operand:
        outer, self._over_elements = self._over_elements, name in ("any", "all", "sum")
        operands = [*map(self.operand, arguments)]
        self._over_elements = outer
        if name == "len" and len(operands) == 1:
            return Operand(LONG, lambda: self._do.length(self.objects.live(operands[0].settled())))

        def result(*given: Operand) -> Operand:
            def get() -> Any:
                return self._do.call(name, [self.objects.elements(each) for each in given])

            if (
                name in ("abs", "max", "min")
                and given
                and all(each.type.is_number for each in given)
            ):
                both = reduce(common_type, (each.type for each in given), promoted(given[0].type))
                given = tuple(self.objects.cast(both, each, None) for each in given)
                return Operand(both, lambda: converted(self._do.loaded(get()), both))
            return typed(UNKNOWN, get)

        return when_typed(result, *operands)


def _runs_no_code(name: str) -> CommandError:
    known_names = ", ".join((*TENSOR_METHODS[:4], *_QUERIES, *FUNCTIONS))
    return CommandError(
        f"an expression runs none of the program's code, so it cannot call `{name}`; "
        f"it knows {known_names}"
    )


def _fitted(type_: Type, value: arithmetic.Number) -> Operand:
    return known(arithmetic.type_of(value, type_, LONG, types.UNSIGNED_LONG, types.WIDE), value)


def _as_elements(operand: Operand) -> Operand:
    """A slice of an array computes with its elements, and does not decay to a pointer."""
    return Operand(types.ELEMENTS, operand.get) if operand.type.kind == "array" else operand
