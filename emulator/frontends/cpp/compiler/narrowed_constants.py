"""The constants that the compiler has narrowed. The IR has only the results; its warnings tell."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from emulator.frontends.cpp.compiler.rewrite import Edit
from emulator.frontends.cpp.compiler.source import Source

Narrowed = Mapping[tuple[str, int], set[int]]
"""The true values, by file and by the line at which a statement begins."""

_WARNING = re.compile(
    r"(.+?):(\d+):(\d+): warning: (?:.* changes value from (-?\d+) to -?\d+ \[|"
    r"constant expression evaluates to (\d+) which cannot be narrowed)"
)
_PLAIN = r"(?:[\w \t:+\-*/]|<<)"
_CAST = re.compile(
    r"int(?P<bits>8|16|32)_t(?P<close>[>)]?)[ \t]*"
    rf"(?:\((?P<sum>(?:{_PLAIN}|\({_PLAIN}*\))+)(?<=[\w)])\)|(?<=[) ])(?P<word>\w+))"
)
_OPERAND_BEGINS = r"(?:[=,{*+\-/]|\breturn|(?<!\bsizeof)(?<!\balignof)\()\s*"
_OPENINGS = {
    ">": re.compile(r"\b(static_cast<(u?))\Z"),
    ")": re.compile(rf"{_OPERAND_BEGINS}(\((u?))\Z"),
    "": re.compile(rf"{_OPERAND_BEGINS}((u?))\Z"),
}
_ENDED = re.compile(r"[ \t]*[,;)}]")
_CONSTANT = re.compile(
    r"\bconstexpr\b[\w\s:]*?(\w+)\s*[={]|(?:\btemplate\s*<|,)\s*(?:u?int\w*|size_t)\s+(\w+)"
    r"(?=[^;(){}]*>\s*(?:class|struct|__|inline|static))"
)
_SIZE = re.compile(r"\bsizeof\s*\([^()]*\)")
_NAME = re.compile(r"\b([A-Za-z_]\w*)\b(?!\s*::)(\s*\()?")


def constant_casts(source: Source) -> Iterator[Edit]:
    """The compiler does not warn of a cast, so that of a likely constant becomes a conversion:
    see `ASCDBG_CONVERT`."""
    code = source.code_without_directives
    declared = cache(lambda: {one or other for one, other in _CONSTANT.findall(code)})
    for found in _CAST.finditer(code):
        close, operand = found["close"], "sum" if found["sum"] else "word"
        if found["word"] and close != ")":
            continue  # A declaration.
        opening = _OPENINGS[close].search(code, max(found.start() - 100, 0), found.start())
        if not opening or not (close == ">" or _ENDED.match(code, found.end())):
            continue
        # A lone word may be a macro with no brackets of its own, or a parameter's type.
        is_expression = found["sum"] and (close or not found["sum"].isidentifier())
        if not re.fullmatch(r"-?\d\d?", found[operand]) and all(
            not call and ((is_expression and name.isupper()) or name in declared())
            for name, call in _NAME.findall(_SIZE.sub("", found[operand]))
        ):
            macro = f"_{opening[2]}int{found['bits']}".title()
            text = source.text[found.start(operand) : found.end(operand)]
            yield Edit(opening.start(1), found.end(), f"{macro}({text})")


def narrowed_constants(warnings: Iterable[str], sources: Mapping[str, Source]) -> Narrowed:
    narrowed = defaultdict[tuple[str, int], set[int]](set)
    for found in filter(None, map(_WARNING.match, set(warnings))):
        file, line, column = os.path.realpath(found[1]), int(found[2]), int(found[3])
        truth = int(found[4] or found[5])
        if (source := sources.get(file)) is None or abs(truth) >> 63:
            continue
        narrowed[file, source.statement_line(line)].add(truth)
        # A named constant is folded into each statement that mentions it.
        statement = source.code[source.offset(source.statement_line(line), 1) :].partition(";")[0]
        if re.search(r"\bconst(?:expr)?\b", statement) and (
            name := source.assigned_name(line, column)
        ):
            for path, each in sources.items():
                for mention in re.finditer(rf"\b{name}\b", each.code):
                    narrowed[path, each.statement_line(each.line_at(mention.start()))].add(truth)
    return narrowed
