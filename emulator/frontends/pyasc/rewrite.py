"""Recompiles a jit function from its source, where a kernel is not plain Python."""

from __future__ import annotations

import ast
import pickle
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FunctionType
from typing import Any

from emulator.frontends.pyasc import tracing
from emulator.frontends.pyasc.sources import source_file
from emulator.frontends.pyasc.tracing import HIDDEN
from emulator.machine.sites import Site

_TRACER = f"{HIDDEN}tracer"
_MUTATORS = {"append", "extend", "insert", "pop", "remove", "clear", "update", "sort", "reverse"}


def rewritten(function: FunctionType, *, traced: bool) -> Callable[..., Any]:
    """With `traced`, the function also logs its lines and variables."""
    code = function.__code__
    original = source_file(code.co_filename).function(code)
    if original is None:
        raise RuntimeError(f"the source of `{code.co_name}` is needed, and cannot be found")
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    rewriter = _Rewriter(code, traced)
    definition = rewriter.function(pickle.loads(pickle.dumps(original)))  # A quick deep copy.
    if "range" not in function.__globals__:
        cells.setdefault("range", CellType(tracing.run_time_range))
    cells |= {name: CellType(value) for name, value in rewriter.helpers.items()}
    # An enclosing function makes the helpers free variables, leaving the user's globals alone.
    outer = ast.parse(f"def outer({', '.join(cells)}): pass")
    assert isinstance(outer.body[0], ast.FunctionDef)
    outer.body[0].body = [definition]
    if definition.name not in cells:
        outer.body[0].body.insert(0, ast.Global([definition.name]))
    compiled = compile(
        ast.fix_missing_locations(outer), code.co_filename, "exec", dont_inherit=True
    )
    inner = _code_named(_code_named(compiled, "outer"), definition.name)
    closure = tuple(cells[name] for name in inner.co_freevars)
    result = FunctionType(inner, function.__globals__, code.co_name, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def _code_named(code: CodeType, name: str) -> CodeType:
    return next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)


def _statement(source: str, place: ast.AST) -> Any:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        if hasattr(node, "lineno"):
            line = getattr(place, "lineno", 1)
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return statement


class _Rewriter:
    def __init__(self, code: CodeType, traced: bool) -> None:
        self._code, self._traced = code, traced
        self.helpers: dict[str, object] = {
            f"{HIDDEN}get_tracer": tracing.tracer,
            f"{HIDDEN}loop": tracing.WhileLoop,
        }

    def function(self, node: ast.FunctionDef) -> ast.FunctionDef:
        node.decorator_list, node.returns = [], None
        parameters = [a for a in ast.walk(node.args) if isinstance(a, ast.arg)]
        for parameter in parameters:
            parameter.annotation = None
        body = node.body[1:] if ast.get_docstring(node) and len(node.body) > 1 else node.body
        node.body = self._block(body)
        if self._traced:
            node.body[:0] = [
                _statement(f"{_TRACER} = {HIDDEN}get_tracer()", node),
                _statement(f"{_TRACER}.enter({self._site(node).id})", node),
                *self._binds([parameter.arg for parameter in parameters], node),
            ]
        return node

    def _nested(self, node: ast.FunctionDef) -> ast.FunctionDef:
        place = node.name, node.lineno
        codes = (one for one in self._code.co_consts if isinstance(one, CodeType))
        code = next((one for one in codes if (one.co_name, one.co_firstlineno) == place), None)
        if code is None:
            return node  # Python has dropped it as unreachable.
        inner = _Rewriter(code, self._traced)
        inner.helpers = self.helpers
        node = inner.function(node)
        if self._traced:
            node.decorator_list = [_statement(f"{_TRACER}.nested", node).value]
        return node

    def _site(self, node: ast.stmt) -> Site:
        return Site(self._code.co_filename, node.lineno, self._code.co_name)

    def _binds(self, names: Iterable[str], place: ast.AST, how: str = "bind") -> list[ast.stmt]:
        own = (*self._code.co_varnames, *self._code.co_cellvars)
        kept = (name for name in dict.fromkeys(names) if name in own)
        return [_statement(f"{_TRACER}.{how}({name!r}, {name})", place) for name in kept]

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [new for statement in statements for new in self._rewrite(_as_loop(statement))]

    def _rewrite(self, node: ast.stmt) -> list[ast.stmt]:
        site = self._site(node)
        before = [_statement(f"{_TRACER}.line({site.id})", node)] if self._traced else []
        if isinstance(node, ast.FunctionDef) and _is_plain(node):
            return [self._nested(node)]
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Global | ast.Nonlocal):
            return [node]
        counters = _tallies(node) if isinstance(node, ast.While) else set()
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for field in ("body", "orelse", "finalbody"):
                if getattr(holder, field, None):
                    setattr(holder, field, self._block(getattr(holder, field)))
        if isinstance(node, ast.While):
            loop = f"{HIDDEN}loop{site.id}"
            self.helpers[f"{loop}_facts"] = site, counters
            node.body.insert(0, _statement(f"{loop}.again()", node))
            if self._traced:
                tests = [before[0].value, node.test]
                node.test = ast.copy_location(ast.BoolOp(ast.And(), tests), node)
            return [_statement(f"{loop} = {HIDDEN}loop(*{loop}_facts)", node), node]
        if not self._traced:
            return [node]
        if isinstance(node, ast.For):
            steps = _statement(f"{_TRACER}.steps({site.id})", node).value
            steps.args.append(node.iter)
            node.iter = steps
            node.body[:0] = self._binds(_changed(node.target), node)
        elif isinstance(node, ast.With):
            names = [n for item in node.items for n in _changed(item)]
            node.body[:0] = self._binds(names, node)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.AnnAssign) and node.value:
            names = _changed(node)
            rebound = {
                n.id for n in ast.walk(node) if type(n) is ast.Name and type(n.ctx) is ast.Store
            }
            kept = self._binds([name for name in names if name in rebound], node)
            mutated = self._binds([name for name in names if name not in rebound], node, "mutated")
            return [*before, node, *kept, *mutated]
        return [*before, node]


def _tallies(loop: ast.While) -> set[str]:
    """Variables that a loop only counts in: nothing in it depends on them."""
    nodes = list(ast.walk(loop))
    targets = (node.target for node in nodes if isinstance(node, ast.AugAssign))
    used = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    return {target.id for target in targets if isinstance(target, ast.Name)} - used


def _is_plain(node: ast.FunctionDef) -> bool:
    suspends = any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(node))
    return not node.decorator_list and not suspends


def _as_loop(node: ast.stmt) -> ast.stmt:
    """`with matmul.iterate() as count:` runs its body once per block."""
    match node:
        case ast.With(items=[ast.withitem(ast.Call(ast.Attribute(attr="iterate")) as call, name)]):
            target = name or ast.copy_location(ast.Name(f"{HIDDEN}count", ast.Store()), node)
            return ast.copy_location(ast.For(target, call, node.body, []), node)
    return node


def _changed(node: ast.AST) -> list[str]:
    """The variables that a statement binds, or changes in place."""
    match node:
        case ast.Name(name, ast.Store()):
            return [name]
        case ast.Attribute(base, _, ast.Store()) | ast.Subscript(base, _, ast.Store()):
            return _root(base)
        case ast.Call(ast.Attribute(base, method)) if method in _MUTATORS:
            return _root(base)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp() | ast.Lambda():
            return []
    return [name for child in ast.iter_child_nodes(node) for name in _changed(child)]


def _root(node: ast.expr) -> list[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []
