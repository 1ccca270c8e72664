"""Evaluates an expression in the language of the kernel. It runs none of the program's code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from ascdbg.debugger import syntax, values
from ascdbg.debugger.cpp.addresses import address_of
from ascdbg.debugger.cpp.definitions import definition
from ascdbg.debugger.cpp.evaluator import CppEvaluator
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.cpp.tree import Name, Node, Part
from ascdbg.debugger.cpp.words import Unreadable
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.declared.types import UNKNOWN
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.operations import Operations, plain
from ascdbg.debugger.python_expressions import PythonEvaluator
from ascdbg.debugger.regions import Region
from ascdbg.debugger.threads import why_no_variables
from emulator.machine.events import RecordValue, Value

_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError, MemoryError, RecursionError)
_POWER = re.compile(r"[\w)\]]\s*\*\*\s*[\w(-]")


def is_cpp(viewpoint: Viewpoint) -> bool:
    return bool(viewpoint.launch.launch.stops)


def parsed(evaluator: CppEvaluator, text: str) -> Node | ast.expr:
    """As C++. What only Python can say, such as `i in [1, 2]` or `2 ** 8`, is read as Python."""
    try:
        if not _POWER.search(text) or not _is_python(text):
            return evaluator.parse(text)
    except Unreadable as error:
        if not _is_python(text):
            raise CommandError(f"cannot read `{text}`: {error}") from None
    return syntax.parse(text)


def _is_python(text: str) -> bool:
    try:
        return bool(syntax.parse(text))
    except CommandError:
        return False


@contextmanager
def evaluating(text: str) -> Iterator[None]:
    """Turns what Python and NumPy make of a senseless expression into a `CommandError`."""
    try:
        with np.errstate(all="ignore"):
            yield
    except _FAILURES as error:
        raise CommandError(f"cannot evaluate `{text}`: {error}") from None


class Evaluator:
    def __init__(self, viewpoint: Viewpoint) -> None:
        self._at, self._do = viewpoint, Operations(viewpoint)
        self._python = PythonEvaluator(self._do, self._variable)
        self.loaded = self._do.loaded

    @cached_property
    def _cpp(self) -> CppEvaluator:
        return CppEvaluator(self._do, Scope.at(self._at))

    @cached_property
    def _variables(self) -> dict[str, Value]:
        return self._at.variables()

    def _variable(self, name: str) -> Any:
        if is_cpp(self._at):
            return self._cpp.value(Name((Part(name),)))
        if name not in self._variables:
            raise OutOfScope(name, self._variables)
        return self._variables[name]

    def _parsed(self, text: str) -> Node | ast.expr:
        self._do.begin()
        return parsed(self._cpp, text) if is_cpp(self._at) else syntax.parse(text)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OutOfScope as error:
            error.cause = error.cause or why_no_variables(self._at)
            raise

    def evaluate(self, text: str) -> Any:
        """A number, text, an array, a `Region`, a record or a list."""
        with evaluating(text), self._explaining():
            tree = self._parsed(text)
            value = (
                self._python.evaluate(tree) if isinstance(tree, ast.expr) else self._cpp.value(tree)
            )
            value = self._do.as_it_is_now(value)
        return value if isinstance(value, Region) else plain(value)

    def is_true(self, text: str) -> bool:
        with evaluating(text):
            tree = self._parsed(text)
            if isinstance(tree, ast.expr):
                value = self.loaded(self._python.evaluate(tree))
            else:
                value = self._cpp.objects.truth(self._cpp.operand(tree))
        if isinstance(value, np.ndarray) and value.size != 1:
            raise CommandError(f"`{text}` has {value.size} values: wrap it in any() or all()")
        return bool(value)

    def type_of(self, text: str, *, in_full: bool = False) -> str:
        """In C++, `text` may be a type."""
        with evaluating(text):
            tree = self._parsed(text)
            if not isinstance(tree, ast.expr):
                type_ = self._cpp.type(tree)
                if type_.kind not in ("unknown", "elements") and "?" not in type_.spelled():
                    return definition(self._cpp.program, type_) if in_full else type_.spelled()
        value = self.evaluate(text)
        if not (in_full and isinstance(value, RecordValue)):
            return values.type_name(value)
        members = (f"    {name}: {values.type_name(one)}" for name, one in value.fields.items())
        return "\n".join([f"class {value.name}:", *members])

    def address(self, text: str) -> int:
        """Of a pointer or a tensor; a number stands for itself."""
        value = self.evaluate(text)
        if isinstance(value, Region) and value.view.ndim:
            return value.memory.info.base + value.address
        value = self.loaded(value)
        return value if isinstance(value, int) else address_of(self._at, value, UNKNOWN)

    def region(self, text: str) -> Region:
        value = self.evaluate(text)
        if not isinstance(value, Region):
            raise CommandError(f"`{text}` is not in memory: name a tensor, an element or a slice")
        return value
