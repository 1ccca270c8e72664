"""Parses a C++ expression or type with tree-sitter."""

from __future__ import annotations

import codecs
import re
from functools import cache
from typing import TYPE_CHECKING

from ascdbg.debugger.cpp.tree import (
    Binary,
    Call,
    Cast,
    Conditional,
    Field,
    Literal,
    Name,
    Node,
    Part,
    Slice,
    Subscript,
    TypeName,
    Unary,
)
from ascdbg.debugger.cpp.words import ABSENT, CASTS, SLICE, Unreadable, Vocabulary, Words, tokens_of
from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.arithmetic import OPERATORS, converted, type_of
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.syntax import MAX_DEPTH, require_readable_length

if TYPE_CHECKING:
    import tree_sitter

_OPENING = b"int _ = sizeof ( "
"""`sizeof` takes either an expression or a type."""
_WHOLE = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?l{0,2}|l{1,2}u)")
_REAL = re.compile(r"(0x[\da-f.]+p[-+]?\d+|(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?)(f?)")
_ORDERS = ("<", "<=", ">", ">=")
_CHANGES = re.compile(r"(?:<<|>>|[-+*/%&|^])?=|\+\+|--")


@cache
def _language() -> tree_sitter.Language:
    import tree_sitter  # Only C++ kernels need it.
    import tree_sitter_cpp

    return tree_sitter.Language(tree_sitter_cpp.language())


def parse(text: str, vocabulary: Vocabulary) -> Node:
    require_readable_length(text)
    tokens = tokens_of(text, vocabulary.macros)
    if any(map(_CHANGES.fullmatch, tokens)):
        raise Unreadable("an expression changes nothing; `==` compares")
    if "@" in tokens:
        raise Unreadable("write `p[0:4]` for `p[0]@4`")
    try:
        return _Reader(tokens, vocabulary).tree
    except RecursionError:
        raise CommandError(f"an expression nests at most {MAX_DEPTH} deep") from None


class _Reader:
    def __init__(self, tokens: list[str], vocabulary: Vocabulary) -> None:
        import tree_sitter

        words = Words(tokens, vocabulary, lambda inner: _Reader(inner, vocabulary).tree).all()
        source, self._meanings = bytearray(_OPENING), {}
        for word in words:
            self._meanings[len(source)] = word.meaning
            source += word.spelling.encode(errors="replace") + b" "
        root = tree_sitter.Parser(_language()).parse(bytes(source + b");")).root_node
        whole = root.descendant_for_byte_range(_OPENING.index(b"sizeof"), len(source) + 1)
        if root.has_error or whole is None or whole.type != "sizeof_expression":
            raise Unreadable("it is no C++ expression")
        self._depth = 0
        self.tree = self._node(whole.named_children[0])

    def _node(self, node: tree_sitter.Node) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH + 2:
            raise RecursionError
        made = self._made_of(node, node.named_children)
        self._depth -= 1
        return made

    def _made_of(self, node: tree_sitter.Node, parts: list[tree_sitter.Node]) -> Node:
        meaning = self._meanings.get(node.start_byte)
        match node.type, parts:
            case "identifier" | "field_identifier" | "primitive_type", _ if isinstance(
                meaning, Name | TypeName
            ):
                return meaning
            case "number_literal" | "char_literal" | "string_literal", _:
                return _literal(str(meaning))
            case "parenthesized_expression", [inner]:
                return self._node(inner)
            case "type_descriptor", _ if isinstance(meaning, Name):
                raise CommandError(f"there is no type `{meaning}` here")
            case "type_descriptor", [_, *declarator] if isinstance(meaning, TypeName):
                derived = self._derivations(declarator[0]) if declarator else []
                return TypeName(meaning.base, meaning.qualifiers, tuple(derived))
            case "unary_expression" | "pointer_expression" | "sizeof_expression", [operand]:
                return Unary(str(meaning), self._node(operand))
            case "binary_expression", [left, right]:
                op = str(self._meanings[node.children[1].start_byte])
                if op in (*OPERATORS, "&&", "||"):
                    first = self._node(left)
                    is_chain = left.type == node.type and isinstance(first, Binary)
                    if is_chain and op in _ORDERS and first.op in _ORDERS:  # type: ignore[union-attr]
                        raise Unreadable("comparisons do not chain: write `a < b && b < c`")
                    return Binary(op, first, self._node(right))
            case "conditional_expression", [_, _, _]:
                return Conditional(*map(self._node, parts))
            case "cast_expression", [type_, operand]:
                return _cast(self._node(type_), [self._node(operand)])
            case "field_expression", [base, member] if isinstance(name := self._node(member), Name):
                return Field(self._node(base), name.parts[0])
            case "subscript_expression", [base, indexes] if indexes.named_children:
                return Subscript(self._node(base), tuple(map(self._node, indexes.named_children)))
            case "call_expression", [_, arguments] if meaning == SLICE:
                bounds = arguments.named_children
                if len(bounds) <= 3:
                    return Slice(
                        tuple(
                            None if self._meanings[b.start_byte] == ABSENT else self._node(b)
                            for b in bounds
                        )
                    )
            case "call_expression" | "compound_literal_expression", [function, arguments]:
                return _call(self._node(function), [*map(self._node, arguments.named_children)])
        raise Unreadable(f"it holds a {node.type.replace('_', ' ')}")

    def _derivations(self, node: tree_sitter.Node) -> list[str | Node]:
        """The outermost declarator applies to the base type first."""
        inner = [each for each in node.named_children if each.type.startswith("abstract_")]
        rest = self._derivations(inner[0]) if inner else []
        if node.type == "abstract_parenthesized_declarator":
            return rest
        if node.type in ("abstract_pointer_declarator", "abstract_reference_declarator"):
            return ["*" if "pointer" in node.type else "&", *rest]
        if node.type == "abstract_array_declarator" and (size := node.child_by_field_name("size")):
            return [self._node(size), *rest]
        raise Unreadable("a type may have only `*`, `&` and `[N]`")


