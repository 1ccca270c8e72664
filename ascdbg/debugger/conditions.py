"""Checks a condition when it is set. Where its names do not exist it is false, so a mistake in it
would otherwise go unnoticed."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from ascdbg.debugger import loading, sources, syntax
from ascdbg.debugger.cpp.evaluator import CppEvaluator
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.declared.program import Program, program_of
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.expressions import is_cpp, parsed
from ascdbg.debugger.operations import Operations, require_dollar
from ascdbg.text import suggestion


class Whereabouts(NamedTuple):
    """Where a breakpoint stops: at a line, on entering a function, or else anywhere."""

    spec: str
    line: tuple[str, int] | None
    function: str


def check_names(debugger: Debugger, where: Whereabouts, text: str) -> None:
    program, viewpoint = program_of(debugger.launch.declarations), debugger.viewpoint
    if _is_in_another_program(debugger, program, where):
        return
    if scopes := _cpp_scopes(program, where):
        _check_cpp(Operations(viewpoint), scopes, text, where)
    elif is_cpp(viewpoint):
        # With no declarations to go by, only the syntax can be checked.
        parsed(CppEvaluator(Operations(viewpoint), Scope.at(viewpoint)), text)
    else:
        known = sources.python_names(debugger, where.line, where.function)
        known.update(debugger.launch.launch.constants)
        for name in syntax.names_in(text):
            if name.startswith("$"):
                require_dollar(name)
            elif name not in known:
                raise _unknown(name, known, where)


def _is_in_another_program(debugger: Debugger, program: Program, where: Whereabouts) -> bool:
    """A script may launch Python kernels, and C++ kernels that are each compiled on their own.
    Only the names of the current launch are at hand."""
    spans = debugger.recording.launches
    if not loading.may_load(debugger) and len({span.declarations for span in spans}) < 2:
        return False
    if is_cpp(debugger.viewpoint):
        named = any(each.name == where.function for each in program.functions.values())
        return not (named or (where.line and program.functions_at(*where.line)))
    if where.line:
        return not where.line[0].endswith(".py")
    python = (text for file, text in sources.sources(debugger) if file.endswith(".py"))
    return not any(f"def {where.function}(" in text for text in python)


def _cpp_scopes(program: Program, where: Whereabouts) -> list[Scope]:
    if where.line:
        return [
            Scope.of(program, each, where.line[1]) for each in program.functions_at(*where.line)
        ]
    every = [each for each in program.functions.values() if each.lines]
    named = [
        Scope.of(program, each, each.lines[0]) for each in every if each.name == where.function
    ]
    return named or [Scope.of(program, each) for each in every]


def _check_cpp(operations: Operations, scopes: list[Scope], text: str, where: Whereabouts) -> None:
    errors: list[CommandError] = []
    for scope in scopes:
        evaluator = CppEvaluator(operations, scope)
        try:
            tree = parsed(evaluator, text)
            for name in syntax.names_in(text) if isinstance(tree, ast.expr) else [text]:
                evaluator.operand(evaluator.parse(name))
            return
        except CommandError as error:
            errors.append(error)
    missing = [error for error in errors if isinstance(error, OutOfScope)]
    if len(missing) < len(errors):
        raise next(error for error in errors if not isinstance(error, OutOfScope))
    # The place that lacks the last name knows all the others.
    name = max((error.name for error in missing), key=text.rfind)
    raise _unknown(name, {each for error in missing for each in error.known}, where)


def _unknown(name: str, known: Iterable[str], where: Whereabouts) -> CommandError:
    return CommandError(
        f"there is no variable `{name}` in scope at {where.spec}{suggestion(name, known)}"
    )
