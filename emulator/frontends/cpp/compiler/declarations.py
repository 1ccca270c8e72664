"""Collects a program's types, scopes and constants from its debug information, for the debugger."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from emulator.frontends.cpp.compiler.debug_info import (
    KINDS,
    DebugInfo,
    Node,
    bits_of,
    unescape,
)
from emulator.frontends.cpp.compiler.symbols import Place
from emulator.machine.declarations import (
    Declaration,
    Declarations,
    DeclaredFunction,
    DeclaredLocal,
    DeclaredMember,
    DeclaredScope,
    DeclaredType,
)

_KEYWORDS = {
    "DW_TAG_structure_type": "struct",
    "DW_TAG_class_type": "class",
    "DW_TAG_union_type": "union",
    "DW_TAG_enumeration_type": "enum",
}


class DeviceFunction(NamedTuple):
    number: int
    """In the symbols."""
    reference: str
    variables: list[Node]


class Collector:
    def __init__(self, info: DebugInfo) -> None:
        self._info = info
        self.declarations = Declarations([DeclaredType("void", "void")], [DeclaredScope()], {})
        self._types: dict[str, int] = {"null": 0}
        self._scopes: dict[str, int] = {}
        self._root = 0
        self._prefixes = [""]
        """How the name of a type in each scope begins."""

    def begin_unit(self, unit: Node) -> None:
        """Each file, and each pass over it, has its own global namespace: a name may differ."""
        self._types, self._scopes = {"null": 0}, {}
        self._root = self._new_scope(0, "")
        self.declarations.scopes[self._root].is_namespace = True
        for field in ("enums", "retainedTypes"):
            for reference in self._info.references(unit, field):
                node = self._info.node(reference)
                is_wanted = field == "enums" or self._info.is_users(node)
                if "tag" in node and is_wanted and not self._info.is_standard(node):
                    self._type(reference)

    def add_global(self, variable: Node, kind: str, bits: int | None = None) -> int:
        """Returns its scope. A static member is declared in its class, and defined outside."""
        scope = self._scope(
            self._info.node(variable.get("declaration", "")).get("scope")
            or variable.get("scope", "")
        )
        names, name = self.declarations.scopes[scope].names, unescape(variable["name"])
        type_ = self._type(variable.get("type", "null"))
        if name not in names or names[name].bits is None:
            names[name] = Declaration(kind, type_, bits)
        return scope

    def add_functions(self, functions: Mapping[int, tuple[DeviceFunction, list[int]]]) -> None:
        """Each by its number, with the numbers of those that it calls."""
        places = defaultdict[int, list[Place]](list)
        for place in self._info.symbols.places:
            places[place.function].append(place)
        for number, ((_, reference, variables), calls) in functions.items():
            function = self._info.symbols.functions[number]
            self.declarations.functions[number] = DeclaredFunction(
                function.name,
                function.file,
                sorted({place.line for place in places[number]}),
                self._scope(reference),
                [self._local(each, places[number]) for each in variables if "name" in each],
                calls,
            )

    def _local(self, node: Node, places: list[Place]) -> DeclaredLocal:
        line, scope, is_parameter = int(node.get("line", 0)), int(node["scope"][1:]), "arg" in node
        last = max((place.line for place in places if scope in place.scopes), default=line)
        # The variable of a `for` keeps its value whenever the loop returns to its first line.
        opens_scope = int(self._info.node(node["scope"]).get("line", 0)) == line
        first = 0 if is_parameter else line if opens_scope else line + 1
        type_ = self._type(node.get("type", "null"))
        return DeclaredLocal(unescape(node["name"]), type_, first, last, is_parameter)

    def _new_scope(self, parent: int, prefix: str, owner: int | None = None) -> int:
        self.declarations.scopes.append(DeclaredScope(parent, owner=owner))
        self._prefixes.append(prefix)
        return len(self._prefixes) - 1

    def _scope(self, reference: str) -> int:
        node = self._info.node(reference)
        if node["is"] == "DICompositeType":
            return self.declarations.types[self._type(reference)].scope or 0
        if node["is"].startswith("DILexicalBlock"):
            return self._scope(node["scope"])
        if node["is"] not in ("DINamespace", "DISubprogram"):
            return self._root
        parent = self._scope(node.get("scope", ""))
        if reference in self._scopes:
            return self._scopes[reference]
        if node["is"] == "DISubprogram":
            scope = self._scopes[reference] = self._new_scope(parent, "")
            self._add_parameters(scope, node)
            return scope
        if "name" not in node or node.get("exportSymbols") == "true":
            return parent
        name, names = unescape(node["name"]), self.declarations.scopes[parent].names
        if name not in names or names[name].kind != "namespace":
            scope = self._new_scope(parent, f"{self._prefixes[parent]}{name}::")
            self.declarations.scopes[scope].is_namespace = True
            names[name] = Declaration("namespace", scope)
        return names[name].type

    def _add_parameters(self, scope: int, node: Node) -> list[str]:
        names: list[str] = []
        for each in self._info.listed(node, "templateParams"):
            if "tag" not in each:
                names.append(unescape(each.get("name", f"#{len(names)}")))
                kind = "type" if each["is"] == "DITemplateTypeParameter" else "constant"
                type_, bits = self._type(each.get("type", "null")), bits_of(each.get("value", ""))
                self.declarations.scopes[scope].names[names[-1]] = Declaration(kind, type_, bits)
        return names

    def _add(self, made: DeclaredType) -> int:
        self.declarations.types.append(made)
        return len(self.declarations.types) - 1

    def _type(self, reference: str) -> int:
        if reference in self._types:
            return self._types[reference]
        node = self._info.node(reference)
        tag, name = node.get("tag", ""), unescape(node.get("name", ""))
        is_qualifier = node["is"] == "DIDerivedType" and tag not in KINDS and not name
        if is_qualifier and tag != "DW_TAG_const_type":
            return self._type(node.get("baseType", "null"))
        # The class around it may have a member of this very type.
        parent = self._scope(node.get("scope", ""))
        if reference in self._types:
            return self._types[reference]
        made = DeclaredType(
            "void", name and self._prefixes[parent] + name, int(node.get("size", 0)) // 8
        )
        index = self._types[reference] = self._add(made)
        if name and node["is"] != "DIBasicType":
            self.declarations.scopes[parent].names.setdefault(name, Declaration("type", index))
        if tag in _KEYWORDS:
            made.keyword, made.scope = (
                _KEYWORDS[tag],
                self._new_scope(parent, f"{made.name}::" if name else "", index),
            )
        made.target = self._type(node.get("baseType", "null"))
        if tag in KINDS:
            made.kind, made.size = KINDS[tag], 8
        elif "encoding" in node:
            made.kind = KINDS.get(node["encoding"], "unsigned")
        elif node["is"] == "DIDerivedType":
            made.kind = "alias"
        elif tag == "DW_TAG_array_type":
            self._complete_array(made, node)
        elif tag == "DW_TAG_enumeration_type":
            self._complete_enum(index, node, parent)
        elif tag in _KEYWORDS:
            self._complete_record(made, node)
        return index

    def _complete_array(self, made: DeclaredType, node: Node) -> None:
        lengths = [each.get("count", "") for each in self._info.listed(node, "elements")]
        counts = [int(length) if length.isdigit() else 0 for length in lengths]
        for axis in range(len(counts) - 1, 0, -1):
            size = made.size // max(math.prod(counts[:axis]), 1)
            made.target = self._add(DeclaredType("array", "", size, made.target, counts[axis]))
        made.kind, made.count = "array", counts[0]

    def _complete_enum(self, index: int, node: Node, parent: int) -> None:
        made, scopes = self.declarations.types[index], self.declarations.scopes
        made.kind = "enum"
        enumerators = {
            unescape(each["name"]): Declaration("constant", index, int(each["value"]) % (1 << 64))
            for each in self._info.listed(node, "elements")
        }
        scopes[made.scope or 0].names |= enumerators
        if "EnumClass" in node.get("flags", ""):
            made.keyword = "enum class"
        else:
            scopes[parent].names |= enumerators

    def _complete_record(self, made: DeclaredType, node: Node) -> None:
        made.kind, scope = "record", made.scope or 0
        if self._info.is_standard(node):
            return
        made.parameters = self._add_parameters(scope, node)
        for each in self._info.listed(node, "elements"):
            if each["is"] != "DIDerivedType" or each["tag"] == "DW_TAG_friend":
                continue
            name, type_ = unescape(each.get("name", "")), self._type(each["baseType"])
            flags = each.get("flags", "")
            if "StaticMember" in flags:
                declared = Declaration("constant", type_, bits_of(each.get("extraData", "")))
                self.declarations.scopes[scope].names[name] = declared
            elif name or "BitField" not in flags:
                width = int(each["size"]) if "BitField" in flags else 0
                made.members.append(DeclaredMember(name, type_, int(each.get("offset", 0)), width))
