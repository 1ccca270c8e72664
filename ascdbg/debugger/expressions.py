"""Evaluates Python expression syntax over a kernel's variables. It never calls `eval`, changes
nothing, and bounds the size of every result."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from ascdbg.debugger import pointers
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.regions import Region
from ascdbg.debugger.syntax import CONSTANTS, DOLLAR, parse
from ascdbg.text import suggestion
from emulator.machine.dtypes import DTYPES, UINT8, Array
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.profiles import Space
from emulator.machine.registers import CTRL_FIELDS, NAMED_REGISTERS

MAX_BITS = 4096
MAX_ELEMENTS = 1 << 27
"""Of one array. All that an expression loads and computes may be twice as many."""
MAX_BROADCAST = 1 << 22
"""Elements of a result that is larger than its operands."""

_MEMORIES = {space.name.lower(): space for space in Space if space not in (Space.GM, Space.SPR)}
REGISTER_NAMES = ("mask", *NAMED_REGISTERS, *CTRL_FIELDS)
DOLLAR_NAMES = tuple(
    f"${name}" for name in ("tick", "core", "block", "iteration", *REGISTER_NAMES, *_MEMORIES)
)

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function([function(value) for value in values])


def _sum(values: Any) -> Any:
    # A sum in half precision would overflow where the user expects a number.
    return np.sum(values, dtype=np.float64 if np.asarray(values).dtype.kind == "f" else None)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": lambda values: np.all(values),
    "any": lambda values: np.any(values),
    "bin": bin,
    "float": float,
    "hex": hex,
    "int": int,
    "isinf": lambda values: np.isinf(values),
    "isnan": lambda values: np.isnan(values),
    "len": len,
    "max": _extreme(np.max),
    "min": _extreme(np.min),
    "sum": _sum,
}
_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError, MemoryError)


class Evaluator:
    def __init__(self, viewpoint: Viewpoint) -> None:
        self._at = viewpoint
        self._allowance = 2 * MAX_ELEMENTS

    def evaluate(self, text: str) -> Any:
        """A number, text, an array, a `Region`, a record or a list."""
        self._allowance = 2 * MAX_ELEMENTS
        try:
            with np.errstate(all="ignore"):
                value = self._as_it_is_now(self._node(parse(text)))
        except _FAILURES as error:
            raise CommandError(f"cannot evaluate `{text}`: {error}") from None
        return value if isinstance(value, Region) else _plain(value)

    def _as_it_is_now(self, value: Any) -> Any:
        """A struct in the device's memory may have changed since its pointer was logged."""
        if not isinstance(value, RecordValue) or not value.places:
            return value
        members = {name: self._attribute(value, name) for name in value.places}
        fields = {name: self.loaded(self._as_it_is_now(one)) for name, one in members.items()}
        return RecordValue(value.name, value.fields | fields)

    def is_true(self, text: str) -> bool:
        value = self.loaded(self.evaluate(text))
        if isinstance(value, np.ndarray) and value.size != 1:
            raise CommandError(f"`{text}` has {value.size} values: wrap it in any() or all()")
        return bool(value)

    def address(self, text: str) -> int:
        """Of a pointer or a tensor; a number stands for itself."""
        value = self.evaluate(text)
        if isinstance(value, Region) and value.view.ndim:
            return value.memory.info.base + value.address
        value = self.loaded(value)
        return value if isinstance(value, int) else pointers.address_of(value)

    def region(self, text: str) -> Region:
        value = self.evaluate(text)
        if not isinstance(value, Region):
            raise CommandError(f"`{text}` is not in memory: name a tensor, an element or a slice")
        return value

    def loaded(self, value: Any) -> Any:
        """With a region replaced by its contents, and one element by a plain number."""
        if isinstance(value, Region):
            self._spend(value.view.size)
            value = value.read(self._at.timeline, self._at.position)
            if not issubclass(value.dtype.type, np.number):
                value = value.astype(np.float32)
        return _plain(value)

    def _spend(self, elements: int) -> None:
        self._allowance -= elements
        if elements > MAX_ELEMENTS or self._allowance < 0:
            raise CommandError(f"that is over {MAX_ELEMENTS:,} elements: take a slice")

    @cached_property
    def _variables(self) -> dict[str, Value]:
        variables = self._at.variables()
        this = variables.get("this")
        return this.fields | variables if isinstance(this, RecordValue) else variables

    def _value(self, node: ast.expr) -> Any:
        return self.loaded(self._node(node))

    def _node(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._name(name)
            case ast.Tuple(items) | ast.List(items):
                return tuple(self._value(item) for item in items)
            case ast.Slice(lower, upper, step):
                return slice(*(part and self._value(part) for part in (lower, upper, step)))
            case ast.Subscript(base, ast.List() as items):
                return self._subscript(self._node(base), np.array(self._value(items)))
            case ast.Subscript(base, index):
                return self._subscript(self._node(base), self._value(index))
            case ast.Attribute(base, name):
                return self._attribute(self._node(base), name)
            case ast.UnaryOp(op, operand):
                return self._apply(op, self._value(operand))
            case ast.BinOp(left, op, right):
                return self._binary(op, self._node(left), self._node(right))
            case ast.BoolOp(op, operands):
                for operand in operands:
                    result = self._value(operand)
                    if bool(result) == isinstance(op, ast.Or):
                        break
                return result
            case ast.Compare(first, ops, others):
                values = [self._value(operand) for operand in (first, *others)]
                is_membership = isinstance(ops[0], ast.In | ast.NotIn)
                by_address = any(map(pointers.is_on_stack, values)) and not is_membership
                values = [*map(pointers.address_of if by_address else _comparable, values)]
                return reduce(operator.and_, map(self._apply, ops, values, values[1:]))
            case ast.IfExp(test, then, otherwise):
                return self._node(then if self._value(test) else otherwise)
            case ast.Call(ast.Name("len"), [argument]):
                value = self._node(argument)
                self._require_contents(value)
                return len(value.view if isinstance(value, Region) else _comparable(value))
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, [_comparable(self._value(one)) for one in arguments])
            case ast.Call(ast.Attribute(base, "view"), [ast.Name(name)]) if name in DTYPES:
                return self._region(base).viewed_as(DTYPES[name])
            case ast.Call(ast.Attribute(base, "reshape"), sizes):
                return self._region(base).reshaped(*map(self._value, sizes))
        raise CommandError(f".view takes one of {', '.join(DTYPES)}")

    def _binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Add) and pointers.can_move(right):
            left, right = right, left
        right = self.loaded(right)
        if isinstance(op, ast.Add | ast.Sub) and pointers.can_move(left):
            if isinstance(right, int):
                return pointers.moved(left, right if isinstance(op, ast.Add) else -right)
            if isinstance(op, ast.Sub) and pointers.is_on_stack(left):
                return pointers.distance(left, right)
        return self._apply(op, *_arithmetic(op, self.loaded(left), right))

    def _require_contents(self, value: Any) -> None:
        """In a C++ kernel, text only stands for what could not be read."""
        if value is pointers.NULL:
            raise CommandError("that pointer is nullptr")
        if isinstance(value, str) and not self._at.site().file.lower().endswith(".py"):
            raise CommandError(
                f"what {value} holds is not recorded: it is neither on the stack nor on the device"
            )

    def _apply(self, op: ast.AST, *operands: Any) -> Any:
        if any(isinstance(operand, np.ndarray) for operand in operands):
            operands = tuple(np.array(one) if type(one) is tuple else one for one in operands)
            arrays = [operand for operand in operands if isinstance(operand, np.ndarray)]
            size = prod(np.broadcast_shapes(*(array.shape for array in arrays)))
            if size > max(MAX_BROADCAST, *(array.size for array in arrays)):
                raise CommandError(f"that broadcasts to over {MAX_BROADCAST:,} elements")
            self._spend(size)
            _require_machine_numbers(*operands)
        return _OPERATORS[type(op)](*operands)

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if len(arguments) != 1 and (name not in ("max", "min") or not arguments):
            raise CommandError(f"{name} takes one argument")
        self._spend(sum(one.size for one in arguments if isinstance(one, np.ndarray)))
        return FUNCTIONS[name](*arguments)

    def _region(self, node: ast.expr) -> Region:
        value = self._node(node)
        if not isinstance(value, Region):
            raise CommandError(".view and .reshape take a tensor")
        return value

    def _name(self, name: str) -> Any:
        if name.startswith(DOLLAR):
            return self._dollar(name.removeprefix(DOLLAR))
        if name in self._variables:
            return self._from_plain(self._variables[name])
        if name in CONSTANTS:
            return pointers.NULL if name == pointers.NULL else float(name)
        raise OutOfScope(name, self._variables)

    def _dollar(self, name: str) -> Any:
        at = self._at
        if name == "tick":
            return at.timeline.tick_at(at.position)
        if name == "core":
            return at.core
        if name == "iteration":
            if at.subject is None:
                raise CommandError("`$iteration` has a value only at a stop on an instruction")
            return at.subject.iteration
        if name == "mask":
            return at.registers().mask_high << 64 | at.registers().mask_low
        if name in REGISTER_NAMES:
            return at.registers().get(name)
        if name != "block" and name not in _MEMORIES:
            raise CommandError(f"there is no `${name}` here{suggestion(f'${name}', DOLLAR_NAMES)}")
        at.timeline.seek(at.position)
        if name == "block":
            task = at.subject.task if at.subject else at.timeline.core(at.core).task
            return task.block if task else None
        memory = at.timeline.local_memory(at.core, _MEMORIES[name])
        return Region.over(memory, 0, UINT8, memory.size)

    def _from_plain(self, value: Value) -> Any:
        if isinstance(value, TensorValue):
            return Region.of(self._at.timeline, value)
        return pointers.NULL if isinstance(value, str) and value == pointers.NULL else value

    def _subscript(self, base: Any, index: Any) -> Any:
        if isinstance(index, np.ndarray):
            return self._picked(self.loaded(base), index)
        self._require_contents(base)
        if isinstance(base, Region):
            # At the start of a memory, a negative index can only mean what it does in NumPy.
            if base.is_pointer and base.address and isinstance(index, int) and index < 0:
                return pointers.moved(base, index).index(0)
            return base.index(index)
        if isinstance(base, RecordValue):
            if isinstance(index, int) and str(index) not in base.fields:
                if index and not base.stride:
                    raise CommandError(f"there is only one `{base.name}` there")
                return pointers.moved(base, index)
            return self._attribute(base, str(index))
        if pointers.is_on_stack(base):
            return self._from_plain(pointers.item(base, index))
        if isinstance(base, ListValue):
            found = base.items[index]
            return ListValue(found) if isinstance(found, list) else self._from_plain(found)
        if isinstance(base, np.ndarray) and not isinstance(index, int | slice):
            raise CommandError("a computed array takes one number or slice")
        return base[index]

    def _picked(self, values: Any, index: Array) -> Any:
        """The elements that a mask or a list of indexes picks. They are no longer a region."""
        if not isinstance(values, np.ndarray):
            raise CommandError("only a tensor takes a mask or a list of indexes")
        if index.dtype.kind != "b":
            self._spend(index.size * prod(values.shape[1:]))
        return values[index]

    def _attribute(self, base: Any, name: str) -> Any:
        if pointers.is_on_stack(base):
            base = self._from_plain(pointers.item(base, 0))
        if isinstance(base, RecordValue) and name in base.places:
            member = self._from_plain(place := base.places[name])
            is_number = isinstance(place, TensorValue) and not place.shape
            return member.index(0) if is_number else member
        self._require_contents(base)
        fields: dict[str, Any] = base.fields if isinstance(base, RecordValue) else {}
        if isinstance(base, Region):
            address = base.memory.info.base + base.address
            fields = {"dtype": base.dtype.name, "shape": base.view.shape, "size": base.view.size}
            fields["address"] = address
        if name not in fields:
            raise CommandError(f"there is no field `{name}`{suggestion(name, fields)}")
        return self._from_plain(fields[name])


