"""The constants that the compiler has narrowed. The IR has only the results; its warnings tell."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from emulator.frontends.cpp.compiler.source import Source

Narrowed = Mapping[tuple[str, int], set[int]]
"""The true values, by file and by the line at which a statement begins."""

_WARNING = re.compile(r"(.+?):(\d+):(\d+): warning: .* changes value from (-?\d+) to -?\d+ \[")


def narrowed_constants(warnings: Iterable[str], sources: Mapping[str, Source]) -> Narrowed:
    narrowed = defaultdict[tuple[str, int], set[int]](set)
    for found in filter(None, map(_WARNING.match, set(warnings))):
        file, (line, column, truth) = os.path.realpath(found[1]), map(int, found.groups()[1:])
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
