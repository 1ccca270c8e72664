"""Resolves qualified names, templates' instances and the names of types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import inf, nan

from ascdbg.debugger import pointers
from ascdbg.debugger.cpp.operands import Operand, known
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.cpp.tree import Name, Node, Part, TypeName
from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.program import Found
from ascdbg.debugger.declared.types import BOOL, Type, pointer_to
from ascdbg.debugger.errors import CommandError, OutOfScope, OutsideThread

_CONSTANTS = {
    **dict.fromkeys(("true", "True"), known(BOOL, True)),
    **dict.fromkeys(("false", "False"), known(BOOL, False)),
    **dict.fromkeys(("nullptr", "NULL"), known(pointer_to(types.VOID), pointers.NULL)),
    **dict.fromkeys(("inf", "INFINITY"), known(types.FLOAT, inf)),
    **dict.fromkeys(("nan", "NAN"), known(types.FLOAT, nan)),
}
_SAME_TYPE = ("is_same", "is_same_v", "IsSameType", "IsSameTypeV")
LIBRARIES = ("std", "Std", "AscendC")


class Names:
    def __init__(self, scope: Scope, number: Callable[[Node], int | float]) -> None:
        """`number` evaluates a template's argument or an array's length."""
        self._scope, self._program, self._number = scope, scope.program, number

    @property
    def macros(self) -> Mapping[str, str]:
        return self._program.macros

    def is_variable(self, name: str) -> bool:
        return self._scope.own_variable(name) is not None

    def is_template(self, name: str) -> bool:
        return name in self._program.templates or name in _SAME_TYPE

    def is_type(self, name: Name) -> bool:
        try:
            return isinstance(self.meaning(name), Type)
        except CommandError:
            return False

    def value(self, name: Name) -> Operand:
        found = self.meaning(name)
        if isinstance(found, Type):
            raise CommandError(f"`{name}` is a type: `ptype` shows it")
        return found

    def meaning(self, name: Name) -> Operand | Type:
        scope, last = self._scope, name.parts[-1].name
        is_plain = len(name.parts) == 1 and not name.is_global
        if is_plain and (variable := scope.own_variable(last)):
            return variable
        if len(name.parts) == 1 and (variable := scope.of_simt(last)):
            return variable
        if same := self._is_same(name):
            return same
        found = self._declarations(name)
        # Beyond the scopes around, a caller's variable is likelier than another namespace's name.
        is_far = not found or not any(
            self._program.inside(each, last) for each in self._program.enclosing(scope.number)
        )
        if is_plain and is_far and (variable := scope.other_variable(last)):
            return variable
        if found:
            return self._only(found, name)
        builtin = _CONSTANTS.get(last) or types.STANDARD.get(last)
        if builtin and all(part.name in LIBRARIES for part in name.parts[:-1]):
            return builtin
        if last == "threadIdx":
            raise OutsideThread(last)
        raise OutOfScope(str(name), scope.names() if is_plain else self._siblings(name))

    def _siblings(self, name: Name) -> list[str]:
        outer = Name(name.parts[:-1], name.is_global)
        scopes = [
            self._scope_of(each) for each in (self._declarations(outer) if outer.parts else ())
        ]
        return [f"{outer}::{each}" for n in scopes if n for each in self._program.scopes[n].names]

    def member(self, owner: Type, part: Part) -> Operand | None:
        """A static member or an enumerator, reached through an object."""
        found = self._program.inside(owner.scope, part.name) if owner.scope else []
        meaning = self._only(found, Name((part,))) if found else None
        return meaning if isinstance(meaning, Operand) else None

    def _only(self, found: list[Found], name: Name) -> Operand | Type:
        first = found[0].declaration
        choices = sorted(set(map(self._program.path_of, found))) if found[1:] else []
        if choices[1:] and any(each.declaration != first for each in found):
            raise CommandError(f"`{name}` could be {', '.join(choices[:6])}")
        if first.kind == "namespace":
            raise CommandError(f"`{name}` is a namespace")
        return (
            self._program.types[first.type]
            if first.kind == "type"
            else self._scope.value_of(found[0])
        )

    def _declarations(self, name: Name) -> list[Found]:
        program, start, (first, *rest) = self._program, self._scope.number, name.parts
        found = self._chosen(
            program.visible(program.root(start) if name.is_global else start, first.name), first
        )
        for part in rest:
            scopes = dict.fromkeys(self._scope_of(each) for each in found)
            found = [each for scope in scopes if scope for each in program.inside(scope, part.name)]
            found = self._chosen(found, part)
        return found

    def _scope_of(self, found: Found) -> int | None:
        kind, index = found.declaration.kind, found.declaration.type
        if kind == "namespace":
            return index
        return self._program.types[index].bare.scope if kind == "type" else None

    def _chosen(self, found: list[Found], part: Part) -> list[Found]:
        """Of a template's instances, those with the part's arguments. Inside a class, its bare
        name means itself."""
        if part.arguments is not None:
            return [each for each in found if self._has_arguments(each, part.arguments)]
        around = set(self._program.enclosing(self._scope.number))
        return [
            each for each in found if "<" in each.name and self._scope_of(each) in around
        ] or found

    def _has_arguments(self, found: Found, arguments: tuple[Node, ...]) -> bool:
        program = self._program
        if found.declaration.kind != "type":
            return False
        instance = program.types[found.declaration.type]
        names = program.scopes[instance.scope or 0].names
        return len(arguments) <= len(instance.parameters) and all(
            self.type(given).is_same(program.types[names[parameter].type])
            if isinstance(given, TypeName)
            else self._number(given) == program.number_of(names[parameter])
            for given, parameter in zip(arguments, instance.parameters, strict=False)
        )

    def _is_same(self, name: Name) -> Operand | None:
        match [part for part in name.parts if part.name not in (*LIBRARIES, "value")]:
            case [Part(trait, (TypeName() as left, TypeName() as right))] if trait in _SAME_TYPE:
                return known(BOOL, self.type(left).is_same(self.type(right)))
        return None

    def type(self, node: TypeName) -> Type:
        made = (
            self.meaning(node.base) if isinstance(node.base, Name) else types.of_keywords(node.base)
        )
        if not isinstance(made, Type):
            raise CommandError(f"`{node.base}` is no type")
        if "const" in node.qualifiers:
            made = Type("alias", target=made)
        for step in node.derivations:
            if isinstance(step, str):
                made = pointer_to(made) if step == "*" else Type("reference", target=made)
            else:
                count = int(self._number(step))
                made = Type("array", size=made.bare.size * count, target=made, count=count)
        return made
