"""Finds the bodies of device functions, whose errors the vendor's pass for the host overlooks."""

import re
from collections.abc import Iterable, Iterator

from emulator.frontends.cpp.compiler.rewrite import Edit
from emulator.frontends.cpp.compiler.source import Source

_KEYWORDS = ("__aicore__", "__global__", "__simd_vf__", "__simd_callee__")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]([^\n{]*)$", re.MULTILINE)
_TOKEN = re.compile(r"^[ \t]*#[ \t]*(?P<directive>\w*)(?:\\\n|[^\n])*|::|[(){};:]", re.MULTILINE)
_HOST_MAY_NEED = re.compile(r"\b(?:constexpr|auto|__host__)\b")


def device_keywords(sources: Iterable[Source]) -> re.Pattern[str]:
    """What marks a device function: the language's words, and the user's macros for them."""
    words = set(_KEYWORDS)
    for source in sources:
        for name, text in _MACRO.findall(source.code):
            if any(word in text for word in _KEYWORDS) and not _HOST_MAY_NEED.search(text):
                words.add(name)
    return re.compile(rf"\b(?:{'|'.join(words - {'__host_aicore__'})})\b")


def emptied_bodies(source: Source, keywords: re.Pattern[str]) -> Iterator[Edit]:
    """Edits that leave each device function a trap for a body. Directives stay."""
    code, done = source.code_without_directives, 0
    for keyword in keywords.finditer(code):
        if keyword.start() < done or not (pieces := _body_after(source, keyword.end())):
            continue
        done = pieces[-1][1]
        start = max(code.rfind(mark, 0, keyword.start()) for mark in ";{}")
        if _HOST_MAY_NEED.search(code, start + 1, code.find("(", keyword.end(), done) + 1 or done):
            continue
        for number, (start, end) in enumerate(pieces):
            yield Edit(start, end, "" if number else "__builtin_trap();")


def _body_after(source: Source, position: int) -> list[tuple[int, int]]:
    """The stretches of code between the function's braces; none for a declaration. Branches of an
    `#if` may each open the same brace, so only the first is counted."""
    pieces: list[tuple[int, int]] = []
    start: int | None = None
    depth, has_initialisers = 0, False
    later_branches: list[bool] = []
    """For each open `#if`, whether its first branch is over."""
    for token in _TOKEN.finditer(source.code, position):
        if (directive := token["directive"]) is not None:
            if start is not None:
                pieces.append((start, token.start()))
                start = token.end()
            if directive.startswith("if"):
                later_branches.append(False)
            elif directive.startswith(("el", "endif")) and not later_branches:
                if start is not None:
                    return []  # The function's head is in a branch too.
                later_branches += [True] if directive != "endif" else []
            elif directive.startswith("el"):
                later_branches[-1] = True
            elif directive == "endif":
                later_branches.pop()
        elif any(later_branches):
            continue
        elif token[0] in "({":
            follows_name = re.search(r"[\w>]\s*$", source.code[position : token.start()][-80:])
            if token[0] == "{" and not depth and not (has_initialisers and follows_name):
                start = token.end()
            depth += 1
        elif token[0] in ")}":
            depth -= 1
            if depth < 0 or (not depth and start is not None):
                return [] if start is None else [*pieces, (start, token.start())]
        elif not depth and token[0] == ";":
            break
        elif not depth and token[0] == ":":
            has_initialisers = True
    return []
