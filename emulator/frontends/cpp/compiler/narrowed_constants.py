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
WARN_OF_BRACES = "-Wc++11-narrowing", "-Wno-error=c++11-narrowing"

_TYPE = r"(?:std::)?u?int(?:8|16)_t"
_CAST = re.compile(
    rf"static_cast<(?P<named>{_TYPE})>\(|\((?P<old>{_TYPE})\)[ \t]*(?:\(|(?P<word>\w+))"
    rf"|(?P<called>{_TYPE})\("
)
_ARITHMETIC = re.compile(r"(?:[\w \t:+\-*/()]|<<)+")
_ALWAYS_FITS = re.compile(r"-?\d\d?|sizeof\(\w+\)")
_CONSTANT = re.compile(
    r"\bconstexpr\b[\w\s:]*?(\w+)\s*[={]|(?:\btemplate\s*<|,)\s*(?:u?int\w*|size_t)\s+(\w+)"
    r"(?=[^;(){}]*>\s*(?:class|struct|__|inline|static))"
)
_SIZE = re.compile(r"\bsizeof\s*\([^()]*\)")
_NAME = re.compile(r"\b([A-Za-z_]\w*)\b(?!\s*::)(\s*\()?")


def braced_casts(source: Source) -> Iterator[Edit]:
    """The compiler does not warn of a cast, but does of braces. These edits may change a program's
    meaning, so they are for a run that only warns; it is worth making for likely constants."""
    code = source.code_without_directives
    declared = cache(lambda: {one or other for one, other in _CONSTANT.findall(code)})
    for found in _CAST.finditer(code):
        begun = source.offset(source.statement_line(source.line_at(found.start())), 1)
        end = found.end() if found["word"] else source.closing(found.end() - 1) + 1
        operand = found["word"] or code[found.end() : end - 1]
        # The warning also comes for a branch that a constant condition leaves out.
        if code.find("?", begun, found.start()) >= 0:
            continue
        if not _ARITHMETIC.fullmatch(operand) or _ALWAYS_FITS.fullmatch(operand):
            continue
        names = _NAME.findall(_SIZE.sub("", operand))
        if all(not call and (name.isupper() or name in declared()) for name, call in names):
            type_ = found["named"] or found["old"] or found["called"]
            yield Edit(found.start(), end, f" {type_}{{(long long)({operand})}}")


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
