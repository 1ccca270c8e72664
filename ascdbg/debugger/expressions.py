"""Evaluates Python expression syntax over a kernel's variables. It never calls `eval`, changes
nothing, and bounds the size of every result."""

from __future__ import annotations

import ast
import operator
import re
import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from ascdbg.text import suggestion
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.profiles import Space
from emulator.machine.registers import CTRL_FIELDS, NAMED_REGISTERS

MAX_LENGTH = 1000
MAX_BITS = 4096
MAX_ELEMENTS = 1 << 27

_DOLLAR = "dollar__"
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
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": np.all,
    "any": np.any,
    "bin": bin,
    "float": float,
    "hex": hex,
    "int": int,
    "isinf": np.isinf,
    "isnan": np.isnan,
    "len": len,
    "max": lambda *values: np.max(values[0] if len(values) == 1 else values),
    "min": lambda *values: np.min(values[0] if len(values) == 1 else values),
    "sum": lambda values: np.sum(values),
}


@lru_cache(maxsize=256)
def parse(text: str) -> ast.expr:
    if not text.strip():
        raise CommandError("an expression is missing")
    if len(text) > MAX_LENGTH:
        raise CommandError(f"an expression has at most {MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            python = re.sub(r"\$(?=\w)", _DOLLAR, text.strip()).replace("->", ".")
            return ast.parse(python, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(f"cannot read `{text}`: {getattr(error, 'msg', error)}") from None


class Evaluator:
    def __init__(self, viewpoint: Viewpoint) -> None:
        self._at = viewpoint

    def evaluate(self, text: str) -> Any:
        """A number, text, an array, a `Region`, a record or a list."""
        try:
            with np.errstate(all="ignore"):
                return self._node(parse(text))
        except (ArithmeticError, LookupError, TypeError, ValueError, RecursionError) as error:
            raise CommandError(f"cannot evaluate `{text}`: {error}") from None

    def is_true(self, text: str) -> bool:
        value = self.loaded(self.evaluate(text))
        if isinstance(value, np.ndarray) and value.size != 1:
            raise CommandError(f"`{text}` has {value.size} values: wrap it in any() or all()")
        return bool(value)

    def region(self, text: str) -> Region:
        value = self.evaluate(text)
        if not isinstance(value, Region):
            raise CommandError(f"`{text}` is not in memory: name a tensor, an element or a slice")
        return value

    def loaded(self, value: Any) -> Any:
        """With a region replaced by its contents, and one element by a plain number."""
        if isinstance(value, Region):
            if value.view.size > MAX_ELEMENTS:
                raise CommandError(f"that is over {MAX_ELEMENTS:,} elements: take a slice")
            value = value.read(self._at.timeline, self._at.position)
            if value.dtype.kind not in "iuf":
                value = value.astype(np.float32)
        if isinstance(value, np.ndarray | np.generic) and not value.ndim:
            return value.item()
        return value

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
            case ast.Subscript(base, index):
                return self._subscript(self._node(base), self._value(index))
            case ast.Attribute(base, name):
                return self._attribute(self._node(base), name)
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _arithmetic(op, self._value(left), self._value(right))
            case ast.BoolOp(op, operands):
                for operand in operands:
                    result = self._value(operand)
                    if bool(result) == isinstance(op, ast.Or):
                        break
                return result
            case ast.Compare(first, ops, others) if all(type(op) in _OPERATORS for op in ops):
                values = [self._value(operand) for operand in (first, *others)]
                _check_broadcast(*values)
                results = map(lambda op, a, b: _OPERATORS[type(op)](a, b), ops, values, values[1:])
                return next(results) if len(ops) == 1 else all(results)
            case ast.IfExp(test, then, otherwise):
                return self._node(then if self._value(test) else otherwise)
            case ast.Call(ast.Name("len"), [argument], []):
                value = self._node(argument)
                return len(
                    value.view if isinstance(value, Region) else getattr(value, "items", value)
                )
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                return FUNCTIONS[name](*map(self._value, arguments))
            case ast.Call(ast.Attribute(base, "view"), [ast.Name(name)], []) if name in DTYPES:
                region = self._region(base)
                start, end = region.span
                dtype = DTYPES[name]
                return Region.over(region.memory, start, dtype, (end - start) // dtype.size)
            case ast.Call(ast.Attribute(base, "reshape"), sizes, []):
                region = self._region(base)
                if not region.view.flags.c_contiguous:
                    raise CommandError("only consecutive elements can be reshaped")
                return Region(
                    region.memory, region.dtype, region.view.reshape(*map(self._value, sizes))
                )
            case ast.Call():
                known = ", ".join(FUNCTIONS)
                raise CommandError(f"an expression can call only {known}, .view and .reshape")
        raise CommandError(f"an expression cannot contain `{_spelled(ast.unparse(node))}`")

    def _region(self, node: ast.expr) -> Region:
        return self.region(ast.unparse(node))

    def _name(self, name: str) -> Any:
        if name.startswith(_DOLLAR):
            return self._dollar(name.removeprefix(_DOLLAR))
        if name in self._variables:
            return self._from_plain(self._variables[name])
        if name in ("inf", "nan"):
            return float(name)
        raise CommandError(f"there is no `{name}` here{suggestion(name, self._variables)}")

    def _dollar(self, name: str) -> Any:
        at = self._at
        if name == "tick":
            return at.timeline.tick_at(at.position)
        if name == "core":
            return at.core
        if name == "iteration" and at.subject:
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
        return Region.of(self._at.timeline, value) if isinstance(value, TensorValue) else value

    def _subscript(self, base: Any, index: Any) -> Any:
        if isinstance(base, Region):
            return base.index(index)
        if isinstance(base, RecordValue):
            return self._attribute(base, str(index))
        if isinstance(base, ListValue):
            found = base.items[index]
            return ListValue(found) if isinstance(found, list) else self._from_plain(found)
        if isinstance(base, np.ndarray) and not isinstance(index, int | slice):
            raise CommandError("a computed array takes one number or slice")
        return base[index]

    def _attribute(self, base: Any, name: str) -> Any:
        fields: dict[str, Any] = base.fields if isinstance(base, RecordValue) else {}
        if isinstance(base, Region):
            address = base.memory.info.base + base.address
            fields = {"dtype": base.dtype.name, "shape": base.view.shape, "size": base.view.size}
            fields["address"] = address
        if name not in fields:
            raise CommandError(f"there is no field `{name}`{suggestion(name, fields)}")
        return self._from_plain(fields[name])


def _spelled(text: str) -> str:
    return text.replace(_DOLLAR, "$")


def _check_broadcast(*values: Any) -> None:
    shapes = [value.shape for value in values if isinstance(value, np.ndarray)]
    if len(shapes) > 1 and np.prod(np.broadcast_shapes(*shapes), dtype=float) > MAX_ELEMENTS:
        raise CommandError(f"that is over {MAX_ELEMENTS:,} elements")


def _arithmetic(op: ast.operator, left: Any, right: Any) -> Any:
    if not all(isinstance(value, int | float | np.ndarray) for value in (left, right)):
        raise CommandError("arithmetic takes numbers and tensors")
    if isinstance(left, int) and isinstance(right, int):
        bits = {
            ast.Pow: left.bit_length() * right,
            ast.LShift: left.bit_length() + right,
            ast.Mult: left.bit_length() + right.bit_length(),
        }
        if bits.get(type(op), 0) > MAX_BITS:
            raise CommandError(f"that number would have over {MAX_BITS} bits")
    _check_broadcast(left, right)
    return _OPERATORS[type(op)](left, right)
