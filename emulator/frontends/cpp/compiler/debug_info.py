"""Reads the debug information in LLVM's textual IR into symbols, as far as it is asked for."""

import math
import os
import re
import struct
from collections.abc import Collection, Iterator

from emulator.frontends.cpp.compiler.symbols import (
    VOID,
    Constant,
    Function,
    Kind,
    Member,
    Symbols,
    Type,
    Variable,
)

Node = dict[str, str]

_DEFINITION = re.compile(r"^(!\d+) = (?:distinct )?!(.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|(!DIExpression\([^)]*\)|[^,)]*))')
KINDS: dict[str, Kind] = {
    "DW_ATE_boolean": "bool",
    "DW_ATE_float": "float",
    "DW_ATE_signed": "signed",
    "DW_ATE_signed_char": "signed",
    "DW_TAG_pointer_type": "pointer",
    "DW_TAG_reference_type": "reference",
    "DW_TAG_rvalue_reference_type": "reference",
}


def unescape(text: str) -> str:
    return os.fsdecode(
        re.sub(rb"\\(\\|\w\w)", lambda found: _escaped_byte(found[1]), text.encode("latin-1"))
    )


def _escaped_byte(escape: bytes) -> bytes:
    return escape if escape == b"\\" else bytes.fromhex(escape.decode())


def bits_of(constant: str) -> int | None:
    """The bit pattern of an IR constant such as `i32 -2` or `float 1.5e+00`."""
    kind, _, value = constant.partition(" ")
    if re.fullmatch(r"i\d\d?", kind):
        number = {"true": "1", "false": "0"}.get(value, value)
        return int(number) % (1 << int(kind[1:]))
    if re.fullmatch(r"half 0xH[\dA-F]{4}", constant):
        return int(value[3:], 16)
    if kind in ("float", "double") and re.fullmatch(r"0x[\dA-F]{16}|[-+.\de]+", value):
        is_hex = value.startswith("0x")
        real = struct.unpack(">d", bytes.fromhex(value[2:]))[0] if is_hex else float(value)
        return int.from_bytes(struct.pack("<f" if kind == "float" else "<d", real), "little")
    return None


class DebugInfo:
    def __init__(self, ir: str, user_files: Collection[str]) -> None:
        self.symbols = Symbols()
        self._definitions = dict(_DEFINITION.findall(ir))
        self._user_files = user_files
        self._nodes: dict[str, Node] = {}
        self._files: dict[str, str] = {}
        self._types: dict[str, int] = {"null": VOID}

    def node(self, reference: str) -> Node:
        if reference not in self._nodes:
            kind, _, fields = self._definitions.get(reference, "").partition("(")
            found = {name: text or value for name, text, value in _FIELD.findall(fields)}
            self._nodes[reference] = {**found, "is": kind}
        return self._nodes[reference]

    def references(self, node: Node, field: str) -> list[str]:
        return re.findall(r"!\d+", self._definitions.get(node.get(field, ""), ""))

    def listed(self, node: Node, field: str) -> list[Node]:
        return [self.node(reference) for reference in self.references(node, field)]

    def file(self, node: Node) -> str:
        reference = node.get("file", "")
        if reference not in self._files:
            file = self.node(reference)
            path = os.path.join(file.get("directory", ""), file.get("filename", ""))
            self._files[reference] = os.path.realpath(unescape(path))
        return self._files[reference]

    def is_users(self, node: Node) -> bool:
        return self.file(node) in self._user_files and "Artificial" not in node.get("flags", "")

    def is_standard(self, node: Node) -> bool:
        """Whether it is from the C++ standard library."""
        return "/include/c++/" in self.file(node) or "/libcxx/" in self.file(node)

    def scopes(self, node: Node) -> Iterator[int]:
        """The blocks around `node`, out to its function."""
        while "scope" in node and node["is"] != "DISubprogram":
            yield int(node["scope"][1:])
            node = self.node(node["scope"])

    def function(self, node: Node, variables: list[Node]) -> Function:
        scope = self.node(node.get("scope", ""))
        is_method = scope["is"] == "DICompositeType"
        return Function(
            name=re.sub(r"(?<!operator)(?<!<)<.*", "", unescape(node.get("name", ""))),
            owner=scope.get("name", "").partition("<")[0] if is_method else "",
            file=self.file(node),
            line=int(node.get("line", 0)),
            variables=[self._variable(variable) for variable in variables],
            constants=self._template_arguments(node),
        )

    def _variable(self, node: Node) -> Variable:
        name = unescape(node.get("name", ""))
        line, scope = int(node.get("line", 0)), int(node["scope"][1:])
        return Variable(name, self.type(node.get("type", "null")), line, scope, "arg" in node)

    def _template_arguments(self, node: Node) -> list[Constant]:
        return [
            Constant(
                each["name"],
                self.type(each.get("type", "null")),
                bits_of(each.get("value", "")),
            )
            for each in self.listed(node, "templateParams")
            if "name" in each and "tag" not in each
        ]

    def type(self, reference: str) -> int:
        if reference not in self._types:
            node = self.node(reference)
            tag = node.get("tag", "")
            if node["is"] == "DIDerivedType" and tag not in KINDS:  # const, typedef and the like
                self._types[reference] = self.type(node.get("baseType", "null"))
            else:
                made = Type("void", unescape(node.get("name", "")), int(node.get("size", 0)) // 8)
                self._types[reference] = self._add(made)
                self._complete(made, node, tag)
        return self._types[reference]

    def _add(self, made: Type) -> int:
        self.symbols.types.append(made)
        return len(self.symbols.types) - 1

    def _complete(self, made: Type, node: Node, tag: str) -> None:
        if tag in KINDS:
            made.kind, made.size = KINDS[tag], 8
            made.target = self.type(node.get("baseType", "null"))
        elif "encoding" in node:
            made.kind = KINDS.get(node["encoding"], "unsigned")
        elif tag == "DW_TAG_enumeration_type":
            made.kind, made.target = "enum", self.type(node.get("baseType", "null"))
            # Of two names for one value, the first is the usual one.
            enumerators = reversed(self.listed(node, "elements"))
            made.enumerators = {int(each["value"]): each["name"] for each in enumerators}
        elif tag == "DW_TAG_array_type":
            self._complete_array(made, node)
        elif node["is"] == "DICompositeType":
            made.kind, made.is_users = "record", self.is_users(node)
            if not self.is_standard(node):
                self._complete_record(made, node)

    def _complete_array(self, made: Type, node: Node) -> None:
        lengths = [each.get("count", "") for each in self.listed(node, "elements")]
        counts = [int(length) if length.isdigit() else 0 for length in lengths]
        element = self.type(node["baseType"])
        element_size = self.symbols.types[element].size
        for axis in range(len(counts) - 1, 0, -1):
            size = element_size * math.prod(counts[axis:])
            element = self._add(Type("array", size=size, target=element, count=counts[axis]))
        made.kind, made.target, made.count = "array", element, counts[0]

    def _complete_record(self, made: Type, node: Node) -> None:
        made.constants = self._template_arguments(node)
        for each in self.listed(node, "elements"):
            if each["is"] != "DIDerivedType" or each["tag"] == "DW_TAG_friend":
                continue
            name, type_ = each.get("name", ""), self.type(each["baseType"])
            offset, flags = int(each.get("offset", 0)), each.get("flags", "")
            if "StaticMember" in flags:
                if (bits := bits_of(each.get("extraData", ""))) is not None:
                    made.constants.append(Constant(name, type_, bits))
            elif name:
                width = int(each["size"]) if "BitField" in flags else 0
                made.members.append(Member(unescape(name), type_, offset, width))
            else:
                inner = self.symbols.types[type_]
                made.constants += inner.constants
                made.members += [
                    Member(member.name, member.type, offset + member.bit_offset, member.bit_size)
                    for member in inner.members
                ]
