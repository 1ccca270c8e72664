"""Lowers a Python function, and the helpers that it calls, to a graph of steps."""

from __future__ import annotations

import ast
import inspect
from collections import ChainMap
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from emulator.frontends.dataflow import api
from emulator.frontends.dataflow.graph import MAX_STEPS, Block, Graph, Role, Value, Variable
from emulator.frontends.pyasc.sources import Definition, definition_of

_RELATIONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">", ast.LtE: "<=", ast.GtE: ">="}
_IDEMPOTENT = (ast.BitOr, ast.BitAnd)
_COLLECTION = "collection"
"""The meaning of a list, a tuple or a dictionary that the kernel builds."""
_ADDERS = ("append", "extend", "insert", "add", "update")


class _Scope(Struct, eq=False):
    """One call of a function."""

    outside: Mapping[str, Any]
    parent: _Scope | None = None
    names: set[str] = field(default_factory=set)
    end: Block | None = None
    loops: list[tuple[Block, Block]] = field(default_factory=list)
    """Where `continue` and `break` go."""

    def find(self, name: str) -> _Scope | None:
        return self if name in self.names else self.parent and self.parent.find(name)


class _Helper(Struct, eq=False):
    definition: Definition
    outside: Mapping[str, Any]
    parent: _Scope | None = None


class _Instance(Struct, eq=False):
    kind: type


def meaning_of(thing: Any) -> Any:
    """What lowering can use of a real object: a module, a class or a function."""
    if isinstance(thing, staticmethod):
        return thing.__func__
    if isinstance(thing, ModuleType) or callable(thing):
        return thing
    return _Instance(type(thing)) if type(thing).__module__ != "builtins" else None


