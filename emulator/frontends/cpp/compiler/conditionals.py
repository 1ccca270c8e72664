"""Mends `flag ? 0 : x`, where `x` is a `bfloat16_t`.

For the vendor that type is built in. Ours is a class that converts to and from numbers, so the
compiler finds such an expression ambiguous. It says where, and one arm is then converted.
"""

import os
import re
from collections import defaultdict
from collections.abc import Mapping

from emulator.frontends.cpp.compiler.rewrite import Edit
from emulator.frontends.cpp.compiler.source import Source

_AMBIGUOUS = re.compile(
    r"^.*: error: conditional expression is ambiguous; (.*) can be converted to (.*) and vice versa"
    r"(?:\n(?!.*: error: ).*)*",
    re.MULTILINE,
)
_PLACE = re.compile(r"^(.+?):(\d+):(\d+): (?:error|note): ", re.MULTILINE)
_FLOATING = re.compile(r"\b(?:float|double|_Float16)'\)?$")
_TOKEN = re.compile(r"::|[?:,;()\[\]{}]|\w\s*<[\w\s:,]*>(?=\s*(?:[({]|::))|(?<!\\)\n")
_IN_COPY = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|//.*|/\*(?s:.*?)\*/|\\?\n|(\?)""")


class Conditionals:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._found = defaultdict[Source, dict[int, bool]](dict)
        """By the offset of its `?`, whether the first arm is the one to convert."""

    def learn(self, output: str, rewritten: Mapping[Source, str]) -> bool:
        """Whether the compiler, which has read those texts, tells of one that is new."""
        known = sum(map(len, self._found.values()))
        for error in _AMBIGUOUS.finditer(output):
            is_first = "bfloat16_t" in error[1]
            if not is_first and "bfloat16_t" not in error[2]:
                continue
            converts_first = is_first == bool(_FLOATING.search(error[1 + is_first]))
            for file, line, column in _PLACE.findall(error[0]):  # The notes lead into a macro.
                source = self._sources.get(os.path.realpath(file))
                if source and (mark := _mark(source, rewritten[source], int(line), int(column))):
                    self._found[source].setdefault(mark, converts_first)
                    break
        return sum(map(len, self._found.values())) > known

    def edits(self, source: Source, within: range | None = None) -> list[Edit]:
        edits = []
        for mark, converts_first in self._found[source].items():
            if within is None or mark in within:
                first = range(mark + 1, _end_of_arm(source, mark + 1))
                second = range(first.stop + 1, _end_of_arm(source, first.stop + 1))
                arm, other = (first, second) if converts_first else (second, first)
                opening = f"_Beside<decltype({self._copy(source, other)})>("
                edits += [Edit(arm.start, arm.start, opening), Edit(arm.stop, arm.stop, ")")]
        return sorted(edits)

    def _copy(self, source: Source, arm: range) -> str:
        """On one line, and with `_Then` for each `?`, since `_mark` counts those."""
        text = source.text[arm.start : arm.stop]
        for start, _, inserted in reversed(self.edits(source, arm)):
            text = text[: start - arm.start] + inserted + text[start - arm.start :]
        return _IN_COPY.sub(lambda found: found[1] or (" _Then " if found[2] else " "), text)


def _mark(source: Source, rewritten: str, line: int, column: int) -> int | None:
    """The offset in the source of the `?` at that place, whose column may have moved."""
    text = "".join(rewritten.split("\n")[line - 1 : line])
    marks = re.compile(r"\?").finditer(
        source.text, source.offset(line, 1), source.offset(line, 1) + len(text)
    )
    offsets = [mark.start() for mark in marks][text.count("?", 0, column - 1) :]
    return offsets[0] if offsets and text.startswith("?", column - 1) else None


def _end_of_arm(source: Source, position: int) -> int:
    is_in_macro, depth = source.code_without_directives[position - 1 : position] == " ", 0
    while token := _TOKEN.search(source.code, position):
        position = source.closing(token.start()) + 1 if token[0] in "([{" else token.end()
        depth += {"?": 1, ":": -1}.get(token[0], 0)
        if token[0] == "\n" and is_in_macro:
            return len(source.code[: token.start()].rstrip())
        if depth < 0 or token[0] in ",;)]}":
            return token.start()
    return len(source.code)
