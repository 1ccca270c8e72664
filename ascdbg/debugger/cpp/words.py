"""Splits a C++ expression into words that a parser can take without knowing the program.

Only the scope tells `(T) - 1` from `(n) - 1`, or `a < b && c > (d)` from a template's arguments.
So each name becomes one word here, and the parser is told whether it is a type.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct

from ascdbg.debugger.cpp.tree import Name, Node, Part, TypeName
from ascdbg.debugger.declared.types import KEYWORDS
from ascdbg.debugger.errors import CommandError

MAX_TOKENS = 4000
CASTS = ("static_cast", "reinterpret_cast", "const_cast")
SLICE, ABSENT = "slice__", "absent__"
"""`x[:4]` reaches the parser as `x[slice__(absent__, 4)]`."""

_TOKEN = re.compile(
    r"""/\*.*?\*/|;\s*(?://.*)?$"""
    r"""|(\.?\d(?:[eEpP][-+]|[\w.'])*|[$\w]+|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
    r"|::|->|\+\+|--|&&|\|\||//|(?:<<|>>|[-+*/%&|^<>=!])=?|\S)"
)
_ALTERNATIVES = dict(
    zip(
        "and or not bitand bitor xor compl not_eq".split(),
        "&& || ! & | ^ ~ !=".split(),
        strict=True,
    )
)
_QUALIFIER = re.compile(r"const|volatile|__(?:gm|ubuf|cbuf|ca|cb|cc|biasbuf|fbuf|restrict)__")
_NEEDLESS = ("template", "typename", "struct", "class", "enum")
_TEMPLATE_METHODS = ("ReinterpretCast", "Get")


class Unreadable(CommandError):
    """The text is not C++."""


class Vocabulary(Protocol):
    @property
    def macros(self) -> Mapping[str, str]: ...

    def is_variable(self, name: str) -> bool: ...

    def is_template(self, name: str) -> bool: ...

    def is_type(self, name: Name) -> bool: ...


class Word(Struct, frozen=True):
    spelling: str
    """For the parser."""
    meaning: str | Name | TypeName


def tokens_of(text: str, macros: Mapping[str, str]) -> list[str]:
    """With macros expanded, and without comments and a closing semicolon."""
    found: list[str] = []
    steps = 0

    def add(text: str, expanding: frozenset[str]) -> None:
        nonlocal steps
        for token in filter(None, _TOKEN.findall(text)):
            if (steps := steps + 1) > MAX_TOKENS:
                raise CommandError(f"its macros expand to over {MAX_TOKENS:,} tokens")
            if token in macros and token not in expanding:
                add(macros[token], expanding | {token})
            elif token not in _NEEDLESS:
                found.append(_ALTERNATIVES.get(token, token))

    add(text, frozenset())
    return found


def _is_identifier(token: str) -> bool:
    return token.lstrip("$").isidentifier()


class Words:
    def __init__(
        self, tokens: list[str], vocabulary: Vocabulary, parse: Callable[[list[str]], Node]
    ) -> None:
        """`parse` reads a template's argument."""
        self._tokens, self._vocabulary, self._parse = [*tokens, "", "", "", ""], vocabulary, parse
        self._at = 0

    def all(self) -> list[Word]:
        return self._until("")

    def _peek(self, ahead: int = 0) -> str:
        return self._tokens[self._at + ahead]

    def _take(self) -> str:
        self._at += 1
        return self._tokens[self._at - 1]

    def _until(self, *ends: str) -> list[Word]:
        words: list[Word] = []
        open_questions = 0
        while (token := self._peek()) and (token not in ends or (token == ":" and open_questions)):
            open_questions += (token == "?") - (token == ":")
            is_member = bool(words) and words[-1].meaning in (".", "->")
            if token == "::" and ":" in ends and (words or not _is_identifier(self._peek(1))):
                self._tokens[self._at : self._at + 1] = [":", ":"]  # as in x[::2]
            elif token == "sizeof":
                words += _plain(self._take())
            elif is_member and _is_identifier(token):
                words.append(Word("name", Name((self._part(token in _TEMPLATE_METHODS),))))
            elif _is_identifier(token) or token == "::":
                words += self._named()
            elif token == "(":
                words += [*_plain(self._take()), *self._until(")"), *self._closing(")")]
            elif token == "[":
                words += [*_plain(self._take()), *self._indexes(), *self._closing("]")]
            elif token == "//":
                raise Unreadable("`//` starts a comment")
            else:
                # `<=` has the precedence of `<`, and cannot open a template's arguments.
                words.append(Word("<=" if token == "<" else token, self._take()))
        return words

    def _closing(self, bracket: str) -> list[Word]:
        if self._peek() != bracket:
            raise Unreadable(f"a `{bracket}` is missing")
        return _plain(self._take())

    def _indexes(self) -> Iterator[Word]:
        while True:
            bounds = [self._until(":", ",", "]")]
            while self._peek() == ":":
                self._take()
                bounds.append(self._until(":", ",", "]"))
            if len(bounds) == 1:
                yield from bounds[0]
            else:
                yield from _plain(SLICE)
                for number, bound in enumerate(bounds):
                    yield from (*_plain("," if number else "("), *(bound or _plain(ABSENT)))
                yield from _plain(")")
            if self._peek() != ",":
                return
            yield from _plain(self._take())

    def _named(self) -> list[Word]:
        qualifiers, keywords, name = [], [], None
        while True:
            token = self._peek()
            if _QUALIFIER.fullmatch(token):
                qualifiers.append(self._take())
            elif token in KEYWORDS and not name:
                keywords.append(self._take())
            elif not (keywords or name) and (_is_identifier(token) or token == "::"):
                name = self._name()
                if not self._vocabulary.is_type(name):
                    return [Word("name", name)]
            elif name or keywords:
                return [Word("int", TypeName(name or tuple(keywords), tuple(qualifiers)))]
            else:
                return []  # as in `float* const`

    def _name(self) -> Name:
        is_global = self._peek() == "::" and bool(self._take())
        parts: list[Part] = []
        while True:
            token = self._peek()
            if not _is_identifier(token):
                raise Unreadable("a name must follow `::`")
            is_variable = not parts and self._vocabulary.is_variable(token)
            is_template = token in CASTS or self._vocabulary.is_template(token)
            is_template |= self._peek(2) in KEYWORDS and self._peek(3) != "("
            parts.append(self._part(is_template and not is_variable))
            if is_variable or self._peek() != "::" or not _is_identifier(self._peek(1)):
                return Name(tuple(parts), is_global)
            self._take()

    def _part(self, is_template: bool) -> Part:
        name = self._take()
        if not is_template or self._peek() != "<":
            return Part(name)
        self._take()
        arguments: list[list[str]] = [[]]
        angles = brackets = 0
        while (token := self._peek()) != ">" or angles or brackets:
            if not token:
                raise Unreadable(f"the `<` after `{name}` is never closed")
            if token in (">>", ">=") and not brackets:
                self._tokens[self._at : self._at + 1] = list(token)
                continue
            brackets += (token in ("(", "[")) - (token in (")", "]"))
            angles += 0 if brackets else (token == "<") - (token == ">")
            if self._take() == "," and not (angles or brackets):
                arguments.append([])
            else:
                arguments[-1].append(token)
        self._take()
        return Part(name, tuple(self._parse(each) for each in arguments if each))


def _plain(token: str) -> list[Word]:
    return [Word(token, token)]
