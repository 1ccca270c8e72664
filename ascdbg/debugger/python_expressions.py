"""Evaluates Python expression syntax over a kernel's variables. It never calls `eval`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ascdbg.debugger import pointers
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.operations import Operations, comparable
from ascdbg.debugger.syntax import CONSTANTS, DOLLAR
from emulator.machine.dtypes import DTYPES

MAX_BITS = 4096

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


class PythonEvaluator:
    def __init__(self, operations: Operations, variable: Callable[[str], Any]) -> None:
        """`variable` gives a name's value, or raises OutOfScope."""
        self._do, self._variable = operations, variable

    def _loaded(self, node: ast.expr) -> Any:
        return self._do.loaded(self.evaluate(node))

    def evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._name(name)
            case ast.Tuple(items) | ast.List(items):
                return tuple(self._loaded(item) for item in items)
            case ast.Slice(lower, upper, step):
                return slice(*(part and self._loaded(part) for part in (lower, upper, step)))
            case ast.Subscript(base, ast.List() as items):
                return self._do.subscript(self.evaluate(base), np.array(self._loaded(items)))
            case ast.Subscript(base, index):
                return self._do.subscript(self.evaluate(base), self._loaded(index))
            case ast.Attribute(base, name):
                return self._do.attribute(self.evaluate(base), name)
            case ast.UnaryOp(op, operand):
                return self._apply(op, self._loaded(operand))
            case ast.BinOp(left, op, right):
                return self._binary(op, self.evaluate(left), self.evaluate(right))
            case ast.BoolOp(op, operands):
                for operand in operands:
                    result = self._loaded(operand)
                    if bool(result) == isinstance(op, ast.Or):
                        break
                return result
            case ast.Compare(first, ops, others):
                values = [self._loaded(operand) for operand in (first, *others)]
                is_membership = isinstance(ops[0], ast.In | ast.NotIn)
                by_address = any(map(pointers.is_on_stack, values)) and not is_membership
                values = [*map(pointers.address_of if by_address else comparable, values)]
                return reduce(operator.and_, map(self._apply, ops, values, values[1:]))
            case ast.IfExp(test, then, otherwise):
                return self.evaluate(then if self._loaded(test) else otherwise)
            case ast.Call(ast.Name("len"), [argument]):
                return self._do.length(self.evaluate(argument))
            case ast.Call(ast.Name(name), arguments):
                return self._do.call(name, [comparable(self._loaded(one)) for one in arguments])
            case ast.Call(ast.Attribute(base, "view"), [ast.Name(name)]) if name in DTYPES:
                return self._do.viewed(self.evaluate(base), DTYPES[name])
            case ast.Call(ast.Attribute(base, "reshape"), sizes):
                return self._do.reshaped(self.evaluate(base), [*map(self._loaded, sizes)])
        return self._do.viewed(None, None)

    def _binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Add) and pointers.can_move(right):
            left, right = right, left
        right = self._do.loaded(right)
        if isinstance(op, ast.Add | ast.Sub) and pointers.can_move(left):
            if isinstance(right, int):
                return pointers.moved(left, right if isinstance(op, ast.Add) else -right)
            if isinstance(op, ast.Sub) and pointers.is_on_stack(left):
                return pointers.distance(left, right)
        return self._apply(op, *_arithmetic(op, self._do.loaded(left), right))

    def _apply(self, op: ast.AST, *operands: Any) -> Any:
        return self._do.apply(_OPERATORS[type(op)], *operands)

    def _name(self, name: str) -> Any:
        if name.startswith(DOLLAR):
            return self._do.dollar(name.removeprefix(DOLLAR))
        try:
            return self._do.from_plain(self._variable(name))
        except OutOfScope:
            if name not in CONSTANTS:
                raise
            return pointers.NULL if name == pointers.NULL else float(name)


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