def _cast(type_: Node, operands: list[Node], reinterprets: bool = True) -> Cast:
    if isinstance(type_, Name):
        raise CommandError(f"there is no type `{type_}` here")
    if not isinstance(type_, TypeName) or len(operands) != 1:
        raise Unreadable("a cast takes one type and one value")
    return Cast(type_, operands[0], reinterprets)


def _call(function: Node, arguments: list[Node]) -> Node:
    match function:
        case TypeName():
            return _cast(function, arguments)
        case Name((Part(name, (type_,)),)) if name in CASTS:
            return _cast(type_, arguments, name == "reinterpret_cast")
    return Call(function, tuple(arguments))


def _literal(text: str) -> Literal:
    plain = text.lower().replace("'", "")
    if text[0] in "'\"":
        inner = text[1:-1]
        if text[0] == "'" and re.fullmatch(
            r"""[ -~]|\\(?:[abfnrtv\\'"]|[0-7]{1,3}|x[\da-fA-F]{2})""", inner
        ):
            return Literal(
                converted(ord(codecs.decode(inner, "unicode_escape")), types.CHAR), types.CHAR
            )
        return Literal(inner, types.UNKNOWN)
    if real := _REAL.fullmatch(plain):
        type_ = types.FLOAT if real[2] else types.DOUBLE
        return Literal(
            converted(float.fromhex(real[1]) if "x" in plain else float(real[1]), type_), type_
        )
    whole = _WHOLE.fullmatch(plain)
    if whole is None:
        raise Unreadable(f"`{text}` is no number")
    digits, suffix = whole.groups()
    value = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    allowed = [
        each
        for each in (types.INT, types.UNSIGNED, types.LONG)
        if each.size == 8 or "l" not in suffix
        if (each.kind == "unsigned") == ("u" in suffix) or (digits[0] == "0" and "u" not in suffix)
    ]
    return Literal(value, type_of(value, *allowed, types.UNSIGNED_LONG, types.WIDE))
