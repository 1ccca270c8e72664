"""A recorded program's declarations, ready for looking names up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.arithmetic import Number, converted
from ascdbg.debugger.declared.types import Member, Type
from emulator.history.recording import untrusted
from emulator.machine.declarations import Declaration, Declarations, DeclaredFunction, DeclaredScope
from emulator.machine.steps import REGISTER_NUMBER

_TENSORS = ("AscendC::LocalTensor<", "AscendC::GlobalTensor<")
_MACROS = {
    "GM_ADDR": "__gm__ uint8_t*",
    **{f"INT{bits}_MAX": str((1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"INT{bits}_MIN": f"(-INT{bits}_MAX - 1)" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}_MAX": hex((1 << bits) - 1) for bits in (8, 16, 32, 64)},
}


class Found(NamedTuple):
    scope: int
    name: str
    declaration: Declaration


class Program:
    def __init__(self, declarations: Declarations) -> None:
        self.scopes, self.functions = declarations.scopes, declarations.functions
        self.macros = _MACROS | declarations.macros
        self.types = [
            Type(
                each.kind,
                each.name.replace("_Float16", "half"),
                each.size,
                count=each.count,
                keyword=each.keyword,
                scope=each.scope,
                parameters=each.parameters,
            )
            for each in declarations.types
        ]
        for made, each in zip(self.types, declarations.types, strict=True):
            made.target = self.types[each.target]
            made.members = [
                Member(m.name, self.types[m.type], m.bit_offset, m.bit_size) for m in each.members
            ]
        for made in self.types:
            self._recognise_register(made)
        for made in self.types:
            self._recognise(made)
        self._check_references()
        self._called_by = defaultdict[int, list[DeclaredFunction]](list)
        for function in self.functions.values():
            for number in function.calls:
                self._called_by[self.functions[number].scope].append(function)
        self.templates: set[str] = set()
        self._in_namespaces = defaultdict[str, list[Found]](list)
        for number, scope in enumerate(self.scopes):
            for name, declaration in scope.names.items():
                stem, bracket, _ = name.partition("<")
                self.templates.update([stem] if bracket else [])
                if scope.is_namespace:
                    self._in_namespaces[stem].append(Found(number, name, declaration))

    def _check_references(self) -> None:
        """A recording may come from a stranger."""
        every = [each for scope in self.scopes for each in scope.names.values()]
        functions = self.functions.values()
        types_used = [each.type for each in every if each.kind != "namespace"]
        types_used += [each.type for function in functions for each in function.locals]
        types_used += [scope.owner for scope in self.scopes if scope.owner is not None]
        scopes_used = [each.type for each in every if each.kind == "namespace"]
        scopes_used += [0, *(each.scope or 0 for each in self.types)]
        scopes_used += [each.scope for each in functions]
        if not (
            all(0 <= each < len(self.types) for each in types_used)
            and all(0 <= each < len(self.scopes) for each in scopes_used)
            and all(0 <= scope.parent < n for n, scope in enumerate(self.scopes) if n)
            and all(each.bare for each in self.types)  # A circle of typedefs would never end.
        ):
            raise ValueError("a declaration refers to nothing")

    def _recognise(self, made: Type) -> None:
        """The emulator's headers build these from structs, which is no concern of a kernel's."""
        if made.name in types.STANDARD and made.name in ("half", "bfloat16_t"):
            made.kind, made.size = "float", types.STANDARD[made.name].size
        elif made.kind == "record" and made.name.startswith(_TENSORS):
            element = self.scopes[made.scope or 0].names[made.parameters[0]]
            made.kind, made.target, made.members = "tensor", self.types[element.type], []
        elif made.kind == "record" and made.name.startswith("AscendC::TBuf<"):
            made.kind, made.target, made.members = "tensor", types.BYTE, []

    def _recognise_register(self, made: Type) -> None:
        names, count = [member.name for member in made.members], 1
        if names == ["reg"] and made.name.startswith("AscendC::Reg::RegTensor<"):
            count = made.members[0].type.bare.count
        elif names[:1] != [REGISTER_NUMBER]:
            return
        element = types.VOID
        if made.parameters:
            element = self.types[self.scopes[made.scope or 0].names[made.parameters[0]].type].bare
            parts = element.fields()
            element = parts["real"].type.bare if "real" in parts else element
        if count == 1 or (count == 2 and element.is_whole and element.size == 8):
            made.kind, made.target, made.members, made.registers = "tensor", element, [], count

    def inside(self, scope: int, name: str) -> list[Found]:
        """What a scope or its base classes declare. A template has one for each instance."""
        owner = self.scopes[scope].owner
        bases = (
            [each.scope for each, _ in self.types[owner].bases()] if owner is not None else [scope]
        )
        for number in bases:
            names = {} if number is None else self.scopes[number].names
            instances = (
                [each for each in names if each.startswith(f"{name}<")]
                if name in self.templates
                else []
            )
            if found := [name] if name in names else instances:
                return [Found(number or 0, each, names[each]) for each in found]
        return []

    def enclosing(self, scope: int) -> Iterator[int]:
        while scope:
            yield scope
            scope = self.scopes[scope].parent
        yield 0

    def visible(self, scope: int, name: str) -> list[Found]:
        """Using-directives are not recorded, so in the end any namespace will do."""
        for each in self.enclosing(scope):
            if found := self.inside(each, name):
                return found
        anywhere = self._in_namespaces.get(name, [])
        own = [each for each in anywhere if self.root(each.scope) == self.root(scope)]
        return own or anywhere

    def root(self, scope: int) -> int:
        """The global namespace around a scope."""
        return [0, *self.enclosing(scope)][-2]

    def path_of(self, found: Found) -> str:
        """Its name, with the namespaces around it."""
        path, owner = found.name, self.scopes[found.scope].owner
        if owner is not None:
            return f"{self.types[owner].name}::{path}"
        for scope in list(self.enclosing(found.scope))[:-2]:
            for name, each in self.scopes[self.scopes[scope].parent].names.items():
                if each.kind == "namespace" and each.type == scope:
                    path = f"{name}::{path}"
        return path

    def number_of(self, declaration: Declaration) -> Number | None:
        """The value of a constant, if it is a number."""
        type_, bits = self.types[declaration.type].bare, declaration.bits
        if bits is None or not type_.is_number:
            return declaration.value if isinstance(declaration.value, int | float) else None
        if type_.kind == "float" and type_.dtype:
            unpacked: float = type_.dtype.unpack(bits.to_bytes(8, "little"))
            return unpacked
        return converted(bits, type_)

    def enumerators(self, enum: Type) -> dict[str, int]:
        names = {} if enum.scope is None else self.scopes[enum.scope].names
        return {name: int(self.number_of(each) or 0) for name, each in names.items()}

    def functions_at(self, file: str, line: int) -> list[DeclaredFunction]:
        """A template's line is in one function for each instance."""
        own = [each for each in self.functions.values() if each.file == file and each.lines]
        return [each for each in own if line in each.lines] or [
            each for each in own if each.lines[0] <= line <= each.lines[-1]
        ]

    def callers(self, function: DeclaredFunction) -> list[DeclaredFunction]:
        """Direct or not."""
        found, seen = [function], {function.scope}
        for callee in found:
            for caller in self._called_by[callee.scope]:
                if caller.scope not in seen:
                    seen.add(caller.scope)
                    found.append(caller)
        return found[1:]


_NOTHING = Declarations([], [DeclaredScope(is_namespace=True)], {})


@lru_cache(maxsize=4)
def program_of(declarations: Declarations | None) -> Program:
    """Release 0.1.0 recorded none. There, each value tells its own type."""
    with untrusted():
        return Program(declarations or _NOTHING)