class Lowering:
    def __init__(
        self, definition: Definition, outside: Mapping[str, Any], arguments: Mapping[str, Any]
    ) -> None:
        self.graph = graph = Graph()
        self.inlined: set[Definition] = set()
        self._values: dict[Hashable, Value] = {}
        self._active: list[Definition] = []
        self._scope = _Scope(outside)
        parameters = {
            each.arg: Value(None, each, graph.buffer(each), meaning_of(arguments.get(each.arg)))
            for each in ast.walk(definition.args)
            if isinstance(each, ast.arg)
        }
        self._body(_Helper(definition, outside), [], parameters)

    def _body(
        self, helper: _Helper, positional: Sequence[Value], named: Mapping[str, Value]
    ) -> Value:
        graph, caller, node = self.graph, self._scope, helper.definition
        scope = self._scope = _Scope(helper.outside, helper.parent, end=graph.new_block())
        self.inlined.add(node)
        self._active.append(node)
        parameters = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
        given = dict.fromkeys(parameters, Value()) | dict(zip(parameters, positional, strict=False))
        if node.args.vararg:
            given[node.args.vararg.arg] = self._collection(positional[len(parameters) :])
        for name, value in {**given, **named}.items():
            scope.names.add(name)
            self._set((scope, name), value)
        if isinstance(node, ast.Lambda):
            self._set((scope, "return"), self._value(node.body))
        else:
            self._statements(node.body)
        assert scope.end
        self._go_on(scope.end)
        self._active.pop()
        self._scope = caller
        return self._get((scope, "return"))

    def _get(self, owner: Hashable, *through: Value) -> Value:
        known = self._values.get(owner) or Value(name=hash(owner))
        return self.graph.load(Variable(owner), known, *through)

    def _set(self, owner: Hashable, value: Value, *through: Value, whole: bool = True) -> None:
        self._values[owner] = value
        self.graph.assign(Variable(owner), value, *through, whole=whole)

    def _go_on(self, block: Block) -> None:
        self.graph.jump(block)
        self.graph.block = block

    def _statements(self, nodes: Iterable[ast.stmt]) -> None:
        for node in nodes:
            self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        graph, scope = self.graph, self._scope
        match node:
            case ast.Expr(ast.Call() as call):
                self._call(call, has_result=False)
            case ast.Assign(targets, value):
                self._assign(targets, value)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign([target], value)
            case ast.AugAssign(target, operator, value):
                self._bind(target, self._arithmetic(operator, target, value))
            case ast.If(test, body, otherwise):
                self._choose(self._value(test), [body, otherwise])
            case ast.Match(subject, cases):
                self._choose(self._value(subject), [*(case.body for case in cases), []], "match")
            case ast.While() | ast.For():
                self._loop(node)
            case ast.Continue() | ast.Break() if scope.loops:
                graph.jump(scope.loops[-1][isinstance(node, ast.Break)])
            case ast.Return(result) if scope.end:
                self._set((scope, "return"), self._value(result) if result else Value())
                graph.jump(scope.end)
            case ast.Raise():
                graph.jump()
            case ast.FunctionDef(name):
                helper = _Helper(node, scope.outside, scope)
                self._bind(ast.Name(name), Value(meaning=helper))
            case ast.Nonlocal(names):
                scope.outside = ChainMap(dict.fromkeys(names, ast.Nonlocal), dict(scope.outside))
            case ast.Assert(test):
                graph.add(Role.BRANCH, [self._value(test)])
            case ast.With(items, body):
                for item in items:
                    self._bind(item.optional_vars, self._value(item.context_expr))
                self._statements(body)
            case ast.Try():
                self._statements([*node.body, *node.orelse, *node.finalbody])
            case ast.Expr(value):
                self._value(value)

    def _choose(self, test: Value, bodies: list[list[ast.stmt]], kind: str = "if") -> None:
        graph = self.graph
        blocks, after = [graph.new_block() for _ in bodies], graph.new_block()
        graph.jump(*blocks, on=test, kind=kind)
        for graph.block, body in zip(blocks, bodies, strict=True):
            self._statements(body)
            graph.jump(after)
        graph.block = after

    def _loop(self, node: ast.While | ast.For) -> None:
        graph, counter = self.graph, (self._scope, node)
        header, body, otherwise, after = (graph.new_block() for _ in range(4))
        if isinstance(node, ast.For):
            items = self._value(node.iter)
            self._set(counter, Value(name=0))
            self._go_on(header)
            position = graph.compute(Role.ARITHMETIC, "next", [self._get(counter), items])
            self._set(counter, position)
            graph.jump(body, otherwise, on=position, kind="for")
            graph.block = body
            self._bind(node.target, replace(position, buffer=None))
        else:
            self._go_on(header)
            if isinstance(node.test, ast.Constant) and node.test.value:
                graph.add(Role.MOVE, [])
                graph.jump(body)
            else:
                graph.jump(body, otherwise, on=self._value(node.test))
            graph.block = body
        self._scope.loops.append((header, after))
        self._statements(node.body)
        self._scope.loops.pop()
        graph.jump(header)
        graph.block = otherwise
        self._statements(node.orelse)
        self._go_on(after)

    def _assign(self, targets: list[ast.expr], source: ast.expr) -> None:
        match targets, source:
            case [ast.Tuple(names)], ast.Tuple(parts) if len(names) == len(parts):
                pairs = list(zip(names, map(self._value, parts), strict=True))
            case _:
                value = self._value(source)
                pairs = [(target, value) for target in targets]
        for target, value in pairs:
            self._bind(target, value)

    def _bind(self, target: ast.expr | None, value: Value) -> None:
        match target:
            case ast.Name(name):
                scope = self._scope
                if scope.outside.get(name) is ast.Nonlocal:
                    scope = scope.find(name) or scope
                scope.names.add(name)
                self._set((scope, name), value)
            case ast.Attribute(base, name):
                self._set((self._value(base).name, name), value)
            case ast.Subscript(base, index):
                holder, position = self._value(base), self._value(index)
                if holder.meaning is _COLLECTION:
                    self._set((holder.name, _COLLECTION), value, position, whole=False)
                else:
                    self.graph.write([holder, position], [replace(value, buffer=None)], Role.WRITE)
            case ast.Tuple(parts) | ast.List(parts):
                for number, part in enumerate(parts):
                    self._bind(part, Value(value.step, hash((value.name, number))))

    def _value(self, node: ast.expr) -> Value:
        graph = self.graph
        match node:
            case ast.Constant(constant):
                return Value(name=constant)
            case ast.Name(name):
                if scope := self._scope.find(name):
                    return self._get((scope, name))
                return Value(name=name, meaning=meaning_of(self._scope.outside.get(name)))
            case ast.Attribute(base, name):
                return self._attribute(self._value(base), name)
            case ast.Subscript(base, index):
                return self._element(node, self._value(base), self._value(index))
            case ast.Call():
                return self._call(node, has_result=True)
            case ast.BinOp(left, operator, right):
                return self._arithmetic(operator, left, right)
            case ast.Lambda():
                return Value(meaning=_Helper(node, self._scope.outside, self._scope))
            case ast.NamedExpr(target, source):
                self._bind(target, value := self._value(source))
                return value
            case ast.Compare(left, relations, others):
                spelling = _RELATIONS.get(type(relations[0]), "") if len(others) == 1 else ""
                return self._test(*map(self._value, (left, *others)), operator=spelling)
            case ast.UnaryOp(ast.Not(), operand):
                return self._test(self._value(operand), operator="not")
            case ast.BoolOp(joint, parts):
                return graph.compute(
                    Role.MOVE,
                    type(joint).__name__.lower(),
                    [self._test(self._value(p)) for p in parts],
                )
            case ast.IfExp(test, one, other):
                choice = [self._test(self._value(test)), self._value(one), self._value(other)]
                return replace(graph.compute(Role.MOVE, "if", choice), buffer=None)
            case ast.ListComp(item, generators) | ast.GeneratorExp(item, generators):
                tests: list[Value] = []
                for each in generators:
                    self._bind(each.target, Value(self._value(each.iter).step, "each"))
                    tests += map(self._value, each.ifs)
                return self._collection([self._value(item), *tests])
        inner = [self._value(part) for part in _parts(node)]
        if isinstance(node, ast.List | ast.Tuple | ast.Dict | ast.Set):
            return self._collection(inner)
        return graph.compute(Role.MOVE, type(node).__name__, inner)

    def _test(self, *values: Value, operator: str = "truth") -> Value:
        return replace(self.graph.compute(Role.COMPARE, operator, values), buffer=None)

    def _collection(self, items: Sequence[Value]) -> Value:
        step = self.graph.add(Role.MOVE, items)
        return Value(step, (_COLLECTION, step.number), meaning=_COLLECTION)

    def _arithmetic(self, operator: ast.operator, left: ast.expr, right: ast.expr) -> Value:
        role = Role.MOVE if isinstance(operator, _IDEMPOTENT) else Role.ARITHMETIC
        operands = [self._value(left), self._value(right)]
        value = self.graph.compute(role, type(operator).__name__, operands)
        if operands[0].meaning is _COLLECTION:
            return self._collection([value])
        return value if isinstance(operator, ast.Add | ast.Sub) else replace(value, buffer=None)

    def _attribute(self, holder: Value, name: str) -> Value:
        kind = holder.meaning.kind if isinstance(holder.meaning, _Instance) else holder.meaning
        value = self._get((holder.name, name), holder)
        if value.meaning is None and isinstance(kind, ModuleType | type):
            with suppress(AttributeError):
                return replace(value, meaning=meaning_of(inspect.getattr_static(kind, name)))
        return value

    def _element(self, node: ast.Subscript, holder: Value, index: Value) -> Value:
        if holder.meaning is _COLLECTION:
            return Value(self._get((holder.name, _COLLECTION), holder, index).step, node)
        # This reads through a pointer, and makes a view of a tensor: only the run tells which.
        self.graph.place = node
        read = self.graph.read([holder, index])
        assert read.step
        return Value(read.step, read.step.name, holder.buffer)

    def _argument(self, node: ast.expr) -> Value:
        value = self._value(node)
        if value.meaning is _COLLECTION:
            return replace(value, step=self._get((value.name, _COLLECTION), value).step)
        return value

    def _call(self, node: ast.Call, *, has_result: bool) -> Value:
        graph, receiver = self.graph, []
        if isinstance(node.func, ast.Attribute):
            holder, name = self._value(node.func.value), node.func.attr
            target = self._attribute(holder, name).meaning
            is_method = not isinstance(holder.meaning, ModuleType | type)
            if isinstance(holder.meaning, _Instance):
                found = inspect.getattr_static(holder.meaning.kind, name, None)
                is_method = not isinstance(found, staticmethod)
            receiver = [holder] if is_method and (holder.name, name) not in self._values else []
        else:
            target, name = self._value(node.func).meaning, getattr(node.func, "id", "")
        positional = receiver + [self._argument(each) for each in node.args]
        named = {each.arg or "": self._argument(each.value) for each in node.keywords}
        graph.place, made = node, None
        if isinstance(target, type) and not api.gives_tensor(target.__name__):
            fields = dict(zip(vars(target).get("__match_args__", ()), positional, strict=False))
            step = graph.add(Role.MOVE, [*positional, *named.values()])
            made = Value(step, ("object", step.number), meaning=_Instance(target))
            for attribute, value in (fields | named).items():
                self._set((made.name, attribute), value)
            target, positional = meaning_of(vars(target).get("__init__")), [made, *positional]
        helper = target if isinstance(target, _Helper) else _helper(target)
        if helper and helper.definition not in self._active and len(graph.steps) < MAX_STEPS:
            context, graph.context = graph.context, (*graph.context, node)
            result = self._body(helper, positional, named)
            graph.context = context
            return made or result
        if made:
            return made
        if isinstance(target, FunctionType | type):
            name = target.__name__.rpartition(".")[2]
        in_order = sorted(named, key=lambda keyword: (keyword != "dst", keyword != "src"))
        arguments = positional + [named[keyword] for keyword in in_order]
        if receiver and receiver[0].meaning is _COLLECTION and name in _ADDERS:
            self._set((receiver[0].name, _COLLECTION), arguments[-1], whole=False)
        elif isinstance(node.func, ast.Attribute) and api.binds_receiver(name) and arguments[1:]:
            self._bind(node.func.value, arguments[1])
        else:
            return api.call(graph, name, arguments, has_result=has_result)
        return Value()


def _parts(node: ast.expr) -> list[ast.expr]:
    return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


def function_behind(thing: object) -> FunctionType | None:
    inner = inspect.getattr_static(thing, "__wrapped__", thing)
    return inner if isinstance(inner, FunctionType) else None


def _helper(target: Any) -> _Helper | None:
    """The user's own function, with or without `jit`."""
    function = function_behind(target)
    if function is None or not (found := definition_of(function.__code__)):
        return None
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The enclosing function has not yet set it.
            cells[name] = cell.cell_contents
    return _Helper(found, ChainMap(cells, function.__globals__))