def _plain(value: Any) -> Any:
    """With a single NumPy element as a Python number."""
    is_single = isinstance(value, np.ndarray | np.generic) and not value.ndim
    return value.item() if is_single else value


def _comparable(value: Any) -> Any:
    return tuple(map(_comparable, value.onward)) if isinstance(value, ListValue) else value


def _require_machine_numbers(*operands: Any) -> None:
    """NumPy would compute with anything else as Python objects, with no bound on time."""
    if any(np.asarray(operand).dtype.kind not in "biuf" for operand in operands):
        raise CommandError("a tensor combines only with numbers of at most 64 bits")


def _arithmetic(op: ast.operator, left: Any, right: Any) -> tuple[Any, Any]:
    """The operands, if their result is a number of a sensible size."""
    if not all(isinstance(value, int | float | np.ndarray) for value in (left, right)):
        raise CommandError("arithmetic takes numbers and tensors")
    if isinstance(left, int) and isinstance(right, int):
        bits = {
            ast.Pow: (left.bit_length() - 1) * right,
            ast.LShift: left.bit_length() + right,
            ast.Mult: left.bit_length() + right.bit_length(),
        }
        if left and bits.get(type(op), 0) > MAX_BITS:
            raise CommandError(f"that number would have over {MAX_BITS} bits")
    return left, right
